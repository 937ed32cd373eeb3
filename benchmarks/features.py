"""Times every feature from end to end, beside a peer where there is one, in about six minutes.

python benchmarks/features.py [estimators files commands device]

Times are CPU times, with those of child processes. The small input is a real recording, and the
large one repeats it 15 times. Needs LOBEKIT_DATA, and the `bench` and `arm` extras.
"""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import mne
import numpy as np
import polars
from recordings import EEG_RATE, eeg
from threadpoolctl import threadpool_limits

import lobekit
from lobekit.cli.options import estimator
from lobekit.codegen.host import compiled

Rows = Iterator[list[str]]

SIZES = {"small": 1, "large": 15}
DATA = Path(os.environ.get("LOBEKIT_DATA", "")).resolve()
LOBEKIT = [sys.executable, "-m", "lobekit"]

# Each peer learns from `x`, at `rate`.
FAST_ICA = """from sklearn.decomposition import FastICA
model = FastICA(whiten_solver="eigh", random_state=0).fit(x)"""
PCA = "from sklearn.decomposition import PCA; model = PCA().fit(x)"
ASR = """import asrpy, mne, numpy as np, types
numpy = vars(np) | {"diff": lambda a: a[1] - a[0] if len(a) == 2 else np.diff(a)}
asrpy.asr_utils.np = types.SimpleNamespace(**numpy)  # as in cleaning.py
raw = mne.io.RawArray(x.T * 1e-6, mne.create_info(x.shape[1], rate, "eeg"))
model = asrpy.ASR(rate, cutoff=10)
model.fit(raw, stop=30 * rate)
y = model.transform(raw).get_data().T"""
MIXTURE = """import numpy as np; from sklearn.mixture import GaussianMixture
power = abs(np.fft.rfft(x.reshape(-1, rate, 3) * np.hanning(rate)[:, None], axis=1))[:, 1:] ** 2
bands = np.log(np.add.reduceat(power, np.arange(0, rate // 2, 10), axis=1))
model = GaussianMixture(3, random_state=0).fit(bands.reshape(len(bands), -1))"""
JOBS = {
    "ica": ("eeg", "FastICA", FAST_ICA),
    "lca": ("eeg", "FastICA", FAST_ICA),
    "ccipca": ("eeg", "PCA", PCA),
    "infomax": ("eeg", "FastICA", FAST_ICA),
    "clean": ("eeg", "ASR", ASR),
    "foetal": ("ecg", "", ""),
    "vibration": ("fan", "GaussianMixture", MIXTURE),
}
READ = "import pickle, polars; x = polars.read_csv('{}')[:, 1:].cast(polars.Float32).to_numpy()"
SAVE = "pickle.dump(model, open('peer.pickle', 'wb'))"
APPLY = "y = pickle.load(open('peer.pickle', 'rb')).transform(x)"
WRITE = "polars.DataFrame(y).write_csv('peer.csv')"


def recording(name: str, size: str) -> tuple[Any, int]:
    if name == "eeg":
        x, rate = eeg(8), EEG_RATE
    else:
        file, rate = {"ecg": ("fecg/a01.csv", 1000), "fan": ("fan/low-normal.csv", 200)}[name]
        x = lobekit.read(DATA / file).data
    return np.tile(x, (SIZES[size], 1)).astype(np.float32), rate


def write(path: str, x: Any, rate: int) -> None:
    with lobekit.open_output(path, [f"ch{i}" for i in range(x.shape[1])], rate) as output:
        output.write(x)


def saved(name: str, size: str, suffix: str = "csv") -> str:
    if not Path(path := f"{name}-{size}.{suffix}").exists():
        x, rate = recording(name, size)
        write(path, x.astype(float).round(4), rate)
    return path


def seconds(work: Callable[[], Any], runs: int = 3) -> float:
    """The best of a few runs, or of fewer if they are long."""

    def clock() -> float:
        both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(used.ru_utime + used.ru_stime for used in both)

    times: list[float] = []
    while len(times) < runs and sum(times) < 4:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def timed(ours: Callable[[], Any], peer: Callable[[], Any] | None = None) -> str:
    """Seconds, with how many times as long the peer takes."""
    time = seconds(ours)
    return f"{time:.3g}" + (f" ({seconds(peer) / time:.1f}×)" if peer else "")


def process(*words: str, **environment: str) -> Callable[[], Any]:
    environment = os.environ | {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1"} | environment
    return partial(subprocess.run, words, check=True, capture_output=True, env=environment)


def command(line: str) -> Callable[[], Any]:
    return process(*LOBEKIT, *line.split())


def script(name: str, size: str, *lines: str) -> Callable[[], Any]:
    start = [READ.format(saved(name, size)), f"rate = {recording(name, 'small')[1]}"]
    return process(sys.executable, "-c", "\n".join([*start, *lines]))


def first_compile(model: Any) -> float:
    """What a fresh process takes to load the model's C from an empty cache, less a full one."""
    Path("pipeline.pickle").write_bytes(pickle.dumps(model.pipeline_))
    code = "import pickle, lobekit.codegen.host as host\n"
    code += "host.compiled(pickle.load(open('pipeline.pickle', 'rb')))"
    load = process(sys.executable, "-c", code, LOBEKIT_CACHE=tempfile.mkdtemp(dir="."))
    return seconds(load, runs=1) - seconds(load, runs=1)


def estimators() -> Rows:
    yield ["Estimator", "Peer", "First compile", "fit, small", "large", "C alone, small", "large"]
    for job, (name, peer, code) in JOBS.items():
        fits, passes = [], []
        for size in SIZES:
            x, rate = recording(name, size)
            model = estimator(job, sample_rate=rate)
            theirs = partial(exec, code, {"x": x, "rate": rate}) if peer else None
            fits.append(timed(partial(model.fit, x), theirs))
            passes.append(timed(partial(compiled(model.pipeline_).run, model.state_, x)))
        yield [type(model).__name__, peer, f"{first_compile(model):.2f}", *fits, *passes]


def files() -> Rows:
    def jobs(size: str) -> dict[str, Any]:
        (x, rate), csv, edf = recording("eeg", size), saved("eeg", size), saved("eeg", size, "edf")
        x = x.astype(float).round(4)
        model = lobekit.OnlineICA().fit(x[:, [0, 4]] if size == "small" else eeg(64))
        return {
            "read CSV, polars": (partial(lobekit.read, csv), lambda: polars.read_csv(csv)),
            "write CSV, polars": (
                partial(write, "out.csv", x, rate),
                lambda: polars.DataFrame(np.c_[np.arange(len(x)) / rate, x]).write_csv("peer.csv"),
            ),
            "read EDF, edfio": (
                partial(lobekit.read, edf),
                lambda: np.column_stack([each.data for each in edfio.read_edf(edf).signals]),
            ),
            "write EDF, edfio": (
                partial(write, "out.edf", x, rate),
                lambda: edfio.Edf(
                    [edfio.EdfSignal(each, rate) for each in x[: len(x) // rate * rate].T]
                ).write("peer.edf"),
            ),
            "save a model of 2 or 64 channels": (partial(model.save, f"{size}.npz"),),
            "load it": (partial(lobekit.load, f"{size}.npz"),),
        }

    yield ["In Python", *SIZES]
    small, large = map(jobs, SIZES)
    for job in small:
        yield [job, timed(*small[job]), timed(*large[job])]


def commands() -> Rows:
    yield ["Command", "Peer's script", *SIZES]
    yield ["--help", "", timed(command("--help")), ""]
    for job, (name, peer, code) in JOBS.items():
        line, last = f"fit --algorithm {job} -o {job}.npz", SAVE
        if job == "clean":
            line, last = "clean -o out.csv", WRITE
        theirs = [script(name, size, code, last) if peer else None for size in SIZES]
        ours = [command(f"{line} {saved(name, size)}") for size in SIZES]
        yield [line.partition(" -o")[0], peer, *map(timed, ours, theirs, strict=True)]
    script("eeg", "small", FAST_ICA, SAVE)()
    ours = [command(f"apply ica.npz {saved('eeg', size)} -o out.csv") for size in SIZES]
    yield [
        "apply",
        "FastICA",
        *map(timed, ours, (script("eeg", s, APPLY, WRITE) for s in SIZES), strict=True),
    ]
    yield ["plot", "", *(timed(command(f"plot ica.npz eeg-{s}.csv -o out.png")) for s in SIZES)]


def device() -> Rows:
    yield [
        "For Cortex-M4",
        "generate",
        "firmware",
        "profile",
        "verify",
        "verify all",
        "stream 10 s",
    ]
    for job, (name, *_) in JOBS.items():
        x, rate = recording(name, "small")
        estimator(job, sample_rate=rate).fit(x).save("m.npz")
        write("part.csv", x[: 10 * rate], rate)
        lines = [f"generate m.npz --target cortex-m4 --out {job}"]
        lines += [f"{step} {job}" for step in ("firmware", "profile", "verify")]
        lines += [f"verify {job} --input {saved(name, 'small')}"]
        lines += [f"stream part.csv --folder {job} --emulate mps2-an386 -o out.csv"]
        yield [job, *(f"{seconds(command(line), runs=2):.2f}" for line in lines)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for table in sys.argv[1:] or ["estimators", "files", "commands", "device"]:
            for number, row in enumerate(globals()[table]()):
                print("|", " | ".join(row), "|" + ("\n" + "|---" * len(row) + "|") * (not number))
            print()
