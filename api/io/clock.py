"""What a table's time or index column says: the sample rate, and where rows were lost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lobekit.io.channels import INDEX, TIME
from lobekit.io.source import Block, Blocks, Column, block_rows

MAX_GAP = 10_000  # rows; a longer jump is a pause or another recording
DAY = 86_400.0

_SECONDS_PER = {
    "s|secs?|seconds?": 1.0,
    "ms|msec|millis(econds?)?": 1e-3,
    "[uµμ]s|usec|micros(econds?)?": 1e-6,
    "ns|nanos(econds?)?": 1e-9,
    "min(utes?)?": 60.0,
    "h|hours?": 3600.0,
}


@dataclass(frozen=True)
class Clock:
    """A column that advances by `step` each sample."""

    place: int
    step: float
    wraps_at: float | None
    may_restart: bool

    def restore_lost_rows(self, blocks: Blocks, refuse_jumps: bool) -> Blocks:
        """Take blocks that end in this column; drop it, and put NaN rows where it skips."""
        expected = np.nan
        for block, done in blocks:
            rows = np.flatnonzero(np.isfinite(block[:, -1]))
            # Less the rows gone by, the column is level except where it skips.
            level = np.r_[expected, block[rows, -1] - rows * self.step]
            expected = level[-1] + len(block) * self.step
            skips = np.nan_to_num(np.diff(level))
            if self.wraps_at:
                skips = (skips + 1.5 * self.step) % self.wraps_at - 1.5 * self.step
            skips = np.rint(skips / self.step)
            # A skip near a stall is a late or coarse stamp, not a loss.
            near_stall = np.convolve(np.r_[skips == -1, 0], np.ones(33))[16:-17] > 0
            skips[near_stall & (skips > 0) & (skips <= MAX_GAP)] = 0
            broken = (skips > MAX_GAP) | ((skips < -1) & (not self.may_restart))
            if skips[~broken].clip(min=0).sum() > MAX_GAP + len(block):  # bursts, far apart
                broken |= skips > 0
            if refuse_jumps and broken.any():
                at = broken.argmax()
                raise ValueError(
                    f"the time or index jumps by {skips[at]:.0f} samples at "
                    f"{block[rows[at], -1]:.12g}; give --rate to join the parts"
                )
            lost = np.zeros(len(block), dtype=np.int64)
            lost[rows] = np.where(broken, 0, skips.clip(min=0))
            for piece in _spread(block[:, :-1], lost):
                yield piece, done


def _spread(block: Block, lost: np.ndarray) -> Iterator[Block]:
    if not lost.any():
        yield block
        return
    places = np.cumsum(lost + 1) - 1
    size = block_rows(block.shape[1])
    for start in range(0, places[-1] + 1, size):
        piece = np.full((min(size, places[-1] + 1 - start), block.shape[1]), np.nan)
        inside = slice(*np.searchsorted(places, [start, start + size]))
        piece[places[inside] - start] = block[inside]
        yield piece


def find_clock(columns: Sequence[Column], head: Block) -> Clock | None:
    """The first time column, or else index, that is steady enough to show a lost row."""
    for role in (TIME, INDEX):
        for place, column in enumerate(columns):
            if column.aside == role and (step := _steady_step(head[:, place])):
                is_byte = role == INDEX and np.nanmax(head[:, place]) == 255 < len(head) - 1
                wraps_at = 256 if is_byte else DAY if column.unit == "h:m:s" else None
                return Clock(place, step, wraps_at, may_restart=role == INDEX)
    return None


def find_rate(columns: Sequence[Column], head: Block) -> float | None:
    """The rate by the first time column whose unit is known."""
    for column, values in zip(columns, head.T, strict=True):
        if column.aside != TIME or np.isfinite(values).sum() < 2:
            continue
        steady = _steady_step(values)
        step = steady or _mean_step(values)
        if step and (seconds := _seconds_per_unit(column, np.nanmin(values), step)):
            steps = np.diff(values) / step
            blur = np.nanmax(np.abs(steps - (np.rint(steps) if steady else 1)), initial=0)
            return _roundest(1 / (step * seconds), 1e-9 + 2 * min(blur, 10) / len(values))
    return None


def _steady_step(values: Block) -> float | None:
    steps = np.diff(values)
    steps = steps[np.isfinite(steps)]
    if not len(steps) or (usual := np.median(steps)) <= 0:
        return None
    counts = np.rint(steps / usual)
    skips = np.flatnonzero(counts > 1)
    # Evenly spaced double steps come from rounding, as when 960 Hz is stamped in milliseconds.
    rounded = len(skips) > 2 and counts.max() == 2 and np.ptp(np.diff(skips)) <= 2
    jitters = np.abs(steps / usual - counts).max() > 0.35 or np.mean(counts == 0) > 0.002
    if rounded or jitters or np.mean(counts == 1) < 0.8:
        return None
    short = (counts >= 1) & (counts <= 2)
    return float(steps[short].sum() / counts[short].sum())


def _mean_step(values: Block) -> float | None:
    """For stamps that jitter. Both halves must agree, or there was a pause."""
    rows = np.flatnonzero(np.diff(values) > 0) + 1
    if len(rows) < 3:
        return None
    rows = rows[[0, len(rows) // 2, -1]]
    early, late = np.diff(values[rows]) / np.diff(rows)
    mean = float((values[rows[2]] - values[rows[0]]) / (rows[2] - rows[0]))
    return mean if abs(early - late) < 0.02 * mean else None


def _seconds_per_unit(column: Column, first: float, step: float) -> float | None:
    words = re.findall(r"[A-Z]?[a-zµμ]+|[A-Z]+", f"{column.name} {column.unit}")
    for word in reversed(words):
        for spellings, seconds in _SECONDS_PER.items():
            if re.fullmatch(spellings, word.lower()):
                return seconds
    for seconds in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < first * seconds < 3e9 and step * seconds <= 1 and (seconds < 1 or step < 1):
            return seconds  # Unix time
    return 1.0 if column.name and first / 1e8 < step < 0.11 else None


def _roundest(rate: float, tolerance: float) -> float:
    roundings = (float(round(rate, digits)) for digits in range(12))
    return next((r for r in roundings if abs(r - rate) <= tolerance * rate), rate)
