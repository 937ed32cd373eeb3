"""Times the Python estimators beside their peers, on one thread.

python benchmarks/host.py [separation backends patches latency scaling others]
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal
from scipy.linalg import cython_blas
from sklearn.datasets import load_sample_images
from sklearn.decomposition import PCA, FastICA, IncrementalPCA
from sklearn.feature_extraction.image import extract_patches_2d
from threadpoolctl import threadpool_limits

from lobekit import CCIPCA, LCA, Infomax, OnlineICA
from lobekit.codegen.host import find_compiler
from lobekit.metrics import laplace_mixture

Rows = Iterator[tuple[str, ...]]


def seconds(work: Callable[[], Any], budget: float = 1.0) -> float:
    """The best of as many runs as fit the budget, after one that fills the caches."""
    work()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def ms(time: float) -> str:
    return f"{1e3 * time:.3g} ms" if time < 1 else f"{time:.3g} s"


def against(ours: float, theirs: float) -> str:
    return f"{ms(theirs)} ({theirs / ours:.1f}×)"


def batch_infomax(samples: Any) -> None:
    from mne.preprocessing import infomax

    infomax(PCA(whiten=True).fit_transform(samples), extended=False, verbose="error")


def separation() -> Rows:
    from picard import picard

    yield "k", "OnlineICA.fit", "in fixed point", "FastICA", "Picard", "MNE infomax"
    for k in (8, 25):
        fits = [
            OnlineICA().fit,
            OnlineICA(dtype="fixed").fit,
            FastICA(whiten_solver="eigh", random_state=0).fit,
            lambda samples: picard(samples.T, random_state=0),
            batch_infomax,
        ]
        draws = [laplace_mixture(k, 1000 * k, seed)[0] for seed in range(700, 705)]
        ours, fixed, *peers = (
            float(np.median([seconds(partial(fit, samples), 0.3) for samples in draws]))
            for fit in fits
        )
        yield str(k), ms(ours), ms(fixed), *(against(ours, peer) for peer in peers)


def backends() -> Rows:
    yield "C against NumPy", "k = 4", "k = 16"
    for learner in (OnlineICA, LCA):
        for dtype in ("f32", "fixed"):
            cells = []
            for k in (4, 16):
                samples = laplace_mixture(k, 4000, seed=k)[0]
                c, numpy = (learner(dtype=dtype, backend=name).fit for name in ("c", "numpy"))
                times = [seconds(partial(fit, samples), 0.2) for fit in (c, numpy)]
                cells.append(f"{times[1] / times[0]:.0f}×")
            yield f"{learner.__name__} {dtype}", *cells


def blas_lca(samples: Any, folder: str) -> Callable[[], None]:
    source = Path(__file__).parent / "peers/lca_blas.c"
    flags = ["-O3", "-march=native", "-shared", "-fPIC"]
    subprocess.run([*find_compiler(), *flags, source, "-o", f"{folder}/peer.so"], check=True)
    name_of, pointer_of = ctypes.pythonapi.PyCapsule_GetName, ctypes.pythonapi.PyCapsule_GetPointer
    name_of.restype, pointer_of.restype = ctypes.c_char_p, ctypes.c_void_p
    capsules = [
        ctypes.py_object(cython_blas.__pyx_capi__[name])
        for name in ("dgemv", "idamax", "dscal", "daxpy", "dnrm2")
    ]
    blas = [ctypes.c_void_p(pointer_of(capsule, name_of(capsule))) for capsule in capsules]

    def learn() -> None:
        n, k = samples.shape
        lengths = np.linalg.norm(samples[:k], axis=1)
        state = [samples[:k] / lengths[:, None], lengths, np.ones(k), np.empty(k)]
        arguments = [samples.ctypes, ctypes.c_long(n), k, *(array.ctypes for array in state)]
        ctypes.CDLL(f"{folder}/peer.so").learn(*blas, *arguments)

    return learn


def patches() -> Rows:
    images = [image.mean(axis=2) for image in load_sample_images().images]
    cuts = [extract_patches_2d(i, (16, 16), max_patches=250_000, random_state=0) for i in images]
    raw = np.random.default_rng(0).permutation(np.concatenate(cuts).reshape(-1, 256))
    white = np.ascontiguousarray(PCA(whiten=True).fit_transform(raw))
    ours, fixed = (
        seconds(partial(LCA(whiten=False, dtype=d).fit, white), 5) for d in ("f32", "fixed")
    )
    with tempfile.TemporaryDirectory() as folder:
        peer = seconds(blas_lca(white, folder), 5)
    yield "500,000 patches, c = k = 256", "in fixed point", "float64 loop over BLAS"
    yield ms(ours), ms(fixed), against(ours, peer)


def latency() -> Rows:
    yield "OnlineICA", "first compile, k = 64", "one-sample stream, k = 8", "two threads"
    for dtype in ("f32", "fixed"):
        with tempfile.TemporaryDirectory() as os.environ["LOBEKIT_CACHE"]:
            start = time.perf_counter()
            OnlineICA(dtype=dtype, sample_rate=250, notch=50).fit(np.eye(64))
            compiling = time.perf_counter() - start
        del os.environ["LOBEKIT_CACHE"]
        samples = laplace_mixture(8, 10**6, seed=0)[0]
        model, rows = OnlineICA(dtype=dtype).fit(samples), samples[:2000, None]
        call = seconds(lambda: [model.stream(row) for row in rows]) / len(rows)  # noqa: B023
        fits = [partial(OnlineICA(dtype=dtype).fit, samples) for _ in range(2)]
        with ThreadPoolExecutor(2) as pool:
            both = seconds(lambda: list(pool.map(lambda fit: fit(), fits)))  # noqa: B023
        gain = 2 * seconds(fits[0]) / both
        yield dtype, ms(compiling), f"{1e6 * call:.1f} µs", f"{gain:.1f}× one"


def scaling() -> Rows:
    yield "samples, k = 8", "a sample", "memory beyond the input"
    samples = laplace_mixture(8, 10**7, seed=0)[0]
    for n in (10**5, 10**6, 10**7):
        fit = partial(OnlineICA().fit, samples[:n])
        each = seconds(fit) / n
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"{n:,}", f"{1e9 * each:.0f} ns", f"{peak / 1e6:.1f} MB"


def others() -> Rows:
    yield "100,000 samples", "peer", "3", "7 of 19", "33"
    notch = signal.tf2sos(*signal.iirnotch(50, 15, 250))
    sections = np.r_[notch, signal.butter(2, 1, "highpass", fs=250, output="sos")]
    table: dict[tuple[str, str], list[str]] = {}
    for c, d in ((3, 3), (7, 19), (33, 33)):
        x = laplace_mixture(d, 100_000, seed=d)[0]
        ours, batch = OnlineICA(c).fit(x), FastICA(c, whiten_solver="eigh", random_state=0)
        filtered = OnlineICA(c, sample_rate=250, highpass=1, notch=50).fit(x)

        def batch_clean(x: Any, batch: Any = batch) -> Any:
            return x - batch.transform(x)[:, :1] @ batch.mixing_[:, :1].T

        for job, peer, mine, theirs in (
            ("OnlineICA.fit", "FastICA", OnlineICA(c).fit, batch.fit),
            ("Infomax.fit", "FastICA", Infomax(c).fit, batch.fit),
            ("CCIPCA.fit", "IncrementalPCA", CCIPCA(c).fit, IncrementalPCA(c, batch_size=1000).fit),
            ("transform", "FastICA", ours.transform, batch.transform),
            ("clean", "FastICA", partial(ours.clean, exclude=[0]), batch_clean),
            (
                "two filters",
                "sosfilt",
                filtered.condition,
                partial(signal.sosfilt, sections, axis=0),
            ),
        ):
            time, peer_time = (seconds(partial(work, x), 0.3) for work in (mine, theirs))
            table.setdefault((job, peer), []).append(f"{ms(time)} ({peer_time / time:.1f}×)")
    yield from ((*names, *cells) for names, cells in table.items())


if __name__ == "__main__":
    tables = {t.__name__: t for t in (separation, backends, patches, latency, scaling, others)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or tables:
            for index, row in enumerate(tables[name]()):
                print("| " + " | ".join(row) + " |", flush=True)
                if index == 0:
                    print("|---" * len(row) + "|")
            print()
