"""OnlineICA's error on mixtures of real signals, beside FastICA, Picard and SOBI.

python benchmarks/accuracy.py [mixtures blinks]

It reads the folder that LOBEKIT_DATA names. The defaults were chosen on other seeds and, but for
the voices, on other recordings.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from picard import picard
from scipy import signal
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from lobekit import OnlineICA, read
from lobekit.metrics import Array, angle_error

Draw = Callable[[np.random.Generator], Array]  # gives sources, as columns

DATA = Path(os.environ.get("LOBEKIT_DATA", ""))
SEEDS = range(50_000, 50_009)
SET_ASIDE = 7  # the first families are of recordings that were not tuned on
SENSOR_NOISE = 0.01  # of a source's deviation
SOBI_LAGS, SOBI_SWEEPS = 12, 20
OURS = (("f32", 1), ("fixed", 1), ("f32", 200))  # formats, and the most passes


def fastica(samples: Array) -> Array:
    return FastICA(random_state=0, whiten_solver="eigh").fit(samples).components_


def extended_picard(samples: Array) -> Array:
    whitening, unmixing, _ = picard(samples.T, ortho=False, extended=True, random_state=0, tol=1e-5)
    return unmixing @ whitening


def sobi(samples: Array) -> Array:
    """Whitens, then diagonalises the lagged covariances jointly by Jacobi rotations."""
    variances, axes = np.linalg.eigh(np.cov(samples.T))
    unmixing = (axes / np.sqrt(variances)).T
    white = (samples - samples.mean(axis=0)) @ unmixing.T
    lagged = np.array([white[lag:].T @ white[:-lag] for lag in range(1, SOBI_LAGS + 1)])
    lagged += lagged.transpose(0, 2, 1)
    for p, q in list(combinations(range(len(axes)), 2)) * SOBI_SWEEPS:
        on, off = lagged[:, p, p] - lagged[:, q, q], 2 * lagged[:, p, q]
        angle = np.arctan2(2 * on @ off, on @ on - off @ off) / 4
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        unmixing[[p, q]], lagged[:, [p, q]] = turn @ unmixing[[p, q]], turn @ lagged[:, [p, q]]
        lagged[:, :, [p, q]] = lagged[:, :, [p, q]] @ turn.T
    return unmixing


def ours(samples: Array, rate: float) -> list[OnlineICA]:
    scale = 4 * abs(samples).max()
    return [
        OnlineICA(dtype=dtype, max_iter=passes, sample_rate=rate, full_scale=scale).fit(samples)
        for dtype, passes in OURS
    ]


def filtered(samples: Array, rate: int, highest: float) -> Array:
    """From 1 Hz up, less the first two seconds."""
    low, high = (
        signal.butter(2, 1, "high", fs=rate, output="sos"),
        signal.butter(4, highest, fs=rate, output="sos"),
    )
    return signal.sosfilt(np.vstack([low, high]), samples - samples[0], axis=0)[2 * rate :]


def excerpts(pool: Array, k: int, n: int, random: np.random.Generator) -> Array:
    """Columns of the pool from different times, which makes them independent."""
    starts = np.linspace(0, len(pool), k, endpoint=False) + random.uniform(0, len(pool) / 4 / k, k)
    rows = (np.arange(n)[:, None] + starts.astype(int) + random.integers(len(pool))) % len(pool)
    return pool[rows, random.integers(pool.shape[1], size=k)]


def waves(random: np.random.Generator) -> Array:
    """The sources of scikit-learn's example of FastICA."""
    t = np.linspace(0, 8, 2000)
    shapes = np.c_[np.sin(2 * t), signal.square(3 * t), signal.sawtooth(2 * np.pi * t)]
    return random.normal(shapes, 0.2)


def tones(random: np.random.Generator) -> Array:
    return random.normal(np.sin(random.normal(1, 0.15, (10_000, 4)).cumsum(axis=0)), 0.2)


def scalp() -> Array:
    """64 channels, of which the first is over the eyes."""
    recording = read(DATA / "eeg" / "eegmmidb-S001R04.edf")
    first = [name.rstrip(".") for name in recording.channels].index("Fpz")
    return np.roll(filtered(recording.data[:19_900], 160, 40), -first, axis=1)


def pools() -> dict[str, Array]:
    """Each kind of real source, as columns."""
    wearers = [np.load(path)["counts"] for path in sorted(DATA.glob("eeg/muse/*.npz"))[10:]]
    hearts = [read(DATA / f"fecg/set-a/a{n}.hea").data for n in (21, 23, 25, 35, 41, 49)]
    speeds = np.load(DATA / "fan" / "speeds.npz")
    headband = np.hstack([filtered(x[:51_200].astype(float), 256, 40) for x in wearers])
    ecg = np.hstack([filtered(np.nan_to_num(x), 1000, 100)[::4] for x in hearts])
    fan = np.hstack([speeds[name][:500].reshape(-1, 3) for name in ("medium", "low_unbalanced")])
    voices = np.vstack([read(path).data for path in sorted(DATA.glob("audio/*.wav"))])
    return {"EEG": scalp(), "headband": headband, "ECG": ecg, "fan": fan, "speech": voices}


def families() -> Iterator[tuple[str, int, Draw]]:
    found = pools()
    for name, rate, sizes in (
        ("EEG", 160, ((8, 60), (16, 120))),
        ("headband", 256, ((4, 60), (8, 60))),
        ("ECG", 250, ((4, 30), (8, 30))),
        ("fan", 200, ((4, 50),)),
        ("speech", 16_000, ((3, 2),)),
    ):
        for k, seconds in sizes:
            draw = partial(excerpts, found[name], k, seconds * rate)
            yield f"{k} of {name}, {seconds} s", rate, draw
    yield "sine, square and sawtooth", 250, waves
    yield "4 like tones", 200, tones


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def mixtures() -> None:
    row("Sources", "FastICA, rad", "One pass", "in fixed point", "`fit`", "Picard", "SOBI")
    row("---", *["--:"] * 6)
    ratios, claims = [], []
    for name, rate, draw in families():
        errors = []
        for random in map(np.random.default_rng, SEEDS):
            sources = draw(random)
            mixing = random.normal(size=(sources.shape[1],) * 2)
            x = random.normal((sources - sources.mean(0)) / sources.std(0) @ mixing.T, SENSOR_NOISE)
            models = ours(x, rate)
            found = [fastica(x), *(m.components_ for m in models), extended_picard(x), sobi(x)]
            errors.append([angle_error(unmixing, mixing) for unmixing in found])
            claims += zip(errors[-1][1:], (m.converged_ for m in models), strict=False)
        theirs, *others = np.median(errors, axis=0)
        ratios.append(np.divide(others, theirs))
        row(name, f"{theirs:.3f}", *(f"{ratio:.2f}" for ratio in ratios[-1]))
    for name, some in (("all", ratios), (f"the first {SET_ASIDE}", ratios[:SET_ASIDE])):
        means = np.exp(np.log(some).mean(axis=0))
        row(f"geometric mean of {name}", "", *(f"{mean:.2f}" for mean in means))
    error, converged = np.transpose(claims)
    wrong, owned = error[converged > 0] > 0.2, converged[error < 0.05]
    print(f"\nOf {len(wrong)} runs that say converged, {wrong.mean():.1%} are over 0.2 rad.")
    print(f"Of {len(owned)} runs under 0.05 rad, {owned.mean():.0%} say converged.\n")


def blinks() -> None:
    eeg = scalp()
    slow = signal.sosfiltfilt(signal.butter(4, [1, 10], "band", fs=160, output="sos"), eeg[:, 0])
    peaks = signal.find_peaks(slow[160:-160], height=100, distance=80)[0] + 160
    blink = np.mean([eeg[peak - 40 : peak + 40] for peak in peaks], axis=0)

    def fall(unmixing: Array) -> float:
        """In decibels, over the eyes, when the best one component is taken out."""
        seen = blink[:, :: 64 // len(unmixing)]
        left = seen[:, :1] - seen @ unmixing.T * np.linalg.inv(unmixing)[0]
        return float(20 * np.log10(np.linalg.norm(seen[:, 0]) / np.linalg.norm(left, axis=0).min()))

    row("Channels", "FastICA", "One pass", "in fixed point", "`fit`")
    row(*["--:"] * 5)
    for k in (8, 16, 32):
        x, starts = eeg[:, :: 64 // k], np.arange(5) * len(eeg) // 5
        falls = [[fall(m.components_) for m in ours(np.roll(x, -s, axis=0), 160)] for s in starts]
        row(
            k,
            f"{fall(fastica(x)):.1f}",
            *(f"{np.median(f):.1f} ({min(f):.1f})" for f in np.transpose(falls)),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for table in (mixtures, blinks):
            if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
                table()
