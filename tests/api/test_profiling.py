"""The profiler's report, and the budgets. Emulated counts are exact, so they can be tested."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from budgets import eight_channels

from lobekit import LCA, OnlineICA, generate
from lobekit.firmware.tools import available
from lobekit.profiling import profile

TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm", "unicorn", "ziglang")


@pytest.fixture(autouse=True)
def tools(require):
    require(all(map(available, TOOLS)), f"needs {TOOLS}")


def white(k, n):
    return np.random.default_rng(k).laplace(scale=0.5**0.5, size=(n, k))


@pytest.mark.parametrize("age", [0, 4000])
def test_fixed_lca_step_takes_at_most_730_instructions_on_cortex_m4(tmp_path, age):
    model = LCA(16, whiten=False, dtype="fixed", full_scale=32)
    if age:
        model.fit(white(16, age))
    cost = profile(generate(model, tmp_path, target="cortex-m4"), steps=2000)
    assert 16 * 16 / 2 < cost.mean_instructions <= cost.worst_instructions <= 730


@pytest.mark.parametrize(("dtype", "instructions"), [("f32", 3000), ("fixed", 5000)])
def test_eight_channels_fit_the_cortex_m4_budget(dtype, instructions):
    cost = eight_channels(dtype, "m4")
    assert cost.mean_instructions <= instructions
    assert cost.ram_bytes <= 1536
    assert cost.stack_bytes <= 512


@pytest.mark.xfail(strict=True, reason="with its error bars, the gradient method takes about 9 KB")
@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_eight_channels_fit_8_kb_of_flash(dtype):
    assert eight_channels(dtype, "m4", 10).flash_bytes <= 8192


@pytest.mark.parametrize(("dtype", "instructions"), [("f32", 3500), ("fixed", 5000)])
def test_the_temporal_method_fits_the_cortex_m4_budget(dtype, instructions):
    cost = eight_channels(dtype, "m4", method="temporal")
    assert cost.mean_instructions <= instructions
    assert cost.worst_cycles <= 1.5 * cost.mean_cycles
    assert cost.ram_bytes <= 4096


def temporal_cost(folder, channels, dtype, core):
    model = OnlineICA(dtype=dtype, sample_rate=250, full_scale=32)
    model.partial_fit(white(channels, 8000))
    return profile(generate(model, folder, target=f"cortex-{core}"), white(channels, 64))


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_32_channels_at_250_hz_take_under_half_a_cortex_m4(tmp_path, dtype):
    cost = temporal_cost(tmp_path, 32, dtype, "m4")
    assert 250 * cost.worst_cycles <= 64e6 / 2
    assert cost.ram_bytes <= 96_000


def test_helium_takes_half_the_instructions_of_cortex_m4(tmp_path):
    m4, m55 = (temporal_cost(tmp_path / core, 16, "fixed", core) for core in ("m4", "m55"))
    assert m55.mean_instructions <= m4.mean_instructions / 2


def test_eight_channels_at_250_hz_take_under_half_a_cortex_m0():
    assert 250 * eight_channels("fixed", "m0", 200).worst_cycles < 16e6 / 2


def test_report(tmp_path):
    model = LCA(dtype="fixed").fit(white(3, 500))
    folder = generate(model, tmp_path, name="host", target="cortex-m0")
    cost = profile(folder, white(3, 40), clock_hz=48e6, compiler="zig")
    assert (cost.core, cost.compiler, cost.steps) == ("cortex-m0", "zig", 40)
    assert cost.worst_instructions < cost.worst_cycles < 3 * cost.worst_instructions
    assert cost.highest_rate_hz == 48e6 / cost.worst_cycles
    assert cost.ram_bytes >= model.pipeline_.state_type.itemsize
    assert json.loads(json.dumps(asdict(cost)))["stack_bytes"] > 0
    assert "(estimated)" in str(cost)


def test_a_path_with_a_quote(tmp_path):
    folder = generate(LCA(2), tmp_path / 'a "b', target="cortex-m4")
    assert profile(folder, compiler="gcc", steps=3).steps == 3


def test_a_core_without_timings_says_so(tmp_path):
    cost = profile(generate(LCA(4), tmp_path), core="cortex-m55", steps=20)
    assert (cost.mean_cycles, cost.emulator) == (None, "qemu")
    assert "not estimated" in str(cost)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "choose a core"),
        ({"core": "cortex-m4", "clock_hz": 0}, "clock"),
        ({"core": "cortex-m4", "steps": 0}, "steps"),
        ({"core": "cortex-m4", "samples": np.ones((0, 4))}, "no samples"),
        ({"core": "cortex-m4", "samples": np.ones((5, 3))}, "3 features"),
    ],
)
def test_refusals(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        profile(generate(LCA(4), tmp_path), **options)
