"""The covariance of calm signal, kept as its Cholesky factor."""

import numpy as np

from lobekit.reference.auto_cleaner.part import COARSE_BITS, WORD, Part, blend, bounded
from lobekit.reference.formats import Format, Values, clip, quotient, round_shift, split
from lobekit.reference.stage import Field, State

MEMORY = 10  # seconds, as is the next
HEAD_START = 1
AMNESIA = 8  # until the memory is full, a sample weighs this much more than in a plain mean
HYPOTENUSE = (0.9, 0.485)  # of the longer and the shorter side: within 2%, with no root
CLIP = 4  # deviations: no part of a lesson counts for more
FLOOR_BITS = 5  # what is a channel's own is at least 2**-this of what it shares with another


class Usual(Part):
    """A lower triangle A, stored by columns, such that calm activity is A times white noise.

    Substitution inverts it exactly, so whitening and colouring cannot drift apart.
    """

    def fields(self, f: Format) -> list[Field]:
        d, matrices = self.channels, ["usual"] + ["carry"] * f.fixed
        return [*((name, f.real, (d, d)) for name in matrices), ("aside", np.uint32, (d,))]

    @property
    def head_start(self) -> int:
        """In samples. With many channels, a step as large as with few would overshoot."""
        return max(self.samples(HEAD_START), 2 * AMNESIA * self.channels)

    def levels(self, f: Format, state: State) -> Values:
        return f.wide(state["usual"].diagonal())

    def guess(self, f: Format, state: State, roughness: Values) -> None:
        """Start from unrelated channels, each a little louder than it is rough."""
        state["usual"] = np.diag(self.guessed(f, roughness))

    def guessed(self, f: Format, roughness: Values) -> Values:
        return bounded(f, np.maximum(f.shift(f.wide(roughness), 1), self.least(f)))

    def whiten(self, f: Format, state: State, activity: Values) -> Values:
        activity = np.where(state["aside"], 0, activity)
        rest, white = f.shift(activity, COARSE_BITS * f.fixed), f.wide(activity)
        for j, column in enumerate(f.wide(state["usual"])):
            if f.fixed:
                whole = bounded(f, rest[j] >> COARSE_BITS, WORD + 2)
                white[j] = np.sign(whole) * quotient(abs(whole), column[j], COARSE_BITS)
            else:
                white[j] = rest[j] * (1 / column[j])
            white[j] = clip(white[j], self.reach(f))
            rest = rest - column * white[j]
        return white

    def colour(self, f: Format, state: State, white: Values) -> Values:
        sums = f.sum(state["usual"] * bounded(f, white, self.reach_bits(f))[:, None])
        return bounded(f, round_shift(sums, COARSE_BITS), WORD + 1) if f.fixed else sums

    def learn(
        self, f: Format, state: State, white: Values, power: Values, age: int, calm: Values
    ) -> None:
        """A A' <- (1 - w) A A' + w A u u' A', to first order in w. A loud u weighs less."""
        young = f.ratio(f.real(AMNESIA), f.real(age + self.head_start))
        ordinary = f.signal(self.channels / 2**self.bits)
        trust = f.mul(calm, f.div(ordinary, max(power, ordinary)))
        w = f.mul(max(young, f.rate(self.weight(MEMORY))), trust)

        usual, later = f.wide(state["usual"]), f.wide(np.zeros(self.channels))
        for j, part in reversed([*enumerate(clip(white, f.signal(CLIP)))]):
            if state["aside"][j]:
                continue
            column, push = f.wide(usual[j]), f.mul(w, part)
            step = later * push + column * f.shift(f.mul(push, part) - w, -1)
            if f.fixed:
                step, state["carry"][j] = split(step + state["carry"][j])
            usual[j], later = bounded(f, column + step), bounded(f, later + f.mul(column, part))
        state["usual"] = usual

    def keep_regular(self, f: Format, state: State, i: int) -> None:
        """Channels that add up to nothing, as with an average reference, would make A singular."""
        shared = f.shift(abs(state["usual"][:, i]).max(), -FLOOR_BITS)
        state["usual"][i, i] = max(state["usual"][i, i], shared, self.least(f))

    def set_aside(self, f: Format, state: State, i: int) -> None:
        """Make channel i unrelated to the others. Rotations hand them what its column held."""
        usual = f.wide(state["usual"])
        spare, level = f.wide(usual[i]), abs(usual[:, i]).max()
        usual[i] = usual[:, i] = 0
        usual[i, i] = level
        for j in range(i + 1, self.channels):
            column, own, other = f.wide(usual[j, j:]), usual[j, j], abs(spare[j])
            longer, shorter = max(own, other), min(own, other)
            length = f.scale(longer, f.rate(HYPOTENUSE[0])) + f.scale(
                shorter, f.rate(HYPOTENUSE[1])
            )
            length = max(length, longer)
            cosine, sine = f.ratio(own, length), f.ratio(other, length)
            sine = -sine if spare[j] < 0 else sine
            usual[j, j:] = blend(f, column, cosine, spare[j:], sine)
            spare[j:] = blend(f, column, -sine, spare[j:], cosine)
        state["usual"], state["aside"][i] = usual, 1

    def take_back(self, f: Format, state: State, i: int, roughness: Values) -> None:
        state["usual"][i, i] = max(state["usual"][i, i], self.guessed(f, roughness))
        state["aside"][i] = 0
