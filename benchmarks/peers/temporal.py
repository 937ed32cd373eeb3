"""OnlineICA's temporal learner, beside the same step with its work on blocks in CMSIS-DSP."""

from recordings import EEG_RATE

from lobekit import OnlineICA
from peers import Case


class Temporal(Case):
    name = "Temporal ICA"
    kernels = ("unmixer", "blocks")

    def model(self) -> OnlineICA:
        return OnlineICA(dtype=self.dtype, sample_rate=EEG_RATE, full_scale=4096)


CASES = [Temporal(dtype, "m4") for dtype in ("fixed", "f32")]
