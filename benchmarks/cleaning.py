"""AutoCleaner beside artifact subspace reconstruction (asrpy, cutoff 10), in about five minutes.

LOBEKIT_DATA=... python benchmarks/cleaning.py [--picture docs/guide/cleaning.png]
"""

import argparse
import os
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import asrpy
import cleaning_trials as trials
import mne
import numpy as np
from cleaning_trials import CAP_RATE, OPENBCI_RATE, Array, Cleaner

from lobekit import AutoCleaner, plot, read

# None of these was used in tuning.
RUN, SEEDS = 3, range(100, 109)
HELD_OUT = [2, 5, 8, 11, 14, 17, 19]
MONTAGES = {
    2: ("F3", "O1"),
    8: trials.SITES,
    32: tuple(
        f"{row}{column}"
        for row in ("F", "Fc", "C", "Cp", "P", "Po")
        for column in ("34z" if row == "Po" else "1234z" if row == "F" else "123456")
    ),
}

# asrpy 0.0.8 uses the difference of a pair as a scalar, which NumPy 2.4 refuses.
_numpy = vars(np) | {"diff": lambda a: a[1] - a[0] if len(a) == 2 else np.diff(a)}
asrpy.asr_utils.np = SimpleNamespace(**_numpy)
# It also fails if the calm part of its calibration is two samples over a whole number of blocks.
asrpy.asr.block_covariance = lambda x, window: asrpy.asr_utils.block_covariance(
    x[:, :-1] if x.shape[1] % window == 2 else x, window
)


def as_raw(x: Array, rate: int) -> Any:
    return mne.io.RawArray(x.T * 1e-6, mne.create_info(x.shape[1], rate, "eeg"))


def calibrated(raw: Any, rate: int, live: bool) -> Any:
    """On the first 30 s, as a live use must, or else on the whole recording."""
    peer = asrpy.ASR(rate, cutoff=10)
    peer.fit(raw, stop=trials.LEAD_IN * rate if live else None)
    return peer


def asr(x: Array, rate: int, live: bool = True) -> Array:
    raw = as_raw(x, rate)
    return np.asarray(calibrated(raw, rate, live).transform(raw).get_data().T * 1e6)


def ours(x: Array, rate: int, dtype: str = "f32") -> Array:
    return np.asarray(AutoCleaner(rate, dtype=dtype).fit_transform(x))


def medians(scores: Iterable[dict[str, float]]) -> dict[str, float]:
    table = list(scores)
    return {name: float(np.nanmedian([row[name] for row in table])) for name in table[0]}


def column(clean: Cleaner, data: Path) -> dict[str, float]:
    rows = {}
    for count, sites in MONTAGES.items():
        truth = trials.calm_eeg(data, RUN, sites)
        found = medians(trials.on_added_artefacts(clean, truth, CAP_RATE, seed) for seed in SEEDS)
        rows |= {f"{count} channels: {name}": score for name, score in found.items()}
        scored, error = trials.scored_rows(truth, CAP_RATE), clean(truth, CAP_RATE) - truth
        harm = 100 * trials.power_ratio(error[scored], truth[scored])
        rows[f"{count} channels: harm with no artefacts"] = harm
    wearers = [trials.on_wearer(clean, trials.wearer(data, number)) for number in range(20)]
    for group, scores in (("20", wearers), ("7 held-out", [wearers[i] for i in HELD_OUT])):
        rows |= {f"{group} wearers: {name}": score for name, score in medians(scores).items()}
        rows[f"{group} wearers: worst blink"] = min(score["blink"] for score in scores)
        rows[f"{group} wearers: worst alpha"] = min(score["alpha"] for score in scores)
    given = trials.filtered(read(data / "eeg/openbci-v6.txt").data, OPENBCI_RATE)
    clenches = trials.on_clenches(given, clean(given, OPENBCI_RATE))
    return rows | {f"{name} clenches": score for name, score in clenches.items()}


def seconds(work: Any) -> float:
    """The least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def print_speeds(data: Path) -> None:
    print("\n| Channels | Million samples a second | × ASR | × ASR, once calibrated |")
    print("|--:|--:|--:|--:|")
    for count, sites in MONTAGES.items():
        x = trials.calm_eeg(data, RUN, sites)
        x = x + sum(trials.artefacts(len(x), count, CAP_RATE, SEEDS[0]).values())
        raw, own = as_raw(x, CAP_RATE), seconds(partial(ours, x, CAP_RATE))
        whole = seconds(partial(asr, x, CAP_RATE))
        running = seconds(partial(calibrated(raw, CAP_RATE, live=True).transform, raw))
        print(f"| {count} | {len(x) / own / 1e6:.1f} | {whole / own:.0f} | {running / own:.0f} |")


def draw(data: Path, path: Path) -> None:
    x = read(data / "eeg/openbci-v6.txt").data
    model = AutoCleaner(OPENBCI_RATE, highpass=1, lowpass=40, notch=60).start(x.shape[1])
    model.units_ = ["µV"] * x.shape[1]
    plot.cleaning(model, x, start=73, duration=13).savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--picture", type=Path, help="draw the guide's picture, and nothing else")
    picture, folder = parser.parse_args().picture, Path(os.environ["LOBEKIT_DATA"])
    if picture:
        draw(folder, picture)
        raise SystemExit
    mne.set_log_level("error")
    cleaners: list[Cleaner] = [ours, partial(ours, dtype="fixed"), asr, partial(asr, live=False)]
    columns = [column(clean, folder) for clean in cleaners]
    print("| Harm and alpha in %, the rest in dB | f32 | fixed | ASR, live | ASR, offline |")
    print("|---|--:|--:|--:|--:|")
    for row in columns[0]:
        print(f"| {row} |", " | ".join(f"{scores[row]:.1f}" for scores in columns), "|")
    print_speeds(folder)
