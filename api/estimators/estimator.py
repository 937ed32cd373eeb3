"""What all estimators share: scikit-learn's conventions around a pipeline and its state."""

from copy import copy
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted

from lobekit.estimators import cleaning
from lobekit.estimators.quantizer import Quantizer
from lobekit.estimators.running import Array, Running
from lobekit.reference import checkpoint
from lobekit.reference.conditioning import conditioning
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import Stage, State


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Running):
    """Subclasses take these parameters and their own, and say which stages they run."""

    sample_rate: float | None
    highpass: float | None
    lowpass: float | None
    notch: float | None

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        """The chain for so many inputs. `samples` is the first data, if there is any yet."""
        raise NotImplementedError

    def _blank(self, inputs: int, samples: Array | None) -> tuple[Pipeline, State]:
        try:
            pipeline = Pipeline(self.dtype, tuple(self._stages(inputs, samples)))
        except TypeError as error:
            raise ValueError(f"{self!r} has a parameter of the wrong type: {error}") from error
        return cleaning.excluding(pipeline, pipeline.blank(), self.exclude)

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
        self._note_exclusions()
        return self

    def restart_filters(self) -> Self:
        """Say that the next row starts a new recording, so that the filters do not ring."""
        state = self._fitted_state()
        self.pipeline_.restart_filters(state)
        return self

    # Using what was learned

    def transform(self, X: ArrayLike) -> Array:
        """The outputs for a recording, without learning. Filters start afresh on its first row."""
        state = checkpoint.copy(self._fitted_state())
        self.pipeline_.restart_filters(state)
        return self._quantizer.restore(self._run(state, self._checked(X), learn=False, keep=True))

    def condition(self, X: ArrayLike) -> Array:
        """X as the learner sees it: filtered and centred, in its own units."""
        samples, (head, _) = self.quantize(X), self.pipeline_.head(self.state_)
        return self._through(len(head.stages), samples) / head.output_unit(self._quantizer.unit)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The conditioned input, with its mean, that best explains these components."""
        components, mixing = check_array(X), self.mixing_
        if components.shape[1] != mixing.shape[1]:
            raise ValueError(f"expected {mixing.shape[1]} components, got {components.shape[1]}")
        return components @ mixing.T + self.mean_

    def quantize(self, X: ArrayLike) -> Array:
        """X as the C function takes it."""
        check_is_fitted(self)
        return self._quantizer(self._checked(X))

    @property
    def components_(self) -> NDArray[np.float64]:
        """(c, d): from centred input, in its own units, to components."""
        state = self._fitted_state()
        learner, unit = self.pipeline_.learner, self._quantizer.unit
        return learner.linear(state)[0] * unit / learner.output_unit(unit)

    @property
    def mixing_(self) -> Array:
        """(d, c): how much of each component is in each input."""
        components = self.components_
        # Channels may differ in unit by more than the pseudo-inverse's tolerance.
        lengths = np.linalg.norm(components, axis=0)
        if len(components) < len(lengths) or not lengths.all():
            return np.linalg.pinv(components)
        return np.linalg.pinv(components / lengths) / lengths[:, None]

    @property
    def mean_(self) -> NDArray[np.float64]:
        """(d,): what centring subtracts. Zeros behind a high-pass, which leaves no mean."""
        state = self._fitted_state()
        return self.pipeline_.linear(state)[1] / self._quantizer.unit

    @property
    def whitening_(self) -> NDArray[np.float64]:
        """(k, d): from centred input to white signals. Only a model that whitens has it."""
        state, stages = self._fitted_state(), self.pipeline_.learner.stages
        ends = [place for place, stage in enumerate(stages, 1) if stage.normalises]
        if not ends:
            raise AttributeError(f"{self!r} does not whiten")
        head = Pipeline(self.pipeline_.dtype, stages[: ends[0]])
        return head.linear(state)[0] * self._quantizer.unit / head.output_unit(self._quantizer.unit)

    @property
    def n_iter_(self) -> int:
        """Passes over the data, under FastICA's name: always one."""
        self._fitted_state()
        return 1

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

    # Cleaning

    @property
    def exclude(self) -> cleaning.Exclude:
        """With a list, even an empty one, the outputs are the channels less these components.

        Setting it on a fitted model takes effect at once, and keeps all that was learned.
        """
        return self.__dict__.get("exclude")

    @exclude.setter
    def exclude(self, components: cleaning.Exclude) -> None:
        if self.__sklearn_is_fitted__():
            is_new = components is not None and not self.pipeline_.cleans
            mixing = self.mixing_ * self._quantizer.unit if is_new else None
            pipeline, state = cleaning.excluding(self.pipeline_, self.state_, components, mixing)
            self.pipeline_, self.state_, self._runner = pipeline, state, None
            self._quantizer = Quantizer(pipeline, self.full_scale_)
        self.__dict__["exclude"] = components

    def excluding(self, components: cleaning.Exclude) -> Self:
        """A copy with another `exclude`."""
        other = copy(self)
        other.exclude = components
        return other

    def clean(self, X: ArrayLike, exclude: cleaning.Exclude = None) -> Array:
        """`condition(X)` less these components, or else less those of the model's own list."""
        exclude = self.exclude if exclude is None else exclude
        return self.excluding([] if exclude is None else exclude).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        naming = ClassNamePrefixFeaturesOutMixin if self.exclude is None else OneToOneFeatureMixin
        return naming.get_feature_names_out(self, input_features)

    def _note_exclusions(self) -> None:
        """A reset empties the list, and a device may have changed it."""
        if self.exclude is not None:
            excluded = np.flatnonzero(self.state_["cleaner"]["excluded"]).tolist()
            if set(excluded) != set(self.exclude):
                self.__dict__["exclude"] = excluded

    # Storing

    def to_bytes(self) -> bytes:
        """The checkpoint, byte for byte as the device writes it."""
        state = self._fitted_state()
        return checkpoint.encode(self.pipeline_, state)

    def load_bytes(self, data: bytes) -> Self:
        """Take up a checkpoint of this model, such as one that a device wrote."""
        check_is_fitted(self)
        self.state_ = checkpoint.decode(self.pipeline_, bytes(data))
        self._note_exclusions()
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
