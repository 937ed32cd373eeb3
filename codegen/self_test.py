"""What the generated self-test must find. Its samples are the twin of self_test.c.j2's."""

import zlib
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.codegen.host import compiled
from lobekit.codegen.library import NoCompilerError
from lobekit.reference import checkpoint
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

_LEAST_ROWS = 400
_WINDOWS = 4
_QUICK_IN_NUMPY = 2**22  # rows times bytes of state: about what one compilation costs


class SelfTest:
    """The same rows are run from the generated state, which is None if blank, and from blank."""

    MULTIPLIER = 1664525

    def __init__(self, pipeline: Pipeline, state: State) -> None:
        self._pipeline, self._state = pipeline, state
        self.rows = max(_LEAST_ROWS, _WINDOWS * max(s.period for s in pipeline.plan.made))
        self.flat = slice(self.rows * 12 // 16, self.rows * 15 // 16)

    @cached_property
    def crc(self) -> int:
        pipeline, samples, crc = self._pipeline, self._samples(), 0
        run: Any = pipeline.run
        # A trained model has been compiled already.
        if self._state is not None or self.rows * checkpoint.size(pipeline) > _QUICK_IN_NUMPY:
            with suppress(NoCompilerError):
                run = compiled(pipeline).run
        for start in (self._state, None):
            state = pipeline.blank() if start is None else checkpoint.copy(start)
            crc = zlib.crc32(run(state, samples).tobytes(), crc)
            crc = zlib.crc32(state.reshape(1).view(np.uint8), crc)
        return crc

    def _samples(self) -> NDArray[Any]:
        factors = np.full(self.rows * self._pipeline.inputs, self.MULTIPLIER, np.uint32)
        even = (np.cumprod(factors, dtype=np.uint32) >> 25).astype(np.int32) - 64
        sources = even * abs(even)
        samples = (2 * sources + np.pad(sources[:-1], (1, 0))).reshape(self.rows, -1)
        samples[self.flat] = 0
        return samples.astype(self._pipeline.input_type)
