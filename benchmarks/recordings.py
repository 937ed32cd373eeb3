"""Real input for the speed benchmarks, from the folder that LOBEKIT_DATA names."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt

from lobekit import read

EEG_RATE = 160
_ROWS = 19_900  # the files are padded with zeros from here on


@cache
def _runs() -> NDArray[np.float64]:
    paths = sorted(Path(os.environ.get("LOBEKIT_DATA", "")).glob("eeg/eegmmidb-*.edf"))
    if not paths:
        raise SystemExit("set LOBEKIT_DATA to the folder of recordings: see CONTRIBUTING.md")
    highpass = butter(2, 1, "highpass", fs=EEG_RATE, output="sos")
    return np.vstack([sosfiltfilt(highpass, read(path).data[:_ROWS], axis=0) for path in paths])


def eeg(channels: int) -> NDArray[np.float32]:
    """Four minutes of up to 64 channels, spread over the scalp, in microvolts above 1 Hz."""
    runs = _runs()
    chosen = np.arange(channels) * runs.shape[1] // channels
    return np.ascontiguousarray(runs[:, chosen], np.float32)
