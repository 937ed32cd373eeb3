"""A threshold that sets itself, so that at most a given share of normal scores lies above it."""

from dataclasses import dataclass
from math import log
from numbers import Real
from typing import Any

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import COUNT_LIMIT, Field, Stage, State, Verdict

BINS = 64
TAIL = 8  # one score in so many belongs to it
CAUTION = 3  # it aims this far below the rate, since real signals drift and have longer tails
FEWEST_SCORES = 16
STRIDE = BINS // FEWEST_SCORES  # the most bins by which one score moves the edge of the tail
LOWEST_RATE, HIGHEST_RATE = 1e-6, 0.5


@dataclass(frozen=True)
class Threshold(Stage):
    """Learns from the first value that it reads, a score below `highest`. Gives the threshold.

    Rare scores cannot be counted in a short time, so it fits an exponential tail to the top of
    their histogram and extrapolates (peaks over threshold). The order of the scores hardly
    matters. The threshold is `highest` until there are enough of them, and never below `lowest`.
    """

    rate: float
    lowest: float
    highest: float

    kind = "threshold"

    def __post_init__(self) -> None:
        if not (isinstance(self.rate, Real) and LOWEST_RATE <= self.rate <= HIGHEST_RATE):
            raise ValueError(
                f"false_alarm_rate must lie between {LOWEST_RATE:g} and {HIGHEST_RATE:g}, "
                f"got {self.rate!r}"
            )

    @property
    def outputs(self) -> int:
        return 1

    @property
    def reach(self) -> float:
        """How far the threshold lies into the tail, in mean excesses."""
        return log(CAUTION / (self.rate * TAIL))

    @property
    def bin_width(self) -> float:
        return self.highest / BINS

    def fields(self, f: Format) -> list[Field]:
        """The top `depth` bins hold `above` scores, which pass the edge by `excess` bins in all."""
        tail: list[Field] = [(name, np.uint32, ()) for name in ("depth", "above", "excess")]
        return [("age", np.uint32, ()), *tail, ("counts", np.uint32, (BINS,))]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        if state["age"] < FEWEST_SCORES:
            return f.wide([f.signal(self.highest)])
        # The mean excess is overestimated a little, and more from fewer scores.
        excess = min(f.div(f.wide(state["excess"]), f.wide(_tail(state) - 2)), f.signal(2 * BINS))
        edge = BINS - int(state["depth"])
        bins = f.wide(edge * f.signal_unit) + f.mul(excess, f.signal(self.reach))
        return f.wide([max(f.mul(bins, f.signal(self.bin_width)), f.signal(self.lowest))])

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        if state["age"] < COUNT_LIMIT:
            place = int(f.mul(x[0], f.signal(1 / self.bin_width)) // f.signal_unit)
            _count(state, min(max(place, 0), BINS - 1))
        return Verdict.TRUST

    def unit(self, f: Format, input_unit: Any) -> float:
        return f.signal_unit


def _tail(state: State) -> int:
    """Fewer scores than this lie above its edge."""
    return int(state["age"]) // TAIL + 1


def _count(state: State, place: int) -> None:
    counts, edge = state["counts"], BINS - int(state["depth"])
    counts[place] += 1
    state["age"] += 1
    if place >= edge:
        state["above"] += 1
        state["excess"] += place + 1 - edge
    for _ in range(STRIDE):
        if state["above"] >= _tail(state):
            state["excess"] -= state["above"]
            state["above"] -= counts[edge]
            edge += 1
        elif state["above"] + counts[edge - 1] < _tail(state):
            edge -= 1
            state["above"] += counts[edge]
            state["excess"] += state["above"]
    state["depth"] = BINS - edge
