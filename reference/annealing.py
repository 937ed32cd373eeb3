"""ICA's step schedule: the step falls as GAIN over the memory, once the sources have emerged."""

from lobekit.reference import score, watchdog
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import State

FIELDS = ("step", "fit_rate", "memory", "window", "cooling")
UNIT = 4096  # times are signals, in units of so many samples
BLOCK, LONGEST = watchdog.BLOCK / UNIT, 2**20 / UNIT
GAIN = 1.1  # one is efficient, and less is worse than more
SMOOTH_BOOST = 1.7  # smooth signals have samples to spare, and shallow saddles to leave
SMOOTH_LAG, HURRY_BITS = 0.25, 4  # they hold few sources, which a large step loses between bursts
LEAST_COOLING, MOST_COOLING = 1 / 64, 0.8  # memory gained a sample, whatever has been found
FAINT, EVIDENT = 1 / 28, 1 / 16  # contrasts that chance often, and hardly ever, reaches
FORGET_BITS = 5  # while there are only Gaussians, the step stays ready for what may come


class Annealing:
    def __init__(self, k: int) -> None:
        self.first_window = (64 + 16 * k) / UNIT  # no tamed sample makes the scores' fit overshoot
        # The rest are multiplied by the stride.
        self.full_window = (400 + 75 * k) / UNIT
        self.head_start = (10 * k + 16) / UNIT  # the one that finds sources soonest
        self.full_memory = min(3000 * max(k, 8), 2**17) / UNIT
        self.enough = min(100 * max(k, 8) / UNIT, self.full_memory / 2)  # to count as converged
        self.urgency = watchdog.BLOCK / (180 * k * (k + 20))  # what a block adds to the cooling

    def cool(self, f: Format, state: State, found: Values) -> None:
        """Add a block to the memory, but only in part until all sources are `found`."""
        stride, block, strongest = watchdog.stride(f, state), f.signal(BLOCK), state["strongest"]
        bursty = state["lag"] > f.signal(SMOOTH_LAG) and strongest > f.signal(score.CLEAR)
        hurry = f.shift(f.div(f.rate(self.urgency), stride), HURRY_BITS if bursty else 0)
        state["cooling"] = cooling = min(f.wide(state["cooling"]) + hurry, f.rate(MOST_COOLING))
        squared, least = f.mul(found, found), f.scale(block, cooling + f.rate(LEAST_COOLING))
        memory = f.wide(state["memory"]) + max(f.mul(block, f.mul(squared, squared)), least)
        memory = min(memory, f.mul(stride, f.signal(self.full_memory)), f.signal(LONGEST))
        if strongest > f.signal(EVIDENT):
            state["settled"] |= memory > f.mul(stride, f.signal(self.enough))
        elif strongest < f.signal(FAINT) and not state["settled"]:
            memory, state["cooling"] = memory - f.shift(memory, -FORGET_BITS), 0
        gain = f.mul(f.rate(GAIN / UNIT), min(stride, f.signal(SMOOTH_BOOST)))
        step = f.div(gain, memory + f.mul(stride, f.signal(self.head_start)))
        window = min(f.wide(state["window"]) + block, f.mul(stride, f.signal(self.full_window)))
        state["memory"], state["step"] = memory, step
        state["window"], state["fit_rate"] = window, f.div(f.rate(1 / UNIT), window)
