"""Judges, block by block, whether whitened samples still look like what was learned.

It also measures the *stride*: about how many samples it takes to bring one sample's worth of
news. Patience is counted in strides, so a blink at 250 Hz and a vowel at 16 kHz both pass.
"""

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, State

BLOCK_BITS = 5
BLOCK = 2**BLOCK_BITS
LOUD, QUIET = 3, 1 / 64  # mean squares, where one is expected
PATIENCE = 2500  # strides for which loud blocks may outnumber ordinary ones
QUIET_PATIENCE = 3 * PATIENCE  # pauses are common, and harm nothing
DOUBT_BITS = 3  # loud blocks teach nothing once an eighth of the patience is spent
LONGEST_STRIDE = 30
STRIDE_MEMORY = 4096  # samples


def fields(f: Format, k: int) -> list[Field]:
    scalars = ("energy", "roughness", "level", "lag", "strain")  # lag is the stride less one
    return [("previous", f.real, (k,)), ("tick", np.uint32, ())] + [
        (name, f.real, ()) for name in scalars
    ]


def stride(f: Format, state: State) -> Values:
    return f.signal(1) + f.wide(state["lag"])


def observe(f: Format, state: State, power: Values, change: Values) -> bool:
    """Take the mean squares of a sample and of its step from the last. True at a block's end."""
    state["energy"] += f.shift(power, -BLOCK_BITS)
    state["roughness"] += f.shift(change, -BLOCK_BITS)
    state["tick"] = tick = (int(state["tick"]) + 1) & (BLOCK - 1)
    return tick == 0


def judge(f: Format, state: State, weight: Values, faded: bool) -> bool:
    """Close a block. True if the signal has changed for good. `faded` is the learner's vote."""
    level, roughness, lag, strain = (
        f.wide(state[name]) for name in ("energy", "roughness", "lag", "strain")
    )
    if level < f.signal(QUIET):
        strain += f.signal(BLOCK / QUIET_PATIENCE)
    else:
        odd = faded or level > f.signal(LOUD)
        strain += f.signal(BLOCK / PATIENCE) if odd else -f.signal(BLOCK / PATIENCE)
        # White samples have a roughness of twice their level.
        smoothness = f.div(level, max(roughness, f.scale(level, f.rate(1 / LONGEST_STRIDE))))
        pace = min(max(weight, f.rate(1 / STRIDE_MEMORY)), f.rate(0.5 / BLOCK))
        news = max(smoothness - f.signal(0.5), f.signal(0)) - lag
        state["lag"] = lag + f.scale(news, f.shift(pace, BLOCK_BITS))
    state["level"], state["energy"], state["roughness"] = level, 0, 0
    state["strain"] = max(strain, f.signal(0))
    return bool(strain > stride(f, state))


def doubts(f: Format, state: State) -> bool:
    return bool(state["strain"] > f.shift(stride(f, state), -DOUBT_BITS))


def distrusts(f: Format, state: State, power: Values) -> bool:
    """Whether a sample is part of a pause or of a long burst, which would only distort W."""
    if state["level"] > f.signal(LOUD):
        return doubts(f, state)
    return bool(max(state["level"], power) < f.signal(QUIET))
