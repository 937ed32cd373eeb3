"""What one output adds to its statistics from a block of samples. This is most of the work.

Samples are shorts, so a core can multiply two or more at once, and a statistic is read and
written only once for each block.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lobekit.reference.formats import SHORT_BITS, Format, Values, clip, saturate
from lobekit.reference.stage import State
from lobekit.reference.temporal.wander import UNIT

BLOCK = 8
SPARE_PHASE = BLOCK - 2  # the sample of a block that has the least to do
ORDER = 4  # of each output's predictor

# Where each block starts in an output's past. The envelope follows the block ahead, so that it
# has risen before a burst is gathered.
GATHERED, AHEAD, ARRIVING, REMEMBERED = (ORDER + n * BLOCK for n in range(4))

# A sample is multiplied by BASE + BOOST / (envelope + FLOOR + the outputs' loudness / 2**LEAK_BITS)
BASE, BOOST, FLOOR, LEAK_BITS = 0.45, 0.25, 0.0135, 7
RELEASE_BITS = 3  # the envelope falls by one part in 2**this for each pair of samples
KNEE, FLAT_CLIP = 0.125, 1.375  # where the bends of peaked and of flat outputs level off


@cache
def triangle(k: int) -> tuple[NDArray[np.intp], ...]:
    """The row and the column of each stored entry of a symmetric matrix."""
    return np.tril_indices(k)


@cache
def entries(k: int) -> NDArray[np.intp]:
    """Where each entry of a symmetric matrix is stored."""
    rows, columns = np.indices((k, k))
    high = np.maximum(rows, columns)
    return high * (high + 1) // 2 + np.minimum(rows, columns)


def boost(f: Format) -> float:
    """Scaled so that its plain quotient by a signal is a short."""
    return BOOST * 2**SHORT_BITS if f.fixed else BOOST


def gather(f: Format, state: State, i: int, steered: int) -> Values:
    """Output i's statistics catch up with the steps taken along `steered`, and take in a block.

    Returns the block's level: the sum of its sizes, and of one for each that is over the knee.
    """
    past, steps = f.wide(state["past"]), f.wide(state["taken"])
    rate = f.ratio(f.signal(1 / UNIT), state["memory"][i])
    missed = _missed(f, past[:, :ARRIVING], f.wide(state["taps"][i]))
    roots = _weigh(f, state, i, missed[i, BLOCK:])
    seen, y = f.short_product(missed[:, :BLOCK], roots), past[:, GATHERED:AHEAD]

    # The steps add shared steps' + steps shared', where shared = V[c] + V[c, c] steps / 2.
    v, (rows, columns) = f.wide(state["covariances"][:, i]), triangle(len(past))
    along = v[entries(len(past))[steered]]
    shared = f.tally(along, (f.shift(along[steered], -1), steps))
    shared = saturate(shared, 31) if f.fixed else shared
    state["covariances"][:, i] = f.tally(
        v,
        (f.sum(seen[rows] * seen[columns], axis=1), rate),
        (shared[rows], steps[columns]),
        (shared[columns], steps[rows]),
    )

    bends, lean = f.wide(state["bends"][:, i]), f.wide(state["lean"][i])
    bent = _peaked(f, y[i], f.wide(state["slope"][i])) if lean > 0 else _flat(f, y[i])
    state["bends"][:, i] = f.tally(
        bends, (f.sum(y * bent, axis=1), f.mul(rate, lean)), (bends[steered], steps)
    )

    half = BLOCK // 2  # is as good for a predictor as all of the block
    weighted = f.short_product(roots * roots, y[i])[:half]
    lagged = sliding_window_view(past[i, : GATHERED + half], half)[::-1]
    state["autocorrelations"][:, i] = f.tally(
        f.wide(state["autocorrelations"][:, i]), (f.sum(lagged * weighted, axis=1), rate)
    )
    return _measure(f, state, i, y[i], rate)


def _missed(f: Format, past: Values, taps: Values) -> Values:
    """What a predictor misses of each sample that has ORDER before it. The oldest tap is first."""
    windows = sliding_window_view(past, ORDER + 1, axis=1)
    return f.sum(windows * np.append(taps, f.short(1)), axis=2)


def _weigh(f: Format, state: State, i: int, missed: Values) -> Values:
    """The root of each pair's weight. Quiet moments show best what leaks in from other sources."""
    envelope, envelopes = f.wide(state["envelope"][i]), abs(missed).reshape(-1, 2).max(axis=1)
    for t, size in enumerate(envelopes):
        envelopes[t] = envelope = max(envelope + f.shift(size - envelope, -RELEASE_BITS), size)
    state["envelope"][i] = envelope
    levels = envelopes + (f.signal(FLOOR) + f.shift(state["loudness"][1], -LEAK_BITS))
    quiet = f.signal(boost(f)) // levels if f.fixed else f.signal(boost(f)) / levels
    return np.repeat(f.short(BASE) + quiet, 2)


def _peaked(f: Format, y: Values, slope: Values) -> Values:
    """A bend is what a distribution adds to a linear score. Its mean slope is zero."""
    return f.shorten(clip(y, f.short(KNEE)) * f.short(1) - y * f.shorten(slope))


def _flat(f: Format, y: Values) -> Values:
    y = clip(y, f.short(FLAT_CLIP))
    return f.short_product(f.signal(3) - f.shift(y * y, 2), y)


def _measure(f: Format, state: State, i: int, y: Values, rate: Values) -> Values:
    k, squares, size = len(state["power"]), f.sum(y * y), f.sum(abs(y)) * f.short(1)
    inside = f.wide((abs(y) < f.short(KNEE)).sum()) * f.signal(1)
    # The bend's slope matters where the other outputs are loud.
    others = abs(f.wide(k) * state["loudness"][0] - f.scale(squares, f.rate(1 / BLOCK)))
    pace = min(f.times(rate, f.mul(others, f.signal(4 / max(k - 1, 2)))), f.rate(0.5 / BLOCK))
    for name, total, share in (
        ("power", squares, rate),
        ("size", size, rate),
        ("inside", inside, rate),
        ("slope", inside, pace),
    ):
        state[name][i] += f.scale(total - f.wide(BLOCK) * state[name][i], share)
    return size + (f.signal(BLOCK) - inside)
