"""The gradient learner's `fit`: whiten the rows exactly, and then turn them by Newton steps.

Each pass sums over all rows, so their order does not matter. The scores are the learner's own,
so the result is a state that a device can go on from.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference import annealing, score, watchdog
from lobekit.reference.formats import Format
from lobekit.reference.ica import Ica
from lobekit.reference.stage import COUNT_LIMIT, State
from lobekit.reference.unmixer import CONDITION_BITS

Array = NDArray[Any]
Blocks = Callable[[], Iterable[Array]]

CHUNK_VALUES = 2**15  # worked on at a time, so that they stay in the cache
KEPT_VALUES = 2**22  # so many are whitened once and kept
LONGEST_TURN = 0.4  # radians, between two outputs in one pass
SPARSE = 7 / 8  # with so many rows on its ramp, a sharp score would see only an output's noise
STRETCHES = 32  # of the recording, whose disagreement gives the error bars
TINY = 1e-6


class Rotation:
    """Chunks here have a row for each output, which NumPy handles fastest."""

    def __init__(self, blocks: Blocks, seed: int) -> None:
        self._blocks, self._kept = blocks, list[Array]()
        self._pauses: dict[int, Array] = {}
        self._whitening, self._silent, self._count = _whitening(self._chunks())
        if self._find_pauses():
            self._whitening, self._silent, self._count = _whitening(self._chunks())
        k = len(self._whitening)
        if k * self._count <= KEPT_VALUES:
            self._kept = list(self._white())
        self._rotation = _nearest_rotation(np.random.default_rng(seed).normal(size=(k, k)))
        self._sharpness, self._median = np.full(k, score.BLUNTEST), np.zeros(k)

    def solve(self, max_iter: int, tol: float) -> tuple[int, bool]:
        """Returns the passes made, and whether 1 - cos of each output's last turn was under tol."""
        pace, last = np.ones_like(self._rotation), np.zeros_like(self._rotation)
        for passes in range(1, max_iter + 1):
            self._reshape(*self._measure())
            angles = (self._gradient - self._gradient.T) / self._curvature
            # Where Newton's method has overshot, its next step points back.
            pace = np.where(angles * last < 0, pace / 2, np.minimum(2 * pace, 1))
            turn, last = pace * angles, angles
            clipped = np.clip(turn, -LONGEST_TURN, LONGEST_TURN)
            self._rotation = _nearest_rotation(np.eye(len(turn)) - clipped) @ self._rotation
            if passes > 1 and (turn**2).sum(axis=1).max(initial=0) / 2 <= tol:
                return passes, True
        return max_iter, False

    def hand_over(self, stage: Ica, f: Format, state: State) -> None:
        """Fill a blank state as if the learner had found this in the rows."""
        matrix = np.vstack([self._rotation @ self._whitening, self._silent])
        stage.set_matrix(f, state, matrix * f.signal_unit)
        if not len(self._rotation):
            return
        self._measure()
        errors, spread, stride = self._survey()
        times, length = stage.schedule, self._count / annealing.UNIT
        memory = min(length, stride * times.full_memory, annealing.LONGEST)
        scalars = {"lag": stride - 1, "level": 1, "spread": spread, "memory": memory}
        for name, value in (scalars | {"window": memory}).items():
            state[name] = f.signal(value)
        for name, values, if_silent in (
            ("median", self._median, 0),
            ("line", self._line, 0),
            ("slope", self._slope, 1),
            ("wander", errors**2 * (memory + stride * times.head_start), 0),
        ):
            state[name] = [f.signal(v) for v in (*values, *[if_silent] * len(self._silent))]
        for i in range(stage.inputs):
            score.reshape(f, state, i)
        times.set_rates(f, state)
        state["age"] = min(max(self._count, stage.start.settling), COUNT_LIMIT)

    def _chunks(self) -> Iterator[Array]:
        """The rows, less their pauses."""
        chunks = (
            block[first : first + rows]
            for block in self._blocks()
            for rows in [max(CHUNK_VALUES // block.shape[1], 8 * block.shape[1])]
            for first in range(0, len(block), rows)
        )
        for n, chunk in enumerate(chunks):
            if n in self._pauses:
                chunk = chunk[~self._pauses[n].repeat(watchdog.BLOCK)[: len(chunk)]]
            if len(chunk):
                yield chunk.astype(np.float64).T

    def _find_pauses(self) -> bool:
        """The learner skips quiet blocks. Here too they would make flat sources look peaked."""
        pauses = {}
        for n, white in enumerate(self._white() if len(self._whitening) else ()):
            starts = np.arange(0, white.shape[1], watchdog.BLOCK)
            energy = np.add.reduceat(np.square(white).mean(axis=0), starts)
            if (quiet := energy < watchdog.QUIET * np.diff(starts, append=white.shape[1])).any():
                pauses[n] = quiet
        self._pauses = pauses
        return bool(pauses)

    def _white(self) -> Iterable[Array]:
        return self._kept or ((self._whitening @ x).astype(np.float32) for x in self._chunks())

    def _outputs(self) -> Iterator[tuple[Array, Array]]:
        """Each chunk's outputs, and their clipped ramps."""
        rotation, sharpness, median = (
            v.astype(np.float32) for v in (self._rotation, self._sharpness, self._median)
        )
        for white in self._white():
            u = rotation @ white
            ramp = u * sharpness[:, None]
            ramp -= median[:, None]
            yield u, np.clip(ramp, -1, 1, out=ramp)

    def _measure(self) -> tuple[Array, Array]:
        """One pass. Returns each ramp's mean, and the share of the rows that it does not clip."""
        k = len(self._rotation)
        (products, bends), (means, squares, sloping) = np.zeros((2, k, k)), np.zeros((3, k))
        for u, clipped in self._outputs():
            share = np.full(u.shape[1], 1 / self._count, np.float32)
            products += clipped @ u.T / self._count
            means += clipped @ share
            squares += np.square(clipped, out=clipped) @ share
            inside = (clipped < 1).astype(np.float32)
            bends += inside @ np.square(u, out=u).T / self._count
            sloping += inside @ share
        self._line, self._slope = products.diagonal(), self._sharpness * sloping
        # A score counts by its contrast over its variance, which makes the result least noisy.
        contrast, variance = self._slope - self._line, squares - self._line**2 - means**2
        self._weights = (np.clip(contrast, -1, 1) / np.maximum(variance, TINY))[:, None]
        self._gradient = self._weights * products
        curvature = self._weights * (self._sharpness[:, None] * bends - self._line[:, None])
        self._curvature = np.maximum(abs(curvature + curvature.T), TINY)
        return means, sloping

    def _reshape(self, means: Array, sloping: Array) -> None:
        """As the learner does, but no sharper than these rows can support."""
        sharpness = np.where(sloping < SPARSE, 1 + score.SHARPENING * (self._slope - self._line), 0)
        sharpest = min(self._count**0.25 / 2, score.SHARPEST)
        sharpness = np.maximum(np.minimum(sharpness, sharpest), score.BLUNTEST)
        median = self._median + means / np.maximum(sloping, 1 / score.SHARPEST)
        self._median, self._sharpness = median * sharpness / self._sharpness, sharpness

    def _survey(self) -> tuple[Array, float, float]:
        """The error bars, the spread of the outputs' mean square, and the stride.

        An error has two parts: the rotation's, and the sources' chance correlation in these rows.
        """
        length, seen, spread, roughness = -(-self._count // STRETCHES), 0, 0.0, 0.0
        stretch, overlap, noise = np.zeros((3, *self._rotation.shape))
        for u, clipped in self._outputs():
            spread += float(abs(np.square(u).mean(axis=0) - 1).sum()) / self._count
            roughness += float(np.square(np.diff(u)).sum()) / (self._count * len(u))
            bend = self._weights * (clipped - self._line[:, None].astype(np.float32) * u)
            ends = [*range(length - seen % length, u.shape[1], length), u.shape[1]]
            for start, end in zip([0, *ends], ends, strict=False):
                stretch += bend[:, start:end] @ u[:, start:end].T / self._count
                overlap += u[:, start:end] @ u[:, start:end].T / self._count
                if (seen + end) % length == 0 or seen + end == self._count:
                    noise += ((stretch - stretch.T) / self._curvature + overlap / 2) ** 2
                    stretch[:] = overlap[:] = 0
            seen += u.shape[1]
        errors = np.minimum(np.sqrt(noise.sum(axis=1) - noise.diagonal()), 1)
        return errors, spread, max(0.5 + 1 / max(roughness, watchdog.SMOOTHEST), 1)


def _whitening(chunks: Iterable[Array]) -> tuple[Array, Array, int]:
    """Rows that whiten, rows for what is left if channels are flat or dependent, and the count."""
    products: Any = 0
    count = 0
    for x in chunks:
        products, count = products + x @ x.T, count + x.shape[1]
    covariance = products / count
    deviations = np.sqrt(covariance.diagonal())
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
    variances, vectors = np.linalg.eigh(covariance * scales * scales[:, None])
    axes, present = vectors.T * scales, variances > 4.0**-CONDITION_BITS
    return axes[present] / np.sqrt(variances[present, None]), axes[~present], count


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
