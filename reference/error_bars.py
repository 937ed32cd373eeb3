"""The gradient learner's error bars, from how far each output is seen to drift.

An epoch is about an eighth of the span that W averages over, and in that time an output drifts
by a fixed share of its error. The drift is measured, so no distribution is assumed.
"""

import numpy as np

from lobekit.reference import score
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import State
from lobekit.reference.tracking import SMOOTHING_BITS

PER_DRIFT = 2.5  # 2 is exact for independent rows; recordings need the margin
TOLERANCE = 1 / 8  # the mean error bar, in radians, below which outputs count as converged


def measure(f: Format, state: State, span: Values) -> None:
    """End an epoch. `wander` is a squared error times the span, so it holds as the span grows."""
    error = f.mul(f.wide(state["drift"]), f.signal(PER_DRIFT))
    wander = f.mul(f.mul(span, error), error)
    state["wander"] += f.shift(wander - state["wander"], -SMOOTHING_BITS)


def estimate(f: Format, state: State, span: Values) -> Values:
    """At most one. Between two outputs of little contrast, W drifts less than it errs."""
    strengths, errors = score.strengths(f, state), []
    for i, wander in enumerate(f.wide(state["wander"])):
        weakest = np.delete(strengths, i).min(initial=f.signal(score.STRONG))
        grip = min(strengths[i] + weakest - f.signal(score.FAINT), f.signal(score.CLEAR))
        error = f.mul(f.sqrt(f.div(wander, span)), f.signal(score.CLEAR))
        errors.append(f.div(error, grip) if state["step"] and error < grip else f.signal(1))
    return f.wide(errors)
