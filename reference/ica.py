"""One-pass ICA: whitening and an approximate Newton step, in one rank-two update."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lobekit.reference import annealing, score, tracking
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values, clip, saturate
from lobekit.reference.stage import Field, State
from lobekit.reference.whitener import AMNESIA, Whitener

SYMMETRY = 3 / 7  # the share of the Newton step that whitening takes
EPOCH_BITS = 3  # drift is judged eight times within the memory
FADED, FADING_BITS = 5 / 8, 10  # of the best mean contrast, which lasts 2**10 blocks
CALM_BITS = 3  # sources have fallen calm if the spread of |u|^2 loses an eighth


@dataclass(frozen=True)
class Ica(Whitener):
    """W <- W + mu [a (I - u u') - (1 - a) p u' + a u p'] W, for scores p of unit slope."""

    kind = "ica"

    @property
    def amnesic(self) -> Amnesic:
        return Amnesic.constant(AMNESIA)  # the step size sets the floor

    @cached_property
    def schedule(self) -> annealing.Annealing:
        return annealing.Annealing(self.inputs)

    def fields(self, f: Format) -> list[Field]:
        scalars = (*annealing.FIELDS, "epoch", "best", "strongest", "spread", "best_spread")
        return [
            *super().fields(f),
            *((name, f.real, (self.inputs,)) for name in score.FIELDS),
            *tracking.fields(f, self.inputs),
            *((name, f.real, ()) for name in scalars),
            *((name, np.uint32, ()) for name in ("taught", "settled")),
        ]

    def adapt(self, f: Format, state: State, u: Values, power: Values, w: Values) -> None:
        p, mu = score.quarter(f, state, u), f.wide(state["step"])
        state["spread"] += f.scale(abs(power - f.signal(1)) - state["spread"], state["fit_rate"])
        w = max(w, f.scale(mu, f.rate(2 * SYMMETRY)))
        while f.scale(power, mu) > f.signal(0.25 / self.inputs):
            mu = f.shift(mu, -1)
        push = f.mul(f.mul(mu, f.signal(4 * (1 - SYMMETRY))), p)
        pull = f.mul(f.mul(mu, f.signal(4 * SYMMETRY)), u)
        # Large steps lengthen W to second order, so they need less of whitening's growth.
        heat = f.mul(f.scale(power, mu), f.signal(self.inputs / 4))
        swell = f.shift(w, -1) - f.mul(f.shift(mu, 2), heat)
        # The scores' part of the diagonal is taken out again: scale is whitening's business.
        grow = swell + clip(f.mul(f.shift(push, -2), u), f.rate(0.25))
        left = f.mul(-self.shrink(f, w, power), u) - push
        self.update(f, state, grow, [(left, u), (pull, p)])
        u, p, left, pull = (v[: len(state["drift"])] for v in (u, p, left, pull))
        state["drift"] += f.scale(f.sum(u) - u, left) + f.scale(f.sum(p) - p, pull)
        state["taught"] = 1

    def review(self, f: Format, state: State) -> bool:
        if not state["taught"]:
            return False
        state["taught"] = 0
        if not state["window"]:
            state["window"], state["sharpness"] = f.signal(self.schedule.first_window), f.signal(1)
            state["line"] = state["slope"] = f.signal(score.GAUSSIAN_SLOPE)
        found, contrast = score.reshape(f, state)
        self.schedule.cool(f, state, found)
        if f.fixed:  # a block adds less than the other half of the range
            state["drift"] = saturate(state["drift"], 31)
        memory = f.wide(state["memory"])
        state["epoch"] += f.signal(annealing.BLOCK)
        if state["epoch"] >= f.shift(memory + state["window"], -EPOCH_BITS):
            state["epoch"], state["memory"] = 0, memory - f.mul(memory, tracking.lag(f, state))
        return _faded(f, state, contrast)

    def reopen(self, f: Format, state: State) -> None:
        super().reopen(f, state)
        for name, _, _ in self.fields(f)[len(super().fields(f)) :]:
            state[name] = 0

    def converged(self, f: Format, state: State) -> bool:
        return super().converged(f, state) and bool(state["settled"])

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        super().upgrade(f, state, old)
        for name, was in {"memory": "maturity", "cooling": "haste", "settled": "adult"}.items():
            state[name] = old[self.name][was]


def _faded(f: Format, state: State, contrast: Values) -> bool:
    """Whether the outputs have lost contrast but not the spread of |u|^2, which no turn alters."""
    state["best"] -= f.shift(state["best"], -FADING_BITS)
    if contrast > state["best"]:
        state["best"], state["best_spread"] = contrast, state["spread"]
    best, usual = f.wide(state["best"]), state["best_spread"]
    present = state["spread"] > usual - f.shift(usual, -CALM_BITS) and best > f.signal(score.WEAK)
    return bool(present and contrast < f.scale(best, f.rate(FADED)))
