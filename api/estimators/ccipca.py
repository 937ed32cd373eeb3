"""The CCIPCA estimator."""

import numpy as np
from numpy.typing import NDArray

from lobekit.estimators.covariance import principal_axes
from lobekit.estimators.estimator import Array
from lobekit.estimators.learner import MAX_ITER, TOL, Learner
from lobekit.estimators.passes import Rows
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.ccipca import Ccipca
from lobekit.reference.reduction import CcipcaWhitener
from lobekit.reference.stage import Stage


class CCIPCA(Learner):
    """Candid covariance-free incremental principal component analysis, in O(dk) memory.

    Parameters
    ----------
    n_components : int or float, optional
        A count, or the share of the variance to keep, such as 0.99. The default keeps all.
    whiten : bool
        Divide each output by its standard deviation.
    orthogonalise : bool
        False lets the vectors overlap, as the printed algorithm does.
    mu : float, optional
        A fixed amnesic constant, in place of the schedule.
    n1, n2, c, r : number
        The amnesic schedule of Weng's eq. 12.
    """

    _rereads, _needs_covariance = False, True

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        whiten: bool = False,
        orthogonalise: bool = True,
        mu: float | None = None,
        n1: int = 0,
        n2: int = 60,
        c: float = 3.0,
        r: float | None = 100_000,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: int | None = None,
        dtype: str = "f32",
        backend: str = "auto",
        sample_rate: float | None = None,
        highpass: float | None = None,
        lowpass: float | None = None,
        notch: float | None = None,
        full_scale: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.orthogonalise = orthogonalise
        self.mu = mu
        self.n1 = n1
        self.n2 = n2
        self.c = c
        self.r = r
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.dtype = dtype
        self.backend = backend
        self.sample_rate = sample_rate
        self.highpass = highpass
        self.lowpass = lowpass
        self.notch = notch
        self.full_scale = full_scale

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        schedule = Amnesic(self.n1, self.n2, self.c, self.r)
        amnesic = schedule if self.mu is None else Amnesic.constant(self.mu)
        stage = CcipcaWhitener if self.whiten else Ccipca
        k = self._dimensions(inputs, samples)
        learner = stage(inputs, k, amnesic, bool(self.orthogonalise), gives="components")
        return [*self._conditioning(inputs), learner]

    def _solve(self, rows: Rows) -> tuple[int, bool]:
        """The exact answer, in a state that a device can go on from."""
        stage, f = self._components.stage, self.pipeline_.format
        variances, vectors = principal_axes(rows.covariance)
        stage.adopt(f, self.state_[stage.name], vectors[: stage.outputs], variances, rows.count)
        return 1, True

    @property
    def explained_variance_(self) -> NDArray[np.float64]:
        """(k,): the variance along each component, in the input's units squared."""
        return self._variances()[:-1]

    @property
    def explained_variance_ratio_(self) -> NDArray[np.float64]:
        """(k,): each component's share of the total variance."""
        variances = self._variances()
        return variances[:-1] / (max(variances[-1], variances[:-1].sum()) or 1)

    @property
    def residual_variance_ratio_(self) -> float:
        """The share of the total variance that the components leave out."""
        return max(1 - float(self.explained_variance_ratio_.sum()), 0.0)

    def _variances(self) -> NDArray[np.float64]:
        signal, f = self._components, self.pipeline_.format
        unit = signal.reads[0].unit(f, self._quantizer.unit)
        return signal.stage.variances(f, self.state_[signal.stage.name]) / unit**2
