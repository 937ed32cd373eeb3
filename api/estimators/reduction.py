"""How many dimensions an estimator keeps, and the stages that get it there."""

from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lobekit.estimators.estimator import Array, Estimator
from lobekit.reference.reduction import Reducer
from lobekit.reference.stage import Stage

FIRST_TRIAL = 16


class Reducing(Estimator):
    """An estimator with a parameter for k: a count, or the share of the variance to keep."""

    _dimensions_parameter: ClassVar[str] = "n_components"

    def _reduction(self, inputs: int, k: int) -> list[Stage]:
        """Conditioning, then CCIPCA's reducer if there are dimensions to drop."""
        return self._conditioning(inputs) + ([Reducer(inputs, k)] if k < inputs else [])

    def _dimensions(self, inputs: int, samples: Array | None) -> int:
        if (share := self._share()) is not None:
            if samples is None:
                raise self._needs_recording()
            return self._dimensions_holding(share, samples)
        if (k := self._size(self._dimensions_parameter, inputs)) > inputs:
            raise ValueError(
                f"{self._dimensions_parameter}={k} exceeds the inputs, n_features={inputs}"
            )
        return k

    def _share(self) -> float | None:
        value = getattr(self, self._dimensions_parameter)
        fraction = isinstance(value, Real) and not isinstance(value, Integral)
        return float(value) if fraction and 0 < float(value) < 1 else None

    def _dimensions_holding(self, share: float, samples: Array) -> int:
        """Weng's section 2.3. Trial passes double k, so that memory stays O(dk)."""
        from lobekit.estimators.ccipca import CCIPCA

        shared = ("backend", "sample_rate", "highpass", "lowpass", "notch")
        settings = {name: getattr(self, name) for name in shared}
        inputs, k = samples.shape[1], FIRST_TRIAL
        while True:
            trial = CCIPCA(min(k, inputs), dtype="f64", **settings).fit(samples)
            enough = np.cumsum(trial.explained_variance_ratio_) >= share
            if enough.any():
                return int(np.argmax(enough)) + 1
            if k >= inputs:
                return max(int(np.count_nonzero(trial.explained_variance_)), 1)
            k *= 2

    def _begin(self, X: ArrayLike, whole: bool, keep: bool) -> Array:
        if not whole and self._share() is not None:
            raise self._needs_recording()
        return super()._begin(X, whole, keep)

    def _needs_recording(self) -> ValueError:
        return ValueError(
            f"{self._dimensions_parameter} as a share of the variance needs a whole recording: "
            "call fit first, or give a count"
        )
