"""From a user's numbers to what the C function takes."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.pipeline import BadSampleError, Pipeline
from lobekit.reference.rescale import ADC_BITS

HEADROOM = 4


def choose_full_scale(peak: float) -> float:
    """A full scale that leaves room above the largest magnitude seen."""
    return HEADROOM * float(peak) if peak > 0 else 1.0


def peak(samples: NDArray[Any]) -> float:
    """The largest magnitude. Raises on the first row that has none."""
    largest = max(abs(float(samples.max())), abs(float(samples.min())))
    if not isfinite(largest):
        raise BadSampleError(int(np.argmin(np.isfinite(samples).all(axis=1))))
    return largest


@dataclass
class Quantizer:
    """In fixed point, integers are ADC counts and floats reach the rails at `full_scale`."""

    pipeline: Pipeline
    full_scale: float | None

    def __post_init__(self) -> None:
        self._type = self.pipeline.input_type
        self._fixed = self.pipeline.format.fixed
        self._rail = 2 ** (min(ADC_BITS, 8 * self._type.itemsize) - 1)
        self.unit = self._rail / self.full_scale if self._fixed and self.full_scale else 1.0
        f, named = self.pipeline.format, self.pipeline.plan.named
        self.units = {name: signal.unit(f, self.unit) for name, signal in named.items()}
        self.output_unit = self.pipeline.output_unit(self.unit)

    def __call__(self, samples: NDArray[Any]) -> NDArray[Any]:
        if samples.dtype == self._type and self._type != np.int32:
            return np.ascontiguousarray(samples)
        if not self._fixed:
            with np.errstate(over="ignore"):  # the pipeline refuses what overflows
                return samples.astype(self._type, order="C")
        if samples.dtype.kind != "f":
            return self._counts(samples)
        if np.count_nonzero(np.isfinite(samples)) < samples.size:
            peak(samples)
        counts = np.rint(np.multiply(samples, self.unit, dtype=np.float64))
        np.minimum(np.maximum(counts, -self._rail, out=counts), self._rail - 1, out=counts)
        return counts.astype(self._type, order="C")

    def _counts(self, samples: NDArray[Any]) -> NDArray[Any]:
        if (
            samples.size
            and not -self._rail <= int(samples.min()) <= int(samples.max()) < self._rail
        ):
            raise ValueError(
                f"integers are taken as {self._rail.bit_length()}-bit ADC counts, but these run "
                f"from {samples.min()} to {samples.max()}; pass them as floats, with full_scale"
            )
        return samples.astype(self._type, order="C")

    def restore(self, outputs: NDArray[Any], signal: str | None = None) -> NDArray[Any]:
        """Stored outputs, or another signal, as floats."""
        return (
            outputs / (self.units[signal] if signal else self.output_unit)
            if self._fixed
            else outputs
        )
