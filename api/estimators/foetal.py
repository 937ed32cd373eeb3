"""The FoetalMonitor estimator."""

from collections.abc import Iterable, Iterator
from math import nan
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lobekit.estimators.estimator import Array, Estimator
from lobekit.reference.beat_finder import BEAT
from lobekit.reference.foetal import foetal_stages
from lobekit.reference.hearts import REPORT
from lobekit.reference.stage import Stage

FEWEST_LEADS, MOST_LEADS = 2, 8
SLOWEST, FASTEST = 250, 1024  # sample rates


class FoetalMonitor(Estimator):
    """A baby's heartbeats and heart rate, from 2 to 8 ECG leads on the mother's abdomen.

    It starts from blank, takes any unit, and has nothing to tune. It gives no foetal beats or rate
    unless it finds two hearts, of which the baby's is at least a tenth faster. A missing value,
    NaN, repeats the one before it. This is not a medical device.

    Parameters
    ----------
    sample_rate : float
        From 250 to 1,024 Hz. It must be given.
    highpass, lowpass : float
        The band that it works in. Default: 18 to 70 Hz.
    notch : float
        The mains frequency, 50 or 60 Hz. Default: both.
    """

    _scales_channels_apart = True
    _gives = "foetal beats"
    _view = "foetal"
    _events = True

    def __init__(
        self,
        sample_rate: float | None = None,
        *,
        dtype: str = "f32",
        backend: str = "auto",
        highpass: float | None = None,
        lowpass: float | None = None,
        notch: float | None = None,
        full_scale: float | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.dtype = dtype
        self.backend = backend
        self.highpass = highpass
        self.lowpass = lowpass
        self.notch = notch
        self.full_scale = full_scale

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        rate: Any = self.sample_rate
        if not (isinstance(rate, Real) and SLOWEST <= float(rate) <= FASTEST):
            raise ValueError(
                f"FoetalMonitor needs a sample_rate of {SLOWEST} to {FASTEST:,} Hz, got {rate}"
            )
        if not FEWEST_LEADS <= inputs <= MOST_LEADS:
            raise ValueError(
                f"FoetalMonitor takes {FEWEST_LEADS} to {MOST_LEADS} leads, one in each column, "
                f"got {inputs}"
            )
        filters = self.highpass, self.lowpass, self.notch
        return foetal_stages(inputs, self.dtype == "fixed", float(rate), *filters)

    def detect(self, X: ArrayLike) -> NDArray[np.int64]:
        """Learn from further rows, and return the foetal beats that were reported meanwhile.

        They are sample numbers since the first row that the monitor saw. Each is reported `delay_`
        samples after it happened, and is never revised.
        """
        reports = self.stream_raw(X)
        return self._beats(reports, self.n_samples_seen_ - len(reports))

    @property
    def heart_rate_(self) -> float:
        """The baby's beats a minute, or NaN when there is no rate."""
        return self._latest("heart_rate") or nan

    @property
    def maternal_rate_(self) -> float:
        """The mother's beats a minute, or NaN when there is no rate."""
        return self._latest("maternal_rate") or nan

    @property
    def quality_(self) -> float:
        """From 0 to 1. The baby's beats and rate are given while it is at least 0.5."""
        return self._latest("quality")

    @property
    def delay_(self) -> int:
        """The samples by which beats are late: just under two seconds."""
        self._fitted_state()
        return self.pipeline_.plan.output.delay

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        return np.array(["beat", *REPORT], dtype=object)

    def _latest(self, name: str) -> float:
        return float(self._fitted_state()["hearts"][name]) / self.pipeline_.format.signal_unit

    def _beats(self, reports: Array, first_row: int) -> NDArray[np.int64]:
        return np.flatnonzero(reports[:, BEAT]) + (first_row - self.delay_)

    def _replay(self, X: ArrayLike) -> dict[str, Array]:
        """Like `signals`, but learning as it goes. The model is not changed."""
        records = self._run(self._restarted(), self._checked(X), True, True, signals=True)
        return {
            name: self._quantizer.restore(records[name], name) for name in records.dtype.names or ()
        }

    # Missing values

    def _first_samples(self, X: ArrayLike) -> Array:
        return _filled(super()._first_samples(X), None)

    def _checked(self, X: Any) -> Array:
        first_filter, unit = self.state_["highpass"], self._quantizer.units["channels"]
        previous = first_filter["previous"] / unit if first_filter["primed"] else None
        return _filled(super()._checked(X), previous)

    # The command line

    def _apply(self, blocks: Iterable[Array | None], learn: bool) -> Iterator[Array]:
        """It always learns, since no two recordings have the same beats."""
        self.restart_filters()
        return super()._apply(blocks, learn=True)

    def _tabulate(self, outputs: Iterable[Array]) -> Iterator[Array]:
        row = 0
        for reports in outputs:
            beats = self._beats(reports, row)
            row += len(reports)
            yield np.c_[beats / (self.sample_rate or 1), beats, reports[reports[:, BEAT] > 0, 1:]]

    def _columns(self) -> list[str]:
        return ["time", "sample", *REPORT]

    def _status(self) -> dict[str, Any]:
        rates = {name: round(self._latest(name), 1) or None for name in REPORT[:2]}
        return rates | {"quality": round(self.quality_, 2)}


def _filled(samples: Array, previous: Array | None) -> Array:
    """Each NaN replaced by the value before it or, at the very start, by the first that follows."""
    missing = np.isnan(samples)
    if not missing.any():
        return samples
    if previous is None:
        previous = np.take_along_axis(samples, missing.argmin(axis=0)[None], axis=0)[0]
    rows = np.where(missing, 0, np.arange(1, len(samples) + 1)[:, None])
    known = np.vstack([np.where(np.isnan(previous), 0, previous), samples])
    return np.take_along_axis(known, np.maximum.accumulate(rows), axis=0)
