"""Cleans EEG with nobody watching."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, clone

from lobekit import mne_raw
from lobekit.estimators.estimator import Array, Estimator
from lobekit.estimators.quantizer import FullScale, Recording, choose_full_scale
from lobekit.reference.auto_cleaner import ArtefactRemover
from lobekit.reference.filter import Filter
from lobekit.reference.stage import Stage, State
from lobekit.summary import channel_names

NO_FILTERS = dict.fromkeys(("highpass", "lowpass", "notch"))


class AutoCleaner(OneToOneFeatureMixin, Estimator):
    """Removes blinks, muscle and motion from EEG, and leaves calm signal exactly as it is.

    It learns what is usual as it runs, and needs no calibration. Offset, drift and mains hum do
    not disturb it. They stay in the output unless filters are given.

    Parameters
    ----------
    sample_rate : float
        In hertz, from 100 to 5,000. An MNE `Raw` brings its own.
    """

    _gives = "cleaned channels"
    _view = "cleaning"

    def __init__(
        self,
        sample_rate: float | None = None,
        *,
        highpass: float | None = None,
        lowpass: float | None = None,
        notch: float | None = None,
        dtype: str = "f32",
        backend: str = "auto",
        full_scale: FullScale = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.highpass = highpass
        self.lowpass = lowpass
        self.notch = notch
        self.dtype = dtype
        self.backend = backend
        self.full_scale = full_scale

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        if self.sample_rate is None:
            raise ValueError("AutoCleaner needs sample_rate (--rate), in hertz")
        stages = [
            replace(stage, gives="filtered") if isinstance(stage, Filter) else stage
            for stage in self._conditioning(inputs, centre=False)
        ]
        reads = ("filtered" if self._has_filters else "channels", "channels")
        return [*stages, ArtefactRemover(inputs, self.sample_rate, reads=reads, gives="cleaned")]

    @property
    def _has_filters(self) -> bool:
        return any(getattr(self, name) is not None for name in NO_FILTERS)

    # Whole recordings

    def fit_transform(self, X: ArrayLike, y: None = None) -> Any:
        """Clean a recording from cold, as a device would, but with the delay taken out."""
        if mne_raw.is_raw(X) and self._has_filters:
            self.fit(X)
            return self._unfiltered().fit_transform(X)
        with self._all_or_nothing():
            samples = self._first_samples(X)
            self._start_for(lambda: [samples], samples.shape[1])
            if mne_raw.is_raw(X):
                mne_raw.note_units(self, X)
            return self._cleaned(X, samples)

    def transform(self, X: ArrayLike) -> Any:
        """Clean a recording, starting from what was learned, with the delay taken out.

        A copy of the model does the work, and goes on adapting unless the model is frozen.
        """
        self._fitted_state()
        if mne_raw.is_raw(X) and self._has_filters:
            return self._unfiltered().fit(X).transform(X)
        return copy(self)._cleaned(X, self._checked(X))

    def clean(self, X: ArrayLike) -> Any:
        """`transform`, or for a model that has learned nothing yet, `fit_transform` on a copy."""
        return self.transform(X) if self.__sklearn_is_fitted__() else clone(self).fit_transform(X)

    def condition(self, X: ArrayLike) -> Array:
        """X after the filters alone."""
        return self.signals(X)["filtered" if self._has_filters else "channels"]

    def _start_for(self, recording: Recording, inputs: int) -> None:
        """Become blank, with a scale that suits the recording."""
        blank, scale = self._blank(inputs, None), self.full_scale
        if self.dtype == "fixed" and scale is None:
            scale = choose_full_scale(recording, apart=False)
        self._adopt(*blank, scale)

    def _unfiltered(self) -> AutoCleaner:
        """Causal filters would distort the evoked responses in a Raw."""
        return clone(self).set_params(**NO_FILTERS)

    def _cleaned(self, X: Any, samples: Array) -> Any:
        blocks = mne_raw.stretches(X, samples) if mne_raw.is_raw(X) else [samples]
        cleaned = np.concatenate([*self._apply(blocks, learn=True)])
        return mne_raw.replaced(self, X, cleaned) if mne_raw.is_raw(X) else cleaned

    def _apply(self, blocks: Iterable[Array | None], learn: bool) -> Iterator[Array]:
        """Aligned with the input. Adapting is part of cleaning, so it goes on without `learn`."""
        for paused, stretch in groupby(blocks, lambda block: block is None):
            if not paused:
                yield from self.restart_filters()._aligned(stretch)

    def _aligned(self, blocks: Iterable[Any]) -> Iterator[Array]:
        """A copy is fed the last row again, to push out the rows that are still held."""
        early = self.delay_
        for block in blocks:
            yield self._quantizer.restore(self._continue(block, keep=True, checked=True))[early:]
            early = max(early - len(block), 0)
        yield copy(self).stream(np.repeat(block[-1:], self.delay_, axis=0))[early:]

    # What it has found

    @property
    def _remover(self) -> tuple[Any, State]:
        state = self._fitted_state()
        return self.pipeline_.parts(state)[-1]

    @property
    def delay_(self) -> int:
        """The samples by which `stream` is late: 125 ms, rounded down."""
        return int(self._remover[0].delay)

    @property
    def bad_channels_(self) -> NDArray[np.bool_]:
        """(d,): whether each channel is flat, railed or noisy, as of now."""
        return np.asarray(self._remover[1]["fault"] != 0)

    @property
    def removing_(self) -> float:
        """The share of the signal's amplitude that was removed in about the last second."""
        (stage, state), f = self._remover, self.pipeline_.format
        return float(stage.removing(f, state)) / f.signal_unit

    def _columns(self) -> list[str]:
        return channel_names(self)

    def _status(self) -> dict[str, Any]:
        bad = np.compress(self.bad_channels_, channel_names(self))
        return {"bad_channels": bad.tolist(), "removing": round(self.removing_, 2)}
