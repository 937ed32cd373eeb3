"""The amnesic mean of Weng, Zhang and Ganjikunta (2004), section 2.7."""

from dataclasses import dataclass
from functools import cache
from math import ceil, isfinite, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lobekit.reference.formats import RATE_BITS, Format, Values, divide
from lobekit.reference.stage import COUNT_LIMIT, Settings


class Section(NamedTuple):
    """Up to n = last, the weight is floor + slope / n."""

    last: int
    floor: Values
    slope: Values


@dataclass(frozen=True)
class Amnesic(Settings):
    """The amnesic function of eq. 12. With r = None it stays at c after n2."""

    n1: int = 20
    n2: int = 200
    c: float = 2.0
    r: float | None = 10_000

    def __post_init__(self) -> None:
        if not (0 <= self.n1 <= self.n2 <= 2**20 and self.n1 % 1 == self.n2 % 1 == 0):
            raise ValueError(f"need whole 0 <= n1 <= n2 <= 2**20, got {self.n1} and {self.n2}")
        if not 0 <= self.c <= 100:
            raise ValueError(f"the amnesic constant must lie in [0, 100], got {self.c}")
        if self.r is not None and not (isfinite(self.r) and self.r >= 2):
            raise ValueError(f"r must be None or at least 2 samples, got {self.r}")

    @classmethod
    def constant(cls, mu: float) -> Amnesic:
        return cls(n1=0, n2=0, c=mu, r=None)

    def mu(self, n: float) -> float:
        """Eq. 12."""
        if n <= self.n1:
            return 0.0
        if n <= self.n2:
            return self.c * (n - self.n1) / (self.n2 - self.n1)
        return self.c + ((n - self.n2) / self.r if self.r else 0.0)

    def mean(self, samples: ArrayLike) -> NDArray[np.float64]:
        """Eq. 11, over the rows of `samples`."""
        mean = np.zeros(np.shape(samples)[1:])
        for n, x in enumerate(np.asarray(samples), start=1):
            w2 = min((1 + self.mu(n)) / n, 1)  # the paper allows no negative weight
            mean = (1 - w2) * mean + w2 * x
        return mean

    def weights(self, n: int) -> NDArray[np.float64]:
        """Eq. 13: the weight of each of the first n samples in their mean. They sum to one."""
        w2 = np.array([min((1 + self.mu(t)) / t, 1) for t in range(1, n + 1)])
        kept = np.cumprod(1 - w2[:0:-1])[::-1]
        return w2 * np.append(kept, 1)

    def error_coefficient(self, n: int) -> float:
        """Eq. 15's c(n): the variance of the mean of n independent samples, over that of one."""
        return float(np.sum(self.weights(n) ** 2))

    def weight(self, f: Format, n: int, newest: int = 1) -> Values:
        """(newest + mu(n)) / n as a rate, at most one: eq. 11's w2, unless `newest` is 0."""
        sections, bits = self.sections(f, newest)
        _, floor, slope = next((s for s in sections if n <= s.last), sections[-1])
        if not f.fixed:
            return min(floor + slope / f.real(n), f.real(1))
        return min(floor + divide(slope, n), 2**bits - 1) << (RATE_BITS - bits)

    @cache  # noqa: B019 (frozen, tiny and few)
    def sections(self, f: Format, newest: int = 1) -> tuple[list[Section], int]:
        """mu is linear in each section, so a weight costs one division. Also its Q format."""
        sections = []
        for first, last in ((0, self.n1), (self.n1, self.n2), (self.n2, COUNT_LIMIT)):
            if first < last:
                inside = (first + last) / 2
                floor = (self.mu(last) - self.mu(inside)) / (last - inside)
                sections.append((int(last), floor, newest + self.mu(inside) - floor * inside))
        bits = 30 - ceil(log2(max(1, *(max(abs(a), abs(b)) for _, a, b in sections))))
        number = (lambda value: round(value * 2 ** (bits - 1))) if f.fixed else f.real
        return [Section(last, number(a), number(b)) for last, a, b in sections], bits - 1
