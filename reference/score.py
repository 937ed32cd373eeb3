"""Fits each ICA output a score function: a clipped ramp less its linear part.

Its *contrast* is zero for a Gaussian output, 0.65 for a Laplace and -0.17 for a uniform one.
"""

import numpy as np

from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import State

FIELDS = ("sharpness", "median", "line", "slope", "newton")  # a value for each output
GAUSSIAN_SLOPE = 0.68  # the mean slope of clip(u) for a standard normal u
SHARPENING, SHARPEST, BLUNTEST = 12, 14, 1.125  # the bluntest still clips a binary source
SHARPENING_RATE, SHARPENING_BITS = 1 / 256, 7  # the fastest fit that it follows, 2**7-fold a block
STEEPEST_LINE = 1.25  # bounds the score, and so every rate in fixed point
WEAK, CLEAR, STRONG = 1 / 8, 3 / 16, 9 / 16  # contrasts
SPARSE, SPARSE_SLOPE = 1.25, 0.25  # a spike at zero inflates the contrast far beyond the true slope


def quarter(f: Format, state: State, u: Values) -> Values:
    """A quarter of each output's score. Also fits the score to this sample."""
    rate, sharpness = f.wide(state["fit_rate"]), f.wide(state["sharpness"])
    ramp = f.mul(sharpness, u) - state["median"]
    clipped = clip(ramp, f.signal(1))
    bend = clipped - f.mul(state["line"], u)
    state["median"] += f.scale(clipped, rate)
    state["line"] += f.scale(bend, f.mul(rate, u))
    state["slope"] += f.scale(np.where(clipped == ramp, sharpness, 0) - state["slope"], rate)
    return f.mul(bend, state["newton"])


def reshape(f: Format, state: State) -> tuple[Values, Values]:
    """Suit each score to its contrast. Returns the share of clear outputs, and their mean."""
    state["line"] = clip(state["line"], f.signal(STEEPEST_LINE))
    contrast = f.wide(state["slope"]) - state["line"]
    size, sparse = np.minimum(abs(contrast), f.signal(STRONG)), contrast > f.signal(SPARSE)
    slopes = np.where(sparse, f.signal(SPARSE_SLOPE), np.maximum(size, f.signal(WEAK)))
    newton = np.array([f.div(f.signal(0.25), slope) for slope in slopes])
    state["newton"] = np.where(contrast < 0, -newton, newton)

    wanted = f.signal(1) + f.mul(contrast, f.signal(SHARPENING))
    wanted = np.clip(wanted, f.signal(BLUNTEST), f.signal(SHARPEST))
    pace = f.shift(min(f.wide(state["fit_rate"]), f.rate(SHARPENING_RATE)), SHARPENING_BITS)
    state["sharpness"] += f.scale(wanted - state["sharpness"], pace)

    state["strongest"], share = size.max(), f.rate(1 / len(size))
    size = np.where(contrast < 0, np.minimum(f.shift(size, 1), f.signal(STRONG)), size)
    clear = f.scale(f.sum(np.minimum(size, f.signal(CLEAR))), share)
    return f.mul(clear, f.signal(1 / CLEAR)), f.scale(f.sum(size), share)
