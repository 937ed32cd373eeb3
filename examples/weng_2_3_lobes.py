"""Weng figures 2 and 3: the lobes of three distributions, and the regions that they win."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import Array, options, print_table, save, whitening_matrix
from matplotlib.axes import Axes

from lobekit import LCA

MIXING = np.array([[1.0, 0.7], [0.2, 0.6]])
SHOWN = 2500


def distributions(n: int) -> dict[str, tuple[Array, Array]]:
    """Sources, and the directions that they are built along."""
    random = np.random.default_rng(0)
    angles = np.radians([15, 75, 135])
    arms = np.column_stack([np.cos(angles), np.sin(angles)])
    star = random.laplace(size=(n, 1)) * arms[random.integers(3, size=n)]
    return {
        "uniform": (random.uniform(-1, 1, (n, 2)), np.eye(2)),
        "Laplace": (random.laplace(size=(n, 2)), np.eye(2)),
        "not factorisable": (star + random.normal(0, 0.15, (n, 2)), arms),
    }


def draw(axes: Axes, samples: Array, lobes: Array | None = None, colours: object = "0.45") -> None:
    reach = 4 * samples.std()
    axes.scatter(*samples[:SHOWN].T, s=6, c=colours, marker="+", linewidths=0.5)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect=1)
    for lobe in [] if lobes is None else 3 * lobes:
        axes.annotate("", lobe, -lobe, arrowprops={"arrowstyle": "<->", "lw": 1.5})


if __name__ == "__main__":
    args = options(__doc__)
    figure, grid = plt.subplots(3, 3, figsize=(7.5, 7.5), layout="constrained")
    cases, rows = distributions(5000 if args.quick else 50_000), []
    for row, (name, (sources, directions)) in zip(grid, cases.items(), strict=True):
        mixed = sources @ MIXING.T
        whitening = whitening_matrix(mixed)
        white = mixed @ whitening.T
        model = LCA(len(directions), whiten=False, max_iter=1).fit(white)
        truth = directions @ (whitening @ MIXING).T
        cosines = abs(truth @ model.components_.T).max(axis=1) / np.linalg.norm(truth, axis=1)
        rows.append([name, len(truth), np.arccos(cosines.clip(max=1)).mean(), model.hit_entropy_])
        draw(row[0], sources)
        draw(row[1], mixed)
        draw(row[2], white, model.components_)
        row[0].set_ylabel(name)
    for axes, title in zip(grid[0], ["sources", "mixed", "whitened, with lobes"], strict=True):
        axes.set_title(title)
    print_table(["distribution", "lobes", "angle to the sources", "hit entropy, bits"], rows)
    save(figure, args.out / "weng-2.png")

    figure, pair = plt.subplots(1, 2, figsize=(8, 4.5), layout="constrained")
    for axes, symmetric, title in zip(pair, [True, False], ["symmetric", "one-sided"], strict=True):
        model = LCA(3 if symmetric else 6, whiten=False, symmetric=symmetric, max_iter=1).fit(white)
        draw(axes, white, colours=[f"C{lobe}" for lobe in model.predict(white[:SHOWN])])
        axes.add_patch(plt.Circle((0, 0), 1, fill=False))
        for lobe, share in zip(model.components_, model.hit_probabilities_, strict=True):
            axes.annotate("", 2.8 * lobe, (0, 0), arrowprops={"arrowstyle": "->", "lw": 1.5})
            axes.text(*3.3 * lobe, f"{share:.2f}", ha="center", va="center", backgroundcolor="w")
        axes.set_title(f"{title} lobes and their hit probabilities")
    save(figure, args.out / "weng-3.png")
