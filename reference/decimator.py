"""Lowers the sample rate."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, Stage, State

LARGEST_FACTOR = 8  # so that a sum of 28-bit values fits


@dataclass(frozen=True)
class Decimator(Stage):
    """Gives the mean of every `factor` samples. A low-pass should come before it."""

    factor: int

    kind = "decimator"

    def __post_init__(self) -> None:
        if not 2 <= self.factor <= LARGEST_FACTOR:
            raise ValueError(f"a decimator's factor is 2 to {LARGEST_FACTOR}, got {self.factor}")

    @property
    def window(self) -> int:
        return self.factor

    def fields(self, f: Format) -> list[Field]:
        return [("count", np.uint32, ()), ("sum", f.real, (self.inputs,))]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        state["sum"] += x
        state["count"] += 1
        if state["count"] < self.factor:
            return None
        mean = f.scale(f.wide(state["sum"]), f.rate(1 / self.factor))
        self.restart(f, state)
        return mean

    def restart(self, f: Format, state: State) -> None:
        state["count"], state["sum"] = 0, 0
