"""The OnlineICA estimator."""

from lobekit.estimator import Array, Estimator
from lobekit.reference.ica import Ica
from lobekit.reference.stage import Stage


class OnlineICA(Estimator):
    """Independent component analysis in one pass, with nothing to tune.

    It finds peaked and flat sources alike, follows a mixture that drifts, and starts over by
    itself when the mixture is replaced.

    Parameters
    ----------
    n_components : the number of sources, at most that of the inputs. Default: equal.
    dtype : "f64", "f32" or "fixed".
    backend : "auto", "c" or "numpy". All give the same bits.
    sample_rate, highpass, lowpass, notch : in hertz.
    full_scale : for fixed point, the float input that reaches the ADC's rail.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        dtype: str = "f32",
        backend: str = "auto",
        sample_rate: float | None = None,
        highpass: float | None = None,
        lowpass: float | None = None,
        notch: float | None = None,
        full_scale: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.dtype = dtype
        self.backend = backend
        self.sample_rate = sample_rate
        self.highpass = highpass
        self.lowpass = lowpass
        self.notch = notch
        self.full_scale = full_scale

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        components = self._size("n_components", inputs)
        if components != inputs:
            raise ValueError(f"cannot separate {components} sources from {inputs} inputs")
        return [*self._conditioning(inputs), Ica(components)]
