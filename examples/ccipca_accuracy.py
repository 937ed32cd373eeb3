"""CCIPCA against exact PCA, as a reducer ahead of each learner, and as the paper's whitener."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import Array, options, print_table, save
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA, FastICA

from lobekit import CCIPCA, LCA, Infomax, OnlineICA
from lobekit.metrics import angle_error, laplace_mixture

INPUTS, SOURCES, NOISE = 64, 8, 0.01


def wide_mixture(n: int, seed: int, spread: float = 1) -> tuple[Array, Array]:
    """The strongest source is `spread` times the weakest, and the noise is set by the weakest."""
    random = np.random.default_rng(seed)
    mixing = random.normal(size=(INPUTS, SOURCES)) * np.geomspace(spread, 1, SOURCES)
    sources = random.laplace(scale=0.5**0.5, size=(n, SOURCES))
    return sources @ mixing.T + NOISE * SOURCES**0.5 * random.normal(size=(n, INPUTS)), mixing


def against_exact(model: CCIPCA, samples: Array) -> tuple[float, float]:
    """The largest relative error in a variance, and the largest angle between the subspaces."""
    exact, model = PCA(SOURCES).fit(samples), model.fit(samples)
    angle = subspace_angles(model.components_.T, exact.components_.T).max()
    return abs(model.explained_variance_ / exact.explained_variance_ - 1).max(), angle


if __name__ == "__main__":
    args = options(__doc__)
    n, seeds = (10_000, [1000]) if args.quick else (50_000, range(1000, 1009))
    formats = ["f32"] if args.quick else ["f64", "f32", "fixed"]

    models = {f: CCIPCA(SOURCES, dtype=f, max_iter=1) for f in formats}
    if not args.quick:
        models["as printed, f64"] = CCIPCA(
            SOURCES, orthogonalise=False, n1=20, n2=200, c=2, r=10_000, dtype="f64", max_iter=1
        )
    spreads, rows = [1, 30, 1000], []
    for name, model in models.items():
        errors = [[against_exact(model, wide_mixture(n, s, w)[0]) for s in seeds] for w in spreads]
        rows.append([name, *(f"{v:.1%}, {a:.2g}" for v, a in np.median(errors, axis=1))])
    print_table(["variance error, subspace angle", *(f"spread {w}" for w in spreads)], rows)

    def error(model: FastICA, cases: list[tuple[Array, Array]]) -> float:
        return float(np.median([angle_error(model.fit(X).components_, A) for X, A in cases]))

    cases = [wide_mixture(n, seed) for seed in seeds]
    learners = {
        "OnlineICA": OnlineICA(SOURCES, max_iter=1),
        "Infomax": Infomax(SOURCES, max_iter=1),
        "LCA": LCA(n_dimensions=SOURCES, max_iter=1),
        'LCA, whiten="ccipca"': LCA(n_dimensions=SOURCES, whiten="ccipca", max_iter=1),
    }
    rows = [
        [name, *(error(model.set_params(dtype=f), cases) for f in formats)]
        for name, model in list(learners.items())[: 1 if args.quick else None]
    ]
    print_table([f"{INPUTS} to {SOURCES}, angle error", *formats], rows)
    print(f"Batch PCA and FastICA: {error(FastICA(SOURCES, random_state=0), cases):.4f}\n")

    sizes = [8] if args.quick else [8, 25]
    squares = [[laplace_mixture(k, 1000 * k, seed) for seed in seeds] for k in sizes]
    rows = [
        [f"whiten={w!r}", *(error(LCA(whiten=w, max_iter=1), c) for c in squares)]
        for w in (True, "ccipca")
    ]
    print_table(["LCA, 1000 k samples", *(f"k = {k}" for k in sizes)], rows)

    samples = wide_mixture(n, seeds[0], spread=30)[0]
    figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
    model, chunks = CCIPCA(SOURCES), np.split(samples, n // 50)
    variances = [model.partial_fit(chunk).explained_variance_ for chunk in chunks]
    axes.loglog(np.arange(50, n + 1, 50), variances)
    axes.hlines(PCA(SOURCES).fit(samples).explained_variance_, 50, n, "k", ":", linewidth=0.8)
    axes.set(xlabel="samples", ylabel="variance", title="CCIPCA; exact PCA is dotted")
    save(figure, args.out / "ccipca.png")
