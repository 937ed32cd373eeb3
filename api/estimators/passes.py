"""A whole recording as its learner sees it, to be read as often as pays."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import takewhile
from typing import IO, Any

import numpy as np

from lobekit.estimators.backends import runner, shared_pipeline
from lobekit.estimators.covariance import Moments
from lobekit.estimators.estimator import Estimator
from lobekit.estimators.survey import (
    PIECE_VALUES,
    Array,
    Recording,
    fold,
    less,
    live_stretches,
    without_glitches,
)
from lobekit.reference.centre import Centre
from lobekit.reference.filter import Filter
from lobekit.reference.pipeline import BadSampleError
from lobekit.reference.stage import COUNT_LIMIT, State

RUNS = 256  # from all over a long recording, which make up one shuffled block


class Rows(ExitStack):
    """The rows without glitches and dead stretches, filtered, and centred on their whole mean.

    A long recording waits in a temporary file, until the `with` block ends.
    """

    def __init__(self, model: Estimator, recording: Recording, seed: Any) -> None:
        super().__init__()
        self._model, self._recording, self._seed = model, recording, seed
        pipeline = model.pipeline_
        lineage = [signal.stage for signal in pipeline.plan.named["components"].lineage]
        self._conditioning = list(takewhile(lambda stage: not stage.gives, lineage))
        self.learner = shared_pipeline(pipeline.dtype, tuple(lineage[len(self._conditioning) :]))
        self._block_rows = PIECE_VALUES // pipeline.inputs
        self._spool: IO[bytes] | None = None
        self._rows = np.empty((0, pipeline.inputs), self.learner.input_type)
        self._mean = np.zeros(pipeline.inputs, self.learner.input_type)
        self.count = self.given = 0  # the rows kept, and all of them

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def gather(self, keep: bool, covariance: bool) -> None:
        """Read the recording, and leave the model's filters at its end and the mean at its own."""
        total = np.zeros(len(self._mean))
        moments = Moments(len(total), self._model.backend) if covariance else None
        for block in self._filtered():
            self.count += len(block)
            if moments:
                moments.add(block)
            else:
                total += fold(np.add, block, 1, np.float64)[0]
            if keep:
                self._keep(block)
        if any(isinstance(stage, Centre) for stage in self._conditioning):
            mean = moments.mean if moments else total / self.count
            centre = self._model.state_["centre"]
            self._mean[:] = np.rint(mean) if self.learner.format.fixed else mean
            centre["mean"], centre["age"] = self._mean, min(self.count + 2, COUNT_LIMIT)
            self._rows = less(self._rows, self._mean) if keep else self._rows
        if moments:
            self.covariance = moments.covariance(self._mean)

    def blocks(self) -> Iterator[Array]:
        """The rows in order, as stored values of the signal "channels"."""
        for first in range(0, self.count, self._block_rows):
            yield self._read(first, self._block_rows)

    def shuffled(self) -> Iterator[Array]:
        """The rows in a new order each time."""
        run = max(self._block_rows // RUNS, 1) if self._spool else self.count
        firsts = self._random.permutation(np.arange(0, self.count, run))
        for some in np.array_split(firsts, -(-len(firsts) // RUNS)):
            block = np.concatenate([self._read(first, run) for first in some.tolist()])
            yield block.take(self._random.permutation(len(block)), axis=0)

    def learn(self) -> None:
        """One shuffled pass of the model's learning stages."""
        state = self.learner.take(self._model.state_)
        run = runner(self.learner, self._model.backend).run
        for block in self.shuffled():
            run(state, block)
        self._give_back(state)

    def _filtered(self) -> Iterator[Array]:
        model, pipeline = self._model, self._model.pipeline_
        stages = tuple(stage for stage in self._conditioning if not isinstance(stage, Centre))
        filters = shared_pipeline(pipeline.dtype, stages) if stages else None
        state, paused = (filters or pipeline).blank(), False
        for block in self._sound_blocks():
            if block is not None:
                if filters and paused:
                    filters.restart_filters(state)
                if filters and any(isinstance(stage, Filter) for stage in stages):
                    block = runner(filters, model.backend).run(state, block)
                elif filters:  # widening alone is not worth compiling
                    block = stages[0].respond(pipeline.format, state[stages[0].name], block)
                yield block
            paused = block is None
        if filters:
            self._give_back(state)

    def _sound_blocks(self) -> Iterator[Array | None]:
        pipeline = self._model.pipeline_
        for piece in without_glitches(self._recording):
            if piece is None:
                yield None
                continue
            block = self._model._quantizer(piece.rows)
            try:
                if abs(piece.extremes).max() >= 2.0 ** (pipeline.input_limit_bits - 1):
                    pipeline.check(block)
            except BadSampleError as error:
                raise BadSampleError(self.given + error.row) from None
            self.given += len(block)
            # In a table whose variance is wanted, a run of equal values is data like any other.
            is_signal = pipeline.uncertain or self._model.sample_rate
            yield from live_stretches(block) if is_signal else [block]

    def _give_back(self, state: State) -> None:
        for name in state.dtype.names[1:]:
            self._model.state_[name] = state[name]

    def _keep(self, block: Array) -> None:
        if not self._spool and self.count <= self._block_rows:
            self._rows = np.concatenate([self._rows, block]) if len(self._rows) else block
            return
        if not self._spool:
            self._spool = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self._spool.write(self._rows.data)
            self._rows = self._rows[:0]
        self._spool.write(block.data)

    def _read(self, first: int, count: int) -> Array:
        if not self._spool:
            return self._rows[first : first + count]
        size = self._mean.nbytes
        self._spool.seek(int(first) * size)
        stored = np.frombuffer(self._spool.read(count * size), self._mean.dtype)
        return less(stored.reshape(-1, len(self._mean)), self._mean)
