"""Weng figure 1: super-Gaussian, Gaussian and sub-Gaussian densities of unit variance."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import options, print_table, save
from scipy import stats

DENSITIES = {
    "Laplace": stats.laplace(scale=0.5**0.5),
    "normal": stats.norm(),
    "uniform": stats.uniform(-(3**0.5), 2 * 3**0.5),
}

if __name__ == "__main__":
    args = options(__doc__)
    figure, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
    y, rows = np.linspace(-4, 4, 1601), []
    for name, density in DENSITIES.items():
        kurtosis = float(density.stats("k"))
        samples = density.rvs(10**4 if args.quick else 10**6, random_state=0)
        rows.append([name, kurtosis, stats.kurtosis(samples)])
        axes.plot(y, density.pdf(y), label=f"{name}, kurtosis {kurtosis:g}")
    axes.set(xlabel="y", ylabel="p(y)")
    axes.legend()
    print_table(["density", "kurtosis", "measured"], rows)
    save(figure, args.out / "weng-1.png")
