"""How lobe vectors are stored and moved: the part of LCA that depends on the number format."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values, ceil_log2, divide
from lobekit.reference.stage import Field, State

MASTER_BITS = 30
MASS_LIMIT = 2**30
LEAST_FORGETTING = 2**-16  # a longer memory would round the gain to nothing


@dataclass(frozen=True)
class FloatLobes:
    """The paper's matrix V, as unit columns and their lengths."""

    f: Format
    k: int
    c: int
    unit = 1

    def fields(self) -> list[Field]:
        return [("lobes", self.f.real, (self.k, self.c)), ("lengths", self.f.real, (self.c,))]

    def respond(self, state: State, y: Values) -> Values:
        return self.f.sum(state["lobes"] * y[:, None])

    def seed(self, state: State, j: int, v: Values) -> bool:
        """Set lobe j to v, unless v is too short to have a direction."""
        length = self.f.sqrt(self.f.dot(v, v))
        if length > 0:
            state["lobes"][:, j], state["lengths"][j] = v * (1 / length), length
        return bool(length > 0)

    def pull(
        self, state: State, j: int, y: Values, response: Values, amnesic: Amnesic, n: int
    ) -> None:
        """Step 2c: v <- w1 v + w2 l y."""
        w2 = amnesic.weight(self.f, n)
        w1 = 1 - w2
        self.seed(state, j, w1 * state["lengths"][j] * state["lobes"][:, j] + w2 * response * y)

    def matrix(self, state: State) -> NDArray[np.float64]:
        return state["lobes"].T.astype(np.float64)


@dataclass(frozen=True)
class FixedLobes:
    """Unit rows in Q30, which respond through their top 16 bits.

    Learning in 16 bits would stall and then drift. Only the winner pays for the wider row.
    """

    f: Format
    k: int
    c: int

    @property
    def bits(self) -> int:
        """The Q format that responds: a unit row times any 16-bit input is at most 2**30."""
        return min(14, 15 - (ceil_log2(self.k) + 1) // 2)

    @property
    def unit(self) -> int:
        return 2**self.bits

    def fields(self) -> list[Field]:
        return [("lobes", np.int32, (self.c, self.k)), ("masses", np.int32, (self.c,))]

    def respond(self, state: State, y: Values) -> Values:
        return (state["lobes"] >> (MASTER_BITS - self.bits)) @ y

    def seed(self, state: State, j: int, y: Values) -> bool:
        """Point lobe j along y, unless y is zero."""
        length = isqrt(int(y @ y) << 16)  # in Q8, so that a few counts still give a unit row
        if length:
            state["lobes"][j] = y * (2 ** (MASTER_BITS + 8) // length)
            state["masses"][j] = 0
        return bool(length)

    def pull(
        self, state: State, j: int, y: Values, response: Values, amnesic: Amnesic, n: int
    ) -> None:
        """Step 2c in Oja's form, which needs no square root: u <- u + g y - h u.

        The lobe's mass, |v| / w2, is the amnesic sum of its squared responses, and g = l / mass.
        h = g l + g^2 (|y|^2 - l^2) / 2 keeps |u| at one. Taking the mass as at least 3 |y|^2
        keeps h below 1/2.
        """
        response, row = int(response), self.f.wide(state["lobes"][j])
        forgetting = max(amnesic.weight(self.f, n, newest=0), self.f.rate(LEAST_FORGETTING))
        square = response * response >> (self.bits + 26)
        mass = int(state["masses"][j])
        state["masses"][j] = mass = min(mass - self.f.scale(mass, forgetting) + square, MASS_LIMIT)

        energy = int(y @ y) >> (MASTER_BITS - self.bits)
        g = divide(response, max(mass >> 4, 3 * energy + 3))
        h = g * (response + (g * (energy - (square >> 4)) >> 1)) >> (self.bits - 2)
        state["lobes"][j] = row + (-h * (row >> 16) >> 16) + g * y

    def matrix(self, state: State) -> NDArray[np.float64]:
        return (state["lobes"] >> (MASTER_BITS - self.bits)).astype(np.float64)
