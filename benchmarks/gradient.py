"""The gradient learner's accuracy with its defaults, beside FastICA on the same rows.

python benchmarks/gradient.py [white changes whole bars]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import expm
from scipy.signal import lfilter, sawtooth
from sklearn.decomposition import FastICA

from lobekit import OnlineICA
from lobekit.metrics import Array, angle_error, laplace_mixture

Case = tuple[Array, Array]  # samples, and the mixing matrix of unit-variance sources
Rows = Iterator[tuple[Any, ...]]

FIRST_SEED = 70_000  # the defaults were chosen on other seeds
ONE_PASS = [OnlineICA(dtype=dtype, max_iter=1) for dtype in ("f32", "fixed")]
FITS = [OnlineICA(dtype=dtype) for dtype in ("f32", "fixed")]
FASTICA = FastICA(random_state=0, whiten_solver="eigh")


def medians(case: Callable[[int], Case], count: int, models: list[Any]) -> Array:
    cases = map(case, range(FIRST_SEED, FIRST_SEED + count))
    return np.median([[angle_error(m.fit(x).components_, a) for m in models] for x, a in cases], 0)


def drawn(draw: Callable[[np.random.Generator], Array], seed: int) -> Case:
    random = np.random.default_rng(seed)
    sources = draw(random)
    mixing = random.normal(size=(sources.shape[1],) * 2)
    return sources / sources.std(axis=0) @ mixing.T, mixing


def spikes(seed: int) -> Case:
    random = np.random.default_rng(seed)
    sources = random.laplace(size=(60_000, 4)) * (random.random((60_000, 4)) < 0.005)
    mixing = random.normal(size=(4, 4))
    return sources @ mixing.T + random.normal(0, 1 / 300, sources.shape), mixing


def white() -> Rows:
    yield "Sources", "Seeds", "f32", "fixed", "FastICA"
    models, size = [*ONE_PASS, FASTICA], (20_000, 6)
    for k, count in ((4, 41), (8, 21), (25, 7), (64, 3)):
        case = partial(laplace_mixture, k, 1000 * k)
        yield f"{k} Laplace, {1000 * k:,} rows", count, *medians(case, count, models)
    draws: dict[str, Callable[[np.random.Generator], Array]] = {
        "uniform": lambda r: r.uniform(size=size),
        "logistic": lambda r: r.logistic(size=size),
        "exponential": lambda r: r.exponential(size=size),
        "cubed Laplace": lambda r: r.laplace(size=size) ** 3,
    }
    for name, draw in draws.items():
        yield f"6 {name}, 20,000 rows", 11, *medians(partial(drawn, draw), 11, models)
    yield "4 of rare spikes, 60,000 rows", 11, *medians(spikes, 11, models)


def changes() -> Rows:
    def replaced(k: int, before: int, same_covariance: bool, seed: int) -> Case:
        samples, old = laplace_mixture(k, before + 8000, seed)
        new = np.random.default_rng([seed, 1]).normal(size=(k, k))
        new = old @ np.linalg.qr(new)[0] if same_covariance else new
        samples[before:] = samples[before:] @ (new @ np.linalg.inv(old)).T
        return samples, new

    def turning(rate: float, seed: int) -> Case:
        random, blocks = np.random.default_rng(seed), []
        mixing, axes = random.normal(size=(2, 8, 8))
        turn = expm(20 * rate * (axes - axes.T) / np.linalg.norm(axes - axes.T, 2))
        for sources in random.laplace(size=(10_000, 20, 8)):
            mixing = mixing @ turn
            blocks.append(sources @ mixing.T)
        return np.concatenate(blocks), mixing

    yield "Change", "f32", "fixed"
    for k, before in ((8, 2000), (8, 40_000), (3, 40_000)):
        for same, kind in ((False, "a random mixture"), (True, "the same covariance")):
            errors = medians(partial(replaced, k, before, same), 21, ONE_PASS)
            yield f"k = {k}, {kind} after {before:,} rows", *errors
    for rate in (0, 1e-6, 1e-5, 1e-4):
        yield f"k = 8, turning {rate:g} rad a row", *medians(partial(turning, rate), 7, ONE_PASS)


def whole() -> Rows:
    def waves(random: np.random.Generator) -> Array:
        t = np.linspace(0, 8, 2000)
        shapes = np.c_[np.sin(2 * t), np.sign(np.sin(3 * t)), sawtooth(2 * np.pi * t)]
        return shapes + random.normal(0, 0.2, shapes.shape)

    def by_length(seed: int) -> Case:
        samples, mixing = laplace_mixture(8, 8000, seed)
        return samples[np.argsort(np.linalg.norm(samples, axis=1))], mixing

    def quiet_tail(seed: int) -> Case:
        samples, mixing = laplace_mixture(8, 8000, seed)
        return np.r_[samples, np.random.default_rng(seed).normal(0, 0.01, samples.shape)], mixing

    yield "Rows", "f32", "fixed", "FastICA"
    for name, case in (
        ("a sine, a square and a sawtooth, 2,000 rows", partial(drawn, waves)),
        ("8 Laplace, 1,000 rows", partial(laplace_mixture, 8, 1000)),
        ("8 Laplace, 8,000 rows sorted by length", by_length),
        ("8 Laplace, 8,000 rows and a quiet tail as long", quiet_tail),
    ):
        yield name, *medians(case, 21, [*FITS, FASTICA])


def bars() -> Rows:
    def case(seed: int) -> Case:
        """2 to 8 sources of any of four shapes, white or smooth, and 500 to 32,000 rows."""

        def draw(random: np.random.Generator) -> Array:
            rows, pole = 500 << random.integers(7), random.choice([0, 0.7])
            shapes = [random.laplace, random.uniform, random.exponential, random.normal]
            kinds = random.choice(4, random.integers(2, 9), p=[0.4, 0.25, 0.25, 0.1])
            return lfilter([1], [1, -pole], [shapes[kind](size=rows) for kind in kinds]).T

        return drawn(draw, seed)

    yield "", "Converged", "of them over 0.2", "Under 0.05", "of them converged", "Bar / error"
    for name, model in (("one pass", ONE_PASS[0]), ("`fit`", FITS[0])):
        runs = [
            (angle_error(model.fit(x).components_, a), model.uncertainty_.mean(), model.converged_)
            for x, a in map(case, range(FIRST_SEED, FIRST_SEED + 500))
        ]
        error, bar, said = map(np.array, zip(*runs, strict=True))
        counts = (sum(v) for v in (said, error[said] > 0.2, error < 0.05, said[error < 0.05]))
        yield name, *counts, f"{np.median((bar / error)[said]):.1f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables = {table.__name__: table for table in (white, changes, whole, bars)}
    for chosen in sys.argv[1:] or tables:
        for number, row in enumerate(tables[chosen]()):
            print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row), "|")
            if number == 0:
                print("|---" * len(row) + "|")
        print(flush=True)
