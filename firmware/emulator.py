"""Running an image under QEMU, or under unicorn where QEMU is missing."""

from collections.abc import Sequence
from pathlib import Path

from .board import Board
from .image import Image
from .tools import Command, first_available, python_module, run


def choose_emulator(board: Board, drivers: bool = False) -> str:
    """Either "qemu" or "renode", which model a board, or "unicorn", which models only its core.

    Where a board has a Renode platform, only Renode can run its `drivers`. Its QEMU machine is
    then another with the same core and memory.
    """
    qemu = board.core.architecture.qemu[0]
    whole = {"renode": board.renode} if drivers and board.renode else {qemu: board.qemu}
    able = whole | {"unicorn": board.core.unicorn_model}
    if not any(able.values()):
        raise ValueError(f"emulating {board.name} needs a `qemu` machine in its description")
    tool = first_available(*(tool for tool, model in able.items() if model))
    return "qemu" if tool == qemu else tool


def emulator_command(image: Image, emulator: str) -> Command:
    """The command that runs `image`, with its serial line on standard input and output."""
    board, elf = image.board, str(image.elf.resolve())
    if emulator == "unicorn":
        memories = (board.flash.origin, board.flash.bytes, board.ram.origin, board.ram.bytes)
        arguments = [elf, str(board.core.unicorn_model), *map(str, memories)]
        return [*python_module(f"{__package__}.unicorn_core"), *arguments]
    qemu = board.core.architecture.qemu
    first_available(qemu[0])
    return [
        *(*qemu, *board.core.qemu_options, "-machine", str(board.qemu), "-kernel", elf),
        *("-display", "none", "-monitor", "none", "-nic", "none", "-semihosting"),
        # A multiplexer buffers input, which is much quicker. No byte equals its escape, 256.
        *("-chardev", "stdio,id=line,signal=off,mux=on", "-echr", "256", "-serial", "chardev:line"),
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
    return "".join(line for line in lines if not line.startswith(f"{command[0]}: warning"))
