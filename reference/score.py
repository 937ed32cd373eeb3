"""Fits each ICA output a score function: a clipped ramp less its linear part.

Its *contrast* is zero for a Gaussian output, 0.65 for a Laplace and -0.17 for a uniform one.
"""

import numpy as np

from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import State

FIELDS = ("sharpness", "median", "line", "slope", "newton")  # a value for each output
GAUSSIAN_SLOPE = 0.68  # the mean slope of clip(u) for a standard normal u
SHARPENING, SHARPEST, BLUNTEST = 12, 14, 1.125  # the bluntest still clips a binary source
STEEPEST_LINE = 1.25  # bounds the score; the line gains under 1/4 between two reshapes
FAINT, CLEAR, STRONG = 1 / 16, 1 / 6, 3 / 4  # contrasts; chance seldom reaches the first


def begin(f: Format, state: State) -> None:
    """Take every output for a Gaussian."""
    state["sharpness"], state["newton"] = f.signal(1), f.signal(1 / CLEAR)
    state["line"] = state["slope"] = f.signal(GAUSSIAN_SLOPE)


def scores(f: Format, state: State, u: Values) -> Values:
    """Each output's score, of about unit mean slope. Also fits it to this sample."""
    rate, sharpness = f.wide(state["fit_rate"]), f.wide(state["sharpness"])
    ramp = f.mul(sharpness, u) - state["median"]
    clipped = clip(ramp, f.signal(1))
    bend = clipped - f.mul(state["line"], u)
    state["median"] += f.scale(clipped, rate)
    state["line"] += f.scale(bend, f.mul(rate, u))
    state["slope"] += f.scale(np.where(clipped == ramp, sharpness, 0) - state["slope"], rate)
    return f.mul(bend, state["newton"])


def strengths(f: Format, state: State) -> Values:
    """The size of each output's contrast. A spike at zero inflates it, so it has a limit."""
    return np.minimum(abs(f.wide(state["slope"]) - state["line"]), f.signal(STRONG))


def reshape(f: Format, state: State, i: int) -> None:
    """Suit output i's score to its contrast."""
    state["line"][i] = clip(state["line"][i], f.signal(STEEPEST_LINE))
    contrast = f.wide(state["slope"][i]) - state["line"][i]
    newton = f.div(f.signal(1), max(strengths(f, state)[i], f.signal(CLEAR)))
    state["newton"][i] = -newton if contrast < 0 else newton
    sharpness = f.signal(1) + f.mul(contrast, f.signal(SHARPENING))
    state["sharpness"][i] = min(max(sharpness, f.signal(BLUNTEST)), f.signal(SHARPEST))
