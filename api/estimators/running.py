"""How an estimator checks samples and feeds them to its pipeline, all or nothing."""

from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from lobekit.estimators import backends
from lobekit.estimators.quantizer import Quantizer, choose_full_scale, peak
from lobekit.reference import checkpoint
from lobekit.reference.pipeline import BadSampleError, Pipeline
from lobekit.reference.stage import State

Array = NDArray[Any]

BLOCK_VALUES = 2**16  # converted at a time: memory stays flat and the block stays in cache


class Running(BaseEstimator):
    dtype: str
    backend: str
    full_scale: float | None

    pipeline_: Pipeline
    full_scale_: float | None
    _quantizer: Quantizer
    _runner: tuple[str, backends.Runner] | None

    def __sklearn_is_fitted__(self) -> bool:
        return "state_" in self.__dict__

    def _fitted_state(self) -> State:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.state_

    def _blank(self, inputs: int, samples: Array | None) -> tuple[Pipeline, State]:
        raise NotImplementedError

    def _adopt(self, pipeline: Pipeline, state: State, full_scale: float | None) -> None:
        self.pipeline_, self.state_, self.full_scale_ = pipeline, state, full_scale
        self.n_features_in_, self.n_components_ = pipeline.inputs, pipeline.learner.outputs
        self.n_samples_seen_ = 0
        names = self.__dict__.get("feature_names_in_")
        self.channels_: list[str] | None = None if names is None else list(names)
        self.units_: list[str] | None = None
        self._quantizer = Quantizer(pipeline, full_scale)
        self._runner = None

    def _begin(self, X: ArrayLike, whole: bool, keep: bool) -> Array:
        """Start from blank. If anything fails, the model stays as it was."""
        before = self.__dict__.copy()
        try:
            if _is_plain(X):
                self.__dict__.pop("feature_names_in_", None)
            samples: Any = X if _is_plain(X) else validate_data(self, X, ensure_all_finite=False)
            blank = self._blank(samples.shape[1], samples)
            self._adopt(*blank, self._full_scale_for(samples, whole))
            return self._continue(samples, keep, checked=True)
        except BaseException:
            self.__dict__ = before
            raise

    def _continue(self, X: Any, keep: bool, checked: bool = False) -> Array:
        if "state_" not in self.__dict__:
            return self._begin(X, whole=False, keep=keep)
        samples = X if checked else self._checked(X)
        if self.full_scale_ is None and not self.n_samples_seen_:
            self._full_scale_for(samples, whole=False)  # refuses floats that have no scale
        # One call into C is all or nothing. Anything longer can fail half-way, so it gets a copy.
        atomic = samples.size <= BLOCK_VALUES and self._backend() is not self.pipeline_
        state = self.state_ if atomic else checkpoint.copy(self.state_)
        outputs = self._run(state, samples, learn=True, keep=keep)
        self.state_ = state
        self.n_samples_seen_ += len(samples)
        return outputs

    def _backend(self) -> backends.Runner:
        if self._runner is None or self._runner[0] != self.backend:
            self._runner = self.backend, backends.runner(self.pipeline_, self.backend)
        return self._runner[1]

    def _run(self, state: State, samples: Array, learn: bool, keep: bool) -> Array:
        run, rows = self._backend().run, BLOCK_VALUES // samples.shape[1]
        if len(samples) <= rows:
            return run(state, self._quantizer(samples), learn)
        shape = (len(samples) * keep, self.pipeline_.outputs)
        outputs = np.empty(shape, self.pipeline_.output_type)
        for first in range(0, len(samples), rows):
            try:
                block = run(state, self._quantizer(samples[first : first + rows]), learn)
            except BadSampleError as error:
                raise BadSampleError(first + error.row) from None
            if keep:
                outputs[first : first + rows] = block
        return outputs

    def _through(self, count: int, samples: Array) -> Array:
        """A quantized recording after the first so many stages, which do not learn from it."""
        if not count:
            return samples
        head, state = self.pipeline_.head(self.state_, count)
        head.restart_filters(state)
        return backends.runner(head, self.backend).run(state, samples, learn=False)

    def _checked(self, X: Any) -> Array:
        """scikit-learn's checks take longer than a step, so plain arrays go round them."""
        if (
            type(X) is np.ndarray
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype.kind in "fiu"
        ):
            return X
        return validate_data(self, X, reset=False, ensure_all_finite=False)

    def _given_full_scale(self) -> float | None:
        if self.full_scale is None:
            return None
        if not (isinstance(self.full_scale, Real) and 0 < self.full_scale < inf):
            raise ValueError(f"full_scale must be a positive number, got {self.full_scale}")
        return float(self.full_scale)

    def _full_scale_for(self, samples: Array, whole: bool) -> float | None:
        if self.dtype != "fixed" or self.full_scale is not None or samples.dtype.kind != "f":
            return self._given_full_scale()
        if not whole:
            raise ValueError(
                "fixed point needs full_scale, the largest magnitude that the input can reach, "
                "since a first chunk cannot tell; or pass integer ADC counts"
            )
        return choose_full_scale(peak(samples))


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiu"
