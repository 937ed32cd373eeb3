"""Looks over a whole recording, in bounded memory, before anything learns from it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.pipeline import BadSampleError

Array = NDArray[Any]
Recording = Callable[[], Iterable[Array | None]]  # gives its blocks anew, with None at each pause

PIECE_VALUES = 2**21
GROUPS = 32  # of interleaved rows; glitches are too rare to reach most of them
GLITCH, GROSS = 16, 1024  # times the usual range, beyond that range
FEW, RARE = 8, 4096  # more glitches than a few, and than one in so many rows, are a spiky source
RUN_VALUES = 2**13  # NumPy is slow along narrow rows, so rows are joined into runs of about so many
JOINED = 64  # rows that are centred as one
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


class Piece(NamedTuple):
    rows: Array
    extremes: Array  # two rows: each channel's least and greatest value


def without_glitches(recording: Recording) -> Iterator[Piece | None]:
    """The pieces, with each glitch replaced by the row before it. Raises on NaN and infinity."""
    first = 0
    for rows in pieces(recording):
        if rows is None:
            yield None
            continue
        ranked = _ranked_extremes(rows)
        if not np.isfinite(ranked).all():
            raise BadSampleError(first + int(np.argmin(np.isfinite(rows).all(axis=1))))
        first += len(rows)
        yield _mended(rows, ranked)


def fold(operation: np.ufunc, rows: Array, groups: int, dtype: Any = None) -> Array:
    """`operation` over each of so many groups of interleaved rows."""
    run = groups * max(min(RUN_VALUES // rows.shape[1], len(rows) // GROUPS) // groups, 1)
    whole = len(rows) - len(rows) % run
    folded = operation.reduce(rows[:whole].reshape(-1, run, rows.shape[1]), dtype=dtype)
    rest = folded[: len(rows) - whole]
    operation(rest, rows[whole:], out=rest)
    return operation.reduce(folded.reshape(-1, groups, rows.shape[1]))


def less(rows: Array, mean: Array) -> Array:
    """rows - mean, by runs of rows, which NumPy takes far faster than narrow ones."""
    result, whole = np.empty_like(rows), len(rows) - len(rows) % JOINED
    runs = (-1, JOINED, len(mean))
    means = np.full(runs[1:], mean)
    np.subtract(rows[:whole].reshape(runs), means, out=result[:whole].reshape(runs))
    np.subtract(rows[whole:], mean, out=result[whole:])
    return result


def _ranked_extremes(rows: Array) -> Array:
    """The least values of the groups, and then the greatest, each in rising order."""
    groups = min(GROUPS, max(len(rows) // 4, 1))
    extremes = [fold(np.minimum, rows, groups), fold(np.maximum, rows, groups)]
    return np.sort(np.array(extremes, float), axis=1)


def _mended(piece: Array, ranked: Array) -> Piece:
    groups = ranked.shape[1]
    low, high = (ranked[:, groups // 2] + ranked[:, (groups - 1) // 2]) / 2
    span = np.where(high > low, high - low, np.inf)

    def within(values: Array, spans: int) -> Array:
        return ((values >= low - spans * span) & (values <= high + spans * span)).all(axis=1)

    if within(extremes := _outermost(ranked), GLITCH).all():
        return Piece(piece, extremes)
    good = within(piece, GLITCH)
    if np.count_nonzero(good[:-1] > good[1:]) > max(FEW, len(piece) // RARE):
        good = within(piece, GROSS)
    latest = np.maximum.accumulate(np.where(good, np.arange(len(piece)), np.argmax(good)))
    mended = piece[latest]
    return Piece(mended, _outermost(_ranked_extremes(mended)))


def _outermost(ranked: Array) -> Array:
    return np.array([ranked[0, 0], ranked[1, -1]])


def live_stretches(piece: Array) -> Iterator[Array | None]:
    """The piece, with a pause wherever a lead came off or stuck at a rail.

    A channel that is still for most of the time says nothing, unless all the others are too.
    """
    count = len(piece) // WINDOW
    windows = piece[: count * WINDOW].reshape(count, WINDOW, piece.shape[1])
    still = windows[:, 0] == windows[:, -1]
    suspects, channels = np.nonzero(still)
    values = windows[suspects, :, channels]
    still[suspects, channels] = (values == values[:, :1]).all(axis=1)
    if not still.any():
        yield piece
        return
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
