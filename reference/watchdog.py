"""Judges, block by block, whether whitened samples still look like what was learned.

It also measures the *stride*: about how many samples it takes to bring one sample's worth of
news. Patience is counted in strides, so a blink at 250 Hz and a vowel at 16 kHz both pass.
"""

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, State

BLOCK_BITS = 5
BLOCK = 2**BLOCK_BITS
LOUD, QUIET = 2, 1 / 64  # mean squares, where one is expected
PATIENCE = 2500  # strides for which loud blocks may outnumber ordinary ones
QUIET_PATIENCE = 3 * PATIENCE  # pauses are common, and harm nothing
DOUBT_BITS = 5  # loud blocks teach nothing once 1/32 of the patience is spent
ALERT_BITS = 2  # and outputs no longer count as converged once a quarter is
YOUNG = 1 / 2000  # above this weight per stride there is little to lose: a quarter is all
SHOCK_HALVINGS = 3  # a sample that needs so many is a shock: over 16 standard deviations in all
SHOCK_REST, LONGEST_REST = 48, 192  # ordinary samples to sit out after one, and after many
LONGEST_STRIDE = 30
STRIDE_MEMORY = 4096  # samples


def fields(f: Format, k: int) -> list[Field]:
    scalars = ("energy", "roughness", "level", "lag", "strain")  # lag is the stride less one
    return [
        ("previous", f.real, (k,)),
        *((name, np.uint32, ()) for name in ("tick", "shock")),
        *((name, f.real, ()) for name in scalars),
    ]


def stride(f: Format, state: State) -> Values:
    return f.signal(1) + f.wide(state["lag"])


def is_loud(f: Format, state: State, level: Values) -> bool:
    """The longer the stride, the more a block's level wanders by itself."""
    return bool(level > min(f.signal(LOUD) + state["lag"], f.signal(LOUD + 1)))


def observe(f: Format, state: State, power: Values, change: Values) -> bool:
    """Take the mean squares of a sample and of its step from the last. True at a block's end."""
    state["energy"] += f.shift(power, -BLOCK_BITS)
    state["roughness"] += f.shift(change, -BLOCK_BITS)
    state["tick"] = tick = (int(state["tick"]) + 1) & (BLOCK - 1)
    return tick == 0


def judge(f: Format, state: State, weight: Values, faded: bool) -> bool:
    """Close a block. True if the signal has changed for good. `faded` is W's own vote."""
    level, roughness, lag, strain = (
        f.wide(state[name]) for name in ("energy", "roughness", "lag", "strain")
    )
    if level < f.signal(QUIET):
        strain += f.signal(BLOCK / QUIET_PATIENCE)
    else:
        # White samples have a roughness of twice their level.
        smoothness = f.div(level, max(roughness, f.scale(level, f.rate(1 / LONGEST_STRIDE))))
        news = max(smoothness - f.signal(0.5), f.signal(0)) - lag
        loud, vote = is_loud(f, state, level), f.signal(BLOCK / PATIENCE)
        if loud and news > f.shift(stride(f, state), 2):
            strain += f.shift(vote, -3)  # far smoother than usual: a DC step, soon filtered out
        else:
            strain += vote if loud or faded or state["shock"] else -vote
            pace = min(max(weight, f.rate(1 / STRIDE_MEMORY)), f.rate(0.5 / BLOCK))
            state["lag"] = lag + f.scale(news, f.shift(pace, BLOCK_BITS))
    state["level"], state["energy"], state["roughness"] = level, 0, 0
    state["strain"] = max(strain, f.signal(0))
    young = f.scale(stride(f, state), weight) > f.signal(YOUNG)
    return strained(f, state, ALERT_BITS if young else 0)


def strained(f: Format, state: State, bits: int) -> bool:
    """Whether more than 2**-bits of the patience is spent."""
    return bool(state["strain"] > f.shift(stride(f, state), -bits))


def pausing(f: Format, state: State, power: Values) -> bool:
    return bool(max(state["level"], power) < f.signal(QUIET))


def disturbed(f: Format, state: State, halvings: int, child: bool) -> bool:
    """Whether a sample belongs to a long burst, or to a shock and the ringing that follows it.

    While W is a `child`, loud samples are more likely its own fault, unless they come suddenly.
    Shocks that keep coming, in blocks of ordinary level, are a spiky source.
    """
    shock, level = int(state["shock"]), state["level"]
    ordinary = level >= f.signal(QUIET) and not is_loud(f, state, level)
    sudden = not strained(f, state, DOUBT_BITS) if ordinary else not child
    if halvings >= SHOCK_HALVINGS and sudden:
        state["shock"] = shock = min(shock + SHOCK_REST, LONGEST_REST)
    if is_loud(f, state, level):
        return shock > 0 or (not child and strained(f, state, DOUBT_BITS))
    state["shock"] = max(shock - 1, 0)
    return shock > 0
