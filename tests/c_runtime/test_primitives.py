"""Each C primitive against its definition, at the values where rounding and clipping turn."""

import ctypes
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from lobekit import c_runtime
from lobekit.codegen.library import find_compiler
from lobekit.firmware.profiler import Program, measure
from lobekit.firmware.tools import available
from lobekit.reference import formats

F = formats.FORMATS["fixed"]
EDGES = sorted(
    {
        value
        for n, sign, nudge in product(range(32), (1, -1), range(-2, 3))
        if -(2**31) <= (value := sign * 2**n + nudge) < 2**31
    }
)
# C expression: (definition, the operands that it takes)
FIXED = {
    "lk_mul(a, b)": (F.mul, lambda a, b: abs(a * b) < 2**50),
    "lk_scale(a, b)": (F.scale, lambda a, b: min(a, b) > -(2**31)),
    "lk_mac_high(5, a, b)": (lambda a, b: 5 + formats.round_shift(a * b, 32), lambda a, b: True),
    "lk_mac_top(5, a, b)": (lambda a, b: 5 + (a * (b >> 16) >> 16), lambda a, b: True),
    "(int32_t)lk_mac(b, a, b)": (
        lambda a, b: ((a + 1) * b + 2**31) % 2**32 - 2**31,
        lambda a, b: True,
    ),
    "lk_fit(lk_mac(0, a, b))": (lambda a, b: formats.saturate(a * b), lambda a, b: True),
    "lk_saturate(a, 16)": (lambda a, b: formats.saturate(a, 16), lambda a, b: b == 0),
    "lk_times(a, b)": (F.times, lambda a, b: True),
    "lk_tally(a, a, b)": (lambda a, b: F.tally(a, (a, b)), lambda a, b: True),
    "lk_tally3(b, a, b, a / 4 * 2, b, 3, a)": (
        lambda a, b: F.tally(b, (a, b), (formats.divide(a, 4) * 2, b), (3, a)),
        lambda a, b: True,
    ),
    "lk_shorten(a)": (lambda a, b: F.shorten(a), lambda a, b: b == 0),
    "lk_short_product(a, b >> 16)": (lambda a, b: F.short_product(a, b >> 16), lambda a, b: True),
    "lk_signed_div(a, b)": (
        lambda a, b: formats.signed_div(F, a, b),
        lambda a, b: a > -(2**31) and b > 0,
    ),
    "lk_div(a, b)": (F.div, lambda a, b: a >= 0 < b),
    "lk_ratio(a, b)": (F.ratio, lambda a, b: a >= 0 < b),
}


def write_source(folder, real, header, code):
    for path in (runtime := Path(c_runtime.__file__).parent).glob("*.h"):
        (folder / f"lk_{path.name}").write_bytes(path.read_bytes())
    (folder / "lk_precision.h").write_bytes((runtime / "f32.h").read_bytes())
    head = f'#include <stdint.h>\ntypedef {real} lk_real;\n#include "lk_{header}.h"\n'
    (folder / "t.c").write_text(head + code)


def compile_with(folder, real, header, code, *flags):
    write_source(folder, real, header, code)
    command = [*find_compiler(), "-O2", "-shared", "-fPIC", *flags, "t.c", "-o", "t.so"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "t.so"))


@pytest.mark.parametrize("flags", [[], ["-U__GNUC__", "-ffreestanding"]], ids=["gnu", "plain"])
def test_fixed_primitives_equal_the_reference(tmp_path, flags):
    code = "".join(
        f"int32_t f{n}(int32_t a, int32_t b) {{ return {c}; }}" for n, c in enumerate(FIXED)
    )
    library = compile_with(tmp_path, "int32_t", "fixed", code, *flags)
    for n, (expression, (define, takes)) in enumerate(FIXED.items()):
        for a, b in product(EDGES, EDGES):
            if takes(a, b):
                assert library[f"f{n}"](a, b) == define(a, b), (expression, a, b)


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
def test_the_assembly_equals_the_reference(tmp_path, require, core):
    require(available("arm-none-eabi-gcc") and available("qemu-system-arm"), "needs gcc and QEMU")
    (tmp_path / "t.h").write_text(
        "typedef int32_t t_state, t_input, t_output; void t_init(t_state *);"
        "int t_step(t_state *, const t_input *, t_output *);"
    )
    results = "".join(f"*y++ = {expression};" for expression in FIXED)
    code = (
        "void t_init(int32_t *s) {} int t_step(int32_t *s, const int32_t *x, int32_t *y)"
        f"{{ const int32_t a = x[0], b = x[1]; {results} return 0; }}"
    )
    write_source(tmp_path, "int32_t", "fixed", code)
    pairs = list(product(EDGES[::2], [edge for edge in EDGES if edge]))
    program = Program("t", [tmp_path / "t.c"], [tmp_path], len(FIXED), "<i4")
    outputs = measure(program, core, np.array(pairs, "<i4"), "gcc", "qemu").outputs
    for (expression, (define, takes)), column in zip(FIXED.items(), outputs.T, strict=True):
        for (a, b), result in zip(pairs, column.tolist(), strict=True):
            assert not takes(a, b) or result == define(a, b), (expression, a, b)


def test_a_quotient_is_good_to_15_bits():
    for a, b in product([e for e in EDGES if e > 0], repeat=2):
        exact = min(a * 2**20 / b, formats.INT32_MAX)
        assert abs(F.div(a, b) - exact) <= 1 + exact * 2**-14


def test_the_software_square_root_is_correctly_rounded(tmp_path):
    code = "void roots(float *x, int n) { while (n--) x[n] = lk_sqrt(x[n]); }"
    library = compile_with(tmp_path, "float", "float", code, "-U__GNUC__", "-ffreestanding")
    random = np.random.default_rng(0).integers(0x7F800000, size=200_000)
    edges = [bits for bits in EDGES if 0 <= bits < 0x7F800000]
    values = np.r_[random, edges, 0x7F7FFFFF].astype(np.uint32).view(np.float32)
    expected = np.sqrt(values)
    library.roots(values.ctypes, len(values))
    np.testing.assert_array_equal(values, expected)
