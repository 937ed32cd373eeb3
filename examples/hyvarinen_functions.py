"""Hyvärinen figures 1 and 2: three transfer functions, and three noise functions."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import options, print_table, save

from lobekit.information import TRANSFERS, equivalent_noise, poisson_noise

STYLES = {"logistic": "-", "gaussian": "--", "subgaussian": ":"}

if __name__ == "__main__":
    args = options(__doc__)
    u = np.linspace(-6, 6, 1201)

    figure, axes = plt.subplots(figsize=(5, 3.6), layout="constrained")
    for name, style in STYLES.items():
        axes.plot(u, TRANSFERS[name](u), style, label=name)
    axes.set(xlabel="u", ylabel="f(u)", title="transfer functions, eq. 4 to 6")
    axes.legend()
    gaps = [[name, abs(TRANSFERS[name](u) - TRANSFERS["logistic"](u)).max()] for name in STYLES]
    print_table(["transfer function", "largest gap from the logistic"], gaps[1:])
    save(figure, args.out / "hyvarinen-1.png")

    noises = {"Poisson-like": poisson_noise(r=1)}
    noises |= {name: equivalent_noise(name) for name in ("gaussian", "subgaussian")}
    figure, axes = plt.subplots(figsize=(5, 3.6), layout="constrained")
    for (name, h), style in zip(noises.items(), STYLES.values(), strict=True):
        axes.plot(u, h(u) / h(np.zeros(1)), style, label=name)
    axes.set(xlabel="u", ylabel="h(u) / h(0)", ylim=(0, 20), title="noise variances")
    axes.legend()
    places = np.array([1.0, 2, 4, 6])
    rows = [[name, *h(places) / h(np.zeros(1))] for name, h in noises.items()]
    print_table(["h(u) / h(0)", *(f"u = {place:g}" for place in places)], rows)
    save(figure, args.out / "hyvarinen-2.png")
