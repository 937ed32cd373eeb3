"""Watches the temporal learner's outputs for a shock to sit out, or a change to start over for.

A new gain, a new mixture, and even a mere rotation alter the outputs' mean size. What counts as
altered, and for how long, follows from how much that size usually varies from block to block.
"""

import numpy as np

from lobekit.reference.formats import Format, Values, clip, signed_div
from lobekit.reference.stage import Field, State
from lobekit.reference.wander import UNIT

BLOCK, BLOCK_SECONDS = 256, 0.25  # a block is the longer of these
KNEE = 0.25  # a sample counts for its size, and for two more if that is over the knee
LOUDEST = 32  # no sample counts for more
ODD = 3  # a block is odd if it departs by so many times the usual, within these bounds
ODD_AT_LEAST, ODD_AT_MOST = 1 / 64, 0.6
PAUSE = 0.75  # a block that falls by more is probably a pause, and counts for a quarter
PATIENCE, TOLERANCE = 3, 200  # odd blocks, and those that a usual departure of one would add
FIRST_USUAL, USUAL_BLOCKS = 0.25, 90  # the usual departure is an amnesic mean over so many
SHOCK_HALVINGS = 2  # over 16 deviations
REST, LONGEST_REST = 16, 48  # samples to sit out after a shock; blocks that mean a change


def fields(f: Format) -> list[Field]:
    return [
        *((name, f.real, ()) for name in ("level", "usual", "strain")),
        *((name, np.uint32, ()) for name in ("tick", "blocks", "rest")),
    ]


def block(sample_rate: float) -> int:
    return min(max(BLOCK, round(BLOCK_SECONDS * sample_rate)), 2**14)


def sees_change(f: Format, state: State, y: Values, halvings: int, sample_rate: float) -> bool:
    """Take outputs that needed so many halvings. True if the signal has changed for good."""
    rest, samples = int(state["rest"]), block(sample_rate)
    if halvings >= (1 if rest else SHOCK_HALVINGS):
        state["rest"] = max(rest + 2, REST)  # filters ring for longer after a longer shock
        if f.wide(rest) * f.signal(2 / UNIT) > state["age"]:  # there is little to lose
            return True
    elif rest:
        state["rest"] = rest - 1

    # A step in DC shifts the outputs without making them rougher, and is soon filtered out.
    now, before = f.shift(f.wide(state["past"][:2]), -2)
    seen = now - before if rest else f.shift(y, -1)
    seen = np.minimum(abs(seen), f.signal(LOUDEST / 2))
    total = f.sum(np.where(seen < f.signal(KNEE / 2), seen, seen + f.signal(1)))
    state["level"] += f.scale(total, f.rate(2 / samples))
    state["tick"] += 1
    if state["tick"] < samples:
        return False
    _judge(f, state)
    return bool(abs(state["strain"]) > _patience(f, state) or rest > LONGEST_REST * samples)


def _judge(f: Format, state: State) -> None:
    level, strain, usual = (f.wide(state[name]) for name in ("level", "strain", "usual"))
    size, outside = f.wide(state["size"]), f.signal(1) - f.wide(state["inside"])
    expected = f.sum(np.minimum(size, f.signal(LOUDEST / 2)) + f.shift(outside, 1))
    departure = signed_div(f, level - expected, level + expected + f.signal(ODD_AT_LEAST))
    # Smooth signals swell and fade by themselves, and give a rotation away by their spectra.
    smooth = f.signal(1) - f.wide(state["news"])
    least = f.signal(ODD_AT_LEAST) + f.shift(f.mul(smooth, smooth), -2)
    odd = min(max(f.mul(usual, f.signal(ODD)), least), f.signal(ODD_AT_MOST))
    if departure > odd:
        strain += f.signal(1)
    elif departure < -odd and not state["rest"]:
        strain -= f.signal(0.25 if departure < -f.signal(PAUSE) else 1)
    else:
        strain -= clip(strain, f.signal(1))
    state["level"], state["tick"], state["strain"] = 0, 0, strain

    if abs(strain) < f.signal(2) and departure > -f.signal(PAUSE):
        state["blocks"] = blocks = min(int(state["blocks"]) + 1, USUAL_BLOCKS)
        weight = f.ratio(f.wide(3), f.wide(blocks + 5))
        state["usual"] = usual + f.scale(min(abs(departure), odd) - usual, weight)


def _patience(f: Format, state: State) -> Values:
    return f.signal(PATIENCE) + f.mul(f.wide(state["usual"]), f.signal(TOLERANCE))


def doubts(f: Format, state: State) -> bool:
    return bool(abs(state["strain"]) > f.shift(_patience(f, state), -1) + f.signal(0.5))
