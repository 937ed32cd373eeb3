"""Notices that a gradient learner lags behind a moving mixture: it keeps drifting the same way.

The learner adds its steps, off the diagonal and applied to a vector of ones, to `drift`.
"""

from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import Field, State

PROBED = 32
SMOOTHING_BITS = 2  # agreement is averaged over 2**this epochs
BOOST_BITS = 8  # drifts are small, and their squares would vanish in fixed point


def probed(k: int) -> int:
    """The outputs whose drift is watched; few enough that their sum fits a signal."""
    return min(k, PROBED)


def chance(k: int) -> float:
    """The agreement between drifts that noise seldom reaches."""
    return 0.56 + 0.3 / probed(k)


def fields(f: Format, k: int, most: int = PROBED) -> list[Field]:
    drifts: list[Field] = [(name, f.real, (min(k, most),)) for name in ("drift", "last_drift")]
    return [*drifts, ("same", f.real, ()), ("other", f.real, ())]


def lag(f: Format, state: State) -> Values:
    """End an epoch. Returns the share of its memory that the learner should give up."""
    drift, last = clip(f.wide(state["drift"]), f.signal(1)), f.wide(state["last_drift"])
    state["drift"], state["last_drift"] = 0, drift
    for name, v in (("same", drift + last), ("other", drift - last)):
        state[name] += f.shift(f.shift(f.dot(v, v, BOOST_BITS), -1) - state[name], -SMOOTHING_BITS)
    same = f.wide(state["same"])
    agreement = f.div(same, same + state["other"]) if same > 0 else same
    return f.shift(max(agreement - f.signal(chance(len(drift))), f.signal(0)), 1)
