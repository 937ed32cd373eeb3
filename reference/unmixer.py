"""The matrix that the whitener and the ICA learners adapt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.formats import (
    SIGNAL_BITS,
    Format,
    Values,
    ceil_log2,
    clip,
    round_shift,
    saturate,
)
from lobekit.reference.stage import Field, Stage, State

COLUMN_BITS = 27  # fixed point: columns are Q27
POWER_LIMIT = 16  # the largest mean square that learning sees
START_BITS = 4  # a new channel starts 16 times too loud: shrinking is quick, growing slow
CONDITION_BITS = 13  # the most that channels may cancel one another
SLACK_BITS = 6  # so far below that, they no longer cancel
LEVEL_BITS = 15  # levelled inputs are clipped here
FLOAT_GAINS = (2.0**-62, 2.0**62)
FIXED_GAINS = (-30, 24)  # as shifts


@dataclass(frozen=True)
class Unmixer(Stage):
    """u = W x, for a square W learned by relative steps: W <- (I + small) W.

    Such steps act on each column alone, so W is kept as columns of about unit length and a gain
    for each channel. Precision then does not depend on any channel's level or unit.
    """

    @property
    def level_bits(self) -> int:
        """Fixed point: a levelled input's Q format, the finest whose sums fit 64 bits."""
        return min(15, 63 - (COLUMN_BITS + 2) - LEVEL_BITS - ceil_log2(self.inputs + 1))

    @property
    def size_bits(self) -> int:
        return ceil_log2(self.inputs)

    @property
    def power_scale(self) -> float:
        """Fixed point: what is left of 1 / k after a shift."""
        return 2 ** (self.size_bits - 1) / self.inputs

    @property
    def reach_bits(self) -> int:
        """A tamed vector is no longer than 2**reach_bits."""
        return (ceil_log2(POWER_LIMIT * self.inputs) + 1) // 2

    @property
    def tautest(self) -> int:
        """`taut` is 0 until W is restrained, then this, and runs down once W is slack.

        At 1, the input has more dimensions than W was learned for. A new channel says so too.
        """
        return 32 * self.inputs

    def fields(self, f: Format) -> list[Field]:
        k = self.inputs
        return [
            ("columns", f.real, (k, k)),
            ("gains", f.real, (k,)),
            *((name, np.uint32, ()) for name in ("turn", "taut")),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        sums = f.sum(state["columns"] * self._level(f, state["gains"], x)[:, None])
        if f.fixed:
            return saturate(sums >> (COLUMN_BITS + self.level_bits - SIGNAL_BITS))
        return sums

    def tame(self, f: Format, u: Values) -> tuple[Values, Values, int]:
        """Halve u until it is no glitch. Returns it, its mean square and the halvings."""
        halvings = 0
        while (power := self.power(f, u)) > f.signal(POWER_LIMIT):
            u, halvings = f.shift(u, -1), halvings + 1
        return u, power, halvings

    def update(
        self, f: Format, state: State, grow: Values, terms: Sequence[tuple[Values, Values]]
    ) -> None:
        """W += grow W + the sum of left right' W over the terms.

        `grow` (one value, or one for each output) and each `left` are rates. Each `right` is a
        signal no longer than 2**reach_bits. In fixed point, |grow| < 1/2, and `left` saturates
        at 2**(1 - reach_bits).
        """
        columns = f.wide(state["columns"])
        if f.fixed:
            step = round_shift(columns * (grow << 1), 32)
            for left, right in terms:
                along = saturate(columns @ right >> (SIGNAL_BITS + self.reach_bits - 2))
                step += round_shift(along[:, None] * saturate(left << (self.reach_bits - 1)), 32)
        else:
            step = columns * grow
            for left, right in terms:
                step += f.sum(columns * right, axis=1)[:, None] * left
        state["columns"] = columns + step

    def maintain(self, f: Format, state: State, x: Values, loud: int) -> None:
        """Look after one column, each in turn. None may double in length between its turns."""
        j = int(state["turn"]) % self.inputs
        state["turn"] = j + 1
        columns, gains = state["columns"], state["gains"]
        if not columns[j].any():
            if x[j]:
                columns[j, j] = 2**COLUMN_BITS if f.fixed else 1
                gains[j] = self._starting_gain(f, abs(x[j]))
                state["taut"] = 1
            return

        while (square := self._square(f, columns[j])) >= f.signal(4):
            columns[j] = f.shift(columns[j], -1)
            gains[j] = self._regain(f, gains[j], 1)
        while square < f.signal(0.25):
            columns[j] = f.shift(columns[j], 1)
            gains[j] = self._regain(f, gains[j], -1)
            square = self._square(f, columns[j])

        # A quiet output made of huge terms means dependent channels. Left alone, the direction
        # that no signal reaches would grow until it drowned the others in rounding.
        huge = 2 ** (CONDITION_BITS + self.level_bits * f.fixed)
        level = abs(self._level(f, gains[j], x[j]))
        if taut := int(state["taut"]):
            state["taut"] = self.tautest if level > huge >> SLACK_BITS else max(taut - 1, 1)
        while not loud and level > huge:
            self.restrain(f, state, j)
            state["taut"], level = self.tautest, level - f.shift(level, -2)

    def restrain(self, f: Format, state: State, j: int) -> None:
        """Shrink W along column j, by between an eighth and a half."""
        column = f.wide(state["columns"][j])
        boost = 2 * bool(self._square(f, column) < f.signal(1))
        left = f.shift(column, boost - self.reach_bits - 2 + (31 - COLUMN_BITS) * f.fixed)
        right = f.shift(column, self.reach_bits - 1 + (SIGNAL_BITS - COLUMN_BITS) * f.fixed)
        self.update(f, state, f.rate(0), [(-left, right)])

    def unit(self, f: Format, input_unit: float) -> float:
        return f.signal_unit

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        gains = state["gains"].astype(np.float64)
        if f.fixed:
            gains = 2 ** (gains + SIGNAL_BITS - COLUMN_BITS - self.level_bits)
        return state["columns"].T * gains

    def _level(self, f: Format, gains: Values, x: Values) -> Values:
        if f.fixed:
            levelled = x << np.maximum(gains, 0) >> np.maximum(-gains, 0)
            return saturate(levelled, LEVEL_BITS + self.level_bits + 1)
        return clip(x * gains, f.real(2**LEVEL_BITS))

    def _starting_gain(self, f: Format, size: Values) -> Values:
        if f.fixed:
            return START_BITS + self.level_bits + 1 - int(size).bit_length()
        return f.real(2**START_BITS) / max(size, f.real(2**START_BITS / FLOAT_GAINS[1]))

    def _regain(self, f: Format, gain: Values, doublings: int) -> Values:
        low, high = FIXED_GAINS if f.fixed else FLOAT_GAINS
        changed = gain + doublings if f.fixed else f.shift(gain, doublings)
        return changed if low <= changed <= high else gain

    def _square(self, f: Format, column: Values) -> Values:
        column = f.wide(column)
        return f.dot(column, column, 2 * (SIGNAL_BITS - COLUMN_BITS) * f.fixed)

    def power(self, f: Format, u: Values) -> Values:
        """The mean square."""
        if not f.fixed:
            return f.dot(u, u) * f.rate(1 / self.inputs)
        coarse = u >> 6  # so that the sum of squares fits 64 bits
        return f.scale(f.dot(coarse, coarse, 13 - self.size_bits), f.rate(self.power_scale))
