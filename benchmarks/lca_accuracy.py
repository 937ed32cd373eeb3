"""LCA's angle error on raw Laplace mixtures, with default settings: median (worst) over seeds."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lobekit import LCA
from lobekit.metrics import angle_error, laplace_mixture

CASES = [(8, 8000, 20), (25, 25_000, 20), (100, 100_000, 3), (8, 1_000_000, 5)]
VARIANTS = {
    "One pass": {"max_iter": 1},
    "in fixed point": {"max_iter": 1, "dtype": "fixed"},
    "without upkeep": {"max_iter": 1, "upkeep": "none"},
    "`fit`": {},
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Sources | Samples | Seeds |", " | ".join(VARIANTS), "|")
    print("|---" * (3 + len(VARIANTS)) + "|")
    for k, n, seeds in CASES:
        errors = np.zeros((len(VARIANTS), seeds))
        for seed in range(seeds):
            samples, mixing = laplace_mixture(k, n, 2000 + seed)
            for row, settings in zip(errors, VARIANTS.values(), strict=True):
                row[seed] = angle_error(LCA(**settings).fit(samples).components_, mixing)
        cells = " | ".join(f"{np.median(row):.3f} ({row.max():.3f})" for row in errors)
        print(f"| {k} | {n:,} | {seeds} | {cells} |", flush=True)
