"""CSV, TSV and TXT tables."""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from lobekit.io import text_cells as cells
from lobekit.io.clock import find_clock, find_rate
from lobekit.io.source import Block, Blocks, Labels, Source, Write, check_shape
from lobekit.io.text_layout import Layout, Row, filled_width, find_layout, is_comment, split_rows

MAX_LINE = 1 << 20
HEAD_LINES = 4000
_CHUNK = 1 << 20
_ARDUINO_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ", re.MULTILINE)
_PRINTED_TUPLE = re.compile(r"^[(\[](?=.*,)([-+\d., e]+)[)\]]$", re.MULTILINE)


def open_source(path: Path, refuse_jumps: bool) -> Source:
    with _open_text(path) as file:
        lines = _read_lines(file)
        layout = find_layout(lines[:HEAD_LINES])
        check_shape(len(layout.columns), len(lines) * path.stat().st_size // file.buffer.tell())
    rate = layout.stated_rate or find_rate(layout.columns, layout.head)
    clock = find_clock(layout.columns, layout.head)

    def blocks(places: list[int]) -> Blocks:
        if clock is None:
            return _blocks(path, layout, places)
        return clock.restore_lost_rows(_blocks(path, layout, [*places, clock.place]), refuse_jumps)

    return Source([replace(column, rate=rate) for column in layout.columns], blocks)


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise ValueError(f"{error}; is a quotation mark left open?") from None


def _read_lines(file: TextIO) -> list[str]:
    text = file.read(_CHUNK) + (rest := file.readline(MAX_LINE))
    if len(rest) == MAX_LINE:
        raise ValueError(f"a line is longer than {MAX_LINE} characters; rows must be samples")
    for _ in range(100 * (text.count('"') % 2)):  # finish a quoted cell of several lines
        text += (rest := file.readline(MAX_LINE // 100))
        if rest.count('"') % 2 or not rest:
            break
    if " -> " in text:
        text = _ARDUINO_STAMP.sub("", text)
    if ")" in text or "]" in text:
        text = _PRINTED_TUPLE.sub(r"\1", text)
    return io.StringIO(text).readlines()


def _blocks(path: Path, layout: Layout, places: list[int]) -> Blocks:
    size = path.stat().st_size
    with _open_text(path) as file:
        for _ in range(above := layout.skip):
            file.readline()
        while lines := _read_lines(file):
            block = _parse_plain(lines, layout, places)
            if block is None:
                block = _parse_by_cell(lines, layout, places, above)
            above += len(lines)
            yield block, file.buffer.tell() / size


def _parse_plain(lines: list[str], layout: Layout, places: list[int]) -> Block | None:
    """The fast way, for lines that are all whole rows of plain numbers."""
    text, delimiter = "".join(lines), layout.delimiter
    widths = {line.count(delimiter) + 1 if delimiter else len(line.split()) for line in lines}
    if widths != {len(layout.columns)} or any(mark in text for mark in '"#%') or text.isspace():
        return None
    parsers = {place: layout.parsers[place] for place in places}
    if cells.comma_number in parsers.values():
        if "." in text or delimiter == ",":
            return None
        lines = text.replace(",", ".").split("\n")
    times: Any = {place: parse for place, parse in parsers.items() if parse is cells.time_of_day}
    with suppress(ValueError):
        return np.loadtxt(
            lines, delimiter=delimiter, usecols=places, converters=times or None, ndmin=2
        )
    return None


def _parse_by_cell(lines: list[str], layout: Layout, places: list[int], above: int) -> Block:
    values = []
    for line, row in split_rows(lines, layout.delimiter):
        if is_comment(row) or row in layout.preamble:
            continue
        try:
            values += _parse_row(row, layout, places)
        except ValueError as error:
            raise ValueError(f"line {above + line + 1}: {error}") from None
    return np.array(values, dtype=np.float64).reshape(-1, len(places))


def _parse_row(row: Row, layout: Layout, places: list[int]) -> list[float]:
    width = len(layout.columns)
    if len(row) > width and filled_width(row) > width:
        raise ValueError(f"{filled_width(row)} cells, where the other rows have {width}")
    if not any(cells.is_number(cell) for cell in row) and _is_remark(row, layout):
        return []
    if len(row) <= max(places):  # cut short: which cells were lost is unknown
        return [math.nan] * len(places)
    values = []
    for place in places:
        try:
            values.append((layout.parsers[place] or cells.point_number)(row[place]))
        except ValueError:
            raise ValueError(
                f"{row[place].strip()[:40]!r} in column {place + 1} is not a number like those "
                "around it; correct it, or leave the cell empty"
            ) from None
    return values


def _is_remark(row: Row, layout: Layout) -> bool:
    """Words alone in the first cell, such as a footer or a logger's message."""
    is_words = not cells.is_missing(row[0]) and not cells.reads(cells.time_of_day, row[0])
    return is_words and len(layout.columns) > 1 and (filled_width(row) == 1 or not layout.delimiter)


@contextmanager
def writer(path: Path, labels: Labels) -> Iterator[Write]:
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    header = list(map(cells.join_label, labels.channels, labels.units))
    written = 0

    def write(block: Block) -> None:
        nonlocal written
        if labels.rate:
            block = np.column_stack([(written + np.arange(len(block))) / labels.rate, block])
        written += len(block)
        file.writelines(delimiter.join(map(repr, row)) + "\n" for row in block.tolist())

    with path.open("w", encoding="utf-8", newline="") as file:
        # Quoted where a spreadsheet set to another separator would start a new cell.
        is_plain = not any(set(label) & set(",;\t\r\n") for label in header)
        quoting: Any = csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL
        table = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        clock = "elapsed (s)" if "time" in labels.channels else "time (s)"
        table.writerow([clock, *header] if labels.rate else header)
        yield write
