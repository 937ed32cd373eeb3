"""LCA on white EEG, beside the whole step written in CMSIS-DSP calls."""

import numpy as np
from numpy.typing import NDArray
from recordings import eeg
from sklearn.decomposition import PCA

from lobekit import LCA
from lobekit.codegen.render import Renderer
from peers import Case, template


class Lca(Case):
    name = "LCA"
    passes = 8  # so that every lobe is past its first thousand hits

    def model(self) -> LCA:
        return LCA(whiten=False, dtype=self.dtype, full_scale=32)

    def samples(self, k: int) -> NDArray:
        return PCA(whiten=True, svd_solver="full").fit_transform(eeg(k))

    def peer_source(self, renderer: Renderer) -> str:
        return template("lca").render(renderer.context)

    def peer_outputs(self, model: LCA, outputs: NDArray) -> NDArray:
        if self.dtype != "fixed":
            return outputs
        halves = np.ascontiguousarray(outputs).view("<i2")[:, : outputs.shape[1]]
        return (halves + 0.5) * 2 * model.pipeline_.stages[0].unit(model.pipeline_.format, 1)


CASES = [
    Lca("fixed", "m4", (8, 11, 16, 21, 32, 64)),
    *(Lca("fixed", core, (8, 21)) for core in ("m0", "m3", "m55")),
    Lca("f32", "m4", (8, 21)),
]
