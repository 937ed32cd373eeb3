"""LCA's angle error on raw Laplace mixtures, with default settings: median (worst) over seeds."""

import numpy as np

from lobekit import LCA
from lobekit.metrics import angle_error, laplace_mixture

CASES = [(8, 8000, 20), (25, 25_000, 20), (100, 100_000, 5), (8, 1_000_000, 5)]
VARIANTS = {
    "f64": {"dtype": "f64"},
    "f32": {},
    "fixed": {"dtype": "fixed"},
    "f32, as printed": {"upkeep": "none"},
}

if __name__ == "__main__":
    print("| k | samples | seeds |", " | ".join(VARIANTS), "|")
    print("|---" * (3 + len(VARIANTS)) + "|")
    for k, n, seeds in CASES:
        errors = np.zeros((len(VARIANTS), seeds))
        for seed in range(seeds):
            samples, mixing = laplace_mixture(k, n, 2000 + seed)
            for row, settings in zip(errors, VARIANTS.values(), strict=True):
                row[seed] = angle_error(
                    LCA(max_iter=1, **settings).fit(samples).components_, mixing
                )
        cells = " | ".join(f"{np.median(row):.3f} ({row.max():.3f})" for row in errors)
        print(f"| {k} | {n:,} | {seeds} | {cells} |", flush=True)
