"""FoetalMonitor on set A of the PhysioNet/CinC Challenge 2013, from blank, and its cost.

LOBEKIT_DATA=recordings python benchmarks/foetal.py [--each] [--cost]
"""

import argparse
import os
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import wfdb
from numpy.typing import NDArray

import lobekit
from lobekit.profiling import profile

RATE = 1000
FIRST, LAST = 15 * RATE, 58 * RATE  # the part that is scored: time to learn, and to report
TOLERANCE = 50  # samples between a beat and its annotation
WINDOW = 5 * RATE
FULL_SCALE = 4096  # microvolts
CLOCK = 64e6


class Score(NamedTuple):
    f1: float
    windows: int
    rated: int  # windows with a foetal rate
    right: int  # those in which it is within 5 a minute of the annotated rate


def load(header: Path) -> tuple[NDArray, NDArray]:
    beats = wfdb.read_annotations(header.with_suffix(".fqrs")).sample
    return lobekit.read(header).data, beats


def score(samples: NDArray, annotated: NDArray, dtype: str) -> Score:
    """A window ends at each second, and is held against the rate that is shown at that moment."""
    monitor = lobekit.FoetalMonitor(RATE, dtype=dtype, full_scale=FULL_SCALE)
    found, errors = [], []
    for end in range(RATE, len(samples) + 1, RATE):
        found.extend(monitor.detect(samples[end - RATE : end]))
        if end > FIRST:
            recent = annotated[(annotated > end - WINDOW) & (annotated <= end)]
            errors.append(abs(monitor.heart_rate_ - 60 * RATE / np.median(np.diff(recent))))
    last = len(samples) - (60 * RATE - LAST)
    ours, theirs = (b[(b > FIRST) & (b < last)] for b in (np.array(found), annotated))
    matched = (abs(ours[:, None] - theirs) <= TOLERANCE).any(axis=0).sum()
    f1 = 2 * matched / (len(ours) + len(theirs))
    return Score(
        f1, len(errors), int(np.isfinite(errors).sum()), int(np.less_equal(errors, 5).sum())
    )


def retaken(samples: NDArray, annotated: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """The record in each order of its leads, and begun up to three seconds later."""
    random = np.random.default_rng(7)
    for order in permutations(range(samples.shape[1])):
        start = random.integers(3 * RATE)
        yield samples[start:, order], annotated - start


def print_row(name: str, dtype: str, scores: list[Score]) -> None:
    f1, windows, rated, right = np.transpose(scores)
    shares = f"{rated.sum() / windows.sum():.1%} | {right.sum() / max(rated.sum(), 1):.1%}"
    print(f"| {name} | {dtype} | {f1.mean():.3f} | {f1.min():.2f} | {shares} |")


def print_accuracy(folder: Path, each: bool) -> None:
    records = {path.stem: load(path) for path in sorted(folder.glob("set-a/*.hea"))}
    held_out = list(records)[1::3]
    groups = {
        "{} tuned on": [name for name in records if name not in held_out],
        "{} held out": held_out,
        "all {}": list(records),
    }
    labour = (
        lobekit.read(folder / "r01.edf", channels="1-4").data,
        np.loadtxt(folder / "r01.fqrs.txt"),
    )
    print("| Records | Format | Mean F1 | Lowest | Time with a rate | Rate within 5 a minute |")
    print("|---|---|---|---|---|---|")
    for dtype in ("f32", "fixed"):
        scores = {name: score(*record, dtype) for name, record in records.items()}
        for group, names in groups.items():
            print_row(group.format(len(names)), dtype, [scores[name] for name in names])
        retakes = [score(*take, dtype) for record in records.values() for take in retaken(*record)]
        print_row(f"{len(retakes)} retakes", dtype, retakes)
        print_row("r01", dtype, [score(*labour, dtype)])
        for name in records if each else ():
            print_row(name, dtype, [scores[name]])


def print_cost(folder: Path) -> None:
    """Over a second in which both hearts are being followed."""
    samples = lobekit.read(folder / "a01.csv").data
    for dtype in ("f32", "fixed"):
        monitor = lobekit.FoetalMonitor(RATE, dtype=dtype, full_scale=FULL_SCALE)
        monitor.fit(samples[:FIRST])
        with TemporaryDirectory() as build:
            lobekit.generate(monitor, build, name="fhr", target="cortex-m4")
            cost = profile(build, samples[FIRST : FIRST + RATE], clock_hz=CLOCK)
        print(f"\n{dtype}: {cost}\nload          {(cost.mean_cycles or 0) * RATE / CLOCK:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--each", action="store_true", help="add a row for each record")
    parser.add_argument("--cost", action="store_true", help="profile an emulated Cortex-M4 instead")
    options = parser.parse_args()
    if "LOBEKIT_DATA" not in os.environ:
        parser.error("set LOBEKIT_DATA to the folder of recordings: see CONTRIBUTING.md")
    recordings = Path(os.environ["LOBEKIT_DATA"]) / "fecg"
    print_cost(recordings) if options.cost else print_accuracy(recordings, options.each)
