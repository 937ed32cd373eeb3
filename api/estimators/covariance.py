"""The second-order statistics of a whole recording."""

import numpy as np

from lobekit.estimators.backends import loops
from lobekit.estimators.survey import Array, less
from lobekit.reference.unmixer import CONDITION_BITS

CHUNK_VALUES = 2**17  # summed at a time, so that they stay in the cache
ORIGIN_ROWS = 256
WIDE = 256  # beyond so many channels, BLAS is as fast as our own loop
# Channels that cancel to this share of their variance are dependent: the rest is rounding.
DEPENDENT = 2.0**-32


class Moments:
    """Sums of rows and of their products, in float64."""

    def __init__(self, size: int, backend: str) -> None:
        self._products, self._sums = np.zeros((size, size)), np.zeros(size)
        self._origin = np.zeros(size)  # near the mean, so that no sum has to cancel
        self._count, self._backend = 0, backend

    def add(self, block: Array) -> None:
        if not self._count:
            some = block[:: len(block) // ORIGIN_ROWS + 1].astype(np.float64)
            mean = some.mean(axis=0)
            is_centred = (2 * abs(mean) < abs(some).mean(axis=0)).all()
            self._origin = (mean * (not is_centred)).astype(block.dtype)
        is_narrow = block.dtype == np.float32 and block.shape[1] <= WIDE
        summed = loops(self._backend).moments if is_narrow else _by_blas
        products, sums = summed(block, self._origin)
        self._products, self._sums = self._products + products, self._sums + sums
        self._count += len(block)

    @property
    def mean(self) -> Array:
        return self._origin + self._sums / self._count

    def covariance(self, centre: Array) -> Array:
        shift = self.mean - centre
        about_mean = self._products - np.outer(self._sums, self._sums / self._count)
        return (about_mean + self._count * np.outer(shift, shift)) / max(self._count - 1, 1)


def _by_blas(block: Array, origin: Array) -> tuple[Array, Array]:
    size = len(origin)
    products, sums = np.zeros((size, size)), np.zeros(size)
    step = max(CHUNK_VALUES // size, 8 * size)
    ones = np.ones(min(step, len(block)))
    for first in range(0, len(block), step):
        chunk = block[first : first + step]
        chunk = (less(chunk, origin) if origin.any() else chunk).astype(np.float64, copy=False)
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
