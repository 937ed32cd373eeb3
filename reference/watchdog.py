"""Judges, block by block, whether whitened samples still look like what was learned.

It also measures the *stride*: about how many samples it takes to bring one sample's worth of
news. Patience is counted in strides, so a blink at 250 Hz and a vowel at 16 kHz both pass.
CCIPCA needs a watchdog of its own, since its input is not white and so has no expected level.
"""

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, State

BLOCK_BITS = 5
BLOCK = 2**BLOCK_BITS
QUIET, LOUD, LOUDEST = 1 / 64, 2, 3  # mean squares, where one is expected
PATIENCE = 2500  # strides for which loud blocks may outnumber ordinary ones
VOTE, QUIET_VOTE = BLOCK / PATIENCE, BLOCK / (3 * PATIENCE)  # pauses are common, and harm nothing
STEP_BITS, STEP_VOTE_BITS = 2, 3  # a loud block 4 strides too smooth is a DC step: 1/8 of a vote
DOUBT_BITS = 5  # loud blocks teach nothing once 1/32 of the patience is spent
ALERT_BITS = 2  # and outputs no longer count as converged once a quarter is
FRESH = 1 / 2000  # above this weight per stride there is little to lose: a quarter is all
SHOCK_HALVINGS = 3  # a sample that needs so many is a shock: over 16 standard deviations in all
SHOCK_REST, LONGEST_REST = 48, 192  # ordinary samples to sit out after one, and after many
SMOOTHEST = 1 / 30  # the least roughness, for a level of one
SLOWEST_PACE, FASTEST_PACE = 1 / 4096, 1 / 64  # a sample's weight in the stride


def fields(f: Format, k: int) -> list[Field]:
    scalars = ("energy", "roughness", "level", "lag", "suspicion")  # lag is the stride less one
    counts: list[Field] = [(name, np.uint32, ()) for name in ("tick", "shock")]
    return [("previous", f.real, (k,)), *counts, *((name, f.real, ()) for name in scalars)]


def stride(f: Format, state: State) -> Values:
    return f.signal(1) + f.wide(state["lag"])


def is_loud(f: Format, state: State) -> bool:
    """The longer the stride, the more a block's level wanders by itself."""
    return bool(state["level"] > min(f.signal(LOUD) + state["lag"], f.signal(LOUDEST)))


def spent(f: Format, state: State, bits: int) -> bool:
    """Whether more than 2**-bits of the patience is spent."""
    return bool(state["suspicion"] > f.shift(stride(f, state), -bits))


def observe(f: Format, state: State, power: Values, change: Values) -> bool:
    """Take the mean squares of a sample and of its step from the last. True at a block's end."""
    state["energy"] += f.shift(power, -BLOCK_BITS)
    state["roughness"] += f.shift(change, -BLOCK_BITS)
    state["tick"] = (int(state["tick"]) + 1) % BLOCK
    return not state["tick"]


def judge(f: Format, state: State, weight: Values, faded: bool) -> bool:
    """Close a block. True if the signal has changed for good. `faded` is W's own vote."""
    level, roughness, vote = f.wide(state["energy"]), state["roughness"], f.signal(QUIET_VOTE)
    state["level"] = level
    if level >= f.signal(QUIET):
        # White samples have a roughness of twice their level.
        smoothness = f.div(level, max(roughness, f.scale(level, f.rate(SMOOTHEST))))
        news = max(smoothness - f.signal(0.5), f.signal(0)) - f.wide(state["lag"])
        if (loud := is_loud(f, state)) and news > f.shift(stride(f, state), STEP_BITS):
            vote = f.shift(f.signal(VOTE), -STEP_VOTE_BITS)
        else:
            vote = f.signal(VOTE if loud or faded or state["shock"] else -VOTE)
            pace = min(max(weight, f.rate(SLOWEST_PACE)), f.rate(FASTEST_PACE))
            state["lag"] += f.scale(news, f.shift(pace, BLOCK_BITS))
    state["energy"] = state["roughness"] = 0
    state["suspicion"] = max(state["suspicion"] + vote, 0)
    return spent(f, state, ALERT_BITS if f.scale(stride(f, state), weight) > f.signal(FRESH) else 0)


def disturbed(f: Format, state: State, power: Values, halvings: int, settling: bool) -> bool:
    """Whether a sample belongs to a pause, a long burst, or a shock and the ringing after it.

    While W is `settling`, loud samples are more likely its own fault, unless they come suddenly.
    Shocks that keep coming, in blocks of ordinary level, are a spiky source.
    """
    if max(state["level"], power) < f.signal(QUIET):
        return True
    shock, loud, doubt = int(state["shock"]), is_loud(f, state), spent(f, state, DOUBT_BITS)
    ordinary = not loud and state["level"] >= f.signal(QUIET)
    if halvings >= SHOCK_HALVINGS and not (doubt if ordinary else settling):
        shock = min(shock + SHOCK_REST, LONGEST_REST)
    state["shock"] = shock if loud else max(shock - 1, 0)
    return shock > 0 or (loud and doubt and not settling)
