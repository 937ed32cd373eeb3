"""Hold samples on disk, for formats whose header needs their number or range first."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from lobekit.io.source import Block


class Spool:
    def __init__(self, file: IO[bytes], width: int) -> None:
        self._file = file
        self._width = width
        self.rows = 0
        self.low = np.full(width, np.inf)
        self.high = np.full(width, -np.inf)

    def write(self, block: Block) -> None:
        self._file.write(block.tobytes())
        self.rows += len(block)
        self.low = np.minimum(self.low, block.min(axis=0))
        self.high = np.maximum(self.high, block.max(axis=0))

    def blocks(self, rows: int) -> Iterator[Block]:
        self._file.seek(0)
        while data := self._file.read(8 * self._width * rows):
            yield np.frombuffer(data).reshape(-1, self._width)


@contextmanager
def spool_beside(path: Path, width: int) -> Iterator[Spool]:
    # The system's temporary folder is often in RAM.
    with tempfile.TemporaryFile(dir=path.parent) as file:
        yield Spool(file, width)
