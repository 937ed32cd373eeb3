"""Weng figure 5: error and time against dimension, on 1000 d samples of Laplace sources."""

import matplotlib.pyplot as plt
import numpy as np
from experiment import options, print_table, save
from weng_learners import BatchFastICA, NpcaRls, learning_curve

from lobekit import LCA, Infomax

LEARNERS = {
    "NPCA-RLS, tanh": NpcaRls,
    # tanh suits sub-Gaussian sources. This is its counterpart for super-Gaussian ones.
    "NPCA-RLS, y - tanh y": lambda: NpcaRls(lambda y: y - np.tanh(y)),
    "extended infomax": lambda: Infomax(transfer="extended"),
    "FastICA": BatchFastICA,
    "LCA as printed": lambda: LCA(whiten=False, upkeep="none"),
    "LCA": lambda: LCA(whiten=False),
}

if __name__ == "__main__":
    args = options(__doc__)
    sizes, runs = ([3], 2) if args.quick else ([2, 5, 10, 15, 20, 25], 10)
    counts = sizes[-1] * np.array([100, 200, 400, 600, 800, 1000])
    figure, (error, time, course) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
    rows = []
    for name, make in LEARNERS.items():
        finals, seconds = zip(
            *(learning_curve(make, d, [1000 * d], runs) for d in sizes), strict=True
        )
        error.semilogy(sizes, finals, ".-", label=name)
        time.semilogy(sizes, seconds, ".-")
        course.semilogy(counts, learning_curve(make, sizes[-1], counts, runs)[0], ".-")
        rows.append([name, *np.ravel(finals), seconds[-1]])
    error.set(xlabel="d", ylabel="error, radians", title="(a) error")
    time.set(xlabel="d", ylabel="CPU seconds", title="(b) time; NPCA-RLS is not compiled")
    course.set(xlabel="samples", ylabel="error, radians", title=f"(c) d = {sizes[-1]}")
    figure.legend(loc="outside right center")
    print_table(["error", *(f"d = {d}" for d in sizes), f"seconds at {sizes[-1]}"], rows)
    save(figure, args.out / "weng-5.png")
