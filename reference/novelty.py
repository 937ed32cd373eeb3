"""Places a sample among LCA's lobes: section 2.4 of Weng et al. (2004)."""

from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.lca import Lca
from lobekit.reference.stage import Field, Stage, State


@dataclass(frozen=True)
class Novelty(Stage):
    """From a white sample and the lobes' responses: its novelty, and the lobe that wins it.

    Novelty is the squared Mahalanobis distance under a lobe that has unit variance across its
    axis and 1 + ln c along it, which is about the largest of c squared responses to white noise.
    """

    lca: Lca

    kind = "novelty"
    on_demand = True

    @property
    def outputs(self) -> int:
        return 2

    @property
    def explained(self) -> float:
        """The share of the winner's squared response that is no surprise."""
        return 1 - 1 / (1 + log(self.lca.components))

    def fields(self, f: Format) -> list[Field]:
        return [("threshold", f.real, ())]  # zero until calibrated

    def respond(self, f: Format, state: State, x: Values, responses: Values) -> Values:
        lobes = self.lca.lobes(f)
        belonging = lobes.belongingness(responses)
        total, along = lobes.energies(x, f.wide(max(belonging.max(), 0)))
        return f.wide(
            [max(total - f.scale(along, f.rate(self.explained)), 0), np.argmax(belonging)]
        )

    def unit(self, f: Format, white: float, responses: float) -> Any:
        return np.array([white**2 / 2 ** self.lca.lobes(f).energy_shift, 1])

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        state["threshold"] = old["lca"]["threshold"]
