"""How far the transfer function, and how far the noise h, can change before infomax fails."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import Array, options, print_table, save
from scipy.optimize import brentq
from scipy.special import expit, gammainc

from lobekit import Infomax
from lobekit.estimators.infomax import KNOTS
from lobekit.metrics import angle_error, laplace_mixture

SOURCES = 10
TRANSFER = "f' = exp(-abs(u)^p)"

# Each family: the values of its parameter p, and the estimator's settings for one of them.
FAMILIES = {
    TRANSFER: (
        [1, 1.25, 1.5, 1.75, 1.9, 2, 4],
        lambda p: {"transfer": lambda u: np.exp(-(abs(u) ** p))},
    ),
    "h = 1 + abs(u)^p": (
        [0.25, 0.5, 1, 2, 4, 8, 16],
        lambda p: {"noise": lambda u: 1 + abs(u) ** p},
    ),
    "h = p + abs(u)": (
        [0.01, 0.1, 1, 3, 10, 30, 100],
        lambda p: {"noise": "poisson", "r": p},
    ),
    "h = exp(abs(u)^p)": (
        [0.25, 0.5, 1, 1.5, 1.75, 2],
        lambda p: {"noise": lambda u: np.exp(abs(u) ** p)},
    ),
}


def gap_from_logistic(p: float) -> float:
    """The largest gap between the two transfer functions, at the scale that makes it least."""
    u, scales = np.linspace(0, 10, 500), np.geomspace(0.5, 5, 500)[:, None]
    transfer = (1 + gammainc(1 / p, (u / scales) ** p)) / 2
    return float(abs(transfer - expit(u)).max(axis=1).min())


def stability(model: Infomax) -> float:
    """E score'(u) E u^2 - 1 for a Laplace output at rest. Separation is stable only above zero."""
    size = -np.log(np.linspace(0, 1, 20_001)[1:] - 0.5 / 20_000)  # quantiles of |u| / E|u|
    table = model.start(1).pipeline_.stages[-1].score

    def score(scale: float) -> Array:
        return np.interp(scale * size, KNOTS, table)

    scale = brentq(lambda scale: np.mean(score(scale) * scale * size) - 1, 0.1, 10)
    return float(2 * scale * score(scale).mean() - 1)  # by parts, E score' = E|score| / E|u|


if __name__ == "__main__":
    args = options(__doc__)
    lengths = [20_000] if args.quick else [20_000, 200_000]
    seeds = range(1000, 1001 if args.quick else 1005)
    cases = [laplace_mixture(SOURCES, max(lengths), seed) for seed in seeds]
    figure, panels = plt.subplots(1, 4, figsize=(12, 3.2), sharey=True, layout="constrained")
    for panel, (name, (values, settings)) in zip(panels, FAMILIES.items(), strict=True):
        values = values[-1:] if args.quick else values
        rows = [[f"error after {n:,}"] for n in lengths]
        for n, row in zip(lengths, rows, strict=True):
            for p in values:
                model = Infomax(**settings(p), max_iter=1)
                row += [np.median([angle_error(model.fit(X[:n]).components_, A) for X, A in cases])]
            panel.semilogy(list(map(str, values)), row[1:], "o-", label=f"{n:,} samples")
        rows.append(["stability", *(round(stability(Infomax(**settings(p))), 2) for p in values)])
        if name == TRANSFER:
            rows.append(["gap from the logistic", *map(gap_from_logistic, values)])
        print_table([name, *(f"p = {p}" for p in values)], rows)
        panel.set(title=name, xlabel="p")
    panels[0].set(ylabel="angle error (rad)")
    panels[0].legend()
    save(figure, args.out / "hyvarinen-robustness.png")
