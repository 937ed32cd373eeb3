"""The number formats, and the few operations that every stage is written in.

Stages handle three kinds of number. A *signal* is of order one, such as a whitened sample; a
*rate* lies between -1 and 1, such as a step size; a *short* is a coarse signal, and the plain
product of two shorts is a signal. In fixed point they are Q20, Q31 and, in 16 bits, Q10.
The C twins of these operations are in c_runtime/float.h and c_runtime/fixed.h.
"""

from dataclasses import dataclass
from functools import reduce
from math import isqrt
from operator import add
from typing import Any, ClassVar

import numpy as np

Values = Any  # a scalar or an array, in the format's own type

SIGNAL_BITS = 20
RATE_BITS = 31
SHORT_BITS, SHORT_WIDTH = 10, 14  # a shortened signal lies within 8, so sums of products fit
INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class Float:
    """IEEE arithmetic, with nothing fused and every sum taken from left to right."""

    name: str
    real: Any
    fixed: ClassVar[bool] = False
    signal_unit: ClassVar[int] = 1

    def signal(self, value: float) -> Values:
        return self.real(value)

    rate = short = signal

    @property
    def short_type(self) -> Any:
        return self.real

    def shorten(self, signal: Values) -> Values:
        return signal

    def wide(self, stored: Values) -> Values:
        """A copy of stored values to compute with."""
        return np.array(stored, self.real)[()]

    def mul(self, a: Values, signal: Values) -> Values:
        return a * signal

    scale = times = short_product = mul

    def tally(self, total: Values, *terms: tuple[Values, Values]) -> Values:
        return total + reduce(add, (a * rate for a, rate in terms))

    def shift(self, a: Values, bits: int) -> Values:
        return a * self.real(2.0**bits)

    def sum(self, terms: Values, axis: int = 0) -> Values:
        return np.add.accumulate(terms, axis).take(-1, axis)

    def dot(self, a: Values, b: Values, shift: int = 0) -> Values:
        return self.shift(self.sum(a * b), shift) if shift else self.sum(a * b)

    def div(self, a: Values, signal: Values) -> Values:
        return a / signal

    ratio = div

    def sqrt(self, signal: Values) -> Values:
        return np.sqrt(signal)

    def accumulate(self, total: Values, carry: Values, a: Values, rate: Values) -> Values:
        step = a * rate + carry
        grown = total + step
        return grown, step - (grown - total)


@dataclass(frozen=True)
class Fixed:
    """32-bit values with 64-bit products. Whatever is rounded goes to nearest, halves upward."""

    name: str = "fixed"
    real: ClassVar[Any] = np.int32
    short_type: ClassVar[Any] = np.int16
    fixed: ClassVar[bool] = True
    signal_unit: ClassVar[int] = 2**SIGNAL_BITS

    def signal(self, value: float) -> Values:
        return round(value * 2**SIGNAL_BITS)

    def rate(self, value: float) -> Values:
        return min(round(value * 2**RATE_BITS), INT32_MAX)

    def short(self, value: float) -> Values:
        return round(value * 2**SHORT_BITS)

    def shorten(self, signal: Values) -> Values:
        """A signal as a short, rounded down and saturated."""
        return saturate(signal >> (SIGNAL_BITS - SHORT_BITS), SHORT_WIDTH)

    def short_product(self, signal: Values, short: Values) -> Values:
        """signal * short as a short, rounded down and saturated."""
        return saturate(signal * short >> SIGNAL_BITS, SHORT_WIDTH)

    def wide(self, stored: Values) -> Values:
        """A copy of stored values to compute with: NumPy's int32 would wrap in products."""
        return np.array(stored, np.int64)[()]

    def mul(self, a: Values, signal: Values) -> Values:
        """a * signal, of the same kind as a. The caller knows that it fits."""
        return round_shift(a * signal, SIGNAL_BITS)

    def scale(self, a: Values, rate: Values) -> Values:
        """a * rate, of the same kind as a."""
        return round_shift(a * rate, RATE_BITS)

    def times(self, a: Values, signal: Values) -> Values:
        """a * signal, of the same kind as a, rounded down and saturated."""
        return saturate(a * signal >> SIGNAL_BITS)

    def tally(self, total: Values, *terms: tuple[Values, Values]) -> Values:
        """total + a * rate for each such pair, saturated. Products are rounded to even numbers."""
        halves = sum(round_shift(a * rate, RATE_BITS + 1) for a, rate in terms)
        return saturate(total + saturate(2 * halves))

    def shift(self, a: Values, bits: int) -> Values:
        """a * 2**bits, rounded down. The caller knows that it fits."""
        return a << bits if bits >= 0 else a >> -bits

    def sum(self, terms: Values, axis: int = 0) -> Values:
        return terms.sum(axis)

    def dot(self, a: Values, b: Values, shift: int = 0) -> Values:
        """The sum of a * b, times 2**shift, as a saturated signal. The sum fits 64 bits."""
        return saturate((a * b).sum() >> (SIGNAL_BITS - shift))

    def div(self, a: Values, signal: Values) -> Values:
        """a / signal, of the same kind as a, for a >= 0 and signal > 0."""
        return quotient(a, signal, SIGNAL_BITS)

    def ratio(self, a: Values, b: Values) -> Values:
        """a / b as a rate, for a >= 0 and b > 0 of one kind."""
        return quotient(a, b, RATE_BITS)

    def sqrt(self, signal: Values) -> Values:
        return isqrt(int(signal) << SIGNAL_BITS)

    def accumulate(self, total: Values, carry: Values, a: Values, rate: Values) -> Values:
        """total + a * rate, and the part too small to add, which the next call takes up."""
        step, carry = split(a * rate + carry)
        return total + step, carry


Format = Float | Fixed

FORMATS: dict[str, Format] = {
    "f64": Float("f64", np.float64),
    "f32": Float("f32", np.float32),
    "fixed": Fixed(),
}


def round_shift(value: Values, bits: int) -> Values:
    return (value + (1 << (bits - 1))) >> bits


def clip(value: Values, limit: Values) -> Values:
    return np.minimum(np.maximum(value, -limit), limit)


def signed_div(f: Format, a: Values, signal: Values) -> Values:
    """a / signal for a of either sign, and signal > 0."""
    return -f.div(-a, signal) if a < 0 else f.div(a, signal)


def saturate(value: Values, bits: int = 32) -> Values:
    """Clip to a signed integer of so many bits."""
    return np.minimum(np.maximum(value, -(1 << (bits - 1))), (1 << (bits - 1)) - 1)


def split(product: Values) -> Values:
    """The whole and the fractional part of a product with a rate."""
    return product >> RATE_BITS, product & INT32_MAX


def divide(a: Values, b: Values) -> int:
    """Integer division as C does it, towards zero."""
    return int(a) // int(b) if a >= 0 else -(-int(a) // int(b))


def quotient(a: Values, b: Values, bits: int) -> int:
    """a * 2**bits / b to 15 bits, saturated, from one 32-bit division."""
    a, b = int(a), int(b)
    if a == 0:
        return 0
    a_zeros, b_zeros = 32 - a.bit_length(), 32 - b.bit_length()
    digits = (a << a_zeros) // ((b << b_zeros) >> 16)
    shift = bits + b_zeros - a_zeros - 16
    return min(digits << shift if shift >= 0 else digits >> -shift, INT32_MAX)


def ceil_log2(n: int) -> int:
    return (n - 1).bit_length()
