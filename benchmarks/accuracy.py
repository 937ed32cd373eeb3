"""Measures OnlineICA's accuracy with its defaults, beside FastICA and ORICA on the same data.

python benchmarks/accuracy.py [separation scale replaced turning long recordings shapes]

`recordings` reads the folder that LOBEKIT_DATA names.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from orica import orica
from scipy.linalg import expm
from scipy.signal import lfilter
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_limits

from lobekit import OnlineICA, read
from lobekit.metrics import Array, angle_error, beat_f1, laplace_mixture

Rows = Iterator[tuple[Any, ...]]
Case = tuple[Array, Array]  # samples, and the mixing matrix of unit-variance sources
Learner = Callable[[Array], Array]

FORMATS = ("f32", "fixed")
FIRST_SEED = 50_000  # the defaults were chosen on other seeds


def seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)


def fastica(samples: Array) -> Array:
    return FastICA(random_state=0, whiten_solver="eigh").fit(samples).components_


def online(dtype: str) -> Learner:
    return lambda samples: OnlineICA(dtype=dtype).fit(samples).components_


OURS = [online(dtype) for dtype in FORMATS]


def errors(cases: Iterable[Case], learners: list[Learner]) -> Array:
    """A row for each case, and a column for each learner."""
    return np.array([[angle_error(learn(x), a) for learn in learners] for x, a in cases])


def medians(cases: Iterable[Case], learners: list[Learner]) -> Array:
    return np.median(errors(cases, learners), axis=0)


def mixed(sources: Array, seed: int) -> Case:
    mixing = np.random.default_rng(seed).standard_normal((sources.shape[1],) * 2)
    return sources / sources.std(axis=0) @ mixing.T, mixing


def separation() -> Rows:
    yield "Sources", "k", "Seeds", *FORMATS, "FastICA", "ORICA"
    for k, count in ((4, 101), (8, 41), (16, 21), (25, 11), (64, 5), (100, 5)):
        cases = (laplace_mixture(k, 1000 * k, seed) for seed in seeds(count))
        yield "Laplace", k, count, *medians(cases, [*OURS, fastica, orica])
    for k, count in ((8, 41), (16, 21)):
        cases = (laplace_mixture(k, 1000 * k, seed, sub_gaussian=True) for seed in seeds(count))
        yield "half uniform", k, count, *medians(cases, [*OURS, fastica]), ""


def scale() -> Rows:
    yield "Input, k = 8", *FORMATS
    plain = [laplace_mixture(8, 8000, seed) for seed in seeds(21)]
    for name, gain, offset in (
        ("plain", 1, 0),
        ("times 1e-6", 1e-6, 0),
        ("times 1e6", 1e6, 0),
        ("DC at 1000 standard deviations", 1, 1000),
    ):
        yield name, *medians(((gain * x + offset * x.std(axis=0), a) for x, a in plain), OURS)


def replaced() -> Rows:
    def case(seed: int, before: int, turned: bool) -> Case:
        samples, old = laplace_mixture(8, before + 8000, seed)
        new = np.random.default_rng([seed, 1]).standard_normal((8, 8))
        new = old @ np.linalg.qr(new)[0] if turned else new
        samples[before:] = samples[before:] @ (new @ np.linalg.inv(old)).T
        return samples, new

    yield "New mixing matrix, k = 8", "After", *FORMATS, "Runs above 0.06, of 82"
    for turned, name in ((False, "random"), (True, "same covariance")):
        for before in (2000, 8000, 100_000):
            found = errors((case(seed, before, turned) for seed in seeds(41)), OURS)
            yield name, f"{before:,}", *np.median(found, axis=0), (found > 0.06).sum()


def turning() -> Rows:
    def case(seed: int, rate: float) -> Case:
        random = np.random.default_rng(seed)
        mixing, axes = random.standard_normal((2, 8, 8))
        turn = expm(10 * rate * (axes - axes.T) / np.linalg.norm(axes - axes.T, 2))
        blocks = []
        for sources in random.laplace(size=(20_000, 10, 8)):
            mixing = mixing @ turn
            blocks.append(sources @ mixing.T)
        return np.concatenate(blocks), mixing

    yield "Radians a sample, k = 8", *FORMATS
    for rate in (0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3):
        yield f"{rate:g}", *medians((case(seed, rate) for seed in seeds(7)), OURS)


def long() -> Rows:
    def run(dtype: str, seed: int) -> tuple[float, int]:
        random = np.random.default_rng(seed)
        mixing, model = random.standard_normal((8, 8)), OnlineICA(dtype=dtype, full_scale=200)
        arrangements = set()
        for _ in range(5000):
            if model.partial_fit(random.laplace(size=(2000, 8)) @ mixing.T).converged_:
                gains = model.components_ @ mixing
                order = abs(gains).argmax(axis=1)
                arrangements.add((*order, *np.sign(gains[range(8), order])))
        return angle_error(model.components_, mixing), len(arrangements) - 1

    yield "Ten million samples, k = 8", "Final error", "Worst of 5", "Swaps after convergence"
    for dtype in FORMATS:
        final, swaps = np.array([run(dtype, seed) for seed in seeds(5)]).T
        yield dtype, np.median(final), final.max(), int(swaps.sum())


def recordings() -> Rows:
    data = Path(os.environ["LOBEKIT_DATA"])
    yield "Recording", "Measure", *FORMATS, "FastICA"
    for file, leads in (("a01.csv", slice(None)), ("r01.edf", slice(1, None))):
        path = data / "fecg" / file
        samples, beats = read(path).data[:, leads], np.loadtxt(path.with_suffix(".fqrs.txt"), int)
        band = {"sample_rate": 1000, "highpass": 10, "lowpass": 100}
        models = [OnlineICA(dtype=d, full_scale=4 * abs(samples).max(), **band) for d in FORMATS]
        outputs = [model.stream(samples) for model in models]
        filtered = models[0].condition(samples).astype(float)
        outputs.append(filtered @ fastica(filtered).T)
        scores = (max(beat_f1(y, beats) for y in components.T) for components in outputs)
        yield f"foetal ECG {path.stem}", "beat F1", *scores

    clips = [read(path).data[:, 0] for path in sorted((data / "audio").glob("*.wav"))]

    def speech(seed: int, count: int) -> Case:
        random = np.random.default_rng([seed, 1])
        voices = [
            np.concatenate([speaker[i] for i in random.permutation(3)[:count]])
            for speaker in (clips[:3], clips[3:])
        ]
        return mixed(np.column_stack([voice[: min(map(len, voices))] for voice in voices]), seed)

    for count, name in ((3, "two speakers, 8 s"), (1, "two speakers, 1.5 to 3.5 s")):
        yield name, "angle", *medians((speech(seed, count) for seed in seeds(41)), [*OURS, fastica])


def shapes() -> Rows:
    size = (20_000, 6)
    draws: dict[str, Callable[[np.random.Generator], Array]] = {
        "uniform": lambda r: r.uniform(size=size),
        "logistic": lambda r: r.logistic(size=size),
        "exponential": lambda r: r.exponential(size=size),
        "Student, 3 degrees": lambda r: r.standard_t(3, size),
        "Laplace, cubed": lambda r: r.laplace(size=size) ** 3,
        "Laplace, smoothed": lambda r: lfilter([1], [1, -0.5], r.laplace(size=size), axis=0),
        "sine waves": lambda r: np.sin(np.outer(range(size[0]), r.uniform(0.02, 0.6, size[1]))),
    }
    yield "Sources, k = 6, 20,000 samples", *FORMATS, "FastICA"
    for name, draw in draws.items():
        cases = (mixed(draw(np.random.default_rng([seed, 1])), seed) for seed in seeds(21))
        yield name, *medians(cases, [*OURS, fastica])


TABLES = {t.__name__: t for t in (separation, scale, replaced, turning, long, recordings, shapes)}


def main(names: list[str]) -> None:
    for name in names or TABLES:
        for number, row in enumerate(TABLES[name]()):
            cells = (f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row)
            print("|", " | ".join(cells), "|", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")
        print()


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
