"""OnlineICA's gradient learner, beside the same step with its matrix work in CMSIS-DSP."""

from lobekit import OnlineICA
from peers import Case


class Gradient(Case):
    name = "Gradient ICA"
    kernels = ("unmixer", "outer")

    def model(self) -> OnlineICA:
        return OnlineICA(dtype=self.dtype, full_scale=4096)


CASES = [Gradient(dtype, "m4") for dtype in ("fixed", "f32")]
