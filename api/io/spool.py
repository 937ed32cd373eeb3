"""Hold samples in a temporary file, to pass over them again in little memory."""

import io
import os
import tempfile
import weakref
from pathlib import Path
from typing import IO

import numpy as np
import platformdirs

from lobekit.io.source import Block, Blocks

_SMALL = 1 << 23  # bytes of text, whose samples may stay in memory


class Spool:
    """Each block is stored by column, so that one column is quick to read."""

    def __init__(self, file: IO[bytes], width: int) -> None:
        self._file, self._lengths = file, list[int]()
        self.width, self.rows = width, 0
        self.close = weakref.finalize(self, file.close)

    def write(self, block: Block) -> None:
        if len(block):
            self._file.write(np.ascontiguousarray(block.T).data)
            self._lengths.append(len(block))
            self.rows += len(block)

    def blocks(self, places: list[int] | None = None) -> Blocks:
        wanted, start = range(self.width) if places is None else places, 0
        for length in self._lengths:
            columns = np.empty((len(wanted), length))
            for column, place in zip(columns, wanted, strict=True):
                self._file.seek(8 * (start * self.width + place * length))
                column[:] = np.frombuffer(self._file.read(8 * length))
            start += length
            yield columns.T, start / self.rows

    def ranges(self) -> tuple[Block, Block]:
        """Each column's least and greatest value."""
        low, high = np.full(self.width, np.inf), np.full(self.width, -np.inf)
        for block, _ in self.blocks():
            low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        return low, high


# Neither of these uses the system's temporary folder, which is often in RAM.


def spool_beside(output: Path, width: int) -> Spool:
    return Spool(tempfile.TemporaryFile(dir=output.parent), width)


def spool_for(text_bytes: int, width: int) -> Spool:
    if text_bytes < _SMALL:
        return Spool(io.BytesIO(), width)
    cache = Path(os.environ.get("LOBEKIT_CACHE") or platformdirs.user_cache_dir("lobekit"))
    cache.mkdir(parents=True, exist_ok=True)
    return spool_beside(cache / "spool", width)
