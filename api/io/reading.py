"""Read a recording's signals, whole or block by block."""

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from lobekit.io.formats import READERS, check_rate, format_of, main_file
from lobekit.io.selection import Selection, name_uniquely, pick
from lobekit.io.source import Block, Pause


@dataclass(frozen=True, eq=False)
class Recording:
    data: Block  # (samples, channels)
    channels: list[str]
    units: list[str]  # "" where the file gives none
    sample_rate: float | None
    left_out: dict[str, str]  # name: reason
    missing: int  # values that were filled in
    pauses: list[Pause] = field(default_factory=list)


class RecordingStream:
    """A recording left on disk. Its attributes are those of `Recording`, less `data`.

    `progress` (0 to 1), `samples` and `missing` follow the latest pass over `blocks()`.
    """

    def __init__(self, path: str | PathLike[str], channels: Selection, rate: float | None) -> None:
        self.path = Path(path)
        self.progress, self.samples, self.missing = 0.0, 0, 0
        with self._naming_the_file():
            self._given_rate = check_rate(rate)
            self.path.open("rb").close()  # the same OSError for every format
            file = main_file(self.path)
            self._source = format_of(file, READERS).open_source(file)
        self.choose(channels)
        if self._source.doubt and not self.sample_rate:
            warnings.warn(f"{self.path}: {self._source.doubt}", stacklevel=3)

    def choose(self, channels: Selection) -> None:
        """Read other channels from now on, without surveying the file again."""
        with self._naming_the_file():
            columns = name_uniquely(self._source.columns)
            wanted = pick(columns, channels)
            if not wanted:
                found = ", ".join(f"{c.name!r} ({c.aside})" for c in columns[:64] if c.aside)
                raise ValueError(f"no signals chosen; name some with --channels. Left out: {found}")
            first = self._first_values(wanted)
            empty = [place for place, value in zip(wanted, first, strict=True) if np.isnan(value)]
            if empty == wanted or (empty and channels is not None):
                name = columns[empty[0]].name
                raise ValueError(f"{name!r} holds no samples; choose others with --channels")
            self._places = [place for place in wanted if place not in empty]
            self._first = first[~np.isnan(first)]
            own_rate = columns[self._places[0]].rate
            self.sample_rate = self._given_rate or check_rate(own_rate)

        self.channels = [columns[place].name for place in self._places]
        self.units = [columns[place].unit for place in self._places]
        share = (own_rate or 1) / (self._source.row_rate or own_rate or 1)
        self.pauses = [Pause(round(at * share), seconds) for at, seconds in self._source.pauses]
        if burst := self._source.burst:
            wait = 2 * burst / self.sample_rate if self.sample_rate else np.inf
            self.pauses = [pause for pause in self.pauses if (pause.seconds or np.inf) > wait]
        self.left_out = dict(self._source.unread)
        for place in sorted(set(range(len(columns))) - set(self._places)):
            column = columns[place]
            reason = "not chosen" if column.rate == own_rate else f"sampled at {column.rate:g} Hz"
            self.left_out[column.name] = column.aside or ("empty" if place in empty else reason)

    def blocks(self) -> Iterator[Block]:
        """Pass over the samples. A missing value repeats its channel's last one."""
        self.progress, self.samples, self.missing = 0.0, 0, 0
        last = self._first
        with self._naming_the_file():
            for block, done in self._source.blocks(self._places):
                self.progress = done
                if not len(block):
                    continue
                if not np.isfinite(block).all():
                    block = self._filled(block, last)
                last = block[-1].copy()
                self.samples += len(block)
                yield np.ascontiguousarray(block)
        self.progress = 1.0

    def stretches(self) -> Iterator[Block | None]:
        """The same samples as `blocks()`, with None at each pause."""
        pauses = deque(pause.sample for pause in self.pauses)
        for block in self.blocks():
            while pauses and pauses[0] < self.samples:
                before, block = np.split(block, [pauses.popleft() - self.samples + len(block)])
                if len(before):
                    yield before
                yield None
            yield block

    def _filled(self, block: Block, last: Block) -> Block:
        for row, column in np.argwhere(np.isinf(block))[:1]:
            raise ValueError(
                f"sample {self.samples + row} of {self.channels[column]!r} is infinite"
            )
        absent = np.isnan(block)
        self.missing += int(absent.sum())
        rows = np.where(absent, 0, np.arange(1, len(block) + 1)[:, None])
        return np.take_along_axis(np.vstack([last, block]), np.maximum.accumulate(rows), axis=0)

    def _first_values(self, places: list[int]) -> Block:
        """What stands in for values missing from the start; NaN for a column with none."""
        first = np.full(len(places), np.nan)
        for block, _ in self._source.blocks(places):
            if len(block):
                found = block[np.isnan(block).argmin(axis=0), np.arange(len(places))]
                first = np.where(np.isnan(first), found, first)
            if not np.isnan(first).any():
                break
        return first

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None


def open_recording(
    path: str | PathLike[str], channels: Selection = None, rate: float | None = None
) -> RecordingStream:
    """Like `read`, for a recording too long to hold in memory."""
    return RecordingStream(path, channels, rate)


def read(
    path: str | PathLike[str], channels: Selection = None, rate: float | None = None
) -> Recording:
    """Read the signals of a recording.

    Parameters
    ----------
    path : str or path
        A text table, or a WAV, EDF, BDF, NPY, MAT, FIF, EEGLAB, BrainVision, XDF or WFDB file.
    channels : str or list, optional
        Names, numbers and ranges, such as ``"0-3,Fz"``. Numbers count the signals from 0.
    rate : float, optional
        The sample rate in hertz, in place of the file's.
    """
    file = open_recording(path, channels, rate)
    data = np.concatenate(list(file.blocks()))
    return Recording(
        data, file.channels, file.units, file.sample_rate, file.left_out, file.missing, file.pauses
    )
