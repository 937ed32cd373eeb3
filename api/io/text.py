"""Read a text table. PyArrow parses it once, into a spool that every later pass reads."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from lobekit.io import text_cells as cells
from lobekit.io.channels import role_by_name
from lobekit.io.source import INDEX, TIME, Block, Source, check_shape
from lobekit.io.spool import spool_for
from lobekit.io.survey import survey
from lobekit.io.text_labels import find_labels, unlabelled
from lobekit.io.text_layout import Layout, Row, filled_width, find_layout, is_comment, split_rows

MAX_LINE = _CHUNK = 1 << 20  # characters
HEAD_LINES = 4000
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def open_source(path: Path) -> Source:
    try:
        head = next(chunks := _chunks(path), "")
        layout = find_layout("\n".join(head.split("\n", HEAD_LINES)[:HEAD_LINES]))
        size, width = path.stat().st_size, len(layout.columns)
        check_shape(width, head.count("\n") * max(size // len(head), 1))
        spool, above = spool_for(size, width), layout.skip
        for text in chain([head.split("\n", above)[-1]], chunks):
            spool.write(_parse(text, layout, above))
            letters = np.frombuffer(text.encode(), np.uint8)  # five times as quick as `text.count`
            above += int(np.count_nonzero(letters == ord("\n")))
    except csv.Error as error:
        raise ValueError(f"{error}; is a quotation mark left open?") from None
    return survey(layout.columns, spool.blocks, layout.nominal_rate)


def _chunks(path: Path) -> Iterator[str]:
    """Runs of whole lines, with what a serial monitor shows turned into a plain table."""
    with path.open("rb") as raw:
        start = raw.read(1 << 16) + raw.readline(1 << 16)
        start += raw.read(len(start) % 2)  # UTF-16 comes in pairs of bytes
    found = charset_normalizer.from_bytes(start, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None or 2 * len(re.findall(r"[^\t-\r -~]", str(found))) > len(str(found)):
        raise ValueError("it is not text; export it as CSV or EDF, or load it and save it as NPY")
    labels: list[str] | None = None
    with path.open(encoding=found.encoding, errors="replace") as file:
        while text := file.read(_CHUNK).lstrip("\ufeff") + (rest := file.readline(MAX_LINE)):
            if len(rest) == MAX_LINE:
                raise ValueError(f"a line is longer than {MAX_LINE} characters; transpose it")
            for _ in range(100 * ('"' in text and text.count('"') % 2)):  # finish a quoted cell
                text += (rest := file.readline(MAX_LINE))
                if rest.count('"') % 2:
                    break
            is_first = labels is None
            if labels := find_labels(text) if is_first else labels:
                text = ("\t".join(labels) + "\n") * is_first + unlabelled(text, labels)
            if re.search(r"(?m)^(\d+, )?(-?\d+,\d+, ){2}", text[:4096]):  # decimal commas
                text = text.replace(", ", ";")
            if ">" in text:
                text = re.sub(r"(?m)^\d\d:\d\d:\d\d\.\d{3} -> ", "", text)
            if ")" in text or "]" in text:
                text = re.sub(r"(?m)^[(\[](?=.*,)([-+\d., e]+)[)\]]$", r"\1", text)
            yield text if text.endswith("\n") else text + "\n"


def _parse(text: str, layout: Layout, above: int) -> Block:
    """Most chunks are plain rows. In the others, each line that is not is first made so."""
    width, delimiter = max(len(layout.columns), layout.cells), layout.delimiter or " "
    text = text if layout.delimiter else "\n".join(map(" ".join, map(str.split, text.split("\n"))))
    if width > layout.cells:
        text = text.replace("\n", delimiter * (width - layout.cells) + "\n")
    kinds = [column.aside or role_by_name(column.name) for column in layout.columns]
    signals = [place for place, parser in enumerate(layout.parsers) if parser and not kinds[place]]
    stamps = [place for place, parser in enumerate(layout.parsers) if parser is cells.stamp]
    decimal = "," if cells.point_number not in layout.parsers and delimiter != "," else "."
    with suppress(pa.ArrowInvalid):
        absent = np.isnan(block := _parse_plain(text, layout, width, decimal))
        has_remarks = absent.any() and (absent[:, signals].all(1).any() or absent[:, stamps].any())
        if not (has_remarks or "#" in text or "%" in text or "\nTotal" in text[-4096:]):
            return block

    def mend(odd: re.Match[str]) -> str:
        mended = ""
        for line, row in split_rows(odd[0], layout.delimiter):
            try:
                row = [] if _is_remark(row, layout, kinds) else _plain_row(row, layout, decimal)
            except ValueError as error:
                line += above + text.count("\n", 0, odd.start()) + 1
                raise ValueError(f"line {line}: {error}") from None
            mended += delimiter.join(row + [""] * (width - len(row))) + "\n" if row else ""
        return mended

    words, space = rf'[^{delimiter}"\n]*', " ?" if layout.delimiter else ""
    digits = rf"{space}-?[0-9]+(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?"
    forms: dict[object, str] = {None: words, cells.stamp: rf"(?={words}\d:\d\d){words}"}
    pairs = zip(layout.parsers, layout.columns, strict=True)
    plain = [forms.get(parse, digits) if parse or column.aside else "" for parse, column in pairs]
    row = re.escape(delimiter).join(plain + [""] * (width - len(plain)))
    odd_line = rf'(?m)^(?:(?:[#%/`]|Total).*|(?!{row}$)(?:"[^"]*"|.)*)\n'
    return _parse_plain(re.sub(odd_line, mend, text), layout, width, decimal)


def _parse_plain(text: str, layout: Layout, width: int, decimal: str) -> Block:
    types = [pa.string() if p in (None, cells.stamp) else pa.float64() for p in layout.parsers]
    names, data = [str(place) for place in range(width)], (text or "\n").encode()
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data))
    parsing = pyarrow.csv.ParseOptions(delimiter=layout.delimiter or " ")
    converting = pyarrow.csv.ConvertOptions(null_values=["", " ", "-"], decimal_point=decimal)
    converting.column_types = dict(zip_longest(names, types, fillvalue=pa.null()))
    pool = pa.system_memory_pool()  # which keeps its pages from one chunk to the next
    table = pyarrow.csv.read_csv(pa.py_buffer(data), reading, parsing, converting, pool)
    usual = cells.comma_number if decimal == "," else cells.point_number
    return np.array([_values(table[i], p or usual) for i, p in enumerate(layout.parsers)]).T


def _values(column: pa.ChunkedArray, parse: cells.Parser) -> np.ndarray:
    if column.type != pa.string():  # as a tensor, since `to_numpy` would import pandas
        return np.asarray(pa.record_batch([column.combine_chunks()], [""]).to_tensor(True)).ravel()
    with suppress(pa.ArrowInvalid):
        if parse is cells.stamp:
            return _values(column.cast(pa.timestamp("us")).cast(pa.int64()), parse) / 1e6
    codes = np.from_dlpack((coded := column.combine_chunks().dictionary_encode()).indices)
    return np.take([*map(parse, coded.dictionary.tolist())], np.asarray(codes, int))


def _is_remark(row: Row, layout: Layout, kinds: list[str | None]) -> bool:
    """A comment, a header again, a logger's message, or an event with no sample."""
    words = [c for c in row if re.search(r"[^\W\d]{2}", c) and not cells.is_missing(c)]
    has_digits = any(re.search(r"\d", c) if layout.delimiter else cells.number(c) for c in row)
    is_message = bool(words) and len(kinds) > 1 and (not has_digits or len(row) < layout.least)
    filled = {kind for kind, cell in zip(kinds, row, strict=False) if cell.strip()}
    is_event = None in kinds and None not in filled and bool(words or filled - {TIME, INDEX})
    return is_comment(row, layout.preamble) or is_event or is_message


def _plain_row(row: Row, layout: Layout, decimal: str) -> Row:
    """The row's cells as PyArrow takes them."""
    extra = row[(width := len(layout.columns)) : filled_width(row)]
    # Further cells may be markers. A number split in two would leave no fraction before them.
    for code in takewhile(cells.number, extra):
        if cells.point_number(code) % 1 != 0 or decimal not in row[width - 1]:
            raise ValueError(f"{filled_width(row)} cells, where the other rows have {width}")
    row = row if len(row) >= layout.least else [""]  # cut short: which cells were lost is unknown
    plain = []
    for place, (cell, parse) in enumerate(zip(row, layout.parsers, strict=False), 1):
        if parse is None or parse is cells.stamp:  # a garbled stamp is only a missing one
            plain.append(re.sub(r'["\n]', " ", cell))
        elif np.isnan(value := parse(cell)) and not cells.is_missing(cell):
            raise ValueError(f"{cell[:40]!r} (column {place}) is no number; correct or empty it")
        else:
            plain.append(str(value).replace(".", decimal))
    return [f'"{cell}"' for cell in plain]
