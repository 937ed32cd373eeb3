"""Hands a slow signal on to a later step."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, Stage, State


@dataclass(frozen=True)
class Relay(Stage):
    """Gives each value a few input samples later, so that the stages on a slow clock take turns."""

    steps: int  # at most as many as lie between two values
    label: str = "relay"

    kind = "relay"

    @property
    def name(self) -> str:
        return self.label

    @property
    def pause(self) -> int:
        return self.steps

    def fields(self, f: Format) -> list[Field]:
        return [("wait", np.uint32, ()), ("held", f.real, (self.inputs,))]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        due = f.wide(state["held"]) if state["wait"] == 1 else None
        state["wait"] -= state["wait"] > 0
        if x is not None:
            state["wait"], state["held"] = self.steps, x
        return due

    def restart(self, f: Format, state: State) -> None:
        state["wait"], state["held"] = 0, 0
