"""Runs each learner for a billion samples at k = 4, and checks that it does not drift.

python benchmarks/soak.py [SAMPLES]
"""

import sys
from functools import partial

import numpy as np

from lobekit import CCIPCA, LCA, Infomax, OnlineICA
from lobekit.metrics import angle_error

BLOCK = 10**6
MIXING = np.random.default_rng(4).standard_normal((4, 4))
LEARNERS = {
    "Temporal ICA": partial(OnlineICA, sample_rate=250),
    "Gradient ICA": OnlineICA,
    "LCA": LCA,
    "Infomax": Infomax,
    "CCIPCA": CCIPCA,
}


def soak(samples: int) -> bool:
    random = np.random.default_rng(5)
    names = [(name, dtype) for name in LEARNERS for dtype in ("f32", "fixed")]
    models = [LEARNERS[name](dtype=dtype, full_scale=200.0) for name, dtype in names]
    principal_axes = np.linalg.svd(MIXING)[0]
    history = []
    for _ in range(samples // BLOCK):
        block = random.laplace(scale=0.5**0.5, size=(BLOCK, 4)) @ MIXING.T + 10
        history.append([model.partial_fit(block).components_ for model in models])

    print("| Learner | error, first tenth | last tenth | worst | swaps of order or sign |")
    print("|---|---|---|---|---|")
    steady, tenth = True, max(len(history) // 10, 1)
    for (name, dtype), seen in zip(names, np.swapaxes(history, 0, 1), strict=True):
        truth = principal_axes if name == "CCIPCA" else MIXING
        errors = np.array([angle_error(components, truth) for components in seen])
        sources = seen @ truth
        strongest = np.sign(sources) * (abs(sources) == abs(sources).max(axis=2, keepdims=True))
        swaps = int(np.diff(strongest, axis=0).any(axis=(1, 2)).sum())
        first, last = errors[:tenth].mean(), errors[-tenth:].mean()
        print(f"| {name} {dtype} | {first:.4f} | {last:.4f} | {errors.max():.4f} | {swaps} |")
        steady &= swaps == 0 and last <= 1.5 * first
    return steady


if __name__ == "__main__":
    sys.exit(not soak(int(float(sys.argv[1])) if sys.argv[1:] else 10**9))
