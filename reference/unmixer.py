"""The matrix that the whitener and the ICA learners adapt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.formats import (
    RATE_BITS,
    SIGNAL_BITS,
    Format,
    Values,
    ceil_log2,
    clip,
    round_shift,
    saturate,
)
from lobekit.reference.lanes import inner
from lobekit.reference.stage import Field, Stage, State

COLUMN_BITS = 27  # fixed point: columns are Q27
POWER_LIMIT = 16  # the largest mean square that learning sees
START_BITS = 4  # a new channel starts 16 times too loud: shrinking is quick, growing slow
CONDITION_BITS = 13  # the most that channels may cancel one another
SLACK_BITS, SLACK_TURNS = 6, 32  # so far below that, for so many turns, they no longer cancel
COARSE_BITS = 6  # fixed point: dropped before squaring, so that a sum of squares fits 64 bits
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
    def reach_bits(self) -> int:
        """A tamed vector is no longer than 2**reach_bits."""
        return (ceil_log2(POWER_LIMIT * self.inputs) + 1) // 2

    def fields(self, f: Format) -> list[Field]:
        """`restraint` is 0 until W is restrained, and then runs down while W is slack.

        At 1, the input has more dimensions than W was learned for. A new channel says so too.
        """
        k, counts = self.inputs, [(name, np.uint32, ()) for name in ("turn", "restraint")]
        return [("columns", f.real, (k, k)), ("gains", f.real, (k,)), *counts]

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        state["restraint"] = old[self.name]["taut"]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        sums = f.sum(state["columns"] * self._level(f, state["gains"], x)[:, None])
        if f.fixed:
            return saturate(sums >> (COLUMN_BITS + self.level_bits - SIGNAL_BITS))
        return sums

    def tame(self, f: Format, u: Values) -> tuple[Values, Values, int]:
        """Halve u until it is no glitch. Returns it, its mean square and the halvings."""
        halvings = 0
        while (power := self.power(f, u)) > f.signal(POWER_LIMIT):
            more = 0
            while power > f.signal(POWER_LIMIT):
                power, more = f.shift(power, -2), more + 1
            u, halvings = f.shift(u, -more), halvings + more
        return u, power, halvings

    def update(
        self, f: Format, state: State, grow: Values, terms: Sequence[tuple[Values, Values]]
    ) -> None:
        """W += grow W + the sum of left right' W over the terms.

        `grow` and each `left` are rates. Each `right` is a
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

    def maintain(self, f: Format, state: State, x: Values, loud: int) -> bool:
        """Look after one column, each in turn. Returns whether W had to be restrained."""
        j = int(state["turn"]) % self.inputs
        state["turn"] = j + 1
        columns, gains = state["columns"], state["gains"]
        if not columns[j].any():
            if x[j]:
                columns[j, j] = 2**COLUMN_BITS if f.fixed else 1
                gains[j] = self._starting_gain(f, abs(x[j]))
                state["restraint"] = 1
            return False

        while self._square(f, columns[j]) >= f.signal(4):
            columns[j], gains[j] = f.shift(columns[j], -1), self._regain(f, gains[j], 1)
        while self._square(f, columns[j]) < f.signal(0.25):
            columns[j], gains[j] = f.shift(columns[j], 1), self._regain(f, gains[j], -1)

        # A quiet output made of huge terms means dependent channels. Left alone, the direction
        # that no signal reaches would grow until it drowned the others in rounding.
        huge = 2 ** (CONDITION_BITS + self.level_bits if f.fixed else CONDITION_BITS)
        level, full = abs(self._level(f, gains[j], x[j])), SLACK_TURNS * self.inputs
        if restraint := int(state["restraint"]):
            state["restraint"] = full if level > huge >> SLACK_BITS else max(restraint - 1, 1)
        if loud or level <= huge:
            return False
        self.restrain(f, state, j)
        state["restraint"] = full
        return True

    def restrain(self, f: Format, state: State, j: int) -> None:
        """Shrink W along column j, by between an eighth and a half."""
        column, (to_signal, to_rate) = f.wide(state["columns"][j]), column_shifts(f)
        boost = 2 if self._square(f, column) < f.signal(1) else 0
        left = f.shift(column, to_rate + boost - self.reach_bits - 2)
        self.update(
            f, state, f.rate(0), [(-left, f.shift(column, to_signal + self.reach_bits - 1))]
        )

    def unit(self, f: Format, input_unit: float) -> float:
        return f.signal_unit

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        gains = state["gains"].astype(np.float64)
        if f.fixed:
            gains = 2 ** (gains + SIGNAL_BITS - COLUMN_BITS - self.level_bits)
        return state["columns"].T * gains

    def set_matrix(self, f: Format, state: State, matrix: NDArray[np.float64]) -> None:
        """The inverse of `matrix`."""
        lengths = np.linalg.norm(matrix, axis=0)
        doublings = np.floor(np.log2(np.where(lengths > 0, lengths, 1)))
        if f.fixed:
            gains = np.clip(doublings + self.level_bits - SIGNAL_BITS, *FIXED_GAINS)
            columns = np.rint(matrix / 2**doublings * 2**COLUMN_BITS)
        else:
            gains, columns = np.clip(2**doublings, *FLOAT_GAINS), matrix / 2**doublings
        state["columns"], state["gains"] = columns.T, gains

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
        return inner(f, f.wide(column), column, 2 * column_shifts(f)[0])

    def power(self, f: Format, u: Values) -> Values:
        """The mean square."""
        if not f.fixed:
            return inner(f, u, u) * f.rate(1 / self.inputs)
        coarse, bits = u >> COARSE_BITS, ceil_log2(self.inputs) - 1  # 1 / k as a shift and a rate
        return f.scale(f.dot(coarse, coarse, 2 * COARSE_BITS - bits), f.rate(2**bits / self.inputs))


def column_shifts(f: Format) -> tuple[int, int]:
    """The shifts that turn a column's values into signals, and into rates."""
    return (SIGNAL_BITS - COLUMN_BITS, RATE_BITS - COLUMN_BITS) if f.fixed else (0, 0)
