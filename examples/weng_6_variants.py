"""Weng figure 6: LCA's variants beside other learners, on 100 Laplace sources."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import options, print_table, save
from weng_learners import BatchFastICA, NpcaRls, learning_curve

from lobekit import LCA, Infomax

LEARNERS = {
    "NPCA-RLS": NpcaRls,
    "extended infomax, blocks of 1000": lambda: Infomax(transfer="extended", block_size=1000),
    "extended infomax": lambda: Infomax(transfer="extended"),
    "FastICA": BatchFastICA,
    "LCA, fixed mu = 2": lambda: LCA(whiten=False, upkeep="none", mu=2),
    "LCA, dynamic mu": lambda: LCA(whiten=False, upkeep="none"),
    "LCA, eliminating cells": lambda: LCA(whiten=False, upkeep="eliminate"),
    "LCA, re-seeding": lambda: LCA(whiten=False),
}

if __name__ == "__main__":
    args = options(__doc__)
    k, runs = (3, 1) if args.quick else (100, 3)
    counts = k * np.array([20, 50, 100, 200, 500, 1000])
    figure, axes = plt.subplots(figsize=(9, 4.2), layout="constrained")
    rows = []
    for name, make in LEARNERS.items():
        errors, _ = learning_curve(make, k, counts, runs)
        axes.semilogx(counts, errors, ".-" if name.startswith("LCA") else ".--", label=name)
        rows.append([name, *errors])
    axes.set(xlabel="samples", ylabel="error, radians", ylim=0, title=f"{k} Laplace sources")
    figure.legend(loc="outside right center")
    print_table(["error after", *(f"{n:,}" for n in counts)], rows)
    save(figure, args.out / "weng-6.png")
