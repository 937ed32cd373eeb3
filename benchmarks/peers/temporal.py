"""OnlineICA's temporal learner, beside the same step with its work on blocks in CMSIS-DSP."""

from numpy.typing import NDArray
from recordings import EEG_RATE

from lobekit import OnlineICA
from lobekit.reference.formats import SIGNAL_BITS
from lobekit.reference.unmixer import COLUMN_BITS
from peers import Case


class Temporal(Case):
    name = "Temporal ICA"
    kernels = ("unmixer", "blocks")

    def model(self) -> OnlineICA:
        return OnlineICA(dtype=self.dtype, sample_rate=EEG_RATE, full_scale=4096)

    def peer_outputs(self, model: OnlineICA, outputs: NDArray) -> NDArray:
        """CMSIS-DSP's fast product rounds each term down, which loses half a step on average."""
        stage = model.pipeline_.stages[-1]
        step = 2 ** (32 + SIGNAL_BITS - COLUMN_BITS - stage.level_bits)
        return outputs + stage.inputs * step // 2 if self.dtype == "fixed" else outputs


CASES = [Temporal(dtype, "m4") for dtype in ("fixed", "f32")]
