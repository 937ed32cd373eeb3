"""How far the longest step of each estimator lies above the mean, on the emulated M4.

python benchmarks/worst_step.py [--only TEXT] [--sizes 8 16]

The mean is that of a trained model on a recording. The worst also covers a trained model that meets
silence, glitches, a duplicated channel and a change of gain, and a start from blank, on the
recording as it is and on a very quiet copy.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from cortex_m import own_program
from machines import Mode, fan, join
from numpy.typing import NDArray
from recordings import EEG_RATE, eeg
from sklearn.base import clone
from sklearn.decomposition import PCA

from lobekit import (
    CCIPCA,
    LCA,
    AutoCleaner,
    FoetalMonitor,
    Infomax,
    OnlineICA,
    VibrationMonitor,
    read,
)
from lobekit.firmware.profiler import measure

DATA = Path(os.environ.get("LOBEKIT_DATA", ""))


@dataclass(frozen=True)
class Case:
    name: str
    model: Any
    sizes: Sequence[int]  # of the input
    samples: Callable[[int], NDArray] = eeg
    steps: int = 1200
    passes: int = 4  # over the samples, before the steps of the trained model


def white_eeg(channels: int) -> NDArray:
    return 128 * PCA(whiten=True).fit_transform(eeg(channels))


def abdomen(leads: int) -> NDArray:
    return read(DATA / "fecg/set-a/a03.hea").data[:, :leads]


def ceiling_fan(axes: int) -> NDArray:
    return 1000 * join(fan(DATA).training)[:, :axes]


def fast_machine(axes: int) -> NDArray:
    """Made up, with a mode for every lobe."""
    return 10 * join([Mode(12_000, axes, seed).run(20) for seed in range(8)])


LEARNING_ON = 10**6  # windows: a vibration monitor's steps are longest while it learns
CASES = [
    Case("OnlineICA, temporal", OnlineICA(sample_rate=EEG_RATE), (8, 16, 32)),
    Case("OnlineICA, gradient", OnlineICA(method="gradient"), (8, 16, 32)),
    Case("LCA(whiten=False)", LCA(whiten=False), (8, 19), white_eeg),
    Case("LCA", LCA(), (8, 19)),
    Case("CCIPCA", CCIPCA(), (8, 19)),
    Case("Infomax", Infomax(), (8, 19)),
    Case("AutoCleaner", AutoCleaner(EEG_RATE), (4, 8, 19), steps=2400, passes=1),
    Case("FoetalMonitor, 1 kHz", FoetalMonitor(1000), (4,), abdomen, steps=9000, passes=1),
    Case(
        "FoetalMonitor, 250 Hz",
        FoetalMonitor(250),
        (4,),
        lambda leads: abdomen(leads)[::4],
        steps=2400,
        passes=1,
    ),
    Case(
        "VibrationMonitor, 200 Hz",
        VibrationMonitor(200, learning_windows=LEARNING_ON),
        (3,),
        ceiling_fan,
        steps=2400,
        passes=1,
    ),
    Case(
        "VibrationMonitor, 12 kHz",
        VibrationMonitor(12_000, learning_windows=LEARNING_ON),
        (1,),
        fast_machine,
        steps=24_060,
        passes=1,
    ),
]


def troubled(samples: NDArray) -> NDArray:
    parts = np.array_split(samples.copy(), 6)
    parts[0][:] = 0
    parts[1][::50] *= 1000
    parts[2][:, 0] = parts[2][:, 1 % samples.shape[1]]
    parts[3] *= 30
    parts[4] /= 30
    return np.vstack(parts)


def cycles(model: Any, samples: NDArray) -> NDArray:
    with tempfile.TemporaryDirectory() as scratch:
        program = own_program(model, "cortex-m4", Path(scratch, "model"))
        return measure(program, "cortex-m4", model.quantize(samples)).cycles


def runs(case: Case, dtype: str, inputs: int) -> list[NDArray]:
    """Each step's cycles: trained, trained and in trouble, from blank, and from blank in quiet."""
    samples = case.samples(inputs)
    timed = samples[: case.steps]
    model = clone(case.model).set_params(dtype=dtype, full_scale=4096).start(inputs)
    blank = [cycles(model, timed), cycles(model, timed / 100)]
    model.partial_fit(np.tile(samples, (case.passes, 1)))
    return [cycles(model, timed), cycles(model, troubled(timed)), *blank]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help='cases that contain this: "temporal, f32"')
    parser.add_argument("--sizes", type=int, nargs="+")
    options = parser.parse_args()
    print("| Step | Inputs | Mean cycles | Worst | Worst / mean | trouble | blank | quiet |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for case, dtype in product(CASES, ("f32", "fixed")):
        name = f"{case.name}, {dtype}"
        for inputs in (options.sizes or case.sizes) if options.only in name else ():
            found = runs(case, dtype, inputs)
            mean, worst = found[0].mean(), [run.max() for run in found]
            ratios = " | ".join(f"{each / mean:.2f}" for each in worst)
            print(f"| {name} | {inputs} | {mean:,.0f} | {max(worst):,} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
