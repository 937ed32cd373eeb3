"""LCA's step for a whole recording at once, which is Lloyd's algorithm for lines.

A lobe's own steps shrink with its age, so a few of these take it as far as many passes would.
"""

from collections.abc import Iterator

import numpy as np

from lobekit.estimators.estimator import Array
from lobekit.estimators.passes import Rows

CHUNK_VALUES = 2**16  # responses at a time, so that they stay in the cache
MOST_MISWHITENED = 2  # a variance further from one is a dead dimension's, or an outlier's


def rest_of_whitening(front: Array, rows: Rows) -> Array:
    """The symmetric matrix that makes up for a running whitener's error, which lobes magnify."""
    products = np.zeros((len(front), len(front)))
    for _, white in _responses(front, rows):
        products += white @ white.T
    variances, axes = np.linalg.eigh(products / rows.count)
    return axes / np.sqrt(variances.clip(1 / MOST_MISWHITENED, MOST_MISWHITENED)) @ axes.T


def polish(
    lobes: Array, front: Array, rows: Rows, symmetric: bool, max_iter: int, tol: float
) -> tuple[Array, Array]:
    """Step until the winners' power grows by under `tol` of itself, with Nesterov's momentum.

    `front` takes a row to the lobes' space. Returns the lobes and their wins.
    """
    lobes = ahead = unit(lobes)
    power = 0.0
    for steps in range(1, max_iter + 1):
        pulls, wins = _compete(ahead @ front, rows, symmetric)
        pulls = pulls @ front.T
        before, power = power, float(np.vdot(pulls, ahead))
        last, lobes = lobes, np.where(pulls.any(axis=1, keepdims=True), unit(pulls), lobes)
        if power - before <= tol * power:
            break
        ahead = unit(lobes + (steps - 1) / (steps + 2) * (lobes - last))
    return lobes, wins


def _compete(matrix: Array, rows: Rows, symmetric: bool) -> tuple[Array, Array]:
    """For each lobe, the sum of the rows that it wins times its responses, and their number."""
    pulls, wins = np.zeros(matrix.shape), np.zeros(len(matrix))
    for chunk, responses in _responses(matrix, rows):
        claims = abs(responses) if symmetric else responses
        won = claims >= claims.max(axis=0, initial=np.finfo(claims.dtype).tiny)
        responses *= won
        pulls += responses @ chunk
        wins += np.bitwise_count(np.packbits(won, axis=1)).sum(axis=1)
    return pulls, wins


def _responses(matrix: Array, rows: Rows) -> Iterator[tuple[Array, Array]]:
    """Chunks of rows, each with the matrix times them, in columns."""
    matrix = matrix.astype(np.float64 if rows.learner.dtype == "f64" else np.float32)
    step = max(CHUNK_VALUES // len(matrix), matrix.shape[1])
    for block in rows.blocks():
        for first in range(0, len(block), step):
            chunk = block[first : first + step].astype(matrix.dtype, copy=False)
            yield chunk, matrix @ chunk.T


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(np.finfo(float).tiny)
