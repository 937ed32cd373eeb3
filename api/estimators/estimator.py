"""What all estimators share: scikit-learn's conventions around a pipeline and its state."""

from collections.abc import Iterable, Iterator
from math import inf
from numbers import Integral, Real
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lobekit.estimators import backends
from lobekit.estimators.quantizer import Quantizer, choose_full_scale, peak
from lobekit.reference import checkpoint
from lobekit.reference.conditioning import conditioning
from lobekit.reference.pipeline import BadSampleError, Pipeline
from lobekit.reference.stage import Stage, State

Array = NDArray[Any]

BLOCK_VALUES = 2**16  # converted at a time: memory stays flat and the block stays in cache


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A model that learns as it runs. Every estimator takes these parameters beside its own.

    Parameters
    ----------
    dtype : str
        The number format: "f32", "fixed", or "f64", which runs only on the host.
    backend : str
        "auto", "c" or "numpy". All give the same bits.
    sample_rate, highpass, lowpass, notch : float
        In hertz.
    full_scale : float
        For fixed point, the input that reaches the ADC's rail.
    """

    dtype: str
    backend: str
    sample_rate: float | None
    highpass: float | None
    lowpass: float | None
    notch: float | None
    full_scale: float | None

    _output: ClassVar[str | None] = None  # the signal that it returns; by default, the last

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        """The chain for so many inputs. `samples` is the first data, if there is any yet."""
        raise NotImplementedError

    def _blank(self, inputs: int, samples: Array | None) -> tuple[Pipeline, State]:
        try:
            pipeline = Pipeline(self.dtype, tuple(self._stages(inputs, samples)), self._output)
        except TypeError as error:
            raise ValueError(f"{self!r} has a parameter of the wrong type: {error}") from error
        return pipeline, pipeline.blank()

    def _conditioning(self, inputs: int, centre: bool = True) -> list[Stage]:
        filters = (self.sample_rate, self.highpass, self.lowpass, self.notch)
        return conditioning(inputs, self.dtype == "fixed", *filters, centre=centre)

    def _size(self, parameter: str, default: int) -> int:
        value = getattr(self, parameter)
        if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
            raise ValueError(f"{parameter} must be a positive whole number or None, got {value!r}")
        return default if value is None else int(value)

    # Learning

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn afresh, in one pass over the rows in order."""
        self._begin(X, whole=True, keep=False)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from further rows. Any chunking gives the same state."""
        self._continue(X, keep=False)
        return self

    def stream(self, X: ArrayLike) -> Array:
        """Learn, and return the live outputs: each row's response before its own update."""
        outputs = self._continue(X, keep=True)
        return self._quantizer.restore(outputs)

    def stream_raw(self, X: ArrayLike) -> Array:
        """`stream`, with the outputs as the C function gives them."""
        return self._continue(X, keep=True)

    def start(self, n_inputs: int) -> Self:
        """Become a blank model of so many inputs, which can be saved or generated."""
        self._adopt(*self._blank(n_inputs, None), self._given_full_scale())
        return self

    def freeze(self) -> Self:
        """Stop learning. `stream` goes on responding."""
        self._fitted_state()["frozen"] = 1
        return self

    def resume(self) -> Self:
        self._fitted_state()["frozen"] = 0
        return self

    def reset(self) -> Self:
        """Forget all that was learned, but keep the sizes, channels and scale."""
        check_is_fitted(self)
        self.state_, self.n_samples_seen_ = self.pipeline_.blank(), 0
        return self

    def restart_filters(self) -> Self:
        """Say that the next row starts a new recording, so that the filters do not ring."""
        state = self._fitted_state()
        self.pipeline_.restart_filters(state)
        return self

    # Using what was learned

    def transform(self, X: ArrayLike) -> Array:
        """The outputs for a recording, without learning. Filters start afresh on its first row."""
        outputs = self._run(self._restarted(), self._checked(X), learn=False, keep=True)
        return self._quantizer.restore(outputs)

    def signals(self, X: ArrayLike) -> dict[str, Array]:
        """Like `transform`, but every signal of the model, by name."""
        records = self._run(self._restarted(), self._checked(X), False, True, signals=True)
        return {
            name: self._quantizer.restore(records[name], name) for name in records.dtype.names or ()
        }

    def condition(self, X: ArrayLike) -> Array:
        """X as the learner sees it: filtered and centred, in its own units."""
        return self.signals(X)["channels"]

    def quantize(self, X: ArrayLike) -> Array:
        """X as the C function takes it."""
        check_is_fitted(self)
        return self._quantizer(self._checked(X))

    @property
    def converged_(self) -> bool:
        state = self._fitted_state()
        return self.pipeline_.converged(state)

    @property
    def saturations_(self) -> int:
        """Fixed point: how many input values were at the rails."""
        state = self._fitted_state()
        return self.pipeline_.saturations(state)

    @property
    def _n_features_out(self) -> int:
        return self.pipeline_.outputs

    # What the command line shows

    _gives: ClassVar[str] = "outputs"  # in words
    _view: ClassVar[str | None] = None  # the module of `plot` whose `draw` pictures a whole job
    _events: ClassVar[bool] = False  # whether `_tabulate` gives fewer rows than samples

    def _apply(self, blocks: Iterable[Array], learn: bool) -> Iterator[Array]:
        """The outputs for a recording, block by block. It may change the model."""
        if not learn:  # a device goes on from the saved state, filters and all
            self.freeze().restart_filters()
        return map(self.stream, blocks)

    def _tabulate(self, outputs: Iterable[Array]) -> Iterable[Array]:
        """The rows to write for these outputs, under `_columns`."""
        return outputs

    def _columns(self) -> list[str]:
        return [f"component{i}" for i in range(self.pipeline_.outputs)]

    def _status(self) -> dict[str, Any]:
        """What a whole job has found so far."""
        return {}

    # Storing

    def to_bytes(self) -> bytes:
        """The checkpoint, byte for byte as the device writes it."""
        state = self._fitted_state()
        return checkpoint.encode(self.pipeline_, state)

    def load_bytes(self, data: bytes) -> Self:
        """Take up a checkpoint of this model, such as one that a device wrote."""
        check_is_fitted(self)
        self.state_ = checkpoint.decode(self.pipeline_, bytes(data))
        return self

    def save(self, path: str | PathLike[str]) -> None:
        from lobekit.io.model_file import save

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        values = dict(super().__getstate__())
        if "state_" in values:
            values |= {"state_": self.to_bytes(), "_runner": None}
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        super().__setstate__(values)
        if "state_" in values:
            self.load_bytes(values["state_"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32" if self.dtype == "f32" else "float64"]
        return tags

    # Feeding the pipeline, all or nothing

    def __sklearn_is_fitted__(self) -> bool:
        return "state_" in self.__dict__

    def _fitted_state(self) -> State:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.state_

    def _adopt(self, pipeline: Pipeline, state: State, full_scale: float | None) -> None:
        self.pipeline_, self.state_, self.full_scale_ = pipeline, state, full_scale
        self.n_features_in_, self.n_samples_seen_ = pipeline.inputs, 0
        names = self.__dict__.get("feature_names_in_")
        self.channels_: list[str] | None = None if names is None else list(names)
        self.units_: list[str] | None = None
        self._quantizer = Quantizer(pipeline, full_scale)
        self._runner: tuple[str, backends.Runner] | None = None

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

    def _run(
        self, state: State, samples: Array, learn: bool, keep: bool, signals: bool = False
    ) -> Array:
        run, rows = self._backend().run, BLOCK_VALUES // samples.shape[1]
        if len(samples) <= rows:
            return run(state, self._quantizer(samples), learn, signals)
        blocks = []
        for first in range(0, len(samples), rows):
            try:
                block = run(state, self._quantizer(samples[first : first + rows]), learn, signals)
            except BadSampleError as error:
                raise BadSampleError(first + error.row) from None
            if keep:
                blocks.append(block)
        return np.concatenate(blocks or [block[:0]])

    def _restarted(self) -> State:
        """A copy of the state, ready for a new recording."""
        state = checkpoint.copy(self._fitted_state())
        self.pipeline_.restart_filters(state)
        return state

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
