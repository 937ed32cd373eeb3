"""Chooses the likeliest run of beats from the evidence for a beat at each sample."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.levels import fraction
from lobekit.reference.stage import Field, Settings, State

SHARPEST_CHANGE = 0.4  # of an interval: a larger change costs no more


@dataclass(frozen=True)
class BeatTracker(Settings):
    """Viterbi's algorithm with a fixed lag.

    Time is cut into slots, and the best sample of each is a candidate. A state is a candidate with
    the gap, in slots, to the beat before it. A path gains its beats' evidence, and pays for each
    change of interval. It is kept as a bit for each slot, so nothing is ever traced back.

    Candidates are stored newest first: 0 is still being chosen, and 1 is having its states scored,
    a few at each sample, so that every sample costs about the same.
    """

    slot: int  # in samples
    shortest: int  # gap
    longest: int
    lag: int  # slots that are scored after a candidate before it is judged
    toll: float  # the evidence that a beat needs to be worth having
    stiffness: float  # the evidence that a change of interval costs, for each part of the interval

    def __post_init__(self) -> None:
        if not (2 <= self.shortest <= self.longest < 32 and 0 <= self.lag < 32 and self.slot > 1):
            raise ValueError("a beat tracker's gaps and lag must fit in a path of 32 slots")

    @property
    def gaps(self) -> int:
        return self.longest - self.shortest + 1

    @property
    def staleness(self) -> float:
        """What the best path loses in a slot with no beat: enough that it cannot wait for ever."""
        return self.toll / self.longest

    @property
    def judged(self) -> int:
        """The candidate whose turn it is to be reported."""
        return self.lag + 2

    @property
    def delay(self) -> int:
        return self.judged * self.slot

    def fields(self, f: Format) -> list[Field]:
        candidates, rows = max(2 * self.longest + 1, self.judged) + 1, self.longest + 1
        return [
            ("tick", np.int32, ()),  # the place in the slot
            ("row", np.int32, ()),  # candidate 1's, in the rings of scores and paths
            ("best_path", np.uint32, ()),
            ("seen", np.uint32, ()),  # a bit for each candidate from 2 on: it had any evidence
            ("place", np.int32, (candidates,)),
            ("evidence", f.real, (2,)),
            ("match", f.real, (self.judged + 1,)),
            ("origin", f.real, (rows + 1,)),  # a candidate's zero, against the best score of now
            ("scores", f.real, (rows, self.gaps)),
            ("paths", np.uint32, (rows, self.gaps)),
        ]

    def step(self, f: Format, state: State, evidence: Values, match: Values) -> Values:
        """Returns the `match` of the sample `delay` ago if that was a beat, and else None."""
        tick = int(state["tick"])
        if tick == 0 or evidence > state["evidence"][0]:
            state["place"][0], state["evidence"][0], state["match"][0] = tick, evidence, match
        for gap in range(self.shortest + tick, self.longest + 1, self.slot):
            self._score(f, state, gap)

        is_due = state["best_path"] >> self.lag & 1 and tick == state["place"][self.judged]
        is_seen = state["seen"] >> self.lag & 1
        beat = f.wide(state["match"][self.judged]) if is_due and is_seen else None
        state["tick"] = (tick + 1) % self.slot
        if state["tick"] == 0:
            self._advance(f, state)
        return beat

    def _score(self, f: Format, state: State, gap: int) -> None:
        place, row, before = state["place"], int(state["row"]), 1 + gap
        earlier_row = (row - gap) % (self.longest + 1)
        interval = gap * self.slot + place[1] - place[before]
        gaps = np.arange(self.shortest, self.longest + 1)
        intervals = gaps * self.slot + place[before] - place[before + gaps]

        price = f.mul(fraction(f, 1, interval), f.signal(self.stiffness))
        costs = price * f.wide(abs(interval - intervals))
        costs = np.minimum(costs, f.signal(self.stiffness * SHARPEST_CHANGE))
        scores = state["scores"][earlier_row] - costs
        best, column = np.argmax(scores), gap - self.shortest
        gain = state["evidence"][1] - f.signal(self.toll)
        state["scores"][row, column] = scores[best] + state["origin"][before] + gain
        state["paths"][row, column] = state["paths"][earlier_row, best] << gap | 1

    def _advance(self, f: Format, state: State) -> None:
        row = int(state["row"])
        best = np.argmax(state["scores"][row])
        score, path = state["scores"][row, best], state["paths"][row, best]
        if score <= -f.signal(self.staleness):
            score, path = -f.signal(self.staleness), state["best_path"] << 1
        state["best_path"], state["row"] = path, (row + 1) % (self.longest + 1)
        state["origin"][2:] = state["origin"][1:-1] - score
        state["seen"] = state["seen"] << 1 | (state["evidence"][1] > 0)
        for name in ("place", "evidence", "match"):
            state[name][1:] = state[name][:-1]
