"""Test signals, and the measures that accuracy is stated in."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.signal import find_peaks

Array = NDArray[np.float64]

BODY_RATE = 250


def laplace_mixture(k: int, n: int, seed: int, sub_gaussian: bool = False) -> tuple[Array, Array]:
    """n samples of k unit-variance Laplace sources through a Gaussian matrix, and that matrix.

    With `sub_gaussian`, the even-numbered sources are uniform.
    """
    random = np.random.default_rng(seed)
    sources = random.laplace(scale=0.5**0.5, size=(n, k))
    if sub_gaussian:
        sources[:, ::2] = random.uniform(-(3**0.5), 3**0.5, size=(n, (k + 1) // 2))
    mixing = random.standard_normal((k, k))
    return sources @ mixing.T, mixing


def angle_error(unmixing: Array, mixing: Array) -> float:
    """The mean angle, in radians, from each component to the source that it is paired with."""
    recovered = unmixing @ mixing
    lengths = np.linalg.norm(recovered, axis=1)
    cosines = abs(recovered) / np.where(lengths > 0, lengths, 1)[:, None]
    paired = cosines[linear_sum_assignment(cosines, maximize=True)]
    return float(np.mean(np.arccos(np.minimum(paired, 1))))


def find_beats(signal: Array, rate: float) -> NDArray[np.intp]:
    """Peaks of either polarity, 250 ms apart or more, above half a typical second's highest."""
    second = int(rate)
    upright = signal - np.median(signal)
    upright = upright * np.sign((upright**3).sum())
    highest = [upright[i : i + second].max() for i in range(0, len(upright) - second + 1, second)]
    return find_peaks(upright, height=np.median(highest) / 2, distance=max(second // 4, 1))[0]


def beat_f1(signal: Array, beats: NDArray[np.intp], rate: float = 1000) -> float:
    """The F1 score of found against annotated beats, to 50 ms, in the signal's second half."""
    start = len(signal) // 2
    found, annotated = start + find_beats(signal[start:], rate), beats[beats >= start]
    matched = (abs(annotated[:, None] - found) <= rate // 20).any(axis=1)
    return float(2 * matched.sum() / max(len(found) + len(annotated), 1))


def body_mixture() -> tuple[Array, Array]:
    """A heartbeat, blinks, bursts of an 11 Hz rhythm and muscle noise in four channels.

    Returns 80 seconds of samples at `BODY_RATE`, and the mixing matrix.
    """
    seconds = 80
    mixing = np.array([[9.0, 20, 12, -6], [14, -12, 16, 9], [-10, 9, 7, 18], [16, 8, -14, 11]])
    random, time = np.random.default_rng(0), np.arange(BODY_RATE * seconds) / BODY_RATE

    def pulses(gap: float, jitter: float, width: float) -> Array:
        gaps = gap + random.uniform(-jitter, jitter, round(seconds / gap) + 5)
        return np.exp(-(((time[:, None] - np.cumsum(gaps)) / width) ** 2)).sum(axis=1)

    signals = np.column_stack(
        [
            np.gradient(pulses(0.8, 0.04, 0.016)),
            pulses(2.3, 1, 0.1),
            pulses(1.9, 0.8, 0.3) * np.sin(2 * np.pi * 11 * time),
            pulses(2.9, 1.2, 0.35) * random.normal(size=len(time)),
        ]
    )
    signals = signals / signals.std(axis=0) + 0.05 * random.normal(size=signals.shape)
    return (signals / signals.std(axis=0) @ mixing.T).round(2), mixing
