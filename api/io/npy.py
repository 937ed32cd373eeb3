"""NumPy arrays. Names, units and rate follow as a second array, which `numpy.load` passes over."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from lobekit.io.channels import set_aside
from lobekit.io.source import (
    TEXT,
    Block,
    Blocks,
    Column,
    Labels,
    Source,
    Write,
    block_rows,
    check_shape,
)


def open_source(path: Path) -> Source:
    array = _map(path)
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)):
        raise ValueError(f"the array's shape is {array.shape}; it must be (samples, channels)")
    length, width = len(array), len(fields) if fields else (*array.shape, 1)[1]
    check_shape(width, length)
    if fields:
        columns = [Column(f, aside=None if _is_real(array.dtype[f]) else TEXT) for f in fields]
    elif _is_real(array.dtype):
        columns = [Column("")] * width
    else:
        raise ValueError(f"the array holds {array.dtype}; it must hold real numbers")
    size = block_rows(width)

    def rows(start: int, places: list[int]) -> Block:
        # Mapped afresh each time, so that the pages already read leave memory.
        part = _map(path)[start : start + size]
        if not fields:
            return np.array(part.reshape(len(part), width)[:, places], dtype=np.float64)
        blank = np.full(len(part), np.nan)
        picked = [blank if columns[i].aside == TEXT else part[fields[i]] for i in places]
        return np.array(picked, dtype=np.float64).T

    def blocks(places: list[int]) -> Blocks:
        for start in range(0, length, size):
            yield rows(start, places), min(1, (start + size) / length)

    if labels := _read_labels(path, array.offset + array.nbytes, width):
        return Source(labels.columns(), blocks)
    return Source([course.column for course in set_aside(columns, blocks)], blocks)


def _is_real(dtype: np.dtype) -> bool:
    return dtype.kind in "biuf"


def _map(path: Path) -> np.memmap:
    try:
        return npy.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise ValueError(f"not a whole NPY array of numbers: {error}") from None


def _read_labels(path: Path, offset: int, width: int) -> Labels | None:
    with path.open("rb") as file, suppress(ValueError):
        file.seek(offset)
        npy.read_magic(file)
        npy.read_array_header_1_0(file)
        return Labels.from_json(file.readline(1 << 22).decode(), width)
    return None


@contextmanager
def writer(path: Path, labels: Labels) -> Iterator[Write]:
    width = len(labels.channels)

    def write_header(rows: int) -> None:
        # NumPy pads the header so that the number of rows can grow in place.
        header = {"descr": "<f8", "fortran_order": False, "shape": (rows, width)}
        npy.write_array_header_1_0(file, header)

    with path.open("wb") as file:
        write_header(0)
        start = file.tell()
        yield lambda block: file.write(block.astype("<f8", copy=False).tobytes())
        rows = (file.tell() - start) // (8 * width)
        np.save(file, labels.to_json().encode())
        file.seek(0)
        write_header(rows)
