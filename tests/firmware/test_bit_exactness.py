"""Every learner, in both formats, on every Arm board of QEMU's and with both compilers."""

from functools import cache

import numpy as np
import pytest
from zoo import DEVICE_FORMATS, FILTERS, rough_signal

import lobekit
from lobekit.firmware.board import BOARDS, load_board
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.replay import AARCH64, replay
from lobekit.firmware.script import Script
from lobekit.verification import trial_signal, verify

# Odd sizes, so that unrolled and vector loops have a remainder.
LEARNERS = {
    "OnlineICA": ("OnlineICA", 5, FILTERS),
    "LCA": ("LCA", 5, {"n_components": 7}),
    "LCA-white": ("LCA", 9, {"whiten": False}),
    "CCIPCA": ("CCIPCA", 7, {"n_components": 3}),
    "Infomax": ("Infomax", 3, {}),
}
ARM = [b.name for b in map(load_board, BOARDS) if b.core.name.startswith("cortex") and not b.renode]
MACHINES = [(board, "-O2") for board in (*ARM, AARCH64)]
MACHINES += [("mps2-an386", "-O0"), ("mps2-an386", "-Os")]


@cache
def trained(learner, dtype):
    kind, inputs, parameters = LEARNERS[learner]
    rng = np.random.default_rng(2)
    mixing = np.eye(inputs) if learner == "LCA-white" else rng.normal(size=(inputs, inputs))
    model = getattr(lobekit, kind)(dtype=dtype, max_iter=1, **parameters)
    model.fit(rng.laplace(size=(2000, inputs)) @ mixing)
    rows = model.quantize(np.vstack([trial_signal(model, 800), rough_signal(inputs, 60)]))
    return model, Script(model.pipeline_, model.state_, rows)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("board", "level"), MACHINES)
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_c_equals_the_reference(needs, arm, tmp_path, learner, dtype, board, level, compiler):
    needs(compiler, "ld.lld", "aarch64-linux-gnu-gcc", "qemu-aarch64")
    model, script = trained(learner, dtype)
    target = load_board(board).core.name if board in BOARDS else board
    code = ModelCode(lobekit.generate(model, tmp_path, target=target))
    run = replay(code, script.encode(), board, compiler, [level])
    assert script.compare(run.results) is None


@pytest.mark.sampled(2)
@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_cleaning_equals_the_reference(arm, tmp_path, dtype, core):
    model = trained("OnlineICA", dtype)[0].excluding([1])
    assert verify(lobekit.generate(model, tmp_path, target=core), samples=300)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_filters_that_decay_into_denormals_stay_exact_beside_helium(needs, arm, tmp_path, compiler):
    """Helium's float instructions flush denormals, and compilers choose them unasked."""
    needs(compiler, "ld.lld")
    signal = np.random.default_rng(0).laplace(size=(600, 4))
    model = lobekit.LCA(max_iter=1, **FILTERS | {"highpass": 20}).fit(signal)
    folder = lobekit.generate(model, tmp_path, target="cortex-m55")
    samples = np.vstack([signal[:50], np.zeros((3000, 4)), signal[:50]])
    assert verify(folder, samples=samples, compiler=compiler)
