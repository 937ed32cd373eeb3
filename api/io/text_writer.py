"""Write CSV and TSV tables, with the shortest digits that give each value back exactly."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lobekit.io.source import Block, Labels, Write
from lobekit.io.text_cells import is_unit, needs_escape


@contextmanager
def writer(path: Path, labels: Labels) -> Iterator[Write]:
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    header = list(map(_heading, labels.channels, labels.units, strict=True))
    clock = "elapsed (s)" if "time" in labels.channels else "time (s)"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    written = 0

    def write(block: Block) -> None:
        nonlocal written
        columns = list(np.ascontiguousarray(block.T) + 0.0)  # "-0,5" would be read as one number
        if labels.rate:
            columns.insert(0, (written + np.arange(len(block))) / labels.rate)
        written += len(block)
        arrays = [
            pa.Array.from_buffers(pa.float64(), len(x), [None, pa.py_buffer(x)]) for x in columns
        ]
        pyarrow.csv.write_csv(
            pa.Table.from_arrays(arrays, [""] * len(arrays)), file.buffer, options
        )

    with path.open("w", encoding="utf-8", newline="") as file:
        # Quoted where a spreadsheet set to another separator would start a new cell.
        is_plain = not any(set(label) & set(",;\t\r\n") for label in header)
        quoting: Any = csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL
        table = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        table.writerow([clock, *header] if labels.rate else header)
        file.flush()
        yield write


def _heading(name: str, unit: str) -> str:
    label = f"{name} ({unit})" if is_unit(unit) else name
    return f"'{label}" if needs_escape(label) else label
