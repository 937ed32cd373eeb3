"""ICA's step schedule. The step is one over the memory, which grows once sources emerge."""

import numpy as np

from lobekit.reference import score, watchdog
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import State

FIELDS = ("step", "fit_rate", "memory", "window")
UNIT = 4096  # times are signals, in units of so many samples
BLOCK, LONGEST = watchdog.BLOCK / UNIT, 2**20 / UNIT
SQUARINGS = 3  # of the share of sources found: a step that falls too soon stays on a saddle
SMOOTH_BOOST = 1.7  # smooth signals have samples to spare, and shallow saddles to leave
SMOOTH_LAG, HURRY_BITS = 1, 3  # they hold few sources, which a large step loses between bursts
FORGET_BITS = 4  # a block of evidence against what was learned costs a sixteenth of the memory


class Annealing:
    """The times for k outputs. All but the first window are multiplied by the stride."""

    def __init__(self, k: int) -> None:
        self.full_window = 80 * (k + 5) / UNIT  # over which scores are fitted
        self.first_window = self.full_window / 4  # no sample makes that fit overshoot
        self.head_start = self.full_window / 10  # the one that finds sources soonest
        self.full_memory = min(3000 * max(k, 8), 2**17) / UNIT
        self.urgency = 1 / (k * (k + 5))  # the memory's least growth in a block, found or not

    def span(self, f: Format, state: State) -> Values:
        """The time over which W averages."""
        return state["memory"] + f.mul(watchdog.stride(f, state), f.signal(self.head_start))

    def remember(self, f: Format, state: State) -> None:
        """Add a block to the memory, but only in part until all sources are found."""
        stride, strengths = watchdog.stride(f, state), score.strengths(f, state)
        clear = f.sum(np.minimum(strengths, f.signal(score.CLEAR)))
        found = f.mul(clear, f.signal(1 / (score.CLEAR * len(strengths))))
        for _ in range(SQUARINGS):
            found = f.mul(found, found)
        least = f.div(f.scale(self.span(f, state), f.rate(self.urgency)), stride)
        if state["lag"] > f.signal(SMOOTH_LAG) and strengths.max() > f.signal(score.CLEAR):
            least = f.shift(least, HURRY_BITS)
        least = min(least, f.signal(BLOCK))
        memory = f.wide(state["memory"]) + max(f.mul(f.signal(BLOCK), found), least)
        state["memory"] = min(memory, f.mul(stride, f.signal(self.full_memory)), f.signal(LONGEST))
        early = memory < f.mul(stride, f.signal(self.full_window))
        if early and strengths.max() < f.signal(score.FAINT):
            forget(f, state)  # only Gaussians so far: stay ready for what may come

    def set_rates(self, f: Format, state: State) -> None:
        """The step, and the rate at which scores are fitted, for the next block."""
        stride, sample = watchdog.stride(f, state), f.rate(1 / UNIT)
        gain = f.mul(sample, boost(f, state))
        window = max(f.wide(state["window"]) + f.signal(BLOCK), f.signal(self.first_window))
        state["window"] = window = min(window, f.mul(stride, f.signal(self.full_window)))
        state["step"], state["fit_rate"] = f.div(gain, self.span(f, state)), f.div(sample, window)


def boost(f: Format, state: State) -> Values:
    return min(watchdog.stride(f, state), f.signal(SMOOTH_BOOST))


def forget(f: Format, state: State) -> None:
    state["memory"] -= f.div(f.shift(state["memory"], -FORGET_BITS), watchdog.stride(f, state))
