"""Looks over a whole recording, in bounded memory, before anything learns from it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.pipeline import BadSampleError

Array = NDArray[Any]
Recording = Callable[[], Iterable[Array | None]]  # gives its blocks anew, with None at each pause

PIECE_VALUES = 2**21
GROUPS = 32  # of interleaved rows; glitches are too rare to reach most of them
GLITCH, GROSS = 16, 1024  # times the usual range, beyond that range
FEW, RARE = 8, 4096  # more glitches than a few, and than one in so many rows, are a spiky source
WINDOW = 128  # rows, for which a channel must hold still to count as dead


def pieces(recording: Recording) -> Iterator[Array | None]:
    """The recording in pieces of one size, however its blocks were cut."""
    waiting: list[Array] = []
    for block in _ended(recording()):
        if block is not None:
            waiting.append(block)
            rows = PIECE_VALUES // block.shape[1]
        while waiting and (block is None or sum(map(len, waiting)) >= rows):
            joined = np.concatenate(waiting) if len(waiting) > 1 else waiting[0]
            waiting = [joined[rows:]] if len(joined) > rows else []
            yield joined[:rows]
        if block is None:
            yield None


def _ended(blocks: Iterable[Array | None]) -> Iterator[Array | None]:
    yield from blocks
    yield None


def without_glitches(recording: Recording) -> Iterator[Array | None]:
    """The pieces, with each glitch replaced by the row before it. Raises on NaN and infinity."""
    first = 0
    for piece in pieces(recording):
        if piece is not None:
            lows, highs = extremes(piece)
            if not np.isfinite([lows, highs]).all():
                raise BadSampleError(first + int(np.argmin(np.isfinite(piece).all(axis=1))))
            first += len(piece)
            piece = _mended(piece, lows, highs)
        yield piece


def extremes(piece: Array) -> tuple[Array, Array]:
    """Each group's least and greatest values. This is far quicker than a column's own."""
    groups = min(GROUPS, max(len(piece) // 4, 1))
    whole = len(piece) - len(piece) % groups
    body, rest = piece[:whole].reshape(-1, groups, piece.shape[1]), piece[whole:]
    lows, highs = body.min(axis=0).astype(float), body.max(axis=0).astype(float)
    lows[: len(rest)] = np.minimum(lows[: len(rest)], rest)
    highs[: len(rest)] = np.maximum(highs[: len(rest)], rest)
    return lows, highs


def _mended(piece: Array, lows: Array, highs: Array) -> Array:
    low, high = np.median(lows, axis=0), np.median(highs, axis=0)
    span = np.where(high > low, high - low, np.inf)

    def within(values: Array, spans: int) -> Array:
        return ((values >= low - spans * span) & (values <= high + spans * span)).all(axis=1)

    if within(np.r_[lows, highs], GLITCH).all():
        return piece
    good = within(piece, GLITCH)
    if np.count_nonzero(good[:-1] > good[1:]) > max(FEW, len(piece) // RARE):
        good = within(piece, GROSS)
    latest = np.maximum.accumulate(np.where(good, np.arange(len(piece)), np.argmax(good)))
    return piece[latest]


def live_stretches(piece: Array) -> Iterator[Array | None]:
    """The piece, with a pause wherever a lead came off or stuck at a rail.

    A channel that is still for most of the time says nothing, unless all the others are too.
    """
    count = len(piece) // WINDOW
    windows = piece[: count * WINDOW].reshape(count, WINDOW, piece.shape[1])
    still = windows[:, 0] == windows[:, -1]
    if still.any():
        still = (windows == windows[:, :1]).all(axis=1)
    silent = still.all(axis=1)
    telling = 2 * still[~silent].sum(axis=0) < np.count_nonzero(~silent)
    dead = silent | still[:, telling].any(axis=1)
    dead = np.r_[dead, False] | np.r_[False, dead] | np.r_[dead, False, False][1:]  # and its edges
    if dead[:count].all():
        dead[:] = False
    edges = np.flatnonzero(np.diff(dead)) + 1
    for first, stretch in zip([0, *edges], np.split(piece, edges * WINDOW), strict=True):
        if len(stretch):
            yield None if dead[first] else stretch
