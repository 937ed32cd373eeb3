"""Work out from a text table's first lines how it is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lobekit.io import text_cells as cells
from lobekit.io.channels import INDEX, TEXT, TIME, role_by_name, set_aside
from lobekit.io.source import Block, Column, check_shape

Row = list[str]

_DELIMITERS = (",", "\t", ";", "|", None)  # None is any run of spaces
_RATE = re.compile(
    r"(?:\b(?:sampl\w*[ _-]?(?:rate|freq\w*)|srate|fs|sfreq)|^\W{0,4}rate)(?:[ _(\[]*(k?)hz[)\]]?)?"
    r"[\s\"':=,;]+(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![\d.])[\s,;]*(khz)?",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Layout:
    delimiter: str | None
    preamble: list[Row]
    skip: int  # lines above the first sample
    columns: list[Column]
    parsers: list[cells.Parser | None]
    head: Block  # the first rows' values
    stated_rate: float | None


def split_rows(lines: Sequence[str], delimiter: str | None) -> Iterator[tuple[int, Row]]:
    """Each row that is not empty, after the number of lines above it."""
    if delimiter is None:
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A quotation mark in a comment opens no cell.
    lines = [x.replace('"', "") if x.startswith(cells.COMMENT) else x for x in lines]
    reader = csv.reader(lines, delimiter=delimiter or " ", skipinitialspace=True)
    above = 0
    for row in reader:
        if any(cell.strip() for cell in row):
            yield above, row
        above = reader.line_num


def is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(cells.COMMENT) and not cells.is_missing(row[0])


def filled_width(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def find_layout(lines: list[str]) -> Layout:
    delimiter = _find_delimiter(lines)
    numbered = list(split_rows(lines, delimiter))
    rows = [row for _, row in numbered]
    start, width = _find_start(rows)
    preamble, skip = rows[:start], numbered[start][0]
    body = [row for row in rows[start:] if not is_comment(row) and len(row) >= width]
    width = max(_usual([filled_width(row) for row in body]), 1)
    names, units = _find_header(preamble, width, delimiter, _numbers_its_rows(body))
    width = len(names) or max(filled_width(row[: len(body[0])]) for row in body)
    check_shape(width)

    columns, parsers, head = [], [], []
    for place in range(width):
        texts = [row[place] if place < len(row) else "" for row in body]
        filled = [text for text in texts if not cells.is_missing(text)]
        parser = cells.choose_parser(filled[:: len(filled) // 300 + 1], delimiter)
        name, unit = cells.split_label(names[place]) if names else ("", "")
        column = Column(name, cells.bare_unit(units[place]) if place < len(units) else unit)
        if parser is cells.time_of_day:
            column = replace(column, unit="h:m:s", aside=TIME)
        columns.append(column if parser else replace(column, aside=TEXT))
        parsers.append(parser)
        head.append([cells.parse_or_nan(parser or cells.time_of_day, text) for text in texts])
    values = np.array(head).T
    notes = "".join(lines[:skip])
    columns = _with_openbci_roles(set_aside(columns, values), notes)
    return Layout(delimiter, preamble, skip, columns, parsers, values, _stated_rate(notes))


def _usual(values: Sequence[int]) -> int:
    return Counter(values).most_common(1)[0][0]


def _find_delimiter(lines: list[str]) -> str | None:
    """The one that leaves the most digits inside numbers."""
    sample = [line for line in lines if line.strip() and not line.startswith(cells.COMMENT)][-40:]

    def score(delimiter: str | None) -> float:
        rows = [row for line in sample for _, row in split_rows([line], delimiter)]
        numbers = "".join(cell for row in rows for cell in row[:64] if cells.is_number(cell))
        digits = sum(map(str.isdigit, numbers))
        if delimiter:
            return digits
        # Spaces also stand inside cells, so they must win clearly.
        words = "".join(cell for row in rows for cell in row[:64] if not cells.is_number(cell))
        return 0.8 * digits if 2 * len(re.findall("[,;|]", words)) < len(rows) else 0.5

    best = max(_DELIMITERS, key=score)
    is_pairs = all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in sample[1:])
    if is_pairs and any(re.match(r"-0,|-?\d+,0\d", line) for line in sample):
        return ";"  # one column with decimal commas: no whole number is written -0 or 05
    return best


def _find_start(rows: list[Row]) -> tuple[int, int]:
    """The first row of samples, and the fewest cells that a whole row has."""
    late = [r for r in rows[len(rows) // 2 :] if not is_comment(r) and any(map(cells.is_number, r))]
    if not late:
        raise ValueError("no rows of numbers found")
    late = late[:: len(late) // 50 + 1]
    usual = _usual([len(row) for row in late])
    late = [row for row in late if len(row) == usual]
    numeric = [i for i in range(usual) if 2 * sum(cells.is_number(r[i]) for r in late) >= len(late)]
    if not numeric:
        raise ValueError("no column of numbers found")
    width = numeric[-1] + 1

    def is_samples(row: Row) -> bool:
        if len(row) < width or is_comment(row) or role_by_name(row[0]) in (TIME, INDEX):
            return False
        if not any(cells.is_number(cell) or cell.strip().lower() == "nan" for cell in row):
            return False  # dashes alone are a row of units
        texts = sum(not (cells.is_number(row[i]) or cells.is_missing(row[i])) for i in numeric)
        return 2 * texts < len(numeric)

    def is_header(row: Row) -> bool:
        names = sum(i < len(row) and bool(row[i].strip()) for i in numeric)
        return 2 * names > len(numeric) and not (is_samples(row) or is_comment(row))

    start = next((i for i, row in enumerate(rows) if is_samples(row)), None)
    if start is None:
        raise ValueError("no rows of numbers found")
    # Settings such as "Gain,24" can pass for samples, but then the header is still to come.
    if len(numeric) > 1 and not (start and is_header(rows[start - 1])):
        for i in range(start + 1, min(start + 20, len(rows) // 2)):
            if is_header(rows[i]) and not any(map(cells.is_number, rows[i])):
                start = next((j for j in range(i, len(rows)) if is_samples(rows[j])), start)
                break
    return start + _numbers_its_columns(rows[start : start + 2]), width


def _numbers_its_columns(rows: list[Row]) -> bool:
    """Whether the first row is a header like 0,1,2, as pandas writes by default."""
    first = [cell.strip() for cell in rows[0] if cell.strip()]
    from_0, from_1 = ([str(i + base) for i in range(len(first))] for base in (0, 1))
    fractions_follow = len(rows) > 1 and all(re.search("[.,]", cell) for cell in rows[1][1:])
    return (first == from_0 and len(first) > 2) or (
        first in (from_0, from_1) and len(first) > 1 and fractions_follow
    )


def _numbers_its_rows(rows: list[Row]) -> bool:
    return len(rows) > 2 and [row[0].strip() for row in rows[:3]] in (list("012"), list("123"))


def _find_header(
    preamble: list[Row], width: int, delimiter: str | None, numbered: bool
) -> tuple[Row, Row]:
    """The row of names and the row of units; either may be empty."""
    rows = [row for row in preamble if not is_comment(row) and not _is_setting(row, delimiter)]
    rows = [row for row in rows if re.search(r"[^-=_:\s]", "".join(row))]  # not a ruled line
    if preamble and is_comment(last := preamble[-1]) and not _is_setting(last, delimiter):
        # numpy.savetxt puts the header in a comment; "#" alone heads a column of row numbers.
        row = [last[0].lstrip("#%/ "), *last[1:]]
        row = row[1:] if not row[0] and filled_width(row) > width else row
        if filled_width(row) == width > 1 and not any(filled_width(r) >= width for r in rows):
            rows = [row]
    units: Row = []
    if len(rows) > 1 and filled_width(rows[-2]) >= width:
        given = [cell for cell in rows[-1] if not cells.is_missing(cell)]
        known = sum(cells.is_unit(cell) or cell.startswith(("[", "(")) for cell in given)
        repeats = len(set(given)) < len(given) and len(set(rows[-2][:width])) == width
        if 2 * known >= len(given) or repeats:
            units = rows.pop()
    if not rows:
        return [], []
    names = rows[-1][: filled_width(rows[-1])]
    if len(names) == width or (len(names) > width and delimiter):
        return names, units
    if numbered and len(names) == width - 1 > 1:  # R gives its row numbers no heading
        return ["", *names], units
    if len(names) == 1 or delimiter is None or any(map(cells.is_number, names)):
        return [], []  # a title, or a first line cut short
    if len(rows[-1]) >= width:
        return rows[-1][:width], units
    raise ValueError(f"the header names {len(names)} columns, but the rows hold {width}")


def _is_setting(row: Row, delimiter: str | None) -> bool:
    line = (delimiter or " ").join(row)
    return bool(_RATE.search(line) or re.match(r"sep=|[#%][^,;\t]*(=|: )", line))


def _stated_rate(notes: str) -> float | None:
    if not (found := _RATE.search(notes)):
        return None
    # Rates are seldom given to three decimals, so 16,000 is taken as thousands.
    parse = cells.point_number if cells.reads(cells.point_number, found[2]) else cells.comma_number
    return parse(found[2]) * (1000 if found[1] or found[3] else 1)


def _with_openbci_roles(columns: list[Column], notes: str) -> list[Column]:
    """OpenBCI's files hold an index, the stated number of channels in µV, then other sensors."""
    stated = re.search(r"Number of channels = (\d+)", notes)
    if "%OpenBCI" not in notes or not stated:
        return columns
    places = [i for i, c in enumerate(columns) if re.match(r"E[EX]G Channel", c.name, re.I)]
    places = places or list(range(1, min(int(stated[1]) + 1, len(columns))))
    columns = [replace(column, aside=column.aside or "auxiliary") for column in columns]
    for number, place in enumerate(places):
        columns[place] = Column(columns[place].name or f"EXG Channel {number}", "uV")
    return columns
