"""How lobe vectors are stored and moved: the part of LCA that depends on the number format."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import SIGNAL_BITS, Format, Values, ceil_log2, divide, saturate
from lobekit.reference.stage import Field, State

MASTER_BITS = 30
DIRECTION_BITS = 14
MASS_BITS = 31
LEAST_MASS = 3  # times |y|^2, which keeps a step below 1/2
FIRST_ROOT, NEWTON_STEPS = 3 * 2**13, 3  # enough for any root between 2**14 and 2**15
LEAST_FORGETTING = 2**-16  # a longer memory would round the gain to nothing
QUIET_SIZE, LOUD_SIZE = 128, 1024  # in counts: learning amplifies its input to between these
HIGHEST_LEVEL = 10  # doublings
LEVEL_ROUNDS = 8  # looks at each output, before a small size is believed


@dataclass(frozen=True)
class _Lobes:
    """c lobes in k dimensions."""

    f: Format
    k: int
    c: int
    symmetric: bool
    amnesic: Amnesic

    def belongingness(self, responses: Values) -> Values:
        """Section 2.5."""
        return abs(responses) if self.symmetric else responses

    @property
    def separates(self) -> bool:
        """Whether there is one lobe for each source."""
        return self.symmetric and self.c == self.k


class FloatLobes(_Lobes):
    """The paper's matrix V, as unit columns and their lengths."""

    unit = 1  # the response of a lobe to one unit along it
    energy_shift = 0  # the bits that `energies` drops
    cosine_shift = 0  # turns a cosine into a signal

    def fields(self) -> list[Field]:
        return [("lobes", self.f.real, (self.k, self.c)), ("lengths", self.f.real, (self.c,))]

    def matrix(self, state: State) -> NDArray[np.float64]:
        return state["lobes"].T.astype(np.float64)

    def respond(self, state: State, y: Values) -> Values:
        return self.f.sum(state["lobes"] * y[:, None])

    def seed(self, state: State, j: int, y: Values) -> bool:
        """Point lobe j along y, unless y is too short to have a direction."""
        length = self.f.sqrt(self.f.dot(y, y))
        if length > 0:
            state["lobes"][:, j], state["lengths"][j] = y * (1 / length), length
        return bool(length > 0)

    def pull(self, state: State, j: int, y: Values, response: Values) -> None:
        """v <- w1 v + w2 l y."""
        w2 = self.amnesic.weight(self.f, int(state["hits"][j]))
        w1 = 1 - w2
        self.seed(state, j, w1 * state["lengths"][j] * state["lobes"][:, j] + w2 * response * y)

    def clear(self, state: State, j: int) -> None:
        state["lobes"][:, j] = 0

    def direction(self, state: State, j: int) -> Values:
        """Lobe j in the form of a sample."""
        return self.f.wide(state["lobes"][:, j])

    def coordinate(self, state: State, j: int, i: int) -> Values:
        return state["lobes"][i, j]

    def cosine(self, value: float) -> Values:
        """A constant in the format of `overlaps`."""
        return self.f.real(value)

    def overlaps(self, state: State, j: int) -> Values:
        """The cosine of lobe j with each lobe."""
        return self.respond(state, self.direction(state, j))

    def subtract(self, state: State, j: int, other: int, cosine: Values) -> None:
        state["lobes"][:, j] -= cosine * self.direction(state, other)

    def energies(self, samples: Values, responses: Values) -> tuple[Values, Values]:
        """|y|^2 and l^2, in one format."""
        return self.f.dot(samples, samples), responses * responses


class FixedLobes(_Lobes):
    """Unit rows in Q30, which respond through their top 16 bits.

    Learning in 16 bits would stall and then drift. Only the winner pays for the wider row.
    """

    @property
    def bits(self) -> int:
        """The Q format that responds: a unit row times any 16-bit input is at most 2**30."""
        return min(14, 15 - (ceil_log2(self.k) + 1) // 2)

    @property
    def unit(self) -> int:
        return 2**self.bits

    def fields(self) -> list[Field]:
        each = (self.c,)
        return [
            ("level", np.int32, ()),
            ("masses", np.int32, each),
            ("forgetting", np.int32, each),
            ("lobes", np.int32, (self.c, self.k)),
        ]

    def matrix(self, state: State) -> NDArray[np.float64]:
        return (state["lobes"] >> (MASTER_BITS - self.bits)).astype(np.float64)

    def respond(self, state: State, y: Values) -> Values:
        return (state["lobes"] >> (MASTER_BITS - self.bits)) @ y

    def seed(self, state: State, j: int, y: Values) -> bool:
        if not (energy := int(y @ y)):
            return False
        # Newton's square root, on a value brought between 2**28 and 2**30, needs only 32 bits.
        doublings = (30 - energy.bit_length()) // 2
        square, length = self.f.shift(energy, 2 * doublings), FIRST_ROOT
        for _ in range(NEWTON_STEPS):
            length = (length + square // length) >> 1
        state["lobes"][j] = y * self.f.shift(2**MASTER_BITS // length, doublings)
        state["masses"][j] = 0
        return True

    def pull(self, state: State, j: int, y: Values, response: Values) -> None:
        """Oja's form, which needs no square root: u <- u + g y - h u.

        The lobe's mass, |v| / w2, is the amnesic sum of its squared responses, and g = l / mass.
        h = g l + g^2 (|y|^2 - l^2) / 2 keeps |u| at one.
        """
        power = int(y @ y)
        doublings = min(int(state["level"]), max(30 - power.bit_length(), 0) // 2)
        y, response = y << doublings, int(response) << doublings
        row = self.f.wide(state["lobes"][j])
        square = response * response >> (self.bits + 26)
        mass, forgetting = int(state["masses"][j]), int(state["forgetting"][j])
        mass = int(saturate(mass - self.f.scale(mass, forgetting) + square, MASS_BITS))
        state["masses"][j] = mass

        energy = power << 2 * doublings >> (MASTER_BITS - self.bits)
        g = divide(response, max(mass >> 4, LEAST_MASS * (energy + 1)))
        h = g * (response + (g * (energy - (square >> 4)) >> 1)) >> (self.bits - 2)
        state["lobes"][j] = row + (-h * (row >> 16) >> 16) + g * y

    def relevel(self, state: State, size: Values) -> bool:
        """Follow the mean size of a response. The squares of a few counts would round to zero.

        True if the level changed.
        """
        level = int(state["level"])
        known = state["rounds"] >= LEVEL_ROUNDS
        if known and size < QUIET_SIZE * self.unit >> level and level < HIGHEST_LEVEL:
            state["level"] = level + 1
            state["masses"] = 4 * saturate(state["masses"], MASS_BITS - 2)
        elif level and size > LOUD_SIZE * self.unit >> level:
            state["level"] = level - 1
            state["masses"] >>= 2
        return bool(state["level"] != level)

    def grow_older(self, state: State, j: int, n: int) -> None:
        """Say that lobe j has about n hits, for the updates until the next call."""
        forgetting = self.amnesic.weight(self.f, n, newest=0)
        state["forgetting"][j] = max(forgetting, self.f.rate(LEAST_FORGETTING))

    def clear(self, state: State, j: int) -> None:
        state["lobes"][j] = 0

    def direction(self, state: State, j: int) -> Values:
        return self.f.wide(state["lobes"][j]) >> (MASTER_BITS - DIRECTION_BITS)

    def coordinate(self, state: State, j: int, i: int) -> Values:
        return state["lobes"][j, i]

    def cosine(self, value: float) -> Values:
        return round(value * 2 ** (DIRECTION_BITS + self.bits))

    @property
    def cosine_shift(self) -> int:
        return SIGNAL_BITS - DIRECTION_BITS - self.bits

    def overlaps(self, state: State, j: int) -> Values:
        products = (state["lobes"] >> (MASTER_BITS - DIRECTION_BITS)) @ self.direction(state, j)
        return products >> (DIRECTION_BITS - self.bits)

    def subtract(self, state: State, j: int, other: int, cosine: Values) -> None:
        gain = -(cosine >> (2 * DIRECTION_BITS + self.bits - MASTER_BITS))
        state["lobes"][j] = state["lobes"][j] + gain * self.direction(state, other)

    @property
    def energy_shift(self) -> int:
        return ceil_log2(self.k)

    def energies(self, samples: Values, responses: Values) -> tuple[Values, Values]:
        along = responses * responses >> (2 * self.bits + self.energy_shift)
        return samples @ samples >> self.energy_shift, saturate(along)


Lobes = FloatLobes | FixedLobes
