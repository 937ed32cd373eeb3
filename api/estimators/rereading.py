"""The temporal learner's `fit`: it reads the recording in order, as often as that pays."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lobekit.estimators.backends import runner, shared_pipeline
from lobekit.estimators.estimator import Array
from lobekit.reference.formats import (
    INT32_MAX,
    RATE_BITS,
    SHORT_BITS,
    SHORT_WIDTH,
    SIGNAL_BITS,
    Format,
)
from lobekit.reference.stage import State
from lobekit.reference.temporal import Temporal, memory, wander

CARRIED = 0.5  # all earlier passes together count for this much of one
SETTLED = 0.4  # of the error bars: a pass that moves the components by less is the last
REREAD = 3  # rows that are met again move the components less: their variance is so much greater
FIXED_BITS = {"past": SHORT_BITS, "taps": SHORT_BITS, "steps": RATE_BITS, "taken": RATE_BITS}


class Rereader:
    """Learns in floats whatever the model's format, since a long recording needs their range."""

    def __init__(self, stage: Temporal, f: Format, backend: str) -> None:
        self._stage, self._format = stage, f
        self._whole = replace(stage, whole=True, sample_rate=1, reads=())
        self._pipeline = shared_pipeline("f32" if f.fixed else f.name, (self._whole,))
        self._runner, self._state = runner(self._pipeline, backend), self._pipeline.blank()
        self._learned = self._state[stage.name]

    def solve(
        self, blocks: Callable[[], Iterator[Array]], count: int, max_iter: int, tol: float
    ) -> tuple[int, bool]:
        """Returns the passes made, and whether they were enough."""
        f, before = self._pipeline.format, None
        for passes in range(1, max_iter + 1):
            for block in blocks():
                self._runner.run(self._state, block.astype(f.real, copy=False))
            unmixing = self._whole.matrix(f, self._learned)
            noise = SETTLED * self._whole.uncertainty(f, self._learned).mean()
            if before is not None and _turn(before, unmixing) <= max(noise, np.sqrt(2 * tol)):
                return passes, True
            before = unmixing
            self._remember(self._whole, f, self._learned, CARRIED * count)
        return max_iter, False

    def hand_over(self, state: State, count: int) -> None:
        """Write the result as the state of a learner that has seen each row once."""
        learned = self._learned
        learned["variance"] = np.minimum(REREAD * learned["variance"], wander.SCALE)
        learned["age"] = min(count / wander.UNIT, wander.OLDEST)
        if self._format.fixed:
            _to_fixed_point(learned, state)
            state["typical"] = learned["typical"]
            unmixing = self._whole.matrix(self._pipeline.format, learned)
            self._stage.set_matrix(self._format, state, unmixing * self._format.signal_unit)
        else:
            state[...] = learned
        self._remember(self._stage, self._format, state, count)

    @staticmethod
    def _remember(stage: Temporal, f: Format, state: State, rows: float) -> None:
        length = f.signal(min(rows / wander.UNIT, stage.longest_memory))
        memory.remember(f, state, slice(None), length)


def _turn(before: NDArray[np.float64], after: NDArray[np.float64]) -> float:
    """The mean angle by which the components have turned."""
    lengths = np.linalg.norm(before, axis=0).clip(np.finfo(float).tiny)
    change = after / lengths @ np.linalg.pinv(before / lengths)
    kept = abs(np.diag(change))
    return float(np.arctan2(np.linalg.norm(change - np.diag(np.diag(change)), axis=1), kept).mean())


def _to_fixed_point(learned: State, state: State) -> None:
    for name in learned.dtype.names:
        values = learned[name]
        if values.dtype.kind == "f":
            scaled = np.rint(values * np.float64(2 ** FIXED_BITS.get(name, SIGNAL_BITS)))
            limit = 2 ** (SHORT_WIDTH - 1) - 1 if name == "past" else INT32_MAX
            values = scaled.clip(-limit, limit)
        state[name] = values
