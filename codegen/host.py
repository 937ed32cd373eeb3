"""Runs a pipeline as C that is compiled for this computer."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import cffi
import numpy as np
from numpy.typing import NDArray

from lobekit.codegen import library
from lobekit.reference.pipeline import BadSampleError, Pipeline
from lobekit.reference.stage import State

_ffi = cffi.FFI()
_ffi.cdef("""
    long long run(void *state, void *xs, void *ys, void *all, long long rows, int learn);
    long long transform(void *state, void *samples, size_t size, void *input_units,
                        void *output_units, void *outputs, long long rows);
""")


class HostPipeline:
    """`Pipeline.run` in C. It keeps no state, and releases the GIL."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        sources = partial(_sources, pipeline)
        self._library = library.load(_ffi, pipeline.describe(), sources, pipeline.format.fixed)
        self._run = self._library.run

    def run(
        self, state: State, samples: NDArray[Any], learn: bool = True, signals: bool = False
    ) -> NDArray[Any]:
        """`samples` is C-contiguous, with the pipeline's input type and width."""
        outputs = np.empty((len(samples), self._pipeline.outputs), self._pipeline.output_type)
        buffer = _ffi.from_buffer
        result = np.empty(len(samples), self._pipeline.signals_type) if signals else outputs
        every = buffer(result) if signals else _ffi.NULL
        done = self._run(
            buffer(state), buffer(samples), buffer(outputs), every, len(samples), learn
        )
        if done < 0:
            raise MemoryError("no memory for the model's state")
        if done < len(samples):
            raise BadSampleError(done)
        return result

    def transform(
        self, state: State, samples: NDArray[Any], input_unit: Any, output_unit: Any
    ) -> NDArray[np.float64] | None:
        """Quantize, respond and restore in one go, and leave the state alone.

        That is for fixed point and floats within the rails. For anything else it returns None.
        """
        pipeline, buffer = self._pipeline, _ffi.from_buffer
        is_plain = samples.dtype in (np.float32, np.float64) and samples.flags.c_contiguous
        if not (pipeline.format.fixed and is_plain and _responds_in_blocks(pipeline)):
            return None
        outputs = np.empty((len(samples), pipeline.outputs))
        done = self._library.transform(
            buffer(state),
            buffer(samples),
            samples.itemsize,
            buffer(np.full(pipeline.inputs, input_unit, float)),
            buffer(np.full(pipeline.outputs, output_unit, float)),
            buffer(outputs),
            len(samples),
        )
        return outputs if done == len(samples) else None


def _responds_in_blocks(pipeline: Pipeline) -> bool:
    return "components" in pipeline.plan.named and all(s.period == 1 for s in pipeline.plan.made)


@lru_cache(maxsize=64)  # planning even a copy takes longer than a short run
def compiled(pipeline: Pipeline) -> HostPipeline:
    return _compiled(replace(pipeline, input_unit=1))  # one library serves every scale


_compiled = lru_cache(maxsize=64)(HostPipeline)


def _sources(pipeline: Pipeline) -> dict[str, str]:
    from lobekit.codegen.render import Renderer
    from lobekit.codegen.targets import TARGETS

    renderer = Renderer(
        pipeline,
        "model",
        TARGETS["host"],
        largest_offset=_largest(pipeline.state_type)[1],
        in_blocks=_responds_in_blocks(pipeline),
    )
    return renderer.sources() | {"run.c": renderer.render("host/run.c.j2")}


def _largest(record: np.dtype[Any]) -> tuple[int, int]:
    """The size and the offset of the largest array in a nested record."""
    if record.fields is None:
        return record.itemsize, 0
    inner = [(_largest(field[0]), field[1]) for field in record.fields.values()]
    return max((size, start + offset) for (size, offset), start in inner)
