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
DOUBT_BITS = 5  # loud blocks teach nothing after 1/32 of the patience, or 1/16 if smooth
ALERT_BITS = 2  # and outputs no longer count as converged once a quarter is
FRESH = 1 / 2000  # above this weight per stride there is little to lose: a quarter is all
SHOCK_HALVINGS = 3  # a sample that needs so many is a shock: over 16 standard deviations in all
SHOCK_REST, LONGEST_REST = 48, 192  # ordinary samples to sit out after one, and after many
SPIKE_GAP = 16  # blocks that hold as much energy as one shock; four times as many for a larger one
SPIKY = 512  # shocks that outweigh the blocks between them by so many are a spiky source
SMOOTHEST = 1 / 30  # the least roughness, for a level of one
SLOWEST_PACE, FASTEST_PACE = 1 / 2048, 1 / 64  # a sample's weight in the stride


def fields(f: Format, k: int) -> list[Field]:
    scalars = ("energy", "roughness", "level", "lag", "suspicion")  # lag is the stride less one
    counts: list[Field] = [(name, np.uint32, ()) for name in ("tick", "shock", "struck", "spikes")]
    return [*counts, *((name, f.real, ()) for name in scalars), ("previous", f.real, (k,))]


def stride(f: Format, state: State) -> Values:
    return f.signal(1) + f.wide(state["lag"])


def is_loud(f: Format, state: State) -> bool:
    """The longer the stride, the more a block's level wanders by itself."""
    return bool(state["level"] > min(f.signal(LOUD) + state["lag"], f.signal(LOUDEST)))


def is_spiky(state: State) -> bool:
    return bool(state["spikes"] > SPIKY)


def is_alert(f: Format, state: State) -> bool:
    return bool(state["suspicion"] > f.shift(stride(f, state), -ALERT_BITS))


def observe(f: Format, state: State, power: Values, change: Values) -> bool:
    """Take the mean squares of a sample and of its step from the last. True at a block's end."""
    state["energy"] += f.shift(power, -BLOCK_BITS)
    state["roughness"] += f.shift(change, -BLOCK_BITS)
    state["tick"] = (int(state["tick"]) + 1) % BLOCK
    return not state["tick"]


def judge(f: Format, state: State, weight: Values, widened: bool) -> bool:
    """Close a block. True if the signal has changed for good. `widened` is W's own vote."""
    level, roughness = f.wide(state["energy"]), state["roughness"]
    state["level"] = level
    loud = is_loud(f, state)
    spikes = int(state["spikes"]) + (int(state["struck"]) if state["struck"] and not loud else -1)
    state["spikes"], state["struck"] = min(max(spikes, 0), 2 * SPIKY), 0
    vote = f.signal(-VOTE if is_spiky(state) else QUIET_VOTE)  # between spikes, quiet is usual
    if level >= f.signal(QUIET):
        # White samples have a roughness of twice their level.
        smoothness = f.div(level, max(roughness, f.scale(level, f.rate(SMOOTHEST))))
        news = max(smoothness - f.signal(0.5), f.signal(0)) - f.wide(state["lag"])
        if loud and news > f.shift(stride(f, state), STEP_BITS):
            vote = f.shift(f.signal(VOTE), -STEP_VOTE_BITS)
        else:
            vote = f.signal(VOTE if loud or widened else -VOTE)
            pace = min(max(weight, f.rate(SLOWEST_PACE)), f.rate(FASTEST_PACE))
            state["lag"] += f.scale(news, f.shift(pace, BLOCK_BITS))
    state["energy"] = state["roughness"] = 0
    state["suspicion"] = max(state["suspicion"] + vote, 0)
    fresh = f.scale(stride(f, state), weight) > f.signal(FRESH)
    return is_alert(f, state) if fresh else bool(state["suspicion"] > stride(f, state))


def disturbed(f: Format, state: State, power: Values, halvings: int, settling: bool) -> bool:
    """Whether a sample belongs to a pause, a long burst, or a shock and the ringing after it.

    While W is `settling`, loud samples are more likely its own fault, unless they come suddenly.
    """
    if max(state["level"], power) < f.signal(QUIET):
        return True
    shock, loud = int(state["shock"]), is_loud(f, state)
    doubt = state["suspicion"] > f.shift(stride(f, state) + state["lag"], -DOUBT_BITS)
    ordinary = not loud and state["level"] >= f.signal(QUIET)
    if halvings >= SHOCK_HALVINGS:
        state["struck"] = max(state["struck"], SPIKE_GAP * (4 if halvings > SHOCK_HALVINGS else 1))
        if not (is_spiky(state) or (doubt if ordinary else settling)):
            shock = min(shock + SHOCK_REST, LONGEST_REST)
    state["shock"] = shock if loud else max(shock - 1, 0)
    return shock > 0 or (loud and doubt and not settling)
