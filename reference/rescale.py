"""Fixed point only: the stages that change the word length."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lobekit.reference.formats import Format, Values, round_shift, saturate
from lobekit.reference.stage import Field, Stage, State

ADC_BITS = 24
GUARD_BITS = 3  # below the ADC's last bit, so that filters keep a signal of a few counts


@dataclass(frozen=True)
class Widen(Stage):
    """Clips ADC counts to 24 bits, counts those at either rail, and adds the guard bits."""

    kind = "widen"

    def fields(self, f: Format) -> list[Field]:
        return [("saturations", np.uint32, ())]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        railed = int(np.count_nonzero(abs(x) >= 2 ** (ADC_BITS - 1) - 1))
        state["saturations"] = min(int(state["saturations"]) + railed, 2**32 - 1)
        return saturate(x, ADC_BITS) << GUARD_BITS

    def saturations(self, f: Format, state: State) -> int:
        return int(state["saturations"])

    def unit(self, f: Format, input_unit: float) -> float:
        return input_unit * 2**GUARD_BITS


@dataclass(frozen=True)
class Narrow(Stage):
    """Drops low bits and clips to 16."""

    dropped_bits: int

    kind = "narrow"

    def output_type(self, f: Format) -> Any:
        return np.int16

    def respond(self, f: Format, state: State, x: Values) -> Values:
        return saturate(round_shift(x, self.dropped_bits), 16)

    def unit(self, f: Format, input_unit: float) -> float:
        return input_unit / 2**self.dropped_bits
