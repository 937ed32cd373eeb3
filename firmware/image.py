"""Building C sources into an image for a board."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from . import toolchain
from .board import C_DIR, Board
from .elf import flash_contents, symbols
from .tools import run

_FLAGS = ["-g", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]


class DoesNotFitError(ValueError):
    """A program needs more flash or RAM than its board has."""


@dataclass(frozen=True)
class Image:
    """A linked program. `ram_bytes` includes the room kept for the stack."""

    elf: Path
    board: Board
    compiler: str
    flash_bytes: int
    ram_bytes: int


def build(
    board: Board,
    sources: Iterable[Path],
    elf: Path,
    *,
    compiler: str | None = None,
    flags: Sequence[str] = (),
    include: Iterable[Path] = (),
    defines: Mapping[str, object] | None = None,
    semihosting: bool = True,
    stack_bytes: int = 1024,
) -> Image:
    """Compile `sources`, which define main(), and link them with the start-up code.

    `flags` come last, so they can override -O2 or name libraries. With `semihosting` the program
    may use host.h, and main's result is the emulator's exit status; on a chip it needs a debugger.
    A program too large for the board is refused.
    """
    compiler, command, libraries = toolchain.bare_metal(board.core, compiler)
    family = C_DIR / board.core.architecture.name
    runtime = ["startup.c", "string.c", *(["semihosting.c"] if semihosting else [])]
    macros = {"CLOCK_HZ": board.clock_hz, **board.defines, **(defines or {})}
    with tempfile.TemporaryDirectory() as scratch:
        script, linked = Path(scratch, "link.ld"), Path(scratch, "image.elf")
        script.write_text(_linker_script(board))
        run(
            [
                *command,
                *_FLAGS,
                "-O2",
                *(f"-D{name}={value}" for name, value in macros.items()),
                *(f"-I{folder.resolve()}" for folder in (C_DIR, family, *include)),
                *(source.resolve() for source in sources),
                family / "core.c",
                *(C_DIR / name for name in runtime),
                *("-T", script, "-o", linked),
                *flags,
                *libraries,
            ],
            f"building for {board.name} with {compiler}",
        )
        flash_bytes = len(flash_contents(linked))
        ram_bytes = symbols(linked)["bss_end"] - board.ram.origin + stack_bytes
        _check_fit(board, "flash", flash_bytes, board.program_bytes)
        _check_fit(board, "RAM", ram_bytes, board.ram.bytes)
        elf.parent.mkdir(parents=True, exist_ok=True)
        elf.write_bytes(linked.read_bytes())
    return Image(elf, board, compiler, flash_bytes, ram_bytes)


def _linker_script(board: Board) -> str:
    return Template((C_DIR / "link.ld").read_text()).substitute(
        flash=hex(board.flash.origin), ram=hex(board.ram.origin), ram_end=hex(board.ram.end)
    )


def _check_fit(board: Board, memory: str, needed: int, available: int) -> None:
    if needed > available:
        raise DoesNotFitError(
            f"the program does not fit {board.name}: it needs {needed} bytes of {memory} "
            f"and {available} are available"
        )
