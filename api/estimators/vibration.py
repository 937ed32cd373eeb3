"""Watches a machine's vibration, and flags what is unlike its normal running."""

from collections.abc import Iterable, Iterator
from math import isfinite
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lobekit.estimators.estimator import BLOCK_VALUES, Array, Estimator, Recording
from lobekit.reference import alarm, checkpoint, modes
from lobekit.reference.alarm import Alarm
from lobekit.reference.bands import NARROWEST, Bands
from lobekit.reference.modes import Modes
from lobekit.reference.pipeline import BadSampleError
from lobekit.reference.stage import Stage
from lobekit.reference.threshold import Threshold

USUAL_BANDS = 16
FIRST_SPREAD = 1.0  # decibels: any wider, and modes that take turns from the start share a lobe
LEAST_SPREAD = 0.5  # decibels: no machine or sensor stays steadier than this for long
USUAL_NOVELTY = 1  # no threshold lies lower


class VibrationMonitor(Estimator):
    """Learns the normal modes of a machine from raw samples, and flags windows that fit none.

    `fit` takes all of its rows as normal running. `partial_fit` and `stream` do as a device does:
    from blank they learn the first `learning_windows` windows, and from then on they only watch,
    so that a fault never becomes normal. `accept` and `accept_next` add a mode later.

    `stream` and `transform` give a row for each sample, which is zero except at a window's end.
    There it holds the status (1 learning, 2 normal, 3 novel), the novelty, the nearest mode, and
    the axis, band and size of the largest deviation.

    Parameters
    ----------
    sample_rate : float
        In hertz. It must be given.
    window : float
        The seconds that each verdict covers.
    false_alarm_rate : float
        The share of normal windows that may be flagged.
    learning_windows : int
        How many windows a blank model takes as normal. If the last of them is in a mode that has
        had fewer than 64, learning goes on until it has.
    n_bands : int
        For each axis. By default 16, or fewer if a window holds under 256 samples.
    n_lobes : int
        The most modes that it tells apart. Beyond that, it merges the two that are most alike.
    dtype, backend, highpass, lowpass, notch, full_scale
        As for every estimator. It needs no filter to remove gravity.
    """

    # Each of these moves every band's level.
    _rigid = Estimator._rigid | {"sample_rate", "window", "highpass", "lowpass", "notch"}

    def __init__(
        self,
        sample_rate: float | None = None,
        window: float = 1.0,
        false_alarm_rate: float = 0.01,
        *,
        learning_windows: int = 600,
        n_bands: int | None = None,
        n_lobes: int = 8,
        dtype: str = "f32",
        backend: str = "auto",
        highpass: float | None = None,
        lowpass: float | None = None,
        notch: float | None = None,
        full_scale: float | None = None,
    ) -> None:
        self.sample_rate: Any = sample_rate
        self.window, self.false_alarm_rate = window, false_alarm_rate
        self.learning_windows, self.n_bands, self.n_lobes = learning_windows, n_bands, n_lobes
        self.dtype, self.backend, self.full_scale = dtype, backend, full_scale
        self.highpass, self.lowpass, self.notch = highpass, lowpass, notch

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        if self.sample_rate is None:
            raise ValueError("a window is in seconds, so VibrationMonitor needs sample_rate")
        conditioning = self._conditioning(inputs, centre=False)
        if not (isinstance(self.window, Real) and isfinite(self.window) and self.window > 0):
            raise ValueError(f"window must be a positive number of seconds, got {self.window!r}")
        length = round(self.window * self.sample_rate)
        count = self._size("n_bands", min(max(length // (2 * NARROWEST), 2), USUAL_BANDS))
        bands = Bands(inputs, length, count, modes.FINAL_STEPS, gives="levels")
        lobes = Modes(
            bands.outputs,
            self._size("n_lobes", 8),
            self.learning_windows,
            FIRST_SPREAD,
            LEAST_SPREAD,
            length,
            count,
            gives="place",
        )
        return [
            *conditioning,
            bands,
            lobes,
            Threshold(
                lobes.outputs, self.false_alarm_rate, USUAL_NOVELTY, lobes.gate, gives="threshold"
            ),
            Alarm(lobes.outputs, inputs, reads=("place", "threshold"), gives="alarm"),
        ]

    # Learning

    def accept(self, X: ArrayLike) -> Self:
        """Learn that the recording X is normal too, and from then on only watch."""
        with self._all_or_nothing():
            self.state_, samples = checkpoint.copy(self._fitted_state()), self._checked(X)
            self._fit(lambda: [samples])
        return self

    def accept_next(self, windows: int) -> Self:
        """Take the next so many windows as normal, as `NAME_accept` does. 0 ends learning."""
        self._stage("place").accept(self.pipeline_.format, self.state_["modes"], windows)
        return self

    def _fit(self, recording: Recording) -> None:
        seen = self.n_samples_seen_
        self.resume().restart_filters().accept_next(modes.LONGEST_LESSON)._pass(recording)
        self._check_modes(
            enough=self.n_samples_seen_ - seen >= modes.ESTABLISHED * self._bands.length
        )
        self.accept_next(0).restart_filters()

    _resume = _fit

    def _check_modes(self, enough: bool = True) -> None:
        if not (enough and self.n_modes_):
            raise ValueError(
                f"no normal mode has been learned: that takes at least {modes.ESTABLISHED} similar "
                f"windows of {self._bands.length:,} samples, and a few hundred are better"
            )

    # One value for each whole window. Like `transform`, none of these learns.

    def novelty(self, X: ArrayLike) -> Array:
        """(windows,): the mean square of the deviations from the nearest mode. About 1 is usual."""
        return self._places(X)[:, modes.DISTANCE]

    def is_novel(self, X: ArrayLike) -> Array:
        """(windows,): whether the novelty is above `threshold_`."""
        return self.novelty(X) > self.threshold_

    def predict(self, X: ArrayLike) -> Array:
        """(windows,): the nearest normal mode."""
        return self._places(X)[:, modes.LOBE].astype(np.int64)

    def deviations(self, X: ArrayLike) -> Array:
        """(windows, axes, bands): how much louder each band is than its mode, in spreads."""
        return self._by_axis(self._places(X)[:, modes.DEVIATIONS :])

    def levels(self, X: ArrayLike) -> Array:
        """(windows, axes, bands): each band's mean square, in decibels above one input unit."""
        levels = self._by_axis(self._each_window(X, "levels"))
        return levels - self._bands.reference_level(self._quantizer.units["channels"])

    def _places(self, X: ArrayLike) -> Array:
        self._check_modes()
        return self._each_window(X, "place")

    def _each_window(self, X: ArrayLike, signal: str) -> Array:
        """A signal at the end of each window. Blocks keep the rest from filling the memory."""
        state, samples, length = self._restarted(), self._checked(X), self._bands.length
        rows, found = max(BLOCK_VALUES // self._bands.outputs, 1), []
        for first in range(0, max(len(samples), 1), rows):
            try:
                records = self._run(state, samples[first : first + rows], False, True, signals=True)
            except BadSampleError as error:
                raise BadSampleError(first + error.row) from None
            found.append(records[signal][(-first - 1) % length :: length].copy())
        return self._quantizer.restore(np.concatenate(found), signal)

    def _by_axis(self, features: Array) -> Array:
        return features.reshape(-1, self._bands.bands, self.n_features_in_).transpose(0, 2, 1)

    # What was learned

    @property
    def threshold_(self) -> float:
        """The novelty above which a window is novel."""
        state, f = self._fitted_state(), self.pipeline_.format
        value = self._stage("threshold").respond(f, state["threshold"], None)
        return float(value[0] / f.signal_unit)

    @property
    def hits_(self) -> Array:
        """(n_lobes,): the windows that each lobe has learned from. A mode is a lobe with 16."""
        return self._fitted_state()["modes"]["hits"].astype(np.int64)

    @property
    def n_modes_(self) -> int:
        """How many normal modes it knows."""
        return int(np.count_nonzero(self.hits_ >= modes.ESTABLISHED))

    @property
    def window_seconds_(self) -> float:
        """`window`, rounded to whole samples."""
        return self._bands.length / self.sample_rate

    @property
    def band_edges_(self) -> Array:
        """(bands + 1,) in hertz."""
        return self._bands.edges * self.sample_rate

    @property
    def _bands(self) -> Bands:
        return self._stage("levels")

    def _stage(self, signal: str) -> Any:
        self._fitted_state()
        return self.pipeline_.plan.named[signal].stage

    # What the command line shows

    _gives = "a verdict on each window"
    _view = "vibration"
    _events = True

    def _apply(self, blocks: Iterable[Array | None], learn: bool) -> Iterator[Array]:
        if not learn:
            self._check_modes()
            self.accept_next(0)
        return super()._apply(blocks, learn)

    def _columns(self) -> list[str]:
        return ["end", "novel", "novelty", "mode", "axis", "low_hz", "high_hz", "deviation"]

    def _tabulate(self, outputs: Iterable[Array]) -> Iterator[Array]:
        edges, seen = self.band_edges_.round(2), 0
        for block in outputs:
            rows = np.flatnonzero(block[:, 0])
            status, novelty, mode, axis, band, deviation = block[rows].T
            low, high = edges[band.astype(int)], edges[band.astype(int) + 1]
            ends, novel = (seen + rows + 1) / self.sample_rate, status == alarm.NOVEL
            yield np.column_stack([ends, novel, novelty, mode, axis, low, high, deviation])
            seen += len(block)

    def _status(self) -> dict[str, Any]:
        return {"modes": self.n_modes_, "threshold": round(self.threshold_, 2)}
