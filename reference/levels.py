"""Arithmetic for stages that work on values of any size. Its C twin is templates/levels.j2."""

from collections.abc import Callable

import numpy as np

from lobekit.reference.formats import Format, Values, clip

FIXED_LIMIT = 2**27  # what a filter can give
FLOAT_LIMIT = 2.0**62
FLOAT_LEAST = 2.0**-60


def limit(f: Format) -> Values:
    """Values are kept within this, so that a few of them can be added or divided by `least`."""
    return FIXED_LIMIT if f.fixed else f.real(FLOAT_LIMIT)


def least(f: Format) -> Values:
    """What is added to a level that may be zero."""
    return 1 if f.fixed else f.real(FLOAT_LEAST)


def relative(f: Format, a: Values, level: Values, most: float) -> Values:
    """a / level as a signal within ±most, for a level >= 0."""
    divide: Callable[..., Values] = np.vectorize(f.div, [np.int64]) if f.fixed else f.div
    size = clip(divide(abs(a), level + least(f)), f.signal(most))
    return np.where(a < 0, -size, size)[()]


def fraction(f: Format, a: int, b: int) -> Values:
    """A ratio of whole numbers as a signal."""
    return f.div(f.real(a), f.real(b))


def share(f: Format, count: Values) -> Values:
    """The weight of the newest of so many values in their amnesic mean, with mu = 1, as a rate."""
    return f.ratio(f.real(2), f.real(count + 1))


def follow(f: Format, mean: Values, value: Values, weight: Values) -> Values:
    """A running mean after one more value."""
    return mean + f.scale(value - f.wide(mean), weight)
