import numpy as np
import pytest

from lobekit import LCA, generate, read
from lobekit.firmware.profiler import Program, harness_bytes, measure
from lobekit.firmware.tools import available
from lobekit.profiling import profile

HEADER = """
#include <stdint.h>
typedef struct { int32_t words[5]; } toy_state;
typedef int32_t toy_input, toy_output;
void toy_init(toy_state *s);
int toy_step(toy_state *s, const toy_input *x, toy_output *y);
"""
# Runs 7 + 2 x[0] instructions and writes 108 bytes below the caller's stack.
SOURCE = r"""
#include "toy.h"
void toy_init(toy_state *s) { (void)s; }
__attribute__((naked)) int toy_step(toy_state *s, const toy_input *x, toy_output *y)
{
    __asm__(".syntax unified\n push {r4, lr}\n sub sp, #100\n ldr r4, [r1]\n str r4, [r2]\n"
            "str r4, [sp]\n 1: subs r4, #1\n bne 1b\n add sp, #100\n pop {r4, pc}");
}
"""
LOOPS = np.array([[1], [10], [300]], np.int32)


@pytest.fixture
def toy(tmp_path, require):
    tools = ("arm-none-eabi-gcc", "qemu-system-arm", "unicorn", "ziglang")
    require(all(map(available, tools)), f"needs {tools}")
    (tmp_path / "toy.h").write_text(HEADER)
    (tmp_path / "toy.c").write_text(SOURCE)
    return Program("toy", [tmp_path / "toy.c"], [tmp_path], 1, "<i4")


@pytest.mark.parametrize(
    ("core", "compiler", "emulator"),
    [
        ("cortex-m0", "zig", "unicorn"),
        ("cortex-m0", "gcc", "qemu"),
        ("cortex-m4", "gcc", "unicorn"),
        ("cortex-m4", "gcc", "qemu"),
        ("cortex-m33", "gcc", "unicorn"),
        ("cortex-m55", "gcc", "qemu"),
    ],
)
def test_counts_are_exact(toy, core, compiler, emulator):
    result = measure(toy, core, LOOPS, compiler, emulator)
    assert result.instructions.tolist() == [9, 27, 607]
    assert result.outputs.tolist() == LOOPS.tolist()
    assert (result.state_bytes, result.stack_bytes) == (20, 108)
    assert 0 < result.image_bytes - harness_bytes(toy, core, 1, compiler) <= 48


def test_counts_are_exact_on_risc_v(toy, needs):
    needs("riscv64-unknown-elf-gcc", "qemu-system-riscv32")
    loop = "lw a3, (a1); sw a3, (a2); 1: addi a3, a3, -1; bnez a3, 1b; ret"
    toy.sources[0].write_text(SOURCE[: SOURCE.index("__asm__")] + f'__asm__("{loop}"); }}')
    assert measure(toy, "rv32imac", LOOPS).instructions.tolist() == [5, 23, 603]


@pytest.mark.parametrize(("core", "stores"), [("cortex-m0", 4), ("cortex-m4", 2)])
def test_cycles_follow_the_tables(toy, core, stores):
    push, adjust, load, last_pass, pop = 3, 2, 2, 2, 5
    once = push + adjust + load + stores + last_pass + pop
    assert measure(toy, core, LOOPS).cycles.tolist() == [once, once + 9 * 4, once + 299 * 4]


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("0868 1168", 3),  # ldr r0, [r1]; ldr r1, [r2]
        ("0868 0168", 4),  # ldr r0, [r1]; ldr r1, [r0]
        ("90e80f00", 5),  # ldm of four
        ("2ded048b", 5),  # vpush {d8, d9}
        ("a0ee810a", 3),  # vfma
        ("80ee810a", 14),  # vdiv
        ("20ee810a 70ee010a", 3),  # vmul s0, s1, s2; vadd s1, s0, s2
        ("20ee810a 70ee810a", 2),  # vmul s0, s1, s2; vadd s1, s1, s2
    ],
)
def test_cortex_m4_sequences(require, code, cycles):
    require(available("unicorn"), "needs the arm extra")
    from lobekit.firmware.timing import TIMINGS, decode

    assert TIMINGS["cortex-m4"].straight_line(decode(bytes.fromhex(code))) == cycles


def test_made_up_samples_cost_what_a_recording_with_a_large_offset_does(arm, data, tmp_path):
    eeg = read(data / "eeg/openbci-v6.txt").data[:15_400]
    model = LCA(dtype="fixed", sample_rate=250, highpass=1, notch=60, max_iter=1).fit(eeg[:15_000])
    folder = generate(model, tmp_path, target="cortex-m4")
    made_up, real = profile(folder, steps=400), profile(folder, eeg[15_000:])
    assert made_up.mean_instructions == pytest.approx(real.mean_instructions, rel=0.1)
