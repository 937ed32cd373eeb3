"""An estimator that finds components, and can give the channels back without some of them."""

import warnings
from copy import copy
from numbers import Integral, Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array

from lobekit import mne_raw
from lobekit.estimators.estimator import Array, Estimator
from lobekit.estimators.exclusion import Exclude, excluded_patterns, excluding, mask_of, seek
from lobekit.estimators.passes import Rows
from lobekit.estimators.quantizer import FullScale, shared_quantizer
from lobekit.estimators.survey import Recording
from lobekit.reference import checkpoint
from lobekit.reference.ccipca import Ccipca
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.plan import Signal
from lobekit.reference.reduction import Reducer
from lobekit.reference.stage import Stage, State

MAX_ITER, TOL = 200, 1e-4
# The attributes in which a copy from `excluding` differs.
EXCLUSION = ("pipeline_", "state_", "_quantizer", "_runners", "_listed", "exclude")


class Learner(Estimator):
    """What OnlineICA, LCA, CCIPCA and Infomax share.

    Parameters
    ----------
    max_iter : int
        The most passes that `fit` makes. With 1, it learns once in order, as a device does.
    tol : float
        How little a pass may still change. With a smaller one, `fit` goes on for longer.
    random_state : int
        Seeds the order in which `fit` takes the rows. None means 0, so `fit` is deterministic.
    """

    max_iter: int
    tol: float
    random_state: Any
    n_iter_: int
    _listed: list[int] | None = None  # `exclude`, when it was last in step with the state
    _last_cleaning: tuple[Any, dict[str, Any]] = None, {}

    _output = "components"
    _rereads: ClassVar[bool] = True  # what `_solve` asks of the rows
    _needs_covariance: ClassVar[bool] = False
    _dimensions_parameter: ClassVar[str] = "n_components"  # k: a count, or a share of the variance

    def _blank(self, inputs: int, samples: Array | None) -> tuple[Pipeline, State]:
        blank, exclude = super()._blank(inputs, samples), self.exclude
        return blank if exclude is None else excluding(*blank, exclude)

    def _reduction(self, inputs: int, k: int) -> list[Stage]:
        """Conditioning, then CCIPCA's reducer if there are dimensions to drop."""
        return self._conditioning(inputs) + (
            [Reducer(inputs, k, gives="reduced")] if k < inputs else []
        )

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
        """Weng's section 2.3."""
        from lobekit.estimators.ccipca import CCIPCA

        shared = ("backend", "sample_rate", "highpass", "lowpass", "notch")
        settings = {name: getattr(self, name) for name in shared}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            shares = CCIPCA(dtype="f64", **settings).fit(samples).explained_variance_ratio_
        enough = np.count_nonzero(np.cumsum(shares) < share) + 1
        return max(min(int(enough), int(np.count_nonzero(shares))), 1)

    def _begin(self, X: ArrayLike, keep: bool) -> Array:
        if self._share() is not None:
            raise self._needs_recording()
        return super()._begin(X, keep)

    def _may_scale_apart(self, pipeline: Pipeline) -> bool:
        has_axes = any(isinstance(stage, Ccipca) for stage in pipeline.stages)
        return not has_axes and pipeline.plan.named["components"].is_standardised(pipeline.format)

    def _needs_recording(self) -> ValueError:
        return ValueError(
            f"{self._dimensions_parameter} as a share of the variance needs a whole recording: "
            "call fit first, or give a count"
        )

    # Learning from a whole recording

    def _fit_afresh(self, recording: Recording, samples: Array) -> None:
        """What was excluded stays excluded, under whatever number it gets."""
        self._take_up_edits()
        patterns: Any = (
            [] if self._listed is None else excluded_patterns(self.pipeline_, self.state_)
        )
        if len(patterns):
            self.exclude = []
        super()._fit_afresh(recording, samples)
        if len(patterns):
            seek(self.pipeline_, self.state_, np.asarray(patterns))

    def _fit(self, recording: Recording) -> None:
        if not (isinstance(self.tol, Real) and self.tol >= 0):
            raise ValueError(f"tol must be zero or positive, got {self.tol!r}")
        if self._size("max_iter", MAX_ITER) == 1:
            super()._fit(recording)
            passes, settled = 1, True
        else:
            with Rows(self, recording, self._seed()) as rows:
                rows.gather(self._rereads, self._needs_covariance)
                passes, settled = self._solve(rows)
            self.n_samples_seen_, exclude = rows.given, self.__dict__.get("exclude")
            if exclude is not None:  # a cleaner starts best from the finished mixing matrix
                self.exclude = None
                self.exclude = exclude
        self.n_iter_, converged = passes, self.converged_
        if not (settled and converged):
            advice = "some components may be mixtures, and a longer recording may help"
            advice = "raise max_iter" if converged else advice
            message = (
                f"{type(self).__name__} has not converged in {passes} pass{'es' * (passes > 1)}"
            )
            warnings.warn(f"{message}: {advice}", ConvergenceWarning, stacklevel=4)

    def _seed(self) -> Any:
        seed = self.random_state or 0
        return seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed

    def _solve(self, rows: Rows) -> tuple[int, bool]:
        """Learn the rows into `state_`. Returns the passes made, and whether they were enough."""
        raise NotImplementedError

    def _adopt(self, pipeline: Pipeline, state: State, full_scale: FullScale) -> None:
        super()._adopt(pipeline, state, full_scale)
        exclude = self.__dict__.get("exclude")
        self.n_iter_, self._listed = 1, None if exclude is None else list(exclude)

    # What was learned

    @property
    def n_components_(self) -> int:
        return self._components.size

    @property
    def _components(self) -> Signal:
        self._fitted_state()
        return self.pipeline_.plan.named["components"]

    def _matrix(self, signal: Signal) -> NDArray[np.float64]:
        unit, f = self._quantizer.unit, self.pipeline_.format
        return self.pipeline_.matrix(self.state_, signal) * unit / signal.unit(f, unit)

    @property
    def components_(self) -> NDArray[np.float64]:
        """(c, d): from centred input, in its own units, to components."""
        return self._matrix(self._components)

    @property
    def mixing_(self) -> Array:
        """(d, c): how much of each component is in each input."""
        components = self.components_
        # Channels may differ in unit by more than the pseudo-inverse's tolerance.
        lengths = np.linalg.norm(components, axis=0)
        if np.count_nonzero(components.any(axis=1)) < len(lengths) or not lengths.all():
            return np.linalg.pinv(components)
        return np.linalg.pinv(components / lengths) / lengths[:, None]

    @property
    def mean_(self) -> NDArray[np.float64]:
        """(d,): what centring subtracts. Zeros behind a high-pass, which leaves no mean."""
        signal = self._components
        return self.pipeline_.mean(self.state_, signal) / self._quantizer.unit

    @property
    def whitening_(self) -> NDArray[np.float64]:
        """(k, d): from centred input to white signals. Only a model that whitens has it."""
        for signal in self._components.lineage:
            if signal.is_standardised(self.pipeline_.format):
                return self._matrix(signal)
        raise AttributeError(f"{self!r} does not whiten")

    @property
    def uncertainty_(self) -> NDArray[np.float64]:
        """(c,): each component's estimated error, in radians."""
        state, f = self._fitted_state(), self.pipeline_.format
        if not (stage := self.pipeline_.uncertain):
            raise AttributeError(f"{self!r} does not estimate its errors")
        return np.asarray(stage.uncertainty(f, state[stage.name]), np.float64) / f.signal_unit

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The conditioned input, with its mean, that best explains these components."""
        components, mixing = check_array(X), self.mixing_
        if components.shape[1] != mixing.shape[1]:
            raise ValueError(f"expected {mixing.shape[1]} components, got {components.shape[1]}")
        return components @ mixing.T + self.mean_

    # Cleaning

    @property
    def exclude(self) -> Exclude:
        """With a list, even an empty one, the outputs are the channels less these components.

        Setting or editing it on a fitted model takes effect at once. From then on it follows the
        sources: it holds the numbers that they have now, and leaves out any that is gone.
        """
        self._take_up_edits()
        if self._listed is not None:
            now = np.flatnonzero(self.state_["cleaner"]["excluded"]).tolist()
            if set(now) != set(self._listed):
                self.__dict__.update(exclude=now, _listed=list(now))
        return self.__dict__.get("exclude")

    @exclude.setter
    def exclude(self, components: Exclude) -> None:
        if self.__sklearn_is_fitted__():
            is_new = components is not None and self._listed is None
            mixing = self.mixing_ if is_new else None
            self.pipeline_, self.state_ = excluding(self.pipeline_, self.state_, components, mixing)
            self._quantizer = shared_quantizer(self.pipeline_)
            self._listed = None if components is None else list(components)
        self.__dict__["exclude"] = components

    def _take_up_edits(self) -> None:
        if self._listed is not None and list(edited := self.__dict__["exclude"]) != self._listed:
            self.exclude = edited

    def _fitted_state(self) -> State:
        self._take_up_edits()
        return super()._fitted_state()

    def excluding(self, components: Exclude) -> Self:
        """A copy with another `exclude`."""
        other = copy(self)
        other.exclude = components
        return other

    def transform(self, X: ArrayLike) -> Array:
        """The outputs for a recording, without learning. Filters start afresh on its first row."""
        if mne_raw.is_raw(X) and (exclude := self.exclude) is not None:
            return cast(Array, mne_raw.without(self, X, exclude))
        return super().transform(X)

    def clean(self, X: ArrayLike, exclude: Exclude = None) -> Array:
        """`condition(X)` less these components, or else less those of the model's own list.

        An MNE `Raw` gives a `Raw`: the data as given, unfiltered, less the components.
        """
        if exclude is None and self.exclude is not None:
            return self.transform(X)
        return self._cleaning([] if exclude is None else exclude).transform(X)

    def _cleaning(self, exclude: Exclude) -> Self:
        """A copy that is only good for `transform`. The mixing matrix takes longer to find than
        a chunk to clean, so the last one is kept."""
        state = self._fitted_state()
        key = (self.pipeline_, state.tobytes())
        if self._last_cleaning[0] != key:
            other = self.excluding([])
            self._last_cleaning = key, {name: vars(other)[name] for name in EXCLUSION}
        mask, other = mask_of(exclude, self.n_components_), object.__new__(type(self))
        other.__dict__ = vars(self) | self._last_cleaning[1]
        other.state_ = checkpoint.copy(other.state_)
        other.state_["cleaner"]["excluded"] = mask
        return other

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_last_cleaning": Learner._last_cleaning}

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        naming = ClassNamePrefixFeaturesOutMixin if self.exclude is None else OneToOneFeatureMixin
        return naming.get_feature_names_out(self, input_features)
