"""What the reruns of the papers' experiments share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float64]


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="run a small version")
    parser.add_argument("--out", type=Path, default=Path("build/figures"), help="figure folder")
    return parser.parse_args()


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|")
    print()


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    plt.close(figure)
    print(f"Saved {path}")


def whitening_matrix(samples: Array) -> Array:
    """Exact PCA whitening (section 2.3), so that a comparison is of the learners alone."""
    variances, axes = np.linalg.eigh(np.cov(samples.T))
    return (axes / np.sqrt(np.maximum(variances, 1e-12 * variances[-1]))).T
