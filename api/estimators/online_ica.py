"""The OnlineICA estimator."""

from lobekit.estimators.estimator import Array
from lobekit.estimators.exclusion import Exclude
from lobekit.estimators.learner import MAX_ITER, TOL, Learner
from lobekit.reference.ica import Ica
from lobekit.reference.stage import Stage


class OnlineICA(Learner):
    """Independent component analysis in one pass, with nothing to tune.

    It finds peaked and flat sources alike, follows a mixture that drifts, and starts over by
    itself when the mixture is replaced.

    Parameters
    ----------
    n_components : the number of sources, at most that of the inputs, or the share of the
        variance to keep. Default: one for each input.
    exclude : components to remove. The outputs are then the input channels without them.
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        exclude: Exclude = None,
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
        self.exclude = exclude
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
        k = self._dimensions(inputs, samples)
        return [*self._reduction(inputs, k), Ica(k, gives="components")]
