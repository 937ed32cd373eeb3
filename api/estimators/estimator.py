"""What all estimators share: scikit-learn's conventions around a pipeline and its state."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lobekit import mne_raw
from lobekit.codegen.host import HostPipeline
from lobekit.estimators import backends, quantizer
from lobekit.estimators.backends import shared_pipeline
from lobekit.estimators.quantizer import FullScale, Quantized, shared_quantizer
from lobekit.estimators.survey import Recording
from lobekit.reference import checkpoint
from lobekit.reference.centre import Centre
from lobekit.reference.conditioning import conditioning
from lobekit.reference.filter import Filter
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
    full_scale : float or array
        For fixed point, the input that reaches the ADC's rail. Without it, whole numbers are
        taken as ADC counts, and `fit` chooses a scale for any others.
    """

    dtype: str
    backend: str
    sample_rate: float | None
    highpass: float | None
    lowpass: float | None
    notch: float | None
    full_scale: FullScale

    pipeline_: Pipeline
    n_features_in_: int
    _runners: dict[str, tuple[Pipeline, backends.Runner]]  # by backend; finding one is slow
    _changed: dict[str, Any]

    _output: ClassVar[str | None] = None  # the signal that it returns; by default, the last
    _scales_channels_apart: ClassVar[bool] = False
    # Parameters that leave the stages alone. A change to any other must reach a fitted model.
    _loose: ClassVar[set[str]] = {"backend", "exclude", "max_iter", "tol", "random_state"}
    _rigid: ClassVar[set[str]] = {"full_scale"}  # a change to these voids what was learned

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        """The chain for so many inputs. `samples` is the first data, if there is any yet."""
        raise NotImplementedError

    def _blank(self, inputs: int, samples: Array | None) -> tuple[Pipeline, State]:
        try:
            stages = tuple(self._stages(inputs, samples))
            pipeline = shared_pipeline(self.dtype, stages, self._output, 1)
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
        """Learn afresh from a whole recording."""
        with self._all_or_nothing():
            if mne_raw.is_raw(X):
                mne_raw.fit(self, X)
            else:
                samples = self._first_samples(X)
                self._fit_afresh(lambda: [samples], samples)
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
        self._adopt(*self._blank(n_inputs, None), self.full_scale)
        return self

    def freeze(self) -> Self:
        """Stop learning. `stream` goes on responding."""
        self._fitted_state()["frozen"] = 1
        return self

    def resume(self) -> Self:
        """Go on learning after `freeze`."""
        self._fitted_state()["frozen"] = 0
        return self

    def reset(self) -> Self:
        """Forget all that was learned, but keep the sizes, channels and scale."""
        self._fitted_state()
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
        state, samples, scale = self._restarted(), self._checked(X), self._quantizer
        if isinstance(backend := self._backend(), HostPipeline):
            outputs = backend.transform(state, samples, scale.unit, scale.output_unit)
            if outputs is not None:
                return outputs
        return scale.restore(self._respond(state, samples, signals=False))

    def signals(self, X: ArrayLike) -> dict[str, Array]:
        """Like `transform`, but every signal of the model, by name."""
        records = self._respond(self._restarted(), self._checked(X), signals=True)
        return {
            name: self._quantizer.restore(records[name], name) for name in records.dtype.names or ()
        }

    def condition(self, X: ArrayLike) -> Array:
        """X as the learner sees it: filtered and centred, in its own units."""
        return self.signals(X)["channels"]

    def quantize(self, X: ArrayLike) -> Array:
        """X as the C function takes it. The model takes the result in place of X, too."""
        self._fitted_state()
        rows = self._quantizer(self._checked(X))
        return rows.view(Quantized) if self.pipeline_.format.fixed else rows

    @property
    def converged_(self) -> bool:
        """Whether the outputs can be relied on."""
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

    def _apply(self, blocks: Iterable[Array | None], learn: bool) -> Iterator[Array]:
        """The outputs for a recording whose pauses are None. It may change the model."""
        if not learn:  # a device goes on from the saved state, filters and all
            self.freeze().restart_filters()
        for block in blocks:
            if block is None:
                self.restart_filters()
            else:
                yield self.stream(block)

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
        self._fitted_state()
        self.state_ = checkpoint.decode(self.pipeline_, bytes(data))
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, which `lobekit.load` opens in this and every later release."""
        from lobekit.io.model_file import save

        save(self, path)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        if "state_" in self.__dict__:
            other.__dict__.update(state_=checkpoint.copy(self.state_), _runners={**self._runners})
        return other

    def __getstate__(self) -> dict[str, Any]:
        values = dict(super().__getstate__())
        if "state_" in values:
            values |= {"state_": checkpoint.encode(self.pipeline_, self.state_), "_runners": {}}
        return values

    def __setstate__(self, values: dict[str, Any]) -> None:
        super().__setstate__(values)
        if "state_" in values:
            self.state_ = checkpoint.decode(self.pipeline_, values["state_"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32" if self.dtype == "f32" else "float64"]
        return tags

    # Feeding the pipeline, all or nothing

    def __sklearn_is_fitted__(self) -> bool:
        return "state_" in self.__dict__

    def __setattr__(self, name: str, value: Any) -> None:
        """Remember the first value of each parameter that is changed on a fitted model."""
        if name in self.__dict__.get("_binding", ()):
            self.__dict__["_changed"] = {name: self.__dict__[name]} | self._changed
        super().__setattr__(name, value)

    def _fitted_state(self) -> State:
        if "state_" not in self.__dict__:
            check_is_fitted(self)
        if self._changed:
            self._take_up_changes()
        return self.state_

    def _take_up_changes(self) -> None:
        """Rebuild the stages around what was learned, or say that this cannot be done."""
        names = [n for n, old in self._changed.items() if not np.array_equal(old, getattr(self, n))]
        if names:
            old, new = self.pipeline_, self._blank(self.n_features_in_, None)[0]
            if self._rigid & set(names) or _learned_layout(new) != _learned_layout(old):
                raise ValueError(
                    f"{' and '.join(names)} changed since fitting, and what was learned does not "
                    "carry over; set it back, or call fit to start afresh"
                )
            self.pipeline_ = shared_pipeline(new.dtype, new.stages, new.output, old.input_unit)
            self.state_ = self.pipeline_.take(self.state_)
            self.pipeline_.restart_filters(self.state_)
        self._changed = {}

    def _adopt(self, pipeline: Pipeline, state: State, full_scale: FullScale) -> None:
        apart = full_scale is not None and self._may_scale_apart(pipeline)
        self.full_scale_ = quantizer.checked_full_scale(full_scale, pipeline.inputs, apart)
        unit = quantizer.input_unit(pipeline, self.full_scale_)
        self.pipeline_ = shared_pipeline(pipeline.dtype, pipeline.stages, pipeline.output, unit)
        self.state_, self._quantizer = state, shared_quantizer(self.pipeline_)
        self.n_features_in_, self.n_samples_seen_ = pipeline.inputs, 0
        names = self.__dict__.get("feature_names_in_")
        self.channels_: list[str] | None = None if names is None else list(names)
        self.units_: list[str] | None = None
        self.origin_: str | None = None  # the command line's digest of what it was fitted on
        self._runners = {}
        self._binding = self._binding_parameters()
        self._changed = {}

    @classmethod
    @cache
    def _binding_parameters(cls) -> frozenset[str]:
        return frozenset(cls._get_param_names()) - cls._loose

    def _may_scale_apart(self, pipeline: Pipeline) -> bool:
        """Whether its results would be the same with each channel in another unit."""
        return self._scales_channels_apart

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = self.__dict__.copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _first_samples(self, X: ArrayLike) -> Any:
        if _is_plain(X):
            self.__dict__.pop("feature_names_in_", None)
            return X
        if mne_raw.is_raw(X):
            return mne_raw.first_samples(self, X)
        return validate_data(self, X, ensure_all_finite=False)

    def _blank_for(self, samples: Array) -> tuple[Pipeline, State]:
        """`_stages` gets ADC counts as integers and all else as floats, however they came."""
        if self.dtype == "fixed":
            counts = self.full_scale is None and quantizer.are_counts(samples)
            if counts != (samples.dtype.kind in "iu"):
                samples = samples.astype(np.int32 if counts else np.float64)
        return self._blank(samples.shape[1], samples)

    def _fit_afresh(self, recording: Recording, samples: Array) -> None:
        """`samples` are all of the recording, or a fair part."""
        (pipeline, state), full_scale = self._blank_for(samples), self.full_scale
        if pipeline.format.fixed and full_scale is None:
            full_scale = quantizer.choose_full_scale(recording, self._may_scale_apart(pipeline))
        self._adopt(pipeline, state, full_scale)
        self._fit(recording)

    def _fit(self, recording: Recording) -> None:
        self._pass(recording)

    def _resume(self, recording: Recording) -> None:
        """Teach a fitted model a further recording."""
        self.resume().restart_filters()._pass(recording)

    def _pass(self, recording: Recording) -> None:
        """Once and in order, as a device learns."""
        for block in recording():
            if block is None:
                self.restart_filters()
            else:
                self._continue(block, keep=False, checked=True)

    def _begin(self, X: ArrayLike, keep: bool) -> Array:
        with self._all_or_nothing():
            samples = self._first_samples(X)
            self._adopt(*self._blank_for(samples), self.full_scale)
            self._check_scale(samples)
            return self._continue(samples, keep, checked=True)

    def _check_scale(self, first: Array) -> None:
        if self.pipeline_.format.fixed and self.full_scale_ is None and first.size:
            self._quantizer(first)  # names a row that is no number
            if not (quantizer.are_counts(first) and (first.dtype.kind != "f" or first.any())):
                raise ValueError(
                    "fixed point needs full_scale, the largest magnitude that the input can "
                    "reach, since a first chunk cannot tell; or pass 24-bit ADC counts"
                )

    def _continue(self, X: Any, keep: bool, checked: bool = False) -> Array:
        if "state_" not in self.__dict__:
            return self._begin(X, keep)
        self._fitted_state()
        samples = X if checked else self._checked(X)
        if not (checked or self.n_samples_seen_):
            self._check_scale(samples)
        # One call into C is all or nothing. Anything longer can fail half-way, so it gets a copy.
        atomic = samples.size <= BLOCK_VALUES and self._backend() is not self.pipeline_
        state = self.state_ if atomic else checkpoint.copy(self.state_)
        outputs = self._run(state, samples, learn=True, keep=keep)
        self.__dict__.update(state_=state, n_samples_seen_=self.n_samples_seen_ + len(samples))
        return outputs

    def _backend(self) -> backends.Runner:
        found = self._runners.get(self.backend)
        if found is None or found[0] is not self.pipeline_:
            found = self.pipeline_, backends.runner(self.pipeline_, self.backend)
            self._runners[self.backend] = found
        return found[1]

    def _run(
        self, state: State, samples: Array, learn: bool, keep: bool, signals: bool = False
    ) -> Array:
        run, rows = self._backend().run, BLOCK_VALUES // samples.shape[1]
        if len(samples) <= rows or (not learn and self._quantizer.leaves_alone(samples)):
            return run(state, self._quantizer(samples), learn, signals)
        results = None
        for first in range(0, len(samples), rows):
            try:
                block = run(state, self._quantizer(samples[first : first + rows]), learn, signals)
            except BadSampleError as error:
                raise BadSampleError(first + error.row) from None
            if results is None:
                results = np.empty((len(samples) * keep, *block.shape[1:]), block.dtype)
            if keep:
                results[first : first + rows] = block
        return np.asarray(results)

    def _restarted(self) -> State:
        """A copy of the state, ready for a new recording."""
        state = checkpoint.copy(self._fitted_state())
        self.pipeline_.restart_filters(state)
        return state

    def _respond(self, state: State, samples: Array, signals: bool) -> Array:
        responses = self._run(state, samples, learn=False, keep=True, signals=signals)
        if clipped := self._quantizer.clipped(samples):
            warnings.warn(
                f"{clipped:,} values were clipped; fit with a larger full_scale", stacklevel=3
            )
        return responses

    def _checked(self, X: Any) -> Array:
        """scikit-learn's checks take longer than a step, so plain arrays go round them."""
        if (
            type(X) in (np.ndarray, Quantized)
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype.kind in "fiu"
        ):
            return X
        if mne_raw.is_raw(X):
            return mne_raw.samples(self, X)
        return validate_data(self, X, reset=False, ensure_all_finite=False)


def _learned_layout(pipeline: Pipeline) -> list[Any]:
    """All that decides what the stages after the filters and the centring hold."""
    after = [stage for stage in pipeline.stages if not isinstance(stage, Filter | Centre)]
    return [pipeline.dtype, *((stage.name, stage.fields(pipeline.format)) for stage in after)]


def _is_plain(X: Any) -> bool:
    is_array = type(X) in (np.ndarray, Quantized)
    return is_array and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiu"
