"""Each core's kernels give the reference's bits, whatever the size, compiler and optimisation."""

import pytest
from twins import STRICT

from lobekit import LCA, OnlineICA, generate
from lobekit.firmware.tools import available
from lobekit.verification import verify

TOOLS = ("arm-none-eabi-gcc", "clang", "ld.lld", "qemu-system-arm", "ziglang")
FAMILIES = [("fixed", "m0"), ("fixed", "m3"), ("fixed", "m4"), ("fixed", "m55"), ("f32", "m4")]


@pytest.fixture
def check(tmp_path, require):
    require(all(map(available, TOOLS)), f"needs {TOOLS}")

    def check(model, inputs, core, samples=150, **options):
        generate(model, tmp_path, target=f"cortex-{core}", n_inputs=inputs)
        result = verify(tmp_path, samples=samples, **options)
        assert result.ok, str(result)

    return check


@pytest.mark.parametrize(("dtype", "core"), FAMILIES)
@pytest.mark.parametrize(("inputs", "lobes"), [(1, 1), (7, 19), (61, 6), (2, 67)])
def test_lca_at_odd_sizes(check, dtype, core, inputs, lobes):
    check(LCA(lobes, whiten=False, dtype=dtype, full_scale=32), inputs, core)


@pytest.mark.parametrize("dtype", ["fixed", "f32"])
@pytest.mark.parametrize("inputs", [1, 4, 16, 35])
def test_the_unmixer_at_each_band_size(check, dtype, inputs):
    check(OnlineICA(dtype=dtype, full_scale=32), inputs, "m4", 100)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("dtype", "core"), FAMILIES)
@pytest.mark.parametrize(("compiler", "level"), [("gcc", "-O0"), ("gcc", "-Os"), ("clang", "-O0")])
def test_any_compiler_and_level(check, dtype, core, compiler, level):
    model = LCA(5, dtype=dtype, full_scale=32)
    check(model, 11, core, 300, compiler=compiler, flags=[level])


@pytest.mark.parametrize(("dtype", "core"), FAMILIES)
def test_kernels_keep_their_meaning_on_another_machine(check, dtype, core):
    check(LCA(5, dtype=dtype, full_scale=32), 11, core, 300, board="host", flags=STRICT)
