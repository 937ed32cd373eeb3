"""VibrationMonitor beside scikit-learn on the same features, and what it costs on a device.

python benchmarks/vibration.py fan        (needs LOBEKIT_DATA)
python benchmarks/vibration.py machines
python benchmarks/vibration.py budgets
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, permutations
from pathlib import Path

import numpy as np
from machines import Mode, Trial, Windows, fan, join, machine
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split

from lobekit import VibrationMonitor, generate
from lobekit.profiling import Profile, profile

Array = NDArray[np.float64]
Scores = tuple[float, float, float]  # AUC, and the percentages of false alarms and of faults found

FALSE_ALARM_RATE = 0.01
SEEDS = (100, 101, 102)
MACHINES = [  # hertz, axes, modes, and the decibels by which the load varies
    (100, 2, 2, 0.5),
    (200, 3, 1, 0.5),
    (200, 3, 3, 2),
    (200, 1, 5, 0.5),
    (400, 6, 4, 1),
    (1600, 3, 3, 1),
    (12_000, 1, 3, 0.5),
    (200, 3, 3, 6),
    (200, 3, 10, 0.5),
]


def orders(parts: list[Windows]) -> Iterator[Array]:
    """The modes joined in up to six orders, and then with their windows shuffled together."""
    yield from (join(list(order)) for order in islice(permutations(parts), 6))
    yield join([np.random.default_rng(0).permutation(np.concatenate(parts))])


def score(normal: Array, faulty: Array, threshold: float) -> Scores:
    auc = roc_auc_score([0] * len(normal) + [1] * len(faulty), np.concatenate([normal, faulty]))
    return auc, 100 * np.mean(normal > threshold), 100 * np.mean(faulty > threshold)


def ours(trial: Trial, dtype: str) -> Iterator[Scores]:
    normal, faulty, rate = join(trial.normal), join(trial.faulty), trial.normal[0].shape[1]
    for samples in orders(trial.training):
        model = VibrationMonitor(rate, 1, FALSE_ALARM_RATE, dtype=dtype).fit(samples)
        yield score(model.novelty(normal), model.novelty(faulty), model.threshold_)


def peers(trial: Trial) -> Iterator[tuple[str, Scores]]:
    """They see all windows at once, and set their thresholds on a third that they do not learn.

    The mixture's size and kind of covariance are chosen by the Bayesian information criterion.
    """
    bands = VibrationMonitor(trial.normal[0].shape[1]).start(trial.normal[0].shape[2])
    training, normal, faulty = (
        bands.levels(join(parts)).reshape(sum(map(len, parts)), -1).astype(np.float64)
        for parts in (trial.training, trial.normal, trial.faulty)
    )
    learn, calibrate = train_test_split(training, test_size=1 / 3, random_state=0)
    mixtures = [
        GaussianMixture(size, covariance_type=kind, random_state=0).fit(learn)
        for size in range(1, len(trial.training) + 3)
        for kind in ("diag", "tied", "full")
    ]
    best = min(mixtures, key=lambda mixture: mixture.bic(learn))
    for peer in (best, IsolationForest(n_estimators=300, random_state=0).fit(learn)):
        threshold = np.quantile(-peer.score_samples(calibrate), 1 - FALSE_ALARM_RATE)
        novelties = (-peer.score_samples(part) for part in (normal, faulty))
        yield type(peer).__name__, score(*novelties, threshold)


def compare(trials: Iterator[Trial]) -> dict[str, Array]:
    found = defaultdict(list)
    for trial in trials:
        for dtype in ("f32", "fixed"):
            found[f"VibrationMonitor, {dtype}"] += ours(trial, dtype)
        for name, scores in peers(trial):
            found[name].append(scores)
    return {name: np.array(scores) for name, scores in found.items()}


def print_fan() -> None:
    print("| Worst over the orders | AUC | False alarms | Unbalanced flagged |\n|---|--:|--:|--:|")
    for name, scores in compare(iter([fan(Path(os.environ["LOBEKIT_DATA"]))])).items():
        auc, alarms, found = scores.T
        print(f"| {name} | {auc.min():.4f} | {alarms.max():.1f}% | {found.min():.1f}% |")


def print_machines() -> None:
    print("Hz, axes, modes, load | detector | mean and worst: AUC | false alarms, % | found, %")
    for *sizes, load in MACHINES:
        for name, scores in compare(machine(*sizes, seed, load) for seed in SEEDS).items():
            auc, alarms, found = scores.T
            print(
                f"{(*sizes, load)} | {name} | {auc.mean():.3f} {auc.min():.3f} | "
                f"{alarms.mean():.1f} {alarms.max():.1f} | {found.mean():.1f} {found.min():.1f}",
                flush=True,
            )


def budget(rate: int, axes: int, dtype: str, core: str) -> Profile:
    """The dearest case: every lobe is in use, and it is learning one window and then a merge."""
    modes = [Mode(rate, axes, seed) for seed in range(8)]
    model = VibrationMonitor(rate, dtype=dtype).fit(join([mode.run(20) for mode in modes]))
    samples = join([modes[0].run(1), modes[0].run(2, "unbalance", 30)])[: 2 * rate + 16]
    with tempfile.TemporaryDirectory() as folder:
        code = generate(model.accept_next(100), folder, target=f"cortex-{core}")
        return profile(code, samples, steps=len(samples))


def print_budgets() -> None:
    print("| Input | Core | Format | Mean load | Worst step | State | Flash | Stack |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for rate, axes, core, megahertz in ((200, 3, "m0", 16), (12_000, 1, "m4", 64)):
        for dtype in ("fixed", "f32"):
            cost, period = budget(rate, axes, dtype, core), megahertz * 1e6 / rate
            print(
                f"| {axes} at {rate:,} Hz | {core.upper()}, {megahertz} MHz | {dtype} | "
                f"{cost.mean_cycles / period:.0%} | {cost.worst_cycles / period:.0%} | "
                f"{cost.ram_bytes:,} | {cost.flash_bytes:,} | {cost.stack_bytes:,} |",
                flush=True,
            )


if __name__ == "__main__":
    tables = {"fan": print_fan, "machines": print_machines, "budgets": print_budgets}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    tables[parser.parse_args().table]()
