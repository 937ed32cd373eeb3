"""How far the longest step of LCA, CCIPCA and Infomax lies above the mean, on the emulated M4.

python benchmarks/worst_step.py

The mean is that of a trained model on EEG. The worst also covers a start from blank, and a trained
model that meets silence, glitches, a duplicated channel and a change of gain.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from cortex_m import own_program
from numpy.typing import NDArray
from recordings import eeg
from sklearn.decomposition import PCA

from lobekit import CCIPCA, LCA, Infomax
from lobekit.firmware.profiler import measure

STEPS = 1200
PASSES = 4


def troubled(samples: NDArray) -> NDArray:
    parts = np.split(samples[:STEPS].copy(), 6)
    parts[0][:] = 0
    parts[1][::50] *= 1000
    parts[2][:, 0] = parts[2][:, 1]
    parts[3] *= 30
    parts[4] /= 30
    return np.vstack(parts)


def cycles(model: Any, samples: NDArray) -> NDArray:
    with tempfile.TemporaryDirectory() as scratch:
        program = own_program(model, "cortex-m4", Path(scratch, "model"))
        return measure(program, "cortex-m4", model.quantize(samples)).cycles


def main() -> None:
    print("| Step | k | Mean cycles | Worst / mean | in trouble | from blank |")
    print("|---|--:|--:|--:|--:|--:|")
    for model in (LCA(whiten=False), LCA(), CCIPCA(), Infomax()):
        name = repr(model)
        for dtype, k in (("f32", 8), ("fixed", 8), ("fixed", 19)):
            samples = eeg(k)
            if "whiten" in name:
                samples = 128 * PCA(whiten=True).fit_transform(samples)
            model.set_params(dtype=dtype, full_scale=4096).start(k)
            blank = cycles(model, samples[:STEPS])
            model.partial_fit(np.tile(samples, (PASSES, 1)))
            usual, trouble = cycles(model, samples[:STEPS]), cycles(model, troubled(samples))
            ratios = " | ".join(
                f"{run.max() / usual.mean():.2f}" for run in (usual, trouble, blank)
            )
            print(f"| `{name}`, {dtype} | {k} | {usual.mean():,.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
