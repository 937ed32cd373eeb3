"""Running a script of calls on a generated folder's C: here, or on an emulated machine."""

import platform
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import toolchain
from .board import C_DIR, CORES, Board, load_board
from .emulator import choose_emulator, emulate
from .image import build
from .model_code import ModelCode
from .tools import first_available, run

HOST, AARCH64 = "host", "aarch64"


@dataclass(frozen=True)
class Replay:
    results: bytes
    board: str
    compiler: str
    emulator: str | None


def default_board(target: str) -> str:
    if target in CORES:
        return CORES[target].board
    on_arm = platform.machine().lower() in ("aarch64", "arm64")
    return AARCH64 if target == AARCH64 and not on_arm else HOST


def replay(
    code: ModelCode,
    script: bytes,
    board: str | Path | Board,
    compiler: str | None = None,
    flags: Sequence[str] = (),
) -> Replay:
    """Build c/replay.c for a board, HOST or AARCH64, and run it."""
    flags = [*code.flags, *flags]
    # Generous even for soft float under emulation, and there only to end an endless loop.
    timeout = 120 + 1e-4 * len(script) * max(code.manifest.inputs, code.manifest.outputs)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "script").write_bytes(script)
        sources = [code.bind("replay.c", folder), *code.sources]
        if board in (HOST, AARCH64):
            name, emulator = str(board), None if board == HOST else first_available("qemu-aarch64")
            choose = toolchain.host if board == HOST else toolchain.aarch64_linux
            compiler, command = choose(compiler)
            program = folder / "replay.exe"
            arguments: list[str | Path] = [
                "-O2",
                f"-I{C_DIR}",
                *sources,
                C_DIR / "host_stdio.c",
                "-o",
                program,
            ]
            run([*command, *arguments, *flags], f"building for {name} with {compiler}")
            run([emulator, program] if emulator else [program], "the model's C", folder, timeout)
        else:
            board = load_board(board)
            emulator = choose_emulator(board)
            elf, stack = folder / "replay.elf", code.stack_bytes
            image = build(board, sources, elf, compiler=compiler, flags=flags, stack_bytes=stack)
            emulate(image, folder, emulator=emulator, timeout=timeout)
            name, compiler = board.name, image.compiler
        return Replay((folder / "results").read_bytes(), name, compiler, emulator)
