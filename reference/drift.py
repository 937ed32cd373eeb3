"""Notices that LCA's lobes are on their way somewhere else, so that learning can reopen.

An old lobe takes small steps, and would need many times a fresh start's samples to follow a
changed mixture. At rest it wanders, so its steps change sign at random. Each lobe watches one of
its coordinates, and moves to the next whenever that turns round. Long runs in several lobes at
once are no accident. The detector in tracking.py would not do: it compares epochs of a step that
moves every output, and costs more for each sample than all of LCA's update.
"""

import numpy as np

from lobekit.reference.lobes import Lobes
from lobekit.reference.stage import Field, State

FIRST_HITS = 512  # younger lobes are expected to travel
SPACING = 64  # hits between looks
RUN = 16
# Signals such as speech dwell in one place for long. Each alarm doubles the spacing, until calm.
MOST_ALARMS = 6
CALM_HITS = 2**18


def fields(lobes: Lobes) -> list[Field]:
    each = (lobes.c,)
    watched: list[Field] = [("watched", np.uint32, each), ("seen", lobes.f.real, each)]
    return [*watched, ("runs", np.int32, each), ("alarms", np.uint32, ())]


def quorum(lobes: Lobes) -> int:
    return max(2, lobes.c // 4)


def look(lobes: Lobes, state: State, j: int) -> bool:
    """Look at lobe j, if it is time. True if the lobes are drifting."""
    hits, alarms, runs = int(state["hits"][j]), int(state["alarms"]), state["runs"]
    if hits < FIRST_HITS or hits % (SPACING << alarms):
        return False
    if alarms and hits % CALM_HITS == 0:
        state["alarms"] = alarms - 1
    now, before = lobes.coordinate(state, j, state["watched"][j]), state["seen"][j]
    step = int(now > before) - int(now < before)
    if step == 0 or step * runs[j] < 0:
        runs[j], state["watched"][j] = 0, (state["watched"][j] + 1) % lobes.k
    elif abs(runs[j]) < RUN:
        runs[j] += step
    state["seen"][j] = lobes.coordinate(state, j, state["watched"][j])
    if abs(runs[j]) < RUN or np.count_nonzero(abs(runs) == RUN) < quorum(lobes):
        return False
    state["alarms"] = min(alarms + 1, MOST_ALARMS)
    return True
