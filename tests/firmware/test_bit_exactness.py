"""Every learner, in both formats, on every board and with both compilers."""

from functools import cache

import numpy as np
import pytest

import lobekit
from lobekit.firmware.board import BOARDS, load_board
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.replay import AARCH64, HOST, replay
from lobekit.firmware.script import Script
from lobekit.verification import trial_signal

FILTERS = {"sample_rate": 250, "highpass": 1, "lowpass": 40, "notch": 50}
# Odd sizes, so that unrolled and vector loops have a remainder.
LEARNERS = {
    "OnlineICA": ("OnlineICA", 5, FILTERS),
    "LCA": ("LCA", 5, {"n_components": 7}),
    "LCA-white": ("LCA", 9, {"whiten": False}),
    "CCIPCA": ("CCIPCA", 7, {"n_components": 3}),
    "Infomax": ("Infomax", 3, {}),
}
MACHINES = [(board, "-O2") for board in (*BOARDS, AARCH64, HOST)]
MACHINES += [("mps2-an386", "-O0"), ("mps2-an386", "-Os")]


@cache
def trained(learner, dtype):
    kind, inputs, parameters = LEARNERS[learner]
    rng = np.random.default_rng(2)
    mixing = np.eye(inputs) if learner == "LCA-white" else rng.normal(size=(inputs, inputs))
    model = getattr(lobekit, kind)(dtype=dtype, **parameters)
    model.fit(rng.laplace(size=(2000, inputs)) @ mixing)
    return model, Script(model.pipeline_, model.state_, model.quantize(trial_signal(model, 1000)))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("board", "level"), MACHINES)
@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_c_equals_the_reference(needs, arm, tmp_path, learner, dtype, board, level, compiler):
    needs(compiler, "ld.lld", "aarch64-linux-gnu-gcc", "qemu-aarch64")
    model, script = trained(learner, dtype)
    target = load_board(board).core.name if board in BOARDS else board
    code = ModelCode(lobekit.generate(model, tmp_path, target=target))
    run = replay(code, script.encode(), board, compiler, [level])
    assert script.compare(run.results) is None
