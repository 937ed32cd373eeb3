"""Streaming whitening by rank-one steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lobekit.reference import watchdog
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import COUNT_LIMIT, Field, State, Verdict, grow_older
from lobekit.reference.unmixer import Unmixer

AMNESIA = 0.5


class Start:
    """The phases of a start, in samples."""

    def __init__(self, k: int) -> None:
        self.first_count = 3 * k + 2  # the amnesic count that gives the highest weight
        self.levelling = 28 * k + 20  # ordinary samples at that weight, to find any scale quickly
        self.warm_up = self.levelling + 16 * k + 20  # until later stages may learn
        self.settling = 100 * k + 400  # while W may still be far too large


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

    @cached_property
    def start(self) -> Start:
        return Start(self.inputs)

    def fields(self, f: Format) -> list[Field]:
        return [*super().fields(f), ("age", np.uint32, ()), *watchdog.fields(f, self.inputs)]

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        u, power, loud = self.tame(f, y)
        quiet = power < f.signal(watchdog.QUIET)
        if quiet and not x.any():
            return Verdict.HOLD
        age, start = int(state["age"]), self.start
        levelling, settling = age < start.levelling, age < start.settling
        if not levelling:
            change, state["previous"] = self.power(f, u - state["previous"]), u
            if watchdog.observe(f, state, power, change):
                if settling:
                    state["restraint"] = 0
                if watchdog.judge(f, state, self.weight(f, state), state["restraint"] == 1):
                    return Verdict.CHANGED
            if watchdog.disturbed(f, state, power, loud, settling):
                return Verdict.HOLD
        if not (levelling and (loud or quiet)):
            age = grow_older(state)
        self.adapt(f, state, x, u, power, loud)
        return Verdict.HOLD if loud or age <= start.warm_up else Verdict.TRUST

    def weight(self, f: Format, state: State) -> Values:
        count = max(int(state["age"]) - self.start.levelling, 0) + self.start.first_count
        return self.amnesic.weight(f, min(count, COUNT_LIMIT))

    def adapt(
        self, f: Format, state: State, x: Values, u: Values, power: Values, loud: int
    ) -> None:
        w = self.weight(f, state)
        shrink = f.div(w, f.signal(2) + f.mul(f.scale(f.signal(1.5 * self.inputs), w), power))
        self.update(f, state, f.shift(w, -1), [(f.mul(-shrink, u), u)])
        self.maintain(f, state, x, loud)

    def reopen(self, f: Format, state: State) -> None:
        state["age"] = state["suspicion"] = state["shock"] = state["spikes"] = state["level"] = 0
        if state["restraint"]:  # learned for too few dimensions: not worth keeping
            state["columns"] = state["restraint"] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["age"] > self.start.warm_up) and not watchdog.is_alert(f, state)

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        super().upgrade(f, state, old)
        state["suspicion"] = old[self.name]["strain"]
