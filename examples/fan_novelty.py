"""Learn a fan's normal vibration, and flag the fan when it is unbalanced.

The recordings are Shawn Hymel's: three axes at 200 Hz, as one-second bursts joined end to end.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from lobekit import LCA, generate

BURST, WINDOW, HOP = 200, 100, 20  # samples


def features(path: Path) -> NDArray[np.float64]:
    """(bursts, windows, axes) of log RMS vibration. The mean is only tilt, so it is left out."""
    bursts = np.loadtxt(path, delimiter=",").reshape(-1, BURST, 3)
    return np.log(sliding_window_view(bursts, WINDOW, axis=1)[:, ::HOP].std(axis=-1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds low-normal.csv and low-unbalanced.csv")
    parser.add_argument("--dtype", default="fixed")
    parser.add_argument("--out", type=Path, default=Path("build/fan"))
    args = parser.parse_args()

    # Windows overlap within a burst, so the three sets are split between bursts.
    learn, calibrate, normal = np.split(features(args.folder / "low-normal.csv").reshape(-1, 3), 3)
    faulty = features(args.folder / "low-unbalanced.csv").reshape(-1, 3)
    model = LCA(dtype=args.dtype).fit(learn).calibrate(calibrate, false_alarm_rate=0.01)

    novelty = model.novelty(np.vstack([normal, faulty]))
    print(f"AUC: {roc_auc_score(np.arange(len(novelty)) >= len(normal), novelty):.4f}")
    print(f"False alarms: {model.is_novel(normal).sum()} of {len(normal)} normal windows")
    print(f"Detected: {model.is_novel(faulty).sum()} of {len(faulty)} unbalanced windows")
    print(f"C, with fan_score, is in {generate(model, args.out / 'c', name='fan')}")

    figure, axes = plt.subplots(figsize=(8, 3), layout="constrained")
    axes.semilogy(novelty, ".", markersize=3)
    axes.axvline(len(normal), color="0.6")
    axes.axhline(model.threshold_, color="C3", label="threshold")
    axes.set(xlabel="window: normal, then unbalanced", ylabel="novelty")
    axes.legend()
    figure.savefig(args.out / "novelty.png", dpi=110)
