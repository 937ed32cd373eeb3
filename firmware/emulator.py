"""Running an image under QEMU, or under unicorn where QEMU is missing."""

from collections.abc import Sequence
from pathlib import Path

from .board import Board
from .image import Image
from .tools import Command, first_available, python_module, run


def choose_emulator(board: Board) -> str:
    """Either "qemu", which models the whole board, or "unicorn", which models only its core."""
    able = {"qemu-system-arm": board.qemu, "unicorn": board.core.unicorn_model}
    if not any(able.values()):
        raise ValueError(f"emulating {board.name} needs a `qemu` machine in its description")
    tool = first_available(*(tool for tool, model in able.items() if model))
    return tool.removesuffix("-system-arm")


def emulator_command(image: Image, emulator: str) -> Command:
    """The command that runs `image`, with its serial line on standard input and output."""
    board, elf = image.board, str(image.elf.resolve())
    if emulator == "unicorn":
        memories = (board.flash.origin, board.flash.bytes, board.ram.origin, board.ram.bytes)
        arguments = [elf, str(board.core.unicorn_model), *map(str, memories)]
        return [*python_module(f"{__package__}.unicorn_core"), *arguments]
    return [
        *(first_available("qemu-system-arm"), "-machine", str(board.qemu), "-kernel", elf),
        *("-display", "none", "-monitor", "none", "-nic", "none", "-semihosting"),
        *("-chardev", "stdio,id=line,signal=off", "-serial", "chardev:line"),
    ]


def emulate(
    image: Image,
    cwd: Path,
    *,
    emulator: str | None = None,
    options: Sequence[str] = (),
    timeout: float = 120,
) -> str:
    """Run a semihosted image to its end, with its files in `cwd`, and return what it printed.

    A fault or a non-zero result from main() raises ToolError. `options` go to the emulator.
    """
    command = emulator_command(image, emulator or choose_emulator(image.board))
    printed = run([*command, *options], f"the emulated {image.board.name}", cwd, timeout)
    lines = printed.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("qemu-system-arm: warning"))
