"""Candid covariance-free incremental lobe component analysis: Weng et al. (2004), section 2.9."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference import drift
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values
from lobekit.reference.lobes import FixedLobes, FloatLobes, Lobes
from lobekit.reference.stage import COUNT_LIMIT, Field, Stage, State, Verdict
from lobekit.reference.upkeep import REVIEW_HITS, YOUNG_HITS, Upkeep

MATURE_HITS = 500
EARLY_HITS = 2 * REVIEW_HITS  # below this the amnesic weight changes too fast to be cached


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
            ("settled", np.uint32, ()),  # every lobe has a direction, and no review is due
            ("hits", np.uint32, (self.components,)),
            *lobes.fields(),
            ("vacant", np.uint32, ()),  # otherwise, the lobe in question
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
        if not EARLY_HITS <= hits[j] < 2**31 or hits[j] % REVIEW_HITS == 0:
            if hits[j] >= COUNT_LIMIT:
                self._halve_hits(lobes, state)
            n = int(hits[j])
            if isinstance(lobes, FixedLobes):
                lobes.grow_older(state, j, n if n < EARLY_HITS else n + REVIEW_HITS // 2)
            if self.watches_drift and drift.look(lobes, state, j):
                return Verdict.CHANGED
            if self.upkeep and self.upkeep.due(n):
                # The review takes the next sample's turn, which bounds the time of a step.
                state["settled"], state["vacant"], state["reviewing"] = 0, j, 1
        lobes.pull(state, j, x, y[j])  # step 2c
        return Verdict.TRUST

    def _settle(self, lobes: Lobes, state: State, x: Values) -> None:
        j = int(state["vacant"])
        if self.upkeep and state["reviewing"]:
            state["settled"], state["reviewing"] = 1, 0
            self.upkeep.review(lobes, state, j)
        elif self.upkeep and state["hits"][j]:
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
        if f.fixed:
            state["masses"] = 0
        if self.watches_drift:
            state["runs"] = 0
        if self.upkeep:
            self.upkeep.reopen(self.lobes(f), state)

    def converged(self, f: Format, state: State) -> bool:
        return bool(np.minimum(state["hits"], 2 * MATURE_HITS).mean() >= MATURE_HITS)

    def unit(self, f: Format, input_unit: float) -> float:
        return input_unit * self.lobes(f).unit

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        return self.lobes(f).matrix(state)
