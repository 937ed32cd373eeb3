"""Infomax for a whole recording, by preconditioned L-BFGS as in the Picard algorithm.

Steps are relative, W <- W + step W, and the preconditioner is the Hessian of each pair of outputs.
"""

from collections import deque
from functools import lru_cache

import numpy as np

from lobekit.estimators.backends import loops
from lobekit.estimators.estimator import Array
from lobekit.reference import infomax

FINENESS = 256  # entries of the score's table for each standard deviation: no need to interpolate
CHUNK_VALUES = 2**15  # scored at a time, so that they stay in the cache
FEW_OUTPUTS = 12
HESSIAN_ROWS = 2048
STRETCHES = 8
LEAST_CURVATURE = 0.1
LONGEST_STEP = 0.5
HALVINGS = 8
ENOUGH = 1000  # times `tol`: the share of the noise that may be left to gain
MEMORY = 7  # steps
THINNING, FEWEST_ROWS = 4, 200  # most steps are taken on fewer rows, but so many for each output

History = deque[tuple[Array, Array, float]]  # steps, the gradient's changes, and their products


@lru_cache(maxsize=16)
def _fine_tables(*tables: tuple[float, ...]) -> tuple[Array, Array]:
    """Scores and their slopes."""
    knots = np.linspace(-infomax.REACH, infomax.REACH, infomax.KNOTS)
    fine = (np.arange(2 * infomax.REACH * FINENESS) + 0.5) / FINENESS - infomax.REACH
    scores = np.array([np.interp(fine, knots, table) for table in tables], np.float32)
    return scores, np.gradient(scores, axis=1) * FINENESS


class Objective:
    """The derivatives of the cost of W's outputs, for white samples in columns."""

    def __init__(self, stage: infomax.Infomax, backend: str) -> None:
        self._look_up = loops(backend).look_up
        self._scores, self._slopes = _fine_tables(*filter(None, (stage.score, stage.flat_score)))

    def gradient(self, matrix: Array, white: Array, flat: Array) -> Array:
        """E score(u) u' - I, which is that of the cost E sum G(u) - log |det W|."""
        (k, n), fine = white.shape, (FINENESS * matrix).astype(np.float32)
        products, step = np.zeros((k, k)), max(CHUNK_VALUES // k, k)
        for first in range(0, n, step):
            places = fine @ white[:, first : first + step]
            products += _products(self._look_up(self._scores, flat, places), places)
        return products / (n * FINENESS) - np.eye(k)

    def shape(self, matrix: Array, white: Array) -> tuple[Array, Array]:
        """Which outputs take the flat score, and E score'(u_i) u_j^2."""
        u, flat = matrix.astype(np.float32) @ white, np.zeros(len(matrix), bool)
        squares = u * u
        if len(self._scores) > 1:
            flat = abs(u).mean(axis=1) ** 2 > infomax.GAUSSIAN_SHAPE * squares.mean(axis=1)
        slopes = self._look_up(self._slopes, flat, u * FINENESS)
        return flat, _products(slopes, squares).astype(np.float64) / u.shape[1]

    def noise(self, u: Array) -> float:
        """The variance that a sample adds to a pair's gradient. Sums over stretches of the
        recording show it even where neighbouring samples are alike."""
        k, n = u.shape
        flat, length = (
            self.shape(np.eye(k), u[:, :: max(n // HESSIAN_ROWS, 1)])[0],
            -(-n // STRETCHES),
        )
        parts = (u[:, first : first + length] for first in range(0, n, length))
        scored = ((self._look_up(self._scores, flat, part * FINENESS), part) for part in parts)
        squares = sum(_products(*pair) ** 2 for pair in scored)
        return float(np.sum(squares, where=~np.eye(k, dtype=bool))) / (n * max(k * (k - 1), 1))


def solve(objective: Objective, white: Array, max_iter: int, tol: float) -> tuple[Array, int, bool]:
    """W, the steps taken on all the samples, and whether they were enough."""
    matrix, strides = np.eye(len(white)), [1]
    fewest = max(FEWEST_ROWS * len(white), HESSIAN_ROWS)  # or a step would be hardly cheaper
    while white.shape[1] >= strides[0] * THINNING * fewest:
        strides.insert(0, strides[0] * THINNING)
    history: History = deque(maxlen=MEMORY)
    for stride in strides:
        some = np.ascontiguousarray(white[:, ::stride])
        matrix, steps, settled = _descend(objective, matrix, some, history, max_iter, tol)
    return matrix, steps, settled


def _descend(
    objective: Objective, matrix: Array, white: Array, history: History, max_iter: int, tol: float
) -> tuple[Array, int, bool]:
    k, n = white.shape
    few = np.ascontiguousarray(white[:, :: max(n // HESSIAN_ROWS, 1)])
    flat, hessian = objective.shape(matrix, few)
    gradient = objective.gradient(matrix, white, flat)
    for steps in range(1, max_iter + 1):
        step = -_solve_hessian(gradient, hessian, history)
        # The sample's own noise is worth about k / n in this measure, for each output.
        if -float(np.vdot(step, gradient)) / k < ENOUGH * tol * k / n:
            return matrix + step @ matrix, steps, True
        step /= max(np.linalg.norm(step, axis=1).max() / LONGEST_STEP, 1)
        for _ in range(HALVINGS):
            moved = matrix + step @ matrix
            after = objective.gradient(moved, white, flat)
            # By the trapezoid rule, the cost has fallen. That spares looking the cost up.
            if np.vdot(step, gradient + after) < 0:
                break
            step /= 2
        else:
            if not history:  # no step can be told from rounding
                return matrix, steps, True
            history.clear()
            continue
        change = after - gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        else:
            history.clear()
        matrix, gradient, was_flat = moved, after, flat
        flat, hessian = objective.shape(matrix, few)
        if (flat != was_flat).any():
            gradient = objective.gradient(matrix, white, flat)
            history.clear()
    return matrix, max_iter, False


def _solve_hessian(gradient: Array, hessian: Array, history: History) -> Array:
    """L-BFGS's two loops, around each pair's own 2 x 2 system."""
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(np.vdot(step, gradient) / curvature)
        gradient = gradient - shares[-1] * change
    least = (hessian + hessian.T - np.hypot(hessian - hessian.T, 2)) / 2
    lifted = hessian + np.maximum(LEAST_CURVATURE - least, 0)
    result = (gradient * lifted.T - gradient.T) / (lifted * lifted.T - 1)
    np.fill_diagonal(result, gradient.diagonal() / (lifted.diagonal() + 1))
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        result += (share - np.vdot(change, result) / curvature) * step
    return result


def _products(a: Array, b: Array) -> Array:
    """a b'. BLAS takes a few long rows far faster one by one."""
    return (b @ a[:, :, None])[:, :, 0] if len(a) <= FEW_OUTPUTS else a @ b.T
