"""The second-order statistics of a whole recording."""

from typing import Any

import numpy as np

from lobekit.estimators.survey import Array, less
from lobekit.reference.unmixer import CONDITION_BITS

CHUNK_VALUES = 2**17  # summed at a time, so that they stay in the cache
ORIGIN_ROWS = 256
FEW_PRODUCTS = 2**22  # so few take little time in any precision
LEAST_PRODUCT = 2.0**-100  # well clear of where float32 underflows
WEAK = 2.0**-9  # of its channels' variance: float32 would leave a component under five digits
# Channels that cancel to this share of their variance are dependent: the rest is rounding.
DEPENDENT = 2.0**-32


class Moments:
    """Sums of rows and of their products, good for so many principal components.

    They are taken in float32, which is twice as fast, until that would blur one of those.
    """

    def __init__(self, size: int, components: int) -> None:
        self._products, self._sums = np.zeros((size, size)), np.zeros(size)
        self._origin = np.zeros(size)  # near the mean, so that no sum has to cancel
        self._count, self._components, self._has_weak = 0, components, False

    def add(self, block: Array) -> None:
        if not self._count:
            some = block[:: len(block) // ORIGIN_ROWS + 1].astype(np.float64)
            mean = some.mean(axis=0)
            is_centred = (2 * abs(mean) < abs(some).mean(axis=0)).all()
            self._origin = (mean * (not is_centred)).astype(block.dtype)
        is_long = block.size * block.shape[1] > FEW_PRODUCTS
        if hurry := is_long and block.dtype == np.float32 and not self._has_weak:
            with np.errstate(over="ignore", invalid="ignore"):
                products, sums = _summed(block, self._origin, np.float32)
            self._has_weak = self._is_blurred(products, sums, len(block))
        if not hurry or self._has_weak:
            products, sums = _summed(block, self._origin, np.float64)
        self._products, self._sums = self._products + products, self._sums + sums
        self._count += len(block)

    def _is_blurred(self, products: Array, sums: Array, count: int) -> bool:
        """One more component is checked than is wanted, and stands for the residual."""
        if not np.isfinite(products).all():
            return True
        variances, vectors = np.linalg.eigh(products - np.outer(sums, sums / count))
        is_weak = variances < WEAK * products.diagonal() @ vectors**2 + LEAST_PRODUCT * count
        return bool(is_weak[-1 - self._components :].any())

    @property
    def mean(self) -> Array:
        return self._origin + self._sums / self._count

    def covariance(self, centre: Array) -> Array:
        shift = self.mean - centre
        about_mean = self._products - np.outer(self._sums, self._sums / self._count)
        return (about_mean + self._count * np.outer(shift, shift)) / max(self._count - 1, 1)


def _summed(block: Array, origin: Array, precision: Any) -> tuple[Array, Array]:
    size = len(origin)
    products, sums = np.zeros((size, size)), np.zeros(size)
    step = max(CHUNK_VALUES // size, 8 * size)
    ones = np.ones(min(step, len(block)), precision)
    for first in range(0, len(block), step):
        chunk = block[first : first + step]
        chunk = (less(chunk, origin) if origin.any() else chunk).astype(precision, copy=False)
        products += chunk.T @ chunk
        sums += ones[: len(chunk)] @ chunk
    return products, sums


def principal_axes(matrix: Array) -> tuple[Array, Array]:
    """Variances from the largest down, and their axes as rows, signed as in scikit-learn."""
    variances, vectors = np.linalg.eigh(matrix)
    variances, vectors = variances[::-1], vectors.T[::-1]
    signs = np.sign(vectors[np.arange(len(vectors)), abs(vectors).argmax(axis=1)])
    floor = np.maximum(
        DEPENDENT * vectors**2 @ matrix.diagonal(), variances[0] * np.finfo(float).eps
    )
    return np.maximum(variances, floor), vectors * signs[:, None]


def whitening(matrix: Array) -> tuple[Array, int]:
    """A square whitening matrix, and how many of its rows have a signal. The rest give zero."""
    levels = np.sqrt(matrix.diagonal())
    levels = np.where(levels > 0, levels, levels.max() or 1)
    variances, vectors = principal_axes(matrix / np.outer(levels, levels))
    live = variances > 4.0**-CONDITION_BITS
    return vectors / np.sqrt(np.where(live, variances, 1))[:, None] / levels, int(live.sum())
