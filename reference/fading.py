"""Notices that the same sources are mixed anew, although the input's covariance is unchanged.

The outputs then lose contrast. They also do when the sources fall calm, but only that narrows
the spread of |u|^2, which no rotation alters.
"""

from lobekit.reference import score
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import State

FIELDS = ("spread", "best", "best_spread")
FADED, CALM = 3 / 4, 7 / 8  # of the best contrast, and of the spread that came with it
RECORD_BITS = 10  # the best contrast is kept for about 2**this blocks


def observe(f: Format, state: State, power: Values) -> None:
    state["spread"] += f.scale(abs(power - f.signal(1)) - state["spread"], state["fit_rate"])


def faded(f: Format, state: State) -> bool:
    """Asked once a block."""
    contrast = f.sum(score.strengths(f, state))
    state["best"] -= f.shift(state["best"], -RECORD_BITS)
    if contrast > state["best"]:
        state["best"], state["best_spread"] = contrast, state["spread"]
    present = state["spread"] > f.scale(f.wide(state["best_spread"]), f.rate(CALM))
    least = f.scale(f.wide(state["best"]), f.rate(FADED)) - f.signal(score.FAINT)
    return bool(present and contrast < least)
