"""Watches the temporal learner's outputs for a shock to sit out, or a change to start over for.

A new gain, a new mixture, and even a mere rotation alter the outputs' mean size, or how often they
pass the knee. Their sum is taken over each *watch*. What counts as altered, and for how long,
follows from how much that sum usually varies. *Strain* counts loud watches upward, and quiet ones
downward. A quiet stretch leaves W right if sources merely pause, so it gets a time of its own.
"""

import numpy as np

from lobekit.reference.formats import Format, Values, signed_div
from lobekit.reference.stage import Field, State
from lobekit.reference.temporal.gathering import BLOCK, KNEE, SPARE_PHASE
from lobekit.reference.temporal.wander import UNIT

WATCH, WATCH_SECONDS = 256, 0.25  # a watch is the longer of these
ODD = 3  # a watch is odd if it departs by so many times the usual, within these bounds
ODD_AT_LEAST, ODD_AT_MOST = 1 / 64, 0.6
HUSHED_BITS = 3  # a watch is quiet too if any one output has under 2**-this of its level
PAUSE_SECONDS = 16  # a longer quiet is a change: a lower gain, or a fault that began or ended
PATIENCE, TOLERANCE = 3, 200  # loud watches, and those that a usual departure of one would add
FIRST_USUAL, USUAL_WATCHES = 0.25, 90  # the usual departure is an amnesic mean over so many
SHOCK_HALVINGS = 2  # over 16 deviations
REST, LONGEST_REST = 16, 48  # samples to sit out after a shock; watches that mean a change


def fields(f: Format, k: int) -> list[Field]:
    return [
        ("levels", f.real, (k,)),
        *((name, f.real, ()) for name in ("usual", "strain")),
        *((name, np.uint32, ()) for name in ("tick", "watches", "rest")),
    ]


def watch(sample_rate: float) -> int:
    return min(max(WATCH, round(WATCH_SECONDS * sample_rate / BLOCK) * BLOCK), 2**14)


def pause(sample_rate: float) -> int:
    """In watches. Those of a slow signal take more than a second."""
    return max(round(PAUSE_SECONDS * sample_rate / watch(sample_rate)), PAUSE_SECONDS)


def report(f: Format, state: State, i: int | slice, level: Values, sample_rate: float) -> None:
    state["levels"][i] += f.scale(level, f.rate(1 / watch(sample_rate)))


def sees_change(
    f: Format, state: State, y: Values, last: Values, halvings: int, sample_rate: float
) -> bool:
    """Take outputs that needed so many halvings. True if the signal has changed for good.

    During a rest, `last` holds the outputs before them, as shorts.
    """
    rest, samples = int(state["rest"]), watch(sample_rate)
    if halvings >= (1 if rest else SHOCK_HALVINGS):
        state["rest"] = max(rest + 2, REST)  # filters ring for longer after a longer shock
        if f.wide(rest) * f.signal(2 / UNIT) > state["age"]:  # there is little to lose
            return True
    elif rest:
        state["rest"] = rest - 1

    # Nothing is gathered during a rest. A step in DC shifts the outputs without making them
    # rougher, and is soon filtered out.
    if rest:
        sizes = abs(f.shift(y - f.wide(last) * f.short(1), -1))
        levels = np.where(sizes < f.signal(KNEE), sizes, sizes + f.signal(1))
        report(f, state, slice(None), levels, sample_rate)
    state["tick"] += 1
    if state["tick"] < samples or not (rest or state["phase"] == SPARE_PHASE):
        return False
    _judge(f, state)
    bearable = -f.signal(pause(sample_rate)) <= state["strain"] <= _patience(f, state)
    return not bearable or rest > LONGEST_REST * samples


def _judge(f: Format, state: State) -> None:
    level, strain, usual = f.sum(state["levels"]), f.wide(state["strain"]), f.wide(state["usual"])
    learned = f.wide(state["size"]) + (f.signal(1) - f.wide(state["inside"]))
    hushed = (state["levels"] < f.shift(learned - f.signal(ODD_AT_LEAST), -HUSHED_BITS)).any()
    expected = f.sum(learned)
    departure = signed_div(f, level - expected, level + expected + f.signal(ODD_AT_LEAST))
    # Smooth signals swell and fade by themselves, and give a rotation away by their spectra.
    smooth = f.signal(1) - f.wide(state["news"])
    least = f.signal(ODD_AT_LEAST) + f.shift(f.mul(smooth, smooth), -2)
    odd = min(max(f.mul(usual, f.signal(ODD)), least), f.signal(ODD_AT_MOST))
    if departure > odd:
        strain = max(strain, f.signal(0)) + f.signal(1)
    elif (departure < -odd or hushed) and not state["rest"]:
        strain -= f.signal(1)
    else:
        strain = max(strain - f.signal(1), f.signal(0))
    state["levels"], state["tick"], state["strain"] = 0, 0, strain

    if abs(strain) < f.signal(2) and not hushed:
        state["watches"] = watches = min(int(state["watches"]) + 1, USUAL_WATCHES)
        weight = f.ratio(f.wide(3), f.wide(watches + 5))
        state["usual"] = usual + f.scale(min(abs(departure), odd) - usual, weight)


def _patience(f: Format, state: State) -> Values:
    return f.signal(PATIENCE) + f.mul(f.wide(state["usual"]), f.signal(TOLERANCE))


def doubts(f: Format, state: State) -> bool:
    return bool(abs(state["strain"]) > f.shift(_patience(f, state), -1) + f.signal(0.5))
