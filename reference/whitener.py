"""Streaming whitening by rank-one steps."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import COUNT_LIMIT, Field, State, Verdict, grow_older
from lobekit.reference.unmixer import Unmixer

PATIENCE = 2000  # how far odd samples may outnumber ordinary ones before learning reopens
QUIET = 1 / 64


@dataclass(frozen=True)
class Whitener(Unmixer):
    """Keeps W C W' = I for an amnesic covariance C <- (1 - w) C + w x x' that is never formed.

    The step is W <- (1 + w / 2) W - w / (2 + 1.5 w |u|^2) u u' W. It matches the exact one to
    second order in w |u|^2, needs no square root, and cannot shrink W to less than a third.
    """

    kind = "whitener"
    gates = True

    @property
    def amnesic(self) -> Amnesic:
        k = self.inputs
        return Amnesic(n1=2 * k, n2=22 * k, c=1, r=max(50_000, 2000 * k))

    @property
    def warm_up(self) -> int:
        """The samples that it takes to whiten well enough for later stages to learn."""
        return 20 * self.inputs + 40

    def fields(self, f: Format) -> list[Field]:
        return [*super().fields(f), ("age", np.uint32, ()), ("strain", np.uint32, ())]

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        u, power, loud = self.tame(f, y)
        age = grow_older(state)
        w = self.amnesic.weight(f, min(age + 2 * self.inputs, COUNT_LIMIT))
        damping = f.signal(2) + f.mul(f.scale(f.signal(1.5 * self.inputs), w), power)
        self.update(f, state, f.shift(w, -1), [(f.mul(-f.div(w, damping), u), u)])
        self.maintain(f, state, x, loud)

        odd = loud or power < f.signal(QUIET)
        state["strain"] = max(int(state["strain"]) + (1 if odd else -1), 0)
        if state["strain"] > PATIENCE:
            return Verdict.CHANGED
        return Verdict.HOLD if loud or age <= self.warm_up else Verdict.TRUST

    def reopen(self, f: Format, state: State) -> None:
        state["age"] = state["strain"] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["age"] > self.warm_up)
