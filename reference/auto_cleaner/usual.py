"""The covariance of calm signal, kept as its Cholesky factor."""

import numpy as np

from lobekit.reference.auto_cleaner.part import LIMIT, Part, product
from lobekit.reference.formats import SIGNAL_BITS, Format, Values, clip, quotient, saturate, split
from lobekit.reference.stage import Field, State

MEMORY = 10  # seconds, as is the next
HEAD_START = 2
AMNESIA = 8  # until the memory is full, a sample weighs this much more than in a plain mean
FLOOR_BITS = 5  # what is a channel's own is at least 2**-this of what it shares with another
COARSE_BITS = 10  # fixed point whitens to so many fractional bits, to leave room for artefacts


class Usual(Part):
    """A lower triangle A, stored by columns, such that calm activity is A times white noise.

    Substitution inverts it exactly, so whitening and colouring cannot drift apart.
    """

    def fields(self, f: Format) -> list[Field]:
        return [(name, f.real, (self.channels,) * 2) for name in ["usual"] + ["carry"] * f.fixed]

    def least(self, f: Format) -> Values:
        return 4 if f.fixed else f.signal(2.0**-60)

    def reach(self, f: Format) -> Values:
        """The largest whitened value. In fixed point, its products with a row fit 64 bits."""
        return 2 ** min(28, 34 - self.bits) if f.fixed else f.signal(2.0**18)

    @property
    def head_start(self) -> int:
        """In samples. With many channels, a step as large as with few would overshoot."""
        return max(self.samples(HEAD_START), 2 * AMNESIA * self.channels)

    def levels(self, f: Format, state: State) -> Values:
        return f.wide(state["usual"].diagonal())

    def guess(self, f: Format, state: State, roughness: Values) -> None:
        """Start from unrelated channels, each a little louder than it is rough."""
        levels = np.maximum(f.shift(f.wide(roughness), 1), self.least(f))
        state["usual"] = np.diag(np.minimum(levels, LIMIT) if f.fixed else levels)

    def whiten(self, f: Format, state: State, activity: Values) -> Values:
        rest, white = f.shift(activity, COARSE_BITS * f.fixed), f.wide(activity)
        for j, column in enumerate(f.wide(state["usual"])):
            if f.fixed:
                whole = clip(rest[j] >> COARSE_BITS, 2**30)
                white[j] = np.sign(whole) * quotient(abs(whole), column[j], COARSE_BITS)
            else:
                white[j] = rest[j] / column[j]
            white[j] = clip(white[j], self.reach(f))
            rest = rest - column * white[j]
        return white

    def colour(self, f: Format, state: State, white: Values) -> Values:
        return product(f, f.wide(state["usual"]), clip(white, self.reach(f)), COARSE_BITS)

    def learn(
        self, f: Format, state: State, white: Values, power: Values, age: int, calm: Values
    ) -> None:
        """A A' <- (1 - w) A A' + w A u u' A', to first order in w. A loud u weighs less."""
        young = f.ratio(f.real(AMNESIA), f.real(age + self.head_start))
        ordinary = f.signal(self.channels / 2**self.bits)
        trust = f.mul(calm, f.div(ordinary, max(power, ordinary)))
        w = f.mul(max(young, f.rate(self.weight(MEMORY))), trust)

        usual, later = f.wide(state["usual"]), f.wide(np.zeros(self.channels))
        for j in reversed(range(self.channels)):
            column, push, shrink = usual[j], f.mul(w, white[j]), f.shift(w, -1)
            if f.fixed:
                own = saturate(column * white[j] >> SIGNAL_BITS, 29)
                step = (later + (own >> 1)) * push - column * shrink + state["carry"][j]
                step, state["carry"][j] = split(step)
                later = saturate(later + own, 29)
            else:
                own = column * white[j]
                step, later = (later + f.shift(own, -1)) * push - column * shrink, later + own
            usual[j] = clip(column + step, LIMIT) if f.fixed else column + step
        shared = f.shift(abs(usual).max(axis=0), -FLOOR_BITS)
        levels = np.maximum(usual.diagonal(), np.maximum(shared, self.least(f)))
        np.fill_diagonal(usual, levels)
        state["usual"] = usual
