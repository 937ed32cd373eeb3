"""Which directions of whitened activity have lately been loud, found with no eigenvectors."""

import numpy as np

from lobekit.reference.auto_cleaner.part import Part, bounded
from lobekit.reference.formats import Format, Values, round_shift, saturate
from lobekit.reference.lanes import inner
from lobekit.reference.stage import Field, State

SHORTEST = 0.15  # seconds: the window before an artefact
LONGEST = 2  # and well into one
SHORTEN_TIME = 0.4
# Powers, as multiples of one direction's usual power: so much, and so much more for each channel.
LOUD = (1.6, 0.165)  # of a direction that K halves
NOTABLE = (18, 0.6)  # of a sample that has half of the full weight
HUGE = 128  # deviations: of a larger sample less is kept, since K lets a little of it through
EXTRA_BITS = 8  # fixed point keeps the inverse in Q28


class Lately(Part):
    """K = R (R + C / loud)^-1, for the recent covariance C: near 1 where calm, near 0 where loud.

    The ridge R would be the identity, but only rank-one changes of an inverse are cheap. So it
    fades along with C, and each sample restores one element of its diagonal to 1.
    """

    @property
    def fastest(self) -> float:
        """The most that a sample weighs. The ridge cannot then fade below 1/e."""
        return min(self.weight(SHORTEST), 1 / self.channels)

    @property
    def slowest(self) -> float:
        return min(self.weight(LONGEST), self.fastest)

    @property
    def per_loud(self) -> float:
        return 1 / (LOUD[0] + LOUD[1] * self.channels)

    @property
    def notable(self) -> float:
        return (NOTABLE[0] + NOTABLE[1] * self.channels) / 2**self.bits

    def fields(self, f: Format) -> list[Field]:
        d = self.channels
        return [("forgetting", f.real, ()), ("ridge", f.real, (d,)), ("inverse", f.real, (d, d))]

    def clear(self, f: Format, state: State) -> None:
        state["forgetting"], state["ridge"] = f.rate(self.fastest), f.signal(1)
        state["inverse"] = np.eye(self.channels) * f.signal(2 ** (EXTRA_BITS * f.fixed))

    def solve(self, f: Format, state: State, white: Values) -> Values:
        if not f.fixed:
            return f.sum(state["inverse"] * white[:, None])
        raised = saturate(white, self.reach_bits(f)) << (12 - EXTRA_BITS)
        return round_shift(state["inverse"] * raised[:, None], 32).sum(axis=0)

    def keep(self, f: Format, state: State, white: Values) -> Values:
        return f.mul(self.solve(f, state, white), f.wide(state["ridge"]))

    def downdate(self, f: Format, state: State, v: Values, gain: Values) -> None:
        outer = v[:, None] * f.mul(gain, v)
        state["inverse"] -= round_shift(outer, 31 - EXTRA_BITS) if f.fixed else outer

    def forget(self, f: Format, state: State, turn: int, calm: Values) -> None:
        """The window grows by a sample with each sample, and shrinks back while all is calm."""
        w = f.wide(state["forgetting"])
        shortening = f.mul(f.rate(self.weight(SHORTEN_TIME)), calm)
        w += f.scale(f.rate(self.fastest) - w, shortening) - f.scale(w, w - f.rate(self.slowest))
        state["forgetting"] = w

        inverse, ridge = f.wide(state["inverse"]), f.wide(state["ridge"])
        inverse[:, turn] = inverse[turn]  # or rounding errors that are not symmetric would grow
        state["inverse"] = inverse = inverse + f.scale(inverse, w)
        ridge -= f.scale(ridge, w - f.scale(w, w))
        lack = f.signal(1) - ridge[turn]
        column = f.shift(inverse[turn], -EXTRA_BITS * f.fixed)
        self.downdate(f, state, column, f.ratio(lack, f.signal(1) + f.mul(lack, column[turn])))
        ridge[turn] = f.signal(1)
        state["ridge"] = ridge

    def observe(self, f: Format, state: State, white: Values) -> Values:
        """Add a sample to C. Returns the power of what K, as it was, would take from it."""
        solved, power = self.solve(f, state, white), self.power(f, white)
        excess = self.power(f, white - f.mul(solved, f.wide(state["ridge"])))
        notice = f.ratio(power, power + f.signal(self.notable))
        w = f.scale(f.scale(f.wide(state["forgetting"]), f.rate(self.per_loud)), notice)
        surprise = f.shift(
            f.scale(max(inner(f, white, solved, -self.bits), f.signal(0)), w), self.bits
        )
        self.downdate(f, state, solved, f.div(w, f.signal(1) + surprise))
        return excess

    def abnormal(self, f: Format, state: State, white: Values) -> Values:
        """u less (6 K^2 - 8 K^3 + 3 K^4) u. The polynomial pushes K's eigenvalues to 0 or 1."""
        second = self.keep(f, state, self.keep(f, state, white))
        third = self.keep(f, state, second)
        kept = 6 * second - 8 * third + 3 * self.keep(f, state, third)
        trust = f.div(self.coarse(f, HUGE), self.peak(f, white, HUGE))
        return white - f.mul(bounded(f, kept), trust)
