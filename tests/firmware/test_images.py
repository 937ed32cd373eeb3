import struct
from dataclasses import replace

import pytest

from lobekit import LCA, generate
from lobekit.device import build_firmware, connect
from lobekit.firmware.board import BOARDS, C_DIR, load_board
from lobekit.firmware.elf import symbols
from lobekit.firmware.intel_hex import intel_hex
from lobekit.firmware.tools import run
from lobekit.verification import verify

OWN_BOARD = """
core = "cortex-m3"
clock_hz = 25_000_000
flash = { origin = 0, bytes = 0x10000 }
ram = { origin = 0x20000000, bytes = 0x8000 }
driver = "own.c"
defines = { UART_BASE = 0x40004000, UART_IRQ = 0, UART_CLOCK_HZ = 25_000_000 }
qemu = "mps2-an385"
"""


def objcopy(source, kind, tmp_path):
    run(["arm-none-eabi-objcopy", "-I", kind, "-O", "binary", source, tmp_path / "raw"], "objcopy")
    return (tmp_path / "raw").read_bytes()


@pytest.mark.parametrize(
    "name", [b for b in BOARDS if load_board(b).core.name.startswith("cortex")]
)
def test_the_three_formats_agree_and_can_boot(project, arm, tmp_path, name):
    firmware, board = build_firmware(project()[1], name), load_board(name)
    contents = firmware.bin.read_bytes()
    assert contents == objcopy(firmware.elf, "elf32-littlearm", tmp_path)
    assert contents == objcopy(firmware.hex, "ihex", tmp_path)
    assert firmware.hex.read_text().startswith(f":02000004{board.flash.origin >> 16:04X}")
    named = symbols(firmware.elf)
    vectors = struct.unpack_from("<64I", contents)
    assert vectors[:2] == (board.ram.end, named["reset_handler"])
    assert vectors[16 + board.defines["UART_IRQ"]] == named["uart_handler"]
    # Without a debugger, a semihosting call would fault.
    assert "bkpt" not in run(["arm-none-eabi-objdump", "-d", firmware.elf], "objdump")


def test_hex_crosses_a_64_kb_boundary(arm, tmp_path):
    contents = bytes(range(251)) * 300
    (tmp_path / "big.hex").write_text(intel_hex(contents, 0x0800_FFF0))
    assert objcopy(tmp_path / "big.hex", "ihex", tmp_path) == contents


def test_a_model_that_does_not_fit_is_refused(arm, tmp_path):
    folder = generate(LCA(64), tmp_path, target="cortex-m0")
    with pytest.raises(ValueError, match=r"needs \d{5,} bytes of RAM and 16384 are available"):
        build_firmware(folder)
    assert not (folder / "build").exists()


def test_a_user_can_describe_a_board(project, arm, tmp_path, mixture):
    model, folder = project()
    (tmp_path / "own.c").write_text((C_DIR / "cmsdk.c").read_text())
    (tmp_path / "own.toml").write_text(OWN_BOARD)
    with connect(folder, emulate=tmp_path / "own.toml") as device:
        assert (device.stream(mixture[:9]) == model.stream(mixture[:9])).all()
    small = replace(load_board("microbit"), store_bytes=512)
    with pytest.raises(ValueError, match="too few for two checkpoints"):
        build_firmware(project("big", n_components=12)[1], small)
    (tmp_path / "own.toml").write_text(OWN_BOARD.replace("0x10000", "0x400"))
    with pytest.raises(ValueError, match="bytes of flash and 1024 are available"):
        build_firmware(folder, tmp_path / "own.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cortex-m3", "z80", "core must be one of"),
        ("ram =", "sram =", "lacks the key 'ram'"),
        ("qemu =", "qmeu =", "qmeu"),
        ("0x8000", '"32K"', "not a board description"),
        ("UART_IRQ = 0", 'UART_IRQ = "0 -o x"', "must be integers"),
        ("{ origin = 0,", "{", "origin"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, old, new, message):
    (tmp_path / "bad.toml").write_text(OWN_BOARD.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_board(tmp_path / "bad.toml")


@pytest.mark.parametrize("compiler", ["clang", "zig"])
def test_the_other_compilers_build_for_risc_v(project, needs, compiler):
    needs("clang", "ld.lld", "ziglang", "riscv64-unknown-elf-gcc", "qemu-system-riscv32")
    assert verify(project(target="rv32imafc")[1], samples=50, compiler=compiler)
