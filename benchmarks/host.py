"""Times the Python estimators beside their peers, on one thread.

python benchmarks/host.py [eeg_fit white_pass others short patches backends latency scaling]

Both sides get the same float32 array, and ours has default settings unless a row says otherwise.
Times leave out the first call, which compiles; `latency` times that. Needs LOBEKIT_DATA.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from recordings import EEG_RATE, eeg
from scipy import signal
from scipy.linalg import cython_blas
from sklearn.base import clone
from sklearn.datasets import load_sample_images
from sklearn.decomposition import PCA, FastICA, IncrementalPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.image import extract_patches_2d
from threadpoolctl import threadpool_limits

from lobekit import CCIPCA, LCA, Infomax, OnlineICA
from lobekit.codegen.library import find_compiler
from lobekit.metrics import laplace_mixture

Rows = Iterator[tuple[str, ...]]


def race(*works: Callable[[], Any], budget: float, clock: Any = time.process_time) -> list[float]:
    """The best time of each. They take turns, so that a busy machine slows all alike, and in
    each turn a first run fills the caches."""
    best, spent = [np.inf] * len(works), 0.0
    while spent < budget * len(works):
        for index, work in enumerate(works):
            work()
            start = clock()
            work()
            elapsed = clock() - start
            best[index], spent = min(best[index], elapsed), spent + elapsed
    return best


def seconds(work: Callable[[], Any], budget: float = 1.0, clock: Any = time.process_time) -> float:
    return race(work, budget=budget, clock=clock)[0]


def ms(time: float) -> str:
    return f"{1e3 * time:.3g} ms" if time < 1 else f"{time:.3g} s"


def against(ours: float, theirs: float) -> str:
    return f"{ms(theirs)} ({theirs / ours:.1f}×)"


def one_pass(blank: Any, samples: Any) -> Any:
    return clone(blank).partial_fit(samples)


def fast_ica(components: int | None = None) -> FastICA:
    return FastICA(components, whiten_solver="eigh", random_state=0)


def eeg_fit() -> Rows:
    from picard import picard

    yield "EEG channels", "OnlineICA.fit", "FastICA", "Picard"
    for k in (8, 13, 16, 32):
        samples = eeg(k)[: 120 * EEG_RATE]
        fits = [
            OnlineICA(sample_rate=EEG_RATE).fit,
            fast_ica().fit,
            lambda samples: picard(samples.T, random_state=0),
        ]
        ours, *peers = race(*(partial(fit, samples) for fit in fits), budget=1)
        yield str(k), ms(ours), *(against(ours, peer) for peer in peers)


def white_pass() -> Rows:
    yield "white sources", "OnlineICA, one pass", "in fixed point", "FastICA"
    for k in (8, 11, 25):
        fits = [
            lambda samples: OnlineICA().partial_fit(samples),
            lambda samples: OnlineICA(dtype="fixed", full_scale=256).partial_fit(samples),
            fast_ica().fit,
        ]
        draws = [np.float32(laplace_mixture(k, 1000 * k, seed)[0]) for seed in range(700, 705)]
        times = [race(*(partial(fit, samples) for fit in fits), budget=0.1) for samples in draws]
        ours, fixed, peer = np.median(times, axis=0)
        yield str(k), ms(ours), ms(fixed), against(ours, peer)


def backends() -> Rows:
    yield "C against NumPy", "k = 4", "k = 16"
    for learner in (OnlineICA, LCA):
        for dtype in ("f32", "fixed"):
            cells = []
            for k in (4, 16):
                samples = eeg(k)[:4000]
                c, numpy = (
                    learner(dtype=dtype, backend=name, full_scale=4096) for name in ("c", "numpy")
                )
                times = [seconds(partial(one_pass, model, samples), 0.2) for model in (c, numpy)]
                cells.append(f"{times[1] / times[0]:.0f}×")
            yield f"{learner.__name__} {dtype}", *cells


def blas_lca(samples: Any, folder: str) -> Callable[[], None]:
    source = Path(__file__).parent / "peers/lca_blas.c"
    flags = ["-O3", "-fno-math-errno", "-march=native", "-shared", "-fPIC"]
    subprocess.run([*find_compiler(), *flags, source, "-o", f"{folder}/peer.so"], check=True)
    name_of, pointer_of = ctypes.pythonapi.PyCapsule_GetName, ctypes.pythonapi.PyCapsule_GetPointer
    name_of.restype, pointer_of.restype = ctypes.c_char_p, ctypes.c_void_p
    capsules = [
        ctypes.py_object(cython_blas.__pyx_capi__[name])
        for name in ("sgemv", "isamax", "sscal", "saxpy", "sdot")
    ]
    blas = [ctypes.c_void_p(pointer_of(capsule, name_of(capsule))) for capsule in capsules]

    def learn() -> None:
        n, k = samples.shape
        lengths = np.linalg.norm(samples[:k], axis=1)
        state = [samples[:k] / lengths[:, None], lengths, *np.ones((2, k), np.float32)]
        arguments = [samples.ctypes, ctypes.c_long(n), k, *(array.ctypes for array in state)]
        ctypes.CDLL(f"{folder}/peer.so").learn(*blas, *arguments)

    return learn


def patches() -> Rows:
    images = [image.mean(axis=2) for image in load_sample_images().images]
    cuts = [extract_patches_2d(i, (16, 16), max_patches=250_000, random_state=0) for i in images]
    raw = np.random.default_rng(0).permutation(np.concatenate(cuts).reshape(-1, 256))
    white = np.ascontiguousarray(PCA(whiten=True).fit_transform(raw), np.float32)
    ours, fixed = (
        seconds(partial(one_pass, LCA(whiten=False, dtype=d, full_scale=64), white), 3)
        for d in ("f32", "fixed")
    )
    with tempfile.TemporaryDirectory() as folder:
        peer = seconds(blas_lca(white, folder), 5)
    yield "500,000 patches, c = k = 256", "in fixed point", "loop over BLAS"
    yield ms(ours), ms(fixed), against(ours, peer)


def latency() -> Rows:
    yield "OnlineICA", "first compile, k = 64", "one-sample stream, k = 8", "two threads"
    for dtype in ("f32", "fixed"):
        with tempfile.TemporaryDirectory() as os.environ["LOBEKIT_CACHE"]:
            start = time.perf_counter()
            OnlineICA(dtype=dtype, sample_rate=250, notch=50, full_scale=1).partial_fit(np.eye(64))
            compiling = time.perf_counter() - start
        del os.environ["LOBEKIT_CACHE"]
        samples, blank = np.tile(eeg(8), (25, 1)), OnlineICA(dtype=dtype, full_scale=4096)
        model, rows = one_pass(blank, samples), samples[:2000, None]
        call = seconds(lambda: [model.stream(row) for row in rows]) / len(rows)  # noqa: B023
        fits = [partial(one_pass, blank, samples) for _ in range(2)]
        with ThreadPoolExecutor(2) as pool:
            both = seconds(lambda: list(pool.map(lambda fit: fit(), fits)), clock=time.perf_counter)  # noqa: B023
        gain = 2 * seconds(fits[0]) / both
        yield dtype, ms(compiling), f"{1e6 * call:.1f} µs", f"{gain:.1f}× one"


def scaling() -> Rows:
    yield "samples, k = 8", "a sample", "memory beyond the input"
    samples = np.resize(eeg(8), (10**7, 8))
    for n in (10**5, 10**6, 10**7):
        fit = partial(one_pass, OnlineICA(), samples[:n])
        each = seconds(fit) / n
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"{n:,}", f"{1e9 * each:.0f} ns", f"{peak / 1e6:.1f} MB"


def short() -> Rows:
    return others(2)


def others(duration: int | None = None) -> Rows:
    sizes = ((3, 3), (7, 19), (33, 33), (10, 64), (64, 64))
    title = f"{duration} seconds of EEG" if duration else "four minutes of EEG"
    yield title, "peer", *(f"{c} of {d}" for c, d in sizes)
    notch = signal.tf2sos(*signal.iirnotch(60, 15, EEG_RATE))
    highpass = signal.butter(2, 1, "highpass", fs=EEG_RATE, output="sos")
    sections = np.float32(np.r_[notch, highpass])
    table: dict[tuple[str, str], list[str]] = {}
    for c, d in sizes:
        x = eeg(d)[: duration and duration * EEG_RATE]
        ours, batch = OnlineICA(c).partial_fit(x), fast_ica(c)
        unused, lobes = copy(ours), LCA(c).partial_fit(x)
        fixed = OnlineICA(c, dtype="fixed", full_scale=4096).partial_fit(x)
        filtered = OnlineICA(c, sample_rate=EEG_RATE, highpass=1, notch=60).partial_fit(x)

        def batch_clean(x: Any, batch: Any = batch) -> Any:
            return x - batch.transform(x)[:, :1] @ batch.mixing_[:, :1].T

        def first_clean(x: Any, unused: Any = unused) -> Any:
            return copy(unused).clean(x, [0])

        for job, peer, mine, theirs in (
            ("Infomax.fit", "FastICA", Infomax(c).fit, batch.fit),
            ("LCA.fit", "FastICA", LCA(c).fit, batch.fit),
            ("CCIPCA.fit", "IncrementalPCA", CCIPCA(c).fit, IncrementalPCA(c, batch_size=1000).fit),
            ("CCIPCA.fit", "PCA", CCIPCA(c).fit, PCA(c).fit),
            ("OnlineICA.transform", "FastICA", ours.transform, batch.transform),
            ("the same in fixed point", "FastICA", fixed.transform, batch.transform),
            ("Infomax.transform", "FastICA", Infomax(c).fit(x).transform, batch.transform),
            ("LCA.transform", "FastICA", lobes.transform, batch.transform),
            ("CCIPCA.transform", "PCA", CCIPCA(c).fit(x).transform, PCA(c).fit(x).transform),
            ("a model's first clean", "FastICA", first_clean, batch_clean),
            (
                "clean again, any list",
                "FastICA",
                partial(ours.clean, exclude=[0]),
                batch_clean,
            ),
            (
                "two filters",
                "sosfilt",
                filtered.condition,
                partial(signal.sosfilt, sections, axis=0),
            ),
        ):
            time, peer_time = race(partial(mine, x), partial(theirs, x), budget=0.15)
            table.setdefault((job, peer), []).append(f"{ms(time)} ({peer_time / time:.1f}×)")
    yield from ((*names, *cells) for names, cells in table.items())


if __name__ == "__main__":
    every = (eeg_fit, white_pass, others, short, patches, backends, latency, scaling)
    tables: dict[str, Callable[[], Rows]] = {table.__name__: table for table in every}
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for name in sys.argv[1:] or tables:
            for index, row in enumerate(tables[name]()):
                print("| " + " | ".join(row) + " |", flush=True)
                if index == 0:
                    print("|---" * len(row) + "|")
            print()
