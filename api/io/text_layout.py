"""Work out from a text table's first lines how it is laid out."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from statistics import mean, mode
from typing import NamedTuple

from lobekit.io import text_cells as cells
from lobekit.io.channels import role_by_name
from lobekit.io.clock import snap
from lobekit.io.devices import find_device, label
from lobekit.io.source import INDEX, TEXT, TIME, Column, check_shape

Row = list[str]

_RATE = re.compile(
    r"(?im)(?:\b(?:sampl\w*[ _-]?(?:rate|freq\w*)|sampling(?=:)|srate|fs|sfreq)|^\W{0,4}rate)"
    r"(?:[ _(\[]*(k?)hz[)\]]?)?[\s\"':=,;]+(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![\d.])[\s,;]*(khz)?"
)


class Layout(NamedTuple):
    delimiter: str | None  # None is any run of spaces
    preamble: list[Row]  # rows that are no samples if they come again
    skip: int  # lines above the first sample
    cells: int  # in most rows
    least: int  # cells in a row that is not cut short
    columns: list[Column]  # with the rate that the file states
    parsers: list[cells.Parser | None]  # None where any text may stand
    nominal_rate: float | None


def split_rows(text: str, delimiter: str | None) -> Iterator[tuple[int, Row]]:
    """Each row that is not empty, after the number of lines above it."""
    # A quotation mark in a comment opens no cell.
    lines = [x.replace('"', "") if x.startswith(cells.COMMENT) else x for x in io.StringIO(text)]
    lines = lines if delimiter else [" ".join(line.split()) for line in lines]
    reader, above = csv.reader(lines, delimiter=delimiter or " ", skipinitialspace=True), 0
    for row in reader:
        if filled_width(row):
            yield above, row
        above = reader.line_num


def is_comment(row: Row, preamble: Sequence[Row] = ()) -> bool:
    """Also a line of the preamble that comes again, perhaps with other values."""
    again = any(row == r or (row[0] == r[0] and r[0].lstrip("'*")[:1].isalpha()) for r in preamble)
    return again or (row[0].lstrip().startswith(cells.COMMENT) and not cells.is_missing(row[0]))


def filled_width(row: Row) -> int:
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def find_layout(head: str) -> Layout:
    delimiter = _find_delimiter(lines := head.split("\n"))
    rows = list((numbered := dict(split_rows(head, delimiter))).values())
    device, first = find_device([cells.number(c) or c.strip() for c in row] for row in rows[:60])
    start, least = _find_start(rows, first)
    preamble, skip = rows[:start], list(numbered)[start]
    notes = [r for r in [*preamble, ["Total"]] if not r[0] or r[0] != rows[start][0]]
    body = [row for row in rows[start:] if not is_comment(row, notes) and len(row) >= least]
    width, usual_cells = mode(widths := list(map(filled_width, body))), mode(map(len, body))
    names, units, rates, step = (device[key] for key in ("names", "units", "rates", "interval"))
    names, units = (names, units) if names else _find_header(preamble, body, width, delimiter)
    width = max(len(names) or min(max(widths), usual_cells), width)
    if usual_cells <= width:  # a marker, or slower columns, that only some rows have
        common = [n for n in set(widths) if widths.count(n) > len(widths) / 20 + 1]
        width = max([width + (widths.count(width + 1) > 1), *common])
    check_shape(width)
    numbers, stated_rate = "\n".join(lines[skip:]), _hertz("\n".join(lines[:skip]))
    has_commas = delimiter != "," and "." not in numbers and re.search(r"\d,\d|;", numbers)
    usual = cells.comma_number if has_commas else cells.point_number
    columns, parsers = [], []
    for place in range(width):
        texts = [_cell(row, place) for row in body[:: len(body) // 200 + 1]]
        parser = cells.choose_parser(texts, delimiter, usual)
        name, unit = cells.split_label(_cell(device["fixed"], place) or _cell(names, place))
        rate = _hertz(f"rate {_cell(rates, place)}") or stated_rate
        unit = "h:m:s" if parser is cells.stamp else _cell(units, place).strip(" \t'()[]") or unit
        is_text = not parser and not all(map(cells.is_missing, texts))
        aside = TIME if parser is cells.stamp else TEXT if is_text else None
        columns.append(column := label(Column(name, unit, rate, aside), device))
        # Only a signal's column has to hold nothing but numbers.
        is_free = column.aside and not all(map(cells.number, texts)) and column.aside != TIME
        parsers.append(None if is_free else parser)
    step = cells.point_number("".join(step))  # which may be rounded to a microsecond
    nominal = snap(1 / step, min(5e-7 / step, 0.002)) if step > 0 else device["rate"]
    return Layout(delimiter, notes, skip, usual_cells, least, columns, parsers, nominal)


def _cell(row: Sequence[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _find_delimiter(lines: list[str]) -> str | None:
    """The one that leaves the most digits inside numbers."""
    sample = [line for line in lines if line.strip() and not line.startswith(cells.COMMENT)][-40:]

    def score(delimiter: str | None) -> float:
        found = [c for line in sample for _, row in split_rows(line, delimiter) for c in row[:64]]
        digits = sum(map(str.isdigit, "".join(filter(cells.number, found))))
        marks = sum(len(re.findall("[,;|]", cell)) for cell in found if not cells.number(cell))
        # Spaces also stand inside cells, so they must win clearly.
        return digits if delimiter else 0.8 * digits if 2 * marks < len(sample) else 0.5

    is_pairs = all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in sample[1:])
    if is_pairs and any(re.match(r"-0,|-?\d+,0\d", line) for line in sample):
        return ";"  # one column with decimal commas: no whole number is written -0 or 05
    return max((",", "\t", ";", "|", None), key=score)


def _find_start(rows: list[Row], first: int) -> tuple[int, int]:
    """The first row of samples, and the fewest cells that a whole row has."""
    late = rows[(first + len(rows)) // 2 :]
    late = [r for r in late[:: len(late) // 100 + 1] if any(map(cells.number, r))]
    usual = mode([len(row) for row in late if not is_comment(row)] or [0])
    late = [row for row in late if len(row) == usual]
    numeric = [i for i in range(usual) if mean(bool(cells.number(r[i])) for r in late) >= 0.5]
    clocks = (TIME, INDEX) if 0 in numeric else (TIME,)  # these may head numbers for names

    def is_samples(row: Row) -> bool:
        if len(row) <= numeric[-1] or is_comment(row) or role_by_name(row[0]) in clocks:
            return False
        texts = sum(not (cells.number(row[i]) or cells.is_missing(row[i])) for i in numeric)
        has_numbers = any(cells.number(c) or c.strip().lower() == "nan" for c in row)
        return has_numbers and 2 * texts < len(numeric)

    def is_header(row: Row) -> bool:
        names = sum(not cells.is_missing(_cell(row, i)) for i in numeric)
        return 2 * names > len(numeric) and not (is_samples(row) or is_comment(row))

    starts = (i for i in range(first, len(rows)) if numeric and is_samples(rows[i]))
    if (start := next(starts, None)) is None:
        raise ValueError("no rows of numbers found; each sample must be a line of numbers")
    # Settings such as "Gain,24" can pass for samples, but then the header is still to come.
    is_headed = start and is_header(rows[start - 1]) and cells.number(rows[start][numeric[0]])
    is_open = len(numeric) > 1 and not first and not is_headed
    for i in reversed(range(start + 1, min(start + 20, len(rows) // 2))):
        if is_open and is_header(rows[i]) and not any(map(cells.number, rows[i])):
            return _find_start(rows, i)
    # pandas heads its columns 0,1,2 by default.
    top, below = [c.strip() for c in rows[start] if c.strip()], rows[start + 1 : start + 2]
    counts = [top == [str(base + i) for i in range(len(top))] for base in (0, 1)]
    fractions = all(re.search("[.,]", cell) for row in below for cell in row[1:])
    is_numbered = (counts[0] and len(top) > 2) or (any(counts) and len(top) > 1 and fractions)
    return start + bool(below and is_numbered), numeric[-1] + 1


def _find_header(top: list[Row], body: list[Row], width: int, delimiter: str | None) -> list[Row]:
    """The row of names and the row of units; either may be empty."""
    setting = r"sep=|[#%][^,;\t]*(=|: )|[-=_:,;|\s]*$|[-\d/. T]+:\d\d"  # or a rule, or an event
    join = (delimiter or " ").join
    above = [row for row in top if not (_RATE.search(join(row)) or re.match(setting, join(row)))]
    rows = [row for row in above if not is_comment(row)]
    if above and above[-1] is top[-1] and all(filled_width(row) < width for row in rows):
        # numpy.savetxt puts the header in a comment; "#" alone heads a column of row numbers.
        row = [above[-1][0].lstrip("#%/ "), *above[-1][1:]]
        row = row[1:] if not row[0] and filled_width(row) > width else row
        rows = [row] if filled_width(row) == width > 1 else rows
    *_, upper, lower = [Row(), Row(), *rows]
    given = [cell for cell in lower if not cells.is_missing(cell)]
    known = sum(cells.is_unit(cell) or cell.startswith(("[", "(")) for cell in given)
    repeats = len(set(given)) < len(given) and len(set(upper[:width])) == width
    has_units = filled_width(upper) >= width and (2 * known >= len(given) or repeats)
    header, units = (upper, lower) if has_units else (lower, [])
    names = header[: filled_width(header)]
    if len(names) == width or (len(names) > width and delimiter):
        return [names, units]
    if len(names) == width - 1 > 1 and "".join(row[0] for row in body[:3]) in ("012", "123"):
        return [["", *names], units]  # R gives its row numbers no heading
    if len(names) < 2 or delimiter is None or any(map(cells.number, names)):
        return [[], []]  # a title, or a first line cut short
    if len(header) < width:
        raise ValueError(f"the header names {len(names)} columns, but the rows hold {width}")
    return [header[:width], units]


def _hertz(notes: str) -> float | None:
    """The rate that is stated, unless several are."""
    # Rates are seldom given to three decimals, so 16,000 is taken as thousands.
    rates = {
        float(re.sub(r",(?=\d{3}$)", "", digits).replace(",", ".")) * (1000 if k or k_after else 1)
        for k, digits, k_after in _RATE.findall(notes)
    }
    return rates.pop() or None if len(rates) == 1 else None
