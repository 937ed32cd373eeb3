"""One-pass ICA in O(k^2) a sample, by an approximate Newton step that whitens too.

docs/internals/gradient-ica.md derives the equations.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, log2
from typing import Any

import numpy as np

from lobekit.reference import annealing, error_bars, fading, score, tracking, watchdog
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import RATE_BITS, SIGNAL_BITS, Format, Values, clip, round_shift
from lobekit.reference.lanes import inner
from lobekit.reference.stage import Field, State
from lobekit.reference.unmixer import POWER_LIMIT
from lobekit.reference.whitener import AMNESIA, Whitener

WHITENING = 3  # its weight against the scores', near the one that makes the step least noisy
TURN = 4  # samples from one output's turn to the next one's
EPOCH_BITS = 3  # drift is judged eight times within the memory
REACH = 16  # outputs are learned from up to this size
FINE_BITS = 26  # fixed point: the Q format of a step, and of u in the gradient


@dataclass(frozen=True)
class Ica(Whitener):
    """W <- W - mu (4 G - 3 G' - 3 I) W / 7, where G = (p + 3 u) u' for scores p of unit slope.

    Samples only add to the sum of G. The outputs take turns to apply their column of the step.
    """

    kind = "ica"
    defers = True

    @property
    def amnesic(self) -> Amnesic:
        return Amnesic.constant(AMNESIA)  # the step size sets the floor

    @cached_property
    def schedule(self) -> annealing.Annealing:
        return annealing.Annealing(self.inputs)

    @cached_property
    def sum_bits(self) -> int:
        """Fixed point: the finest Q format for the gradient's sum that cannot overflow."""
        u = min((POWER_LIMIT * self.inputs) ** 0.5, REACH)
        term = ((1 + (score.STEEPEST_LINE + 1 / 4) * u) / score.CLEAR + WHITENING * u) * u
        weight = 4**watchdog.SHOCK_HALVINGS
        return 31 - ceil(log2((WHITENING + 1) * TURN * self.inputs * weight * term))

    def fields(self, f: Format) -> list[Field]:
        k = self.inputs
        return [
            *super().fields(f),
            ("count", np.uint32, ()),
            *((name, f.real, ()) for name in (*annealing.FIELDS, *fading.FIELDS, "epoch")),
            *((name, f.real, (k,)) for name in (*score.FIELDS, "wander")),
            *tracking.fields(f, k, most=k),
            ("gradient", f.real, (k, k)),  # by columns, like W
        ]

    def adapt(
        self, f: Format, state: State, x: Values, u: Values, power: Values, loud: int
    ) -> None:
        if state["age"] <= self.start.warm_up:
            return super().adapt(f, state, x, u, power, loud)
        if not state["step"]:
            score.begin(f, state)
            self._begin(f, state)
        count = int(state["count"])
        if count % 4 == 1 and self.maintain(f, state, x, loud):
            return None  # restraining W was this sample's work
        state["count"] = (count + 1) % (watchdog.BLOCK * self.inputs)
        fading.observe(f, state, power)
        self._gather(f, state, u, min(loud, watchdog.SHOCK_HALVINGS))
        if count % TURN == 0:
            self._take_turn(f, state, count // TURN % self.inputs)
        elif count % 4 == 3:
            score.reshape(f, state, count // 4 % self.inputs)
            self._review(f, state, count % watchdog.BLOCK // 4)
        return None

    def _begin(self, f: Format, state: State) -> None:
        state["wander"] = f.signal(self.schedule.head_start)  # an error of a radian
        self.schedule.set_rates(f, state)

    def _gather(self, f: Format, state: State, u: Values, halvings: int) -> None:
        """Add G to the sum. The spikes of a spiky source get back the weight that taming took."""
        u = clip(u, f.signal(REACH)) if POWER_LIMIT * self.inputs > REACH**2 else u
        q = score.scores(f, state, u) + u * WHITENING
        if f.fixed:
            q = f.shift(q, self.sum_bits + 32 - FINE_BITS - SIGNAL_BITS)
            u = f.shift(u, FINE_BITS - SIGNAL_BITS)
        if watchdog.is_spiky(state):
            q = f.shift(q, 2 * halvings)
        _add_outer(f, state["gradient"], q, u)

    def _take_turn(self, f: Format, state: State, j: int) -> None:
        """Take column j of the step out of the sum, and apply it. The other columns stay in."""
        sums, parts = state["gradient"], 2 * WHITENING + 1
        own, other = f.rate((WHITENING + 1) / parts), f.rate(WHITENING / parts)
        column = f.scale(f.wide(sums[j]), own) - f.scale(f.wide(sums[:, j]), other)
        sums[j] -= column * (WHITENING + 1)
        sums[:, j] -= column * WHITENING
        column[j] -= self.expected(f)

        # Dividing by 1 + |step|^2 keeps the step no longer than a half.
        if f.fixed:
            bits = self.sum_bits + RATE_BITS - FINE_BITS
            step = clip(round_shift(column * -state["step"], bits), 2**FINE_BITS)
            square = f.dot(step, step, 2 * (SIGNAL_BITS - FINE_BITS))
            step = f.mul(step, f.div(f.signal(2 ** (RATE_BITS - FINE_BITS)), f.signal(1) + square))
            moved, row = round_shift(step, RATE_BITS - SIGNAL_BITS), state["columns"][:, j] << 1
        else:
            step = clip(column * -state["step"], f.signal(1))
            step = step * (f.signal(1) / (f.signal(1) + inner(f, step, step)))
            moved, row = step.copy(), state["columns"][:, j]
        moved[j] = 0  # a change of scale says nothing about the mixture
        state["drift"] = clip(state["drift"] + moved, f.signal(1))
        _add_outer(f, state["columns"], step, f.wide(row))

    def expected(self, f: Format) -> Values:
        """What an output of unit variance adds to the step's diagonal between its turns."""
        value = WHITENING / (2 * WHITENING + 1) * TURN * self.inputs
        return round(value * 2**self.sum_bits) if f.fixed else f.real(value)

    def _review(self, f: Format, state: State, chore: int) -> None:
        """A block's slow work, in pieces, so that no sample takes much longer than the others."""
        if chore == 0:
            self.schedule.remember(f, state)
        elif chore == 1 and fading.faded(f, state):
            annealing.forget(f, state)
        elif chore == 2:
            state["epoch"] += f.signal(annealing.BLOCK)
            length = f.wide(state["memory"]) + f.shift(state["window"], -1)
            if state["epoch"] >= f.shift(length, -EPOCH_BITS):
                error_bars.measure(f, state, self.schedule.span(f, state))
                cut = f.div(tracking.lag(f, state), annealing.boost(f, state))
                state["memory"] -= f.mul(f.wide(state["memory"]), cut)
                state["epoch"] = 0
        elif chore == 3:
            self.schedule.set_rates(f, state)

    def reopen(self, f: Format, state: State) -> None:
        super().reopen(f, state)
        for name, _, _ in self.fields(f)[len(super().fields(f)) :]:
            state[name] = 0

    def uncertainty(self, f: Format, state: State) -> Values:
        return error_bars.estimate(f, state, self.schedule.span(f, state))

    def converged(self, f: Format, state: State) -> bool:
        tolerance = f.signal(error_bars.TOLERANCE * self.inputs)
        return super().converged(f, state) and bool(f.sum(self.uncertainty(f, state)) < tolerance)

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        super().upgrade(f, state, old)
        state["memory"], state["best"], state["drift"] = old[self.name]["maturity"], 0, 0
        if state["step"]:
            self._begin(f, state)
            for i in range(self.inputs):
                score.reshape(f, state, i)


def _add_outer(f: Format, columns: Values, left: Values, right: Values) -> None:
    """Add left right' to a matrix that is kept by columns. Fixed point divides it by 2**32."""
    product = right[:, None] * left
    columns += round_shift(product, 32) if f.fixed else product
