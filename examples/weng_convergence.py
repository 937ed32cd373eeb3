"""Weng section 2.12: is a lobe's squared error about 2 k sigma / t after t hits?"""

import matplotlib.pyplot as plt
import numpy as np
from experiment import Array, options, print_table, save

from lobekit import LCA


def sources(k: int, n: int, seed: int) -> Array:
    return np.random.default_rng(seed).laplace(scale=0.5**0.5, size=(n, k))


def true_lobe(k: int) -> tuple[float, float]:
    """Its length, and k sigma: the total variance of the observations l y that it averages."""
    samples = sources(k, 200_000, seed=0)
    squares = (samples**2).max(axis=1)
    return squares.mean(), (squares * (samples**2).sum(axis=1)).mean() - squares.mean() ** 2


def squared_errors(model: LCA, k: int, length: float, hits: Array, seed: int) -> list[float]:
    """The mean, over sources, of |v - lambda h|^2 for the nearest lobe v."""
    errors = []
    for chunk in np.split(sources(k, k * hits[-1], seed), k * hits[:-1]):
        model.partial_fit(chunk)
        lobes = abs(model.components_) * model.state_["lca"]["lengths"][:, None]
        errors.append(((lobes[:, None] - length * np.eye(k)) ** 2).sum(axis=2).min(axis=0).mean())
    return errors


VARIANTS = {
    "mu = 0": {"upkeep": "none", "mu": 0},
    "mu = 2": {"upkeep": "none", "mu": 2},
    "mu = 2, re-seeding": {"mu": 2},
}

if __name__ == "__main__":
    args = options(__doc__)
    sizes, runs = ([3], 2) if args.quick else ([8, 25], 20)
    hits = np.array([100, 300, 1000] if args.quick else [100, 300, 1000, 3000, 10_000])
    figure, grid = plt.subplots(
        1, len(sizes), figsize=(9, 3.6), layout="constrained", squeeze=False
    )
    rows = []
    for axes, k in zip(grid[0], sizes, strict=True):
        length, variance = true_lobe(k)
        estimate = 2 * variance / hits
        axes.loglog(hits, estimate, "k--", label="2 k sigma / t")
        for name, settings in VARIANTS.items():
            models = [LCA(whiten=False, dtype="f64", **settings) for _ in range(runs)]
            errors = [squared_errors(m, k, length, hits, seed) for seed, m in enumerate(models, 1)]
            axes.loglog(hits, np.mean(errors, axis=0), ".-", label=name)
            stuck = sum(abs(model.components_).max(axis=0).min() < 0.8 for model in models)
            rows.append([k, name, *np.mean(errors, axis=0) / estimate, f"{stuck} of {runs}"])
        axes.set(xlabel="t, hits for each lobe", ylabel="squared error", title=f"k = {k}")
    axes.legend()
    print_table(["k", "error / estimate", *(f"t = {t}" for t in hits), "miss a source"], rows)
    save(figure, args.out / "weng-convergence.png")
