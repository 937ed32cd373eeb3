"""Weng figure 4: the amnesic mean's error coefficient (eq. 15) and weights (eq. 13)."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import options, print_table, save

from lobekit.reference.amnesic import Amnesic

SCHEDULES = {f"mu = {mu}": Amnesic.constant(mu) for mu in (0, 1, 2)}
SCHEDULES["eq. 12, n1 = 20, n2 = 200"] = Amnesic(n1=20, n2=200)
LENGTHS = [10, 30, 100, 300]

if __name__ == "__main__":
    args = options(__doc__)
    noise = np.random.default_rng(0).normal(size=(LENGTHS[-1], 1000 if args.quick else 50_000))
    figure, (errors, weights) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    counts, rows = np.arange(1, LENGTHS[-1] + 1), []
    for name, amnesic in SCHEDULES.items():
        (line,) = errors.loglog(counts, [amnesic.error_coefficient(n) for n in counts], label=name)
        measured = [amnesic.mean(noise[:n]).var() for n in LENGTHS]
        errors.plot(LENGTHS, measured, "o", color=line.get_color(), markersize=4)
        weights.plot(counts, amnesic.weights(LENGTHS[-1]))
        cells = zip(LENGTHS, measured, strict=True)
        rows.append(
            [name, *(f"{n * amnesic.error_coefficient(n):.2f} ({n * m:.2f})" for n, m in cells)]
        )
    errors.set(xlabel="n", ylabel="c(n)", title="error coefficient; dots are measured")
    weights.set(xlabel="t", ylabel="weight of sample t", title=f"weights at n = {LENGTHS[-1]}")
    errors.legend()
    print_table(["n c(n) (measured)", *(f"n = {n}" for n in LENGTHS)], rows)
    save(figure, args.out / "weng-4.png")
