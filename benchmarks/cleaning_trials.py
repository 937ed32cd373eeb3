"""Recordings with artefacts, and the scores of a cleaner on them. Everything is in microvolts.

A cleaner is a function from samples and their rate to cleaned samples, aligned with its input.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from lobekit import read

Array = NDArray[np.float64]
Cleaner = Callable[[Array, int], Array]

CAP_RATE, HEADBAND_RATE, OPENBCI_RATE = 160, 256, 250
SITES = ("Fz", "C3", "Cz", "C4", "P3", "P4", "O1", "O2")
LEAD_IN = 30  # seconds that no score counts
CLENCHES = {"light": (82, 85.5), "hard": (86, 89)}  # seconds into the OpenBCI recording


def filtered(x: Array, rate: int) -> Array:
    """1 to 40 Hz, causally, as a device would filter it."""
    high = signal.butter(2, 1, "highpass", fs=rate, output="sos")
    low = signal.butter(4, 40, fs=rate, output="sos")
    return signal.sosfilt(np.r_[high, low], x - x[0], axis=0)


def within(x: Array, rate: int, *band: float) -> Array:
    return signal.sosfiltfilt(signal.butter(4, band, "bandpass", fs=rate, output="sos"), x, axis=0)


def power_ratio(a: Array, b: Array) -> float:
    return float(np.square(a).sum() / np.square(b).sum())


def fall(before: Array, after: Array) -> float:
    return float(10 * np.log10(power_ratio(before, after)))


def scored_rows(x: Array, rate: int) -> NDArray[np.bool_]:
    rows = np.arange(len(x))
    return (rows >= LEAD_IN * rate) & (rows < len(x) - rate)


def exceeds(x: Array, level: float, rows: float) -> NDArray[np.bool_]:
    """Where any channel passes a level, in a window of so many rows."""
    return ndimage.maximum_filter1d(abs(x).max(axis=1), int(rows)) > level


@cache
def calm_eeg(data: Path, run: int, sites: Sequence[str] = SITES) -> Array:
    """A run of the motor imagery set, less all that the electrodes over the eyes explain."""
    recording = read(data / f"eeg/eegmmidb-S001R{run:02}.edf")
    columns = dict(zip(recording.channels, recording.data[:19_900].T, strict=True))
    eyes, brain = (
        filtered(np.column_stack([columns[name.ljust(4, ".")] for name in names]), CAP_RATE)
        for names in (("Fp1", "Fp2"), sites)
    )
    return brain - eyes @ np.linalg.lstsq(eyes, brain)[0]


def artefacts(rows: int, channels: int, rate: int, seed: int) -> dict[str, Array]:
    """Events 1 to 5 s apart: blinks, noise from three muscles, and swings of random electrodes."""
    rng = np.random.default_rng(seed)
    muscles = rng.normal(scale=84, size=(3, channels))

    def blink() -> Array:
        shape = signal.windows.hann(round(rng.uniform(0.25, 0.45) * rate)) ** 2
        return rng.uniform(150, 350) * np.outer(shape, 0.6 ** np.arange(channels))

    def jaw() -> Array:
        envelope = signal.windows.hann(round(1.5 * rate))[:, None] ** 0.3
        return envelope * within(rng.normal(size=(len(envelope), 3)), rate, 20, 60) @ muscles

    def motion() -> Array:
        swing = signal.windows.hann(2 * rate) * within(rng.normal(size=2 * rate), rate, 1, 5)
        return np.outer(
            swing, rng.normal(scale=900, size=channels) * rng.integers(2, size=channels)
        )

    kinds = [blink, jaw, motion]
    tracks, row = np.zeros((len(kinds), rows, channels)), 2 * rate
    while row + 4 * rate < rows:
        kind = rng.choice(len(kinds), p=[0.6, 0.2, 0.2])
        event = kinds[kind]()
        tracks[kind, row : row + len(event)] = event
        row += len(event) + rng.integers(rate, 5 * rate)
    return {kind.__name__: track for kind, track in zip(kinds, tracks, strict=True)}


def on_added_artefacts(clean: Cleaner, truth: Array, rate: int, seed: int) -> dict[str, float]:
    """The error's fall in dB around each kind, and its power between them as a % of the truth's."""
    tracks = artefacts(len(truth), truth.shape[1], rate, seed)
    total = np.sum([*tracks.values()], axis=0)
    added, scored = filtered(total, rate), scored_rows(truth, rate)
    error = clean(truth + added, rate) - truth
    scores = {}
    for kind, track in tracks.items():
        rows = scored & exceeds(track, 1, rate / 2)
        scores[kind] = fall(added[rows], error[rows]) if rows.any() else np.nan
    between = scored & ~exceeds(total, 1, 1.5 * rate)
    return scores | {"harm": 100 * power_ratio(error[between], truth[between])}


def wearer(data: Path, number: int) -> Array:
    """TP9, AF7, AF8 and TP10 of a Muse headband."""
    return np.load(data / f"eeg/muse/wearer{number:02}.npz")["counts"] * (1000 / 2048)


def on_wearer(clean: Cleaner, recording: Array) -> dict[str, float]:
    """Behind the ears, where its blinks are largest: the mean blink's fall, and calm alpha kept."""
    rate = HEADBAND_RATE
    given = filtered(recording, rate)
    ears, cleaned = given[:, [0, 3]], clean(given, rate)[:, [0, 3]]
    slow, scored = within(ears, rate, 1, 8), scored_rows(given, rate)
    troughs = signal.find_peaks(-slow.mean(axis=1), height=60, distance=rate // 2)[0]
    spans = troughs[scored[troughs], None] + np.arange(-40, 100)
    blinks = spans[
        [np.corrcoef(slow[s].T)[0, 1] > 0.9 and abs(given[s]).max() < 500 for s in spans]
    ]
    calm = scored & ~exceeds(ears, 50, rate)
    return {
        "blink": fall(ears[blinks].mean(axis=0), cleaned[blinks].mean(axis=0)),
        "alpha": 100 * power_ratio(*(within(x, rate, 8, 13)[calm] for x in (cleaned, ears))),
    }


def on_clenches(given: Array, cleaned: Array) -> dict[str, float]:
    """The fall in muscle power, 20 to 40 Hz, over all channels of the OpenBCI recording."""
    muscle = [within(x, OPENBCI_RATE, 20, 40) for x in (given, cleaned)]
    spans = {k: slice(*(round(t * OPENBCI_RATE) for t in v)) for k, v in CLENCHES.items()}
    return {name: fall(*(x[rows] for x in muscle)) for name, rows in spans.items()}
