"""Candid covariance-free incremental lobe component analysis: Weng et al. (2004), section 2.9."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values
from lobekit.reference.lobes import FixedLobes, FloatLobes
from lobekit.reference.stage import COUNT_LIMIT, Field, Stage, State

MATURE_HITS = 500


@dataclass(frozen=True)
class Lca(Stage):
    """c lobes compete for each white sample, and the winner moves towards it."""

    components: int
    amnesic: Amnesic

    kind = "lca"

    @property
    def outputs(self) -> int:
        return self.components

    def lobes(self, f: Format) -> FloatLobes | FixedLobes:
        return (FixedLobes if f.fixed else FloatLobes)(f, self.inputs, self.components)

    def input_type(self, f: Format) -> Any:
        return np.int16 if f.fixed else f.real

    def fields(self, f: Format) -> list[Field]:
        counters: list[Field] = [("seeded", np.uint32, ()), ("hits", np.uint32, (self.components,))]
        return counters + self.lobes(f).fields()

    def respond(self, f: Format, state: State, x: Values) -> Values:
        """Step 2a."""
        return self.lobes(f).respond(state, x)

    def learn(self, f: Format, state: State, x: Values, y: Values) -> None:
        lobes, hits = self.lobes(f), state["hits"]
        if (j := int(state["seeded"])) < self.components:  # step 1
            if lobes.seed(state, j, x):
                state["seeded"], hits[j] = j + 1, 1
            return
        j = int(np.argmax(abs(y)))  # step 2b
        if y[j] == 0:
            return
        # The paper counts the hit afterwards, which would discard the seed at its first win.
        hits[j] += 1
        lobes.pull(state, j, x, y[j], self.amnesic, int(hits[j]))  # step 2c
        if hits[j] == COUNT_LIMIT:
            hits -= hits // 2  # keeps their proportions

    def reopen(self, f: Format, state: State) -> None:
        state["seeded"] = state["hits"] = 0

    def converged(self, f: Format, state: State) -> bool:
        return (
            int(np.minimum(state["hits"], 2 * MATURE_HITS).sum()) >= MATURE_HITS * self.components
        )

    def unit(self, f: Format, input_unit: float) -> float:
        return input_unit * self.lobes(f).unit

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        return self.lobes(f).matrix(state)
