"""Keeps a bounded part of a recording that may not fit in memory."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lobekit.cli.matching import open_for
from lobekit.cli.terminal import tracked
from lobekit.codegen.manifest import MODEL_FILE, Manifest
from lobekit.estimators.estimator import Array
from lobekit.io.model_file import load
from lobekit.io.reading import RecordingStream

MOST_VALUES = 2**21


def most_rows(channels: int) -> int:
    return MOST_VALUES // channels


def recent_rows(recording: RecordingStream) -> Array:
    """The recording's end, or all of it if that is little enough."""
    return last_rows(tracked(recording, "Reading"), most_rows(len(recording.channels)))[0]


def last_rows(blocks: Iterable[Array], count: int, stop: int | None = None) -> tuple[Array, int]:
    """Up to `count` rows that end before row `stop`, or with the blocks; and the first's index."""
    kept: deque[Array] = deque()
    first = end = 0
    for block in blocks:
        kept.append(block if stop is None else block[: stop - end])
        end += len(kept[-1])
        while len(kept) > 1 and end - first - len(kept[0]) >= count:
            first += len(kept.popleft())
        if end == stop:
            break
    rows = np.concatenate(kept)[-count:]
    return rows, end - len(rows)


def first_rows(
    folder: Path, file: Path | None, count: int, channels: str | None, rate: float | None
) -> Array | None:
    """The start of a recording, if there is one, as input for a generated folder."""
    if count < 1:
        raise ValueError(f"--samples must be at least 1, got {count}")
    if file is None:
        return None
    Manifest.read(folder)  # says best what is wrong with a folder
    recording = open_for(load(folder / MODEL_FILE), file, channels, rate)
    return last_rows(recording.blocks(), count, stop=count)[0]
