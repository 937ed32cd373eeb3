"""What the parts of the automatic cleaner share."""

from dataclasses import dataclass

from lobekit.reference.formats import Format, Values, ceil_log2, round_shift, saturate

LIMIT = 2**28  # in fixed point, of values in the units of the channels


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

    def power(self, f: Format, white: Values) -> Values:
        return f.dot(white, white, -self.bits)


def product(f: Format, columns: Values, vector: Values, bits: int) -> Values:
    """Matrix times vector. Fixed point drops so many bits of each sum, and saturates it."""
    sums = f.sum(columns * vector[:, None])
    return saturate(round_shift(sums, bits)) if f.fixed else sums
