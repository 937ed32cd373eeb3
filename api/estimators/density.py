"""LCA as a density estimator and novelty detector: section 2.4 of Weng et al. (2004)."""

from math import ceil
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from lobekit.estimators.estimator import Array
from lobekit.estimators.learner import Learner


class LobeDensity(Learner):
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
        return float(self._fitted_state()["novelty"]["threshold"]) / self._novelty_unit or None

    def predict(self, X: ArrayLike) -> Array:
        """Each row's winning lobe."""
        return self._place(X)[0]

    def novelty(self, X: ArrayLike) -> Array:
        """Each row's squared distance from its winning lobe's model. Larger is less usual."""
        return self._place(X)[1]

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
        threshold = novelties[-allowed] * self._novelty_unit
        threshold = round(threshold) if self.pipeline_.format.fixed else threshold
        self.state_["novelty"]["threshold"] = threshold
        return self

    def is_novel(self, X: ArrayLike) -> Array:
        """Whether each row's novelty is above the threshold."""
        if self.threshold_ is None:
            raise ValueError("there is no threshold yet: call calibrate with normal samples")
        return self.novelty(X) > self.threshold_

    @property
    def _novelty_unit(self) -> float:
        return float(self._quantizer.units["novelty"][0])

    def _place(self, X: ArrayLike) -> tuple[Array, Array]:
        """Each row's winner and novelty."""
        novelties, winners = self.signals(X)["novelty"].T
        return winners.astype(np.int64), novelties.astype(np.float64)
