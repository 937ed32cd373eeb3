"""Every variant of infomax in one pass, and what happens without a remedy of footnote 2."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import Array, options, print_table, save, whitening_matrix
from sklearn.decomposition import FastICA

from lobekit import Infomax
from lobekit.metrics import angle_error, laplace_mixture

SOURCES, SAMPLES, CHUNKS = 10, 20_000, 40
VARIANTS = {
    "logistic, eq. 4": {},
    "Poisson-like, penalty": {"noise": "poisson"},
    "Gaussian, eq. 5": {"transfer": "gaussian"},
    "sub-Gaussian, eq. 6": {"transfer": "subgaussian"},
    "Poisson-like, saturating": {"noise": "poisson", "transfer": "logistic"},
    "extended": {"transfer": "extended"},
    "extended, half the sources uniform": {"transfer": "extended"},
    "logistic, blocks of 32": {"block_size": 32},
    "logistic, blocks of 100": {"block_size": 100},
}


def learning_curve(model: Infomax, samples: Array, mixing: Array) -> list[float]:
    model.set_params(full_scale=4 * abs(samples).max())
    chunks = np.split(samples, CHUNKS)
    return [angle_error(model.partial_fit(chunk).components_, mixing) for chunk in chunks]


def weight_growth(penalty: float, steps: list[int]) -> list[float]:
    """The batch natural gradient of eq. 22 as printed, with r = 1. Returns the weights' lengths."""
    samples = laplace_mixture(SOURCES, 2000, seed=0)[0]
    white, identity = samples @ whitening_matrix(samples).T, np.eye(SOURCES)
    weights, lengths = identity, []
    for _ in range(max(steps)):
        u = white @ weights.T
        score = np.sign(u) / (2 * (1 + abs(u)))
        gradient = identity - score.T @ u / len(u) - 2 * penalty * weights @ weights.T
        weights = weights + 0.2 * gradient @ weights
        lengths.append(float(np.linalg.norm(weights, axis=1).mean()))
    return [lengths[step - 1] for step in steps]


if __name__ == "__main__":
    args = options(__doc__)
    seeds = range(1000, 1001 if args.quick else 1020)
    formats = ["f32"] if args.quick else ["f64", "f32", "fixed"]
    figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    rows = []
    for name, settings in list(VARIANTS.items())[: 3 if args.quick else None]:
        cases = [laplace_mixture(SOURCES, SAMPLES, seed, "uniform" in name) for seed in seeds]
        curves = np.array(
            [[learning_curve(Infomax(dtype=f, **settings), *c) for c in cases] for f in formats]
        )
        rows.append([name, *np.median(curves[..., -1], axis=1), curves[..., -1].max()])
        seen = np.arange(1, CHUNKS + 1) * SAMPLES / CHUNKS
        axes.semilogy(seen, np.median(curves[0], axis=0), label=name)
    print_table(["angle error", *formats, "worst"], rows)

    cases = [laplace_mixture(SOURCES, SAMPLES, seed) for seed in seeds]
    batch = [angle_error(FastICA(random_state=0).fit(X).components_, A) for X, A in cases]
    print(f"Batch FastICA: {np.median(batch):.3f}\n")

    steps = [10, 30, 100]
    rows = [[f"alpha = {penalty}", *weight_growth(penalty, steps)] for penalty in (0, 0.05)]
    print_table(["length of w", *(f"{step} steps" for step in steps)], rows)

    axes.set(xlabel="samples", ylabel="angle error (rad)", title=f"{SOURCES} sources, one pass")
    figure.legend(loc="outside right upper", fontsize="small")
    save(figure, args.out / "hyvarinen-learning.png")
