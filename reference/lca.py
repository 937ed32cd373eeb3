"""Candid covariance-free incremental lobe component analysis: Weng et al. (2004), section 2.9."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference import drift, reliability
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values
from lobekit.reference.lobes import FixedLobes, FloatLobes, Lobes
from lobekit.reference.stage import COUNT_LIMIT, Field, Stage, State, Verdict
from lobekit.reference.upkeep import GROUPS, REVIEW_HITS, YOUNG_HITS, Upkeep

# A lobe is tended at every hit while it is young, and at every TEND_HITS-th after that.
TENDER_HITS, TEND_HITS = 1024, 16
AGEING_TURNS, REVIEW_TURNS = 4, 8  # one turn in so many has this chore; the rest watch the outputs


@dataclass(frozen=True)
class Lca(Stage):
    """c lobes compete for each white sample, and the winner moves towards it."""

    components: int
    amnesic: Amnesic
    symmetric: bool = True
    upkeep: Upkeep | None = None

    kind = "lca"
    limit_bits = 24

    @property
    def watches_drift(self) -> bool:
        return self.upkeep is not None and not self.upkeep.eliminate

    @property
    def outputs(self) -> int:
        return self.components

    def lobes(self, f: Format) -> Lobes:
        kind = FixedLobes if f.fixed else FloatLobes
        return kind(f, self.inputs, self.components, self.symmetric, self.amnesic)

    def input_type(self, f: Format) -> Any:
        return np.int16 if f.fixed else f.real

    def fields(self, f: Format) -> list[Field]:
        lobes = self.lobes(f)
        return [
            ("settled", np.uint32, ()),  # every lobe has a direction
            ("hits", np.uint32, (self.components,)),
            *lobes.fields(),
            ("vacant", np.uint32, ()),  # otherwise, the lobe in question
            *reliability.fields(lobes),
            *(self.upkeep.fields(lobes) if self.upkeep else []),
            *(drift.fields(lobes) if self.watches_drift else []),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        """Step 2a."""
        return self.lobes(f).respond(state, x)

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        lobes, hits = self.lobes(f), state["hits"]
        if not state["settled"]:
            self._settle(lobes, state, x)
            return Verdict.TRUST
        j = int(np.argmax(lobes.belongingness(y)))  # step 2b
        if lobes.belongingness(y[j]) <= 0:
            return Verdict.TRUST
        # The paper counts the hit afterwards, which would discard the seed at its first win.
        hits[j] += 1
        if not TENDER_HITS <= hits[j] < 2**31 or hits[j] % TEND_HITS == 0:
            if self._tend(lobes, state, j, y):
                return Verdict.CHANGED
            if not (state["settled"] and hits[j]):  # a lobe is to be re-seeded, or this one is gone
                return Verdict.TRUST
        lobes.pull(state, j, x, y[j])  # step 2c
        return Verdict.TRUST

    def _tend(self, lobes: Lobes, state: State, j: int, y: Values) -> bool:
        """One chore at a time, so that no step is long. True if the lobes are drifting."""
        if state["hits"][j] >= COUNT_LIMIT:
            self._halve_hits(lobes, state)
        n = int(state["hits"][j])
        turn = n if n < TENDER_HITS else n // TEND_HITS
        if turn % AGEING_TURNS == 0:
            if isinstance(lobes, FixedLobes):
                lobes.grow_older(state, j, n + AGEING_TURNS // 2)
            return self.watches_drift and drift.look(lobes, state, j)
        if self.upkeep and turn % REVIEW_TURNS == 1 and n > REVIEW_HITS:
            self.upkeep.review(lobes, state, j, y, turn // REVIEW_TURNS % GROUPS)
        elif not (isinstance(lobes, FixedLobes) and lobes.relevel(state, state["sizes"][j])):
            reliability.look(lobes, state, y)
        return False

    def _settle(self, lobes: Lobes, state: State, x: Values) -> None:
        j = int(state["vacant"])
        if self.upkeep and state["hits"][j]:
            state["settled"] = self.upkeep.reseed(lobes, state, j, x)
        elif lobes.seed(state, j, x):  # step 1
            state["hits"][j] = 1
            state["settled" if j + 1 == self.components else "vacant"] += 1

    def _halve_hits(self, lobes: Lobes, state: State) -> None:
        """Keeps the counts in range and in proportion."""
        state["hits"] = (np.minimum(state["hits"], COUNT_LIMIT) + 1) // 2
        if self.upkeep:
            self.upkeep.open_window(lobes, state)

    def reopen(self, f: Format, state: State) -> None:
        state["hits"] = np.minimum(state["hits"], YOUNG_HITS)
        state["rounds"] = 0
        if f.fixed:
            state["masses"] = 0
        if self.watches_drift:
            state["runs"] = 0
        if self.upkeep:
            self.upkeep.reopen(self.lobes(f), state)

    def uncertainty(self, f: Format, state: State) -> Values:
        return reliability.errors(self.lobes(f), state)

    def converged(self, f: Format, state: State) -> bool:
        return bool(self.uncertainty(f, state).max() < f.signal(reliability.TRUSTED))

    def limit_hits(self, f: Format, state: State, total: int) -> None:
        """Make the lobes as young as if they had shared so many samples."""
        lobes, hits = self.lobes(f), state["hits"]
        hits[:] = np.maximum(np.rint(hits * min(total / max(hits.sum(), 1), 1)), hits > 0)
        if self.upkeep:
            self.upkeep.open_window(lobes, state)
        if isinstance(lobes, FixedLobes):
            squares = state["masses"] * state["forgetting"].astype(np.float64)
            for j, n in enumerate(hits):
                lobes.grow_older(state, j, max(int(n), YOUNG_HITS))
            state["masses"] = np.minimum(state["masses"], squares / state["forgetting"])

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        state["settled"] |= old[self.name].get("reviewing", 0)  # a review no longer takes a sample

    def unit(self, f: Format, input_unit: float) -> float:
        return input_unit * self.lobes(f).unit

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        return self.lobes(f).matrix(state)
