"""What the parts of the automatic cleaner share."""

from dataclasses import dataclass

from lobekit.reference.formats import RATE_BITS, Format, Values, ceil_log2, round_shift, saturate
from lobekit.reference.lanes import inner

COARSE_BITS = 10  # fixed point whitens to so many fractional bits, to leave room for artefacts
WORD = 29  # in fixed point, the bits of what is kept in the units of the channels


@dataclass(frozen=True)
class Part:
    channels: int
    sample_rate: float

    def samples(self, seconds: float) -> int:
        return max(round(seconds * self.sample_rate), 1)

    def weight(self, seconds: float) -> float:
        """The weight of one sample in a running mean over so long."""
        return 1 / (seconds * self.sample_rate)

    def follow(self, f: Format, mean: Values, value: Values, seconds: float) -> Values:
        """One step of such a mean."""
        return mean + f.scale(value - mean, f.rate(self.weight(seconds)))

    @property
    def bits(self) -> int:
        """Powers are divided by 2**this, which is about the number of channels."""
        return ceil_log2(self.channels)

    def least(self, f: Format) -> Values:
        """The lowest level that a channel is taken to have."""
        return 4 if f.fixed else f.signal(2.0**-60)

    def coarse(self, f: Format, deviations: float) -> Values:
        return round(deviations * 2**COARSE_BITS) if f.fixed else f.signal(deviations)

    def peak(self, f: Format, white: Values, least: float) -> Values:
        return max(abs(white).max(), self.coarse(f, least))

    def reach_bits(self, f: Format) -> int:
        """Of a whitened value. In fixed point, they keep matrix products within range."""
        return min(28, 30 - (self.bits + 1) // 2) if f.fixed else 19

    def reach(self, f: Format) -> Values:
        return 2 ** (self.reach_bits(f) - 1) - 1 if f.fixed else f.signal(2 ** self.reach_bits(f))

    def power(self, f: Format, white: Values) -> Values:
        return inner(f, white, white, -self.bits)


def bounded(f: Format, values: Values, bits: int = WORD) -> Values:
    return saturate(values, bits) if f.fixed else values


def blend(f: Format, a: Values, a_rate: Values, b: Values, b_rate: Values) -> Values:
    """Half of a rotation."""
    total = a * a_rate + b * b_rate
    return bounded(f, round_shift(total, RATE_BITS)) if f.fixed else total
