"""From a user's numbers to what the C function takes. Integers and floats mean the same."""

from functools import lru_cache
from typing import Any

import numpy as np

from lobekit.estimators.survey import Array, Recording, without_glitches
from lobekit.reference.pipeline import BadSampleError, Pipeline
from lobekit.reference.rescale import ADC_BITS

FullScale = float | Array | None  # None means that the samples are ADC counts already

HEADROOM = 4
FAINTEST = 2**-8  # of the largest channel: a fainter one would keep under 13 bits


class Quantized(np.ndarray):
    """What `quantize` returns in fixed point. It is scaled already, and must not be again."""


def is_quantized(samples: Any) -> bool:
    return isinstance(samples, Quantized) and samples.dtype.kind == "i"


def peak(samples: Array) -> float:
    return max(abs(float(samples.max())), abs(float(samples.min())))


def are_counts(samples: Array) -> bool:
    """Whether these are whole numbers that an ADC can give."""
    for part in (samples[:16], samples):  # most other samples show it at once
        if part.dtype.kind == "f" and not np.array_equal(part, np.rint(part)):
            return False
    return bool(samples.min() >= -(2 ** (ADC_BITS - 1)) and samples.max() < 2 ** (ADC_BITS - 1))


def choose_full_scale(recording: Recording, apart: bool) -> FullScale:
    """Room above all but the glitches. If `apart`, a faint channel gets a scale of its own."""
    counts, peaks = True, np.zeros(1)
    for piece in without_glitches(recording):
        if piece is not None:
            counts = counts and are_counts(piece.rows)
            peaks = np.maximum(peaks, abs(piece.extremes).max(axis=0))
    if counts:
        return None
    faint = (peaks > 0) & (peaks < FAINTEST * peaks.max())
    if apart and faint.any():
        return HEADROOM * np.where(faint, peaks, peaks.max())
    return HEADROOM * float(peaks.max())


def checked_full_scale(given: Any, inputs: int, apart: bool) -> FullScale:
    if given is None:
        return None
    scales = np.asarray(given)
    if scales.dtype.kind not in "fiu" or not (np.isfinite(scales) & (scales > 0)).all():
        raise ValueError(f"full_scale must be a positive number, got {given}")
    if scales.ndim and not (apart and scales.shape == (inputs,)):
        each = f", or one for each of the {inputs} channels" if apart else " for this model"
        raise ValueError(f"full_scale must be one number{each}, got {given}")
    return scales.astype(float) if scales.ndim else float(scales)


def rail(pipeline: Pipeline) -> int:
    return int(2 ** (min(ADC_BITS, 8 * pipeline.input_type.itemsize) - 1))


def input_unit(pipeline: Pipeline, full_scale: FullScale) -> Any:
    """The counts in one unit of the user's, as a pipeline describes them."""
    if full_scale is None or not pipeline.format.fixed:
        return 1
    unit = rail(pipeline) / full_scale
    return tuple(unit.tolist()) if isinstance(unit, np.ndarray) else unit


class Quantizer:
    def __init__(self, pipeline: Pipeline) -> None:
        f, self._type, self._rail = pipeline.format, pipeline.input_type, rail(pipeline)
        self._fixed, self.unit = f.fixed, np.array(pipeline.input_unit, float)[()]
        self._takes_counts = pipeline.input_unit == 1
        self.units = {name: s.unit(f, self.unit) for name, s in pipeline.plan.named.items()}
        self.output_unit = pipeline.output_unit(self.unit)

    def __call__(self, samples: Array) -> Array:
        if not self._fixed:
            if samples.dtype == self._type:
                return np.ascontiguousarray(samples)
            with np.errstate(over="ignore"):  # the pipeline refuses what overflows
                return samples.astype(self._type, order="C")
        if samples.dtype.kind == "f" and np.count_nonzero(np.isfinite(samples)) < samples.size:
            raise BadSampleError(int(np.argmin(np.isfinite(samples).all(axis=1))))
        if self._takes_counts and np.can_cast(samples.dtype, np.int16):
            return np.ascontiguousarray(samples, self._type)
        unit = 1 if is_quantized(samples) else self.unit
        counts = np.array(samples, np.float64, order="C")
        counts *= unit
        counts.clip(-float(self._rail), self._rail - 1.0, out=counts)
        return np.rint(counts, out=counts).astype(self._type)

    def leaves_alone(self, samples: Array) -> bool:
        return not self._fixed and samples.dtype == self._type and samples.flags.c_contiguous

    def clipped(self, samples: Array) -> int:
        """How many of these values lie beyond the rails."""
        if not self._fixed or not samples.size or is_quantized(samples):
            return 0
        if peak(samples) * self.unit.max() <= self._rail:
            return 0
        return int(np.count_nonzero(abs(samples * self.unit) > self._rail))

    def restore(self, outputs: Array, signal: str | None = None) -> Array:
        """Stored outputs, or another signal, as floats."""
        if not self._fixed:
            return outputs
        return outputs / (self.units[signal] if signal else self.output_unit)


shared_quantizer = lru_cache(maxsize=256)(Quantizer)
