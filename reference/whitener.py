"""Streaming whitening by rank-one steps."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference import watchdog
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import COUNT_LIMIT, Field, State, Verdict, grow_older
from lobekit.reference.unmixer import Unmixer

AMNESIA = 0.5


@dataclass(frozen=True)
class Whitener(Unmixer):
    """Keeps W C W' = I for an amnesic covariance C <- (1 - w) C + w x x' that is never formed.

    The step is W <- (1 + w / 2) W - w / (2 + 1.5 w |u|^2) u u' W. It matches the exact one to
    second order in w |u|^2, needs no square root, and cannot shrink W to less than a third.
    """

    kind = "whitener"

    @property
    def amnesic(self) -> Amnesic:
        return Amnesic(n1=0, n2=0, c=AMNESIA, r=max(50_000, 2000 * self.inputs))

    @property
    def infancy(self) -> int:
        """The ordinary samples for which w stays at its highest, to find any scale quickly."""
        return 28 * self.inputs + 20

    @property
    def head_start(self) -> int:
        """The amnesic count during infancy."""
        return 3 * self.inputs + 2

    @property
    def warm_up(self) -> int:
        """The samples that it takes to whiten well enough for later stages to learn."""
        return self.infancy + 16 * self.inputs + 20

    @property
    def childhood(self) -> int:
        """The samples within which W may still be far too large."""
        return 100 * self.inputs + 400

    def fields(self, f: Format) -> list[Field]:
        return [*super().fields(f), ("age", np.uint32, ()), *watchdog.fields(f, self.inputs)]

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        u, power, loud = self.tame(f, y)
        quiet = power < f.signal(watchdog.QUIET)
        if quiet and not x.any():
            return Verdict.HOLD
        age = int(state["age"])
        infant, child = age < self.infancy, age < self.childhood
        w = self.amnesic.weight(f, min(max(age - self.infancy, 0) + self.head_start, COUNT_LIMIT))

        if not infant:
            change = self.power(f, u - state["previous"])
            state["previous"] = u
            if watchdog.observe(f, state, power, change):
                if child:
                    state["taut"] = 0
                slack = state["taut"] == 1
                if watchdog.judge(f, state, w, self.review(f, state) or slack):
                    return Verdict.CHANGED
            if watchdog.pausing(f, state, power) or watchdog.disturbed(f, state, loud, child):
                return Verdict.HOLD
        if not (infant and (loud or quiet)):
            age = grow_older(state)

        self.adapt(f, state, u, power, w)
        self.maintain(f, state, x, loud)
        return Verdict.HOLD if loud or age <= self.warm_up else Verdict.TRUST

    def shrink(self, f: Format, w: Values, power: Values) -> Values:
        """The rate at which W shrinks along u."""
        return f.div(w, f.signal(2) + f.mul(f.scale(f.signal(1.5 * self.inputs), w), power))

    def adapt(self, f: Format, state: State, u: Values, power: Values, w: Values) -> None:
        self.update(f, state, f.shift(w, -1), [(f.mul(-self.shrink(f, w, power), u), u)])

    def review(self, f: Format, state: State) -> bool:
        """A subclass's work at the end of each block. True if what it had found has faded."""
        return False

    def reopen(self, f: Format, state: State) -> None:
        state["age"] = state["strain"] = state["shock"] = state["level"] = 0
        if state["taut"]:  # learned for too few dimensions: not worth keeping
            state["columns"] = state["taut"] = 0

    def converged(self, f: Format, state: State) -> bool:
        alert = watchdog.strained(f, state, watchdog.ALERT_BITS)
        return bool(state["age"] > self.warm_up and not alert)
