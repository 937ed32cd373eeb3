"""Removes each channel's running mean."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import Field, Stage, State, grow_older


@dataclass(frozen=True)
class Centre(Stage):
    """An amnesic mean that a glitch cannot drag: deviations count up to 4 recent peaks."""

    amnesic: Amnesic = Amnesic(c=1)  # noqa: RUF009 (frozen)

    kind = "centre"
    conditions = True

    def fields(self, f: Format) -> list[Field]:
        vectors = ("mean", "carry", "peak")
        return [("age", np.uint32, ())] + [(name, f.real, (self.inputs,)) for name in vectors]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        return x - state["mean"] if state["age"] else x - x

    def learn(self, f: Format, state: State, x: Values, y: Values) -> None:
        age = grow_older(state)
        if age == 1:
            state["mean"] = x
            return
        peak = f.wide(state["peak"])
        deviation: Values = np.where(peak > 0, clip(y, f.shift(peak, 2)), y)
        state["peak"] = np.maximum(abs(deviation), peak - f.shift(peak, -6))
        state["mean"], state["carry"] = f.accumulate(
            state["mean"], state["carry"], deviation, self.amnesic.weight(f, age)
        )

    def reopen(self, f: Format, state: State) -> None:
        state["age"], state["peak"] = 1, 0

    def offset(self, f: Format, state: State) -> NDArray[np.float64]:
        return state["mean"].astype(np.float64)
