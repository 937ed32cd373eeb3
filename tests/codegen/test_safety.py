"""Generated C under sanitizers, -ffast-math, a static analyser and a fuzzer."""

import os
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from zoo import DEVICE_FORMATS, LEARNERS, MODELS, build, rough_signal

import lobekit
from lobekit import generate
from lobekit.metrics import angle_error, laplace_mixture

HERE = Path(__file__).parent
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def run(command, folder, **options):
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    result = subprocess.run(command, cwd=folder, capture_output=True, env=environment, **options)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-3000:]
    return result


def driver(model):
    scores = ["-DSCORES"] * ("novelty" in model.pipeline_.plan.named)
    width = f"-DINPUT_BYTES={model.pipeline_.input_type.itemsize}"
    return [*scores, width, "-Isrc", HERE / "drive.c", "src/m.c", "-o", "drive"]


def misfits(model, folder):
    """Writes sound checkpoints that do not fit the model, and returns their names."""
    body = model.to_bytes()[:-4]
    contents = {"newer": body[:4] + b"\x09" + body[5:], "longer": body + bytes(4)}
    for name, content in contents.items():
        (folder / name).write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
    return list(contents)


def drive(model, samples, folder, flags, target="portable"):
    """The outputs, checkpoint and status line of drive.c."""
    generate(model, folder, name="m", target=target)
    run(["gcc", *flags, *driver(model)], folder)
    result = run(
        ["./drive", *misfits(model, folder)], folder, input=model.quantize(samples).tobytes()
    )
    size = len(model.to_bytes())
    return result.stdout[:-size], result.stdout[-size:], result.stderr.decode()


@pytest.fixture(autouse=True)
def gcc(require):
    require(shutil.which("gcc"), "needs gcc")


@pytest.mark.parametrize("dtype", ["fixed", pytest.param("f32", marks=pytest.mark.sampled(3))])
@pytest.mark.parametrize("name", MODELS)
def test_clean_under_sanitizers(name, dtype, tmp_path):
    model = build(name, dtype)
    samples = rough_signal(model.n_features_in_, calm=12_000)
    model.partial_fit(samples[-100:])
    outputs, checkpoint, status = drive(model, samples, tmp_path, ["-O1", *SANITIZE], "host")
    assert outputs == model.stream_raw(samples).tobytes()
    assert checkpoint == model.to_bytes()
    assert status == f"{model.converged_:d} {model.saturations_}\n"
    for stage, part in model.pipeline_.parts(model.state_):
        assert all(
            np.isfinite(part[name]).all() for name, *_ in stage.fields(model.pipeline_.format)
        )


def trials(model):
    """(starting checkpoint, samples) pairs that between them reach the rare paths."""
    inputs = model.n_features_in_
    samples, mixing = laplace_mixture(inputs, 60_000, seed=1, sub_gaussian=True)
    remixed = laplace_mixture(inputs, 60_000, seed=2)[0]
    gaussian = np.random.default_rng(3).normal(size=(60_000, inputs)) @ mixing.T
    turning = samples + np.linspace(0, 3, len(samples))[:, None] * np.roll(samples, 1, axis=1)
    fading = samples * np.geomspace(1e3, 1e-30, len(samples))[:, None]
    blank = model.to_bytes()
    yield blank, rough_signal(inputs, calm=30_000)
    yield blank, np.r_[samples, remixed, gaussian, turning, fading, fading[::-1]]
    smooth = lfilter([1], [1, -0.9], remixed**3 / 99, axis=0)
    yield blank, np.r_[np.zeros((9, inputs)), samples[:9], np.zeros((99, inputs)), smooth]
    spikes = np.random.default_rng(0).random(remixed.shape) < 0.002
    yield blank, remixed * np.where(spikes, 1, 0.002)
    model.reset().partial_fit(remixed)
    for stage, part in model.pipeline_.parts(model.state_):
        for name, _, _ in stage.fields(model.pipeline_.format):
            if name in ("age", "hits", "saturations"):
                part[name] = 2**32 - 5 if name == "saturations" else 2**24 - 50
    yield model.to_bytes(), np.r_[remixed[:5000], rough_signal(inputs, calm=100)]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_branch_coverage(learner, dtype, tmp_path):
    """Nearly every line runs, and nearly every branch goes both ways."""
    model = getattr(lobekit, learner)(dtype=dtype, full_scale=4096.0)
    model.start(5).partial_fit(np.eye(5))
    generate(model, tmp_path, name="m")
    # Forced inlining would count a helper's branches again at each call, constant or not.
    run(["gcc", "--coverage", "-Dalways_inline=unused", *driver(model)], tmp_path)
    for checkpoint, samples in trials(model.reset()):
        (tmp_path / "start").write_bytes(checkpoint)
        run(
            ["./drive", *misfits(model, tmp_path)],
            tmp_path,
            input=model.quantize(samples).tobytes(),
        )
    report = run(["gcov", "-b", "drive-m.gcda"], tmp_path).stdout.decode()
    section = report[report.index("File 'src/m.c'") :]
    lines, _, branches = (float(n) for n in re.findall(r"([\d.]+)% of", section)[:3])
    print(f"{learner} {dtype}: lines {lines}%, branches {branches}%")
    assert lines >= 95
    assert branches >= 90


@pytest.mark.parametrize("learner", LEARNERS)
def test_fast_math_still_learns_and_rejects_nan(learner, tmp_path):
    samples, mixing = laplace_mixture(4, 20_000, seed=5)
    samples = samples * [8, 4, 2, 1] + 100
    truth = mixing * np.array([[8], [4], [2], [1]])
    if learner == "CCIPCA":
        truth = np.linalg.eigh(np.cov(samples.T))[1]
    model = getattr(lobekit, learner)().start(4)
    _, checkpoint, _ = drive(model, samples, tmp_path, ["-O3", "-ffast-math"])
    exact = angle_error(model.partial_fit(samples).components_, truth)
    assert angle_error(model.load_bytes(checkpoint).components_, truth) < min(exact + 0.02, 0.1)


@pytest.mark.parametrize("target", ["portable", "host"])
def test_contraction_is_off_without_any_flag(target, tmp_path):
    model, samples = build("lca-filtered", "f32"), rough_signal(3, calm=100)
    outputs, _, _ = drive(model, samples, tmp_path, ["-O2", "-march=native"], target)
    assert outputs == model.stream_raw(samples).tobytes()


@pytest.mark.sampled(2)
@pytest.mark.parametrize("half", range(2))
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_cppcheck_finds_nothing(dtype, half, tmp_path, require):
    require(shutil.which("cppcheck"), "needs cppcheck")
    for index, name in list(enumerate(MODELS))[half::2]:
        generate(build(name, dtype), tmp_path / name, name=f"m{index}")
    checks = ["--enable=warning,portability,performance", "--error-exitcode=1", "-q", "-D__GNUC__"]
    run(["cppcheck", *checks, *tmp_path.glob("*/src/*.c")], tmp_path)


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_fuzzing_the_checkpoint_parser(dtype, tmp_path, require):
    require(shutil.which("clang"), "needs clang")
    model = build("lca", dtype).partial_fit(laplace_mixture(5, 500, 0)[0])
    generate(model, tmp_path, name="m")
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/valid").write_bytes(model.to_bytes()[:-4])
    flags = ["-O1", "-fsanitize=fuzzer", *SANITIZE, "-Isrc"]
    run(["clang", *flags, HERE / "fuzz_checkpoint.c", "-o", "fuzz"], tmp_path)
    runs = os.environ.get("LOBEKIT_FUZZ_RUNS", "20000")
    assert b"Done" in run(["./fuzz", "-seed=1", f"-runs={runs}", "corpus"], tmp_path).stderr
