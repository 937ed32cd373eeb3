"""Iterative source steering (Scheibler and Ono, 2020), with a Newton step for each pair."""

from lobekit.reference.formats import (
    RATE_BITS,
    SHORT_WIDTH,
    SIGNAL_BITS,
    Format,
    Values,
    clip,
    saturate,
    signed_div,
)
from lobekit.reference.stage import State
from lobekit.reference.temporal.gathering import ARRIVING, BLOCK, entries
from lobekit.reference.unmixer import COLUMN_BITS

LONGEST_STEP = 0.125
DAMPING, CAUTION = 0.025, 0.2  # the least stiffness of a pair, and what its error adds
ILLUSION = 1.3  # the contrast that like Gaussian sources seem to have
HIDDEN_BITS = 3  # an error is up to 2**this times what the steps show
TINY = 2**-12  # keeps quotients finite for an output that holds nothing
LARGEST = 500  # statistics that pass this may saturate


def rate_shift(f: Format) -> int:
    """Turns a signal into a rate."""
    return RATE_BITS - SIGNAL_BITS if f.fixed else 0


def rescale(f: Format, state: State, c: int, young: bool) -> None:
    """Output c's own step, which takes it towards unit variance."""
    power = state["power"][c] + f.signal(TINY)
    step = max(f.div(f.signal(0.5), power + f.signal(0.25)), f.signal(0.5)) - f.signal(1)
    if young:  # an output that is still growing is not sure
        state["moved"][c, c] += step
    state["steps"][c] = f.shift(step, rate_shift(f))


def part(f: Format, state: State, i: int, c: int) -> None:
    """Output i's step: its half of the Newton step that would part it from output c."""
    v, b, entry = state["covariances"], state["bends"], entries(len(state["steps"]))

    def limited(statistic: Values) -> Values:
        return saturate(f.wide(statistic), 30) if f.fixed else statistic

    def gradient(i: int, j: int) -> Values:
        return limited(v[entry[i, j], i]) + limited(b[j, i])

    def curvature(i: int, j: int) -> Values:
        return abs(limited(v[entry[j, j], i])) + f.signal(TINY)

    def scale(i: int) -> Values:
        return max(curvature(i, i) + limited(b[i, i]), f.shift(curvature(i, i), -3))

    own = clip(signed_div(f, gradient(i, c), curvature(i, c)), f.signal(2))
    other = clip(signed_div(f, gradient(c, i), scale(c)), f.signal(2))
    contrast = f.times(f.div(curvature(i, c), scale(i)), f.div(curvature(c, i), scale(c)))
    contrast = min(contrast, f.signal(LARGEST))
    stiffness = max(contrast - f.signal(1), f.signal(DAMPING))
    stiffness += f.mul(abs(own) + abs(other), f.signal(CAUTION))
    step = clip(signed_div(f, other - own, stiffness) - own, f.signal(LONGEST_STEP))
    # Weights that come from the outputs hold them in place, and so hide part of the error.
    real = max(contrast - f.signal(ILLUSION), f.shift(stiffness, -HIDDEN_BITS))
    state["moved"][i, c] += f.mul(step, f.div(stiffness, real))
    state["steps"][i] = f.shift(step, rate_shift(f))


def steer(f: Format, state: State, c: int) -> None:
    """y += steps y[c], in the matrix and in the past, which moves on by a block.

    The covariances and the bends catch up when they next gather.
    """
    steps = f.wide(state["steps"])
    columns, past = f.wide(state["columns"]), f.wide(state["past"][:, BLOCK:])
    columns = columns + f.scale(columns[:, c, None], steps)
    past = past + f.scale(past[c], steps[:, None])
    state["columns"] = saturate(columns, COLUMN_BITS + 3) if f.fixed else columns
    state["past"][:, :ARRIVING] = saturate(past, SHORT_WIDTH) if f.fixed else past
    state["loudness"] = (*state["loudness"][1:], 0)

    # An output that must grow quickly was louder before, and that past is not magnified with it.
    steps[c] = min(steps[c], f.rate(LONGEST_STEP))
    state["taken"] = steps
    for name in ("bends", "size", "power", "power"):
        own = f.wide(state[name][..., c])
        state[name][..., c] = f.tally(own, (own, steps[c]))
