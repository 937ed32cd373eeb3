"""The learners that figures 5 and 6 compare, and how they are scored."""

import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from experiment import Array, whitening_matrix
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from lobekit.metrics import angle_error, laplace_mixture


class NpcaRls:
    """Nonlinear PCA by recursive least squares, for white input. A baseline, in NumPy alone.

    It minimises the sum of forgetting^age |x - W' g(W x)|^2.
    """

    def __init__(self, g: Callable[[Array], Array] = np.tanh, forgetting: float = 0.998) -> None:
        self.g, self.forgetting = g, forgetting

    def partial_fit(self, samples: Array) -> None:
        if not hasattr(self, "components_"):
            self.components_, self.inverse = np.eye(samples.shape[1]), np.eye(samples.shape[1])
        for x in samples:
            z = self.g(self.components_ @ x)
            h = self.inverse @ z
            total = self.forgetting + z @ h
            self.components_ += np.outer(h / total, x - z @ self.components_)
            self.inverse = (self.inverse - np.outer(h, h) / total) / self.forgetting


class BatchFastICA:
    """scikit-learn's FastICA, run afresh on all the samples so far."""

    def __init__(self) -> None:
        self.seen: list[Array] = []

    def partial_fit(self, samples: Array) -> None:
        self.seen.append(samples)
        seen = np.vstack(self.seen)
        whitening = whitening_matrix(seen)  # FastICA's own loses rank on input that is white
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            ica = FastICA(random_state=0, whiten=False).fit(seen @ whitening.T)
        self.components_ = ica.components_ @ whitening


def learning_curve(
    make: Callable[[], Any], k: int, counts: Iterable[int], runs: int
) -> tuple[Array, float]:
    """The mean angle error after so many exactly whitened samples, and CPU seconds for a run.

    Eliminated lobes are left out of the error.
    """
    ends = list(counts)
    errors, seconds = np.zeros((runs, len(ends))), []
    for run in range(runs):
        samples, mixing = laplace_mixture(k, ends[-1], seed=1000 + run)
        whitening, learner, spent = whitening_matrix(samples), make(), 0.0
        for index, chunk in enumerate(np.split(samples @ whitening.T, ends[:-1])):
            started = time.process_time()
            learner.partial_fit(chunk)
            spent += time.process_time() - started
            alive = learner.hits_ > 0 if hasattr(learner, "hits_") else slice(None)
            errors[run, index] = angle_error(learner.components_[alive], whitening @ mixing)
        seconds.append(spent)
    return errors.mean(axis=0), min(seconds)
