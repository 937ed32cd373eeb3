"""Write a recording block by block, so that the file appears whole or not at all."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lobekit.io.drafts import check_kind, draft_of
from lobekit.io.formats import WRITERS, check_rate, format_of
from lobekit.io.source import Labels, Write, check_shape

_KINDS = {
    ".wav": "a WAV recording",
    ".edf": "an EDF recording",
    ".bdf": "a BDF recording",
    ".npy": "an NPY array",
}


class Output:
    def __init__(self, write: Write, width: int) -> None:
        self._write = write
        self._width = width
        self.samples = 0

    def write(self, block: ArrayLike) -> None:
        """Append rows of samples."""
        rows = np.asarray(block, dtype=np.float64)
        if rows.ndim != 2 or rows.shape[1] != self._width:
            raise ValueError(f"a block must be (samples, {self._width}), not {rows.shape}")
        if not (finite := np.isfinite(rows)).all():
            raise ValueError(f"sample {self.samples + finite.all(axis=1).argmin()} is not finite")
        if len(rows):
            self._write(rows)
        self.samples += len(rows)


@contextmanager
def open_output(
    path: str | os.PathLike[str],
    channels: Sequence[str],
    rate: float | None = None,
    units: Sequence[str] | None = None,
    *,
    inputs: Iterable[str | os.PathLike[str]] = (),
) -> Iterator[Output]:
    """Open a CSV, TSV, WAV, EDF, BDF or NPY file for writing. It may not be one of `inputs`."""
    path = Path(path)
    labels = Labels(list(channels), list(units or [""] * len(channels)), check_rate(rate))
    check_shape(len(channels))
    if len(labels.units) != len(channels):
        raise ValueError(f"{len(labels.units)} units for {len(channels)} channels")
    if path.exists() and any(path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is an input; choose another name for the output")
    writer = format_of(path, WRITERS).writer
    check_kind(path, _KINDS.get(path.suffix.lower(), "text"))
    with draft_of(path) as draft, writer(draft, labels) as write:
        yield (output := Output(write, len(channels)))
        if not output.samples:
            raise ValueError(f"no samples to write to {path}")
