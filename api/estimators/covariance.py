"""The second-order statistics of a whole recording."""

import numpy as np

from lobekit.estimators.estimator import Array
from lobekit.estimators.passes import Rows
from lobekit.reference.unmixer import CONDITION_BITS

CHUNK_VALUES = 2**15  # widened at a time, so that they stay in the cache
# Channels that cancel to this share of their variance are dependent: the rest is rounding.
DEPENDENT = 2.0**-32


def covariance(rows: Rows) -> Array:
    """In float64, whose sums keep weak components beside strong ones."""
    size = rows.learner.inputs
    total, step = np.zeros((size, size)), max(CHUNK_VALUES // size, size)
    for block in rows.blocks():
        for first in range(0, len(block), step):
            chunk = block[first : first + step].astype(np.float64)
            total += chunk.T @ chunk
    return total / max(rows.count - 1, 1)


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
