"""LCA as a density estimator and novelty detector: section 2.4 of Weng et al. (2004)."""

from math import ceil
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from lobekit.estimators.estimator import Array, Estimator
from lobekit.reference.lca import Lca


class LobeDensity(Estimator):
    """For an estimator that runs the `Lca` stage. Like `transform`, no method here learns."""

    @property
    def hits_(self) -> Array:
        """(c,): the samples that each lobe has won."""
        return self._fitted_state()["lca"]["hits"].astype(np.int64)

    @property
    def hit_probabilities_(self) -> Array:
        """(c,): the probability that a sample falls in each lobe's region."""
        return self.hits_ / max(self.hits_.sum(), 1)

    @property
    def hit_entropy_(self) -> float:
        """The entropy of the hits in bits: at most log2 c, when every lobe is used alike."""
        return float(entr(self.hit_probabilities_).sum() / np.log(2))

    @property
    def threshold_(self) -> float | None:
        """The novelty above which a sample is novel. None until `calibrate`."""
        return float(self._fitted_state()["lca"]["threshold"]) / self._novelty_unit or None

    def predict(self, X: ArrayLike) -> Array:
        """Each row's winning lobe."""
        return self._place(X)[0]

    def novelty(self, X: ArrayLike) -> Array:
        """Each row's squared distance from its winning lobe's model. Larger is less usual."""
        return self._place(X)[1].astype(np.float64) / self._novelty_unit

    def score_samples(self, X: ArrayLike) -> Array:
        """Minus `novelty`: as in scikit-learn, lower is less usual."""
        return -self.novelty(X)

    def calibrate(self, X: ArrayLike, false_alarm_rate: float = 0.01) -> Self:
        """Set the threshold from normal rows that the model has not learned from.

        A further row from the same distribution exceeds it with at most this probability.
        """
        if not 0 < false_alarm_rate < 1:
            raise ValueError(f"false_alarm_rate must lie between 0 and 1, got {false_alarm_rate}")
        novelties = np.sort(self._place(X)[1])
        allowed = int((len(novelties) + 1) * false_alarm_rate)
        if not allowed:
            raise ValueError(
                f"a false-alarm rate of {false_alarm_rate:g} takes at least "
                f"{ceil(1 / false_alarm_rate) - 1} rows to calibrate, got {len(novelties)}"
            )
        if not novelties[-allowed] > 0:
            raise ValueError("these rows are silent, so they give no threshold")
        self.state_["lca"]["threshold"] = novelties[-allowed]
        return self

    def is_novel(self, X: ArrayLike) -> Array:
        """Whether each row's novelty is above the threshold."""
        if self.threshold_ is None:
            raise ValueError("there is no threshold yet: call calibrate with normal samples")
        return self.novelty(X) > self.threshold_

    @property
    def _lca(self) -> Lca:
        return next(stage for stage in self.pipeline_.stages if isinstance(stage, Lca))

    @property
    def _novelty_unit(self) -> float:
        lobes = self._lca.lobes(self.pipeline_.format)
        unit = self._quantizer.unit
        for stage in self.pipeline_.stages[: self.pipeline_.stages.index(self._lca)]:
            unit = stage.unit(self.pipeline_.format, unit)
        return unit**2 / 2**lobes.energy_shift

    def _place(self, X: ArrayLike) -> tuple[Array, Array]:
        """Winners and novelties, as C gives them."""
        samples = self.quantize(X)
        position = self.pipeline_.stages.index(self._lca)
        responses, white = (self._through(count, samples) for count in (position + 1, position))
        return self._lca.score(self.pipeline_.format, white, responses)
