"""Removes each channel's running mean."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import Field, Stage, State, Verdict, grow_older

PATIENCE = 2048  # samples for which a channel may stay on one side of its mean
CHASING_AGE = 256  # the age at which the mean chases a channel that stays longer
REACH_BITS, PEAK_BITS = 2, 6  # deviations count up to 4 peaks, and a peak lasts 64 samples


@dataclass(frozen=True)
class Centre(Stage):
    """An amnesic mean that follows a new DC level, but that a glitch cannot drag.

    It starts from the first sample that differs from the very first: often a glitch or a silence.
    """

    amnesic: Amnesic = Amnesic.constant(1)  # noqa: RUF009 (frozen)

    kind = "centre"

    def fields(self, f: Format) -> list[Field]:
        vectors = [(name, f.real, (self.inputs,)) for name in ("mean", "carry", "peak")]
        return [("age", np.uint32, ()), *vectors, ("run", np.int32, (self.inputs,))]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        return x - state["mean"] if state["age"] else x - x

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        if state["age"] < 2 or (state["age"] == 2 and not y.any()):
            state["age"], state["mean"] = 1 + y.any(), x
            return Verdict.HOLD
        age = grow_older(state)
        run, side = state["run"], np.sign(y).astype(np.int32)
        state["run"] = run = clip(np.where(run * side > 0, run + side, side), PATIENCE)
        peak = f.wide(state["peak"])
        deviation: Values = np.where(peak > 0, clip(y, f.shift(peak, REACH_BITS)), y)
        state["peak"] = np.maximum(abs(deviation), peak - f.shift(peak, -PEAK_BITS))
        state["mean"], state["carry"] = f.accumulate(
            state["mean"], state["carry"], deviation, self.amnesic.weight(f, age - 1)
        )
        if abs(run).max() == PATIENCE:
            state["age"] = min(age, CHASING_AGE)
        return Verdict.TRUST

    def reopen(self, f: Format, state: State) -> None:
        state["age"], state["peak"] = 1, 0

    def offset(self, f: Format, state: State) -> NDArray[np.float64]:
        return state["mean"].astype(np.float64)
