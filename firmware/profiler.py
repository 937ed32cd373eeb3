"""Measuring a C step function on an emulated core: instructions, cycles, flash, RAM and stack."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .board import C_DIR, Board, Memory, load_board
from .elf import symbols
from .emulator import emulate
from .image import Image, build
from .tools import available, first_available

_ICOUNT_SHIFT = 8  # QEMU's clock advances by 2**8 ns for each instruction
_ROOMY_RAM = 2**24


@dataclass(frozen=True)
class Program:
    """C sources with NAME.h, which declares NAME_state, _input, _output, _init and _step."""

    name: str
    sources: Sequence[Path]
    include: Sequence[Path]
    outputs: int
    output_type: str
    other_functions: Sequence[str] = ()
    flags: Sequence[str] = ()


@dataclass(frozen=True)
class Measurement:
    """One entry or row for each step. `cycles` is None for a core with no table of timings."""

    instructions: NDArray
    cycles: NDArray | None
    outputs: NDArray
    image_bytes: int
    state_bytes: int
    stack_bytes: int
    compiler: str
    emulator: str


def measure(
    program: Program,
    core: str,
    inputs: NDArray,
    compiler: str | None = None,
    emulator: str | None = None,
) -> Measurement:
    """Build `program` for `core` and step it through `inputs`, which have the C input type.

    unicorn gives instructions and cycles; QEMU, which has every core, only instructions.
    """
    board = load_board(core)
    if emulator is None:
        can_trace = board.core.unicorn_model and (
            available("unicorn") or not available(board.core.architecture.qemu[0])
        )
        emulator = "unicorn" if can_trace else "qemu"
    if emulator == "unicorn":
        first_available("unicorn")
        board = _roomy(core)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        image = _build(program, board, inputs.shape[1], folder / "model.elf", compiler)
        (folder / "inputs").write_bytes(inputs.tobytes())
        if emulator == "unicorn":
            from .tracing import trace_calls

            entry = symbols(image.elf)[f"{program.name}_step"]
            instructions, cycles = trace_calls(image, entry, folder)
        else:
            options = ["-icount", f"shift={_ICOUNT_SHIFT},sleep=off"]
            emulate(image, folder, emulator="qemu", options=options)
        results = (folder / "results").read_bytes()
    row = np.dtype([("ticks", "<i4"), ("outputs", program.output_type, (program.outputs,))])
    steps = np.frombuffer(results[:-8], row)
    state_bytes, stack_bytes = np.frombuffer(results[-8:], "<u4").tolist()
    if emulator == "qemu":
        ticks_each = (
            (board.core.architecture.qemu_tick_hz or board.clock_hz) * 2**_ICOUNT_SHIFT / 1e9
        )
        # The idle call that the program subtracts has one instruction.
        instructions, cycles = 1 + np.rint(steps["ticks"] / ticks_each).astype(int), None
    return Measurement(
        instructions,
        cycles,
        steps["outputs"],
        image.flash_bytes,
        state_bytes,
        stack_bytes,
        image.compiler,
        emulator,
    )


def harness_bytes(program: Program, core: str, inputs: int, compiler: str | None = None) -> int:
    """The part of a measured image that is not the program's, nor needed only by it."""
    alone = replace(program, sources=[], flags=[*program.flags, "-DWITHOUT_MODEL"])
    with tempfile.TemporaryDirectory() as scratch:
        return _build(alone, _roomy(core), inputs, Path(scratch, "alone.elf"), compiler).flash_bytes


def _roomy(core: str) -> Board:
    """The core's usual board with more RAM than it has, which only unicorn can provide."""
    board = load_board(core)
    return replace(board, ram=Memory(board.ram.origin, _ROOMY_RAM))


def _build(program: Program, board: Board, inputs: int, elf: Path, compiler: str | None) -> Image:
    header = elf.with_name("measured_model.h")  # the model's own name may be one of ours
    header.write_bytes((program.include[0] / f"{program.name}.h").read_bytes())
    defines = {
        "MODEL": program.name,
        "MODEL_HEADER": f'"{header.name}"',
        "INPUTS": inputs,
        "OUTPUTS": program.outputs,
        "OTHER_FUNCTIONS": ",".join(f"LINKED({name})" for name in program.other_functions),
    }
    return build(
        board,
        [C_DIR / "profile.c", *program.sources],
        elf,
        compiler=compiler,
        flags=program.flags,
        include=[elf.parent, *program.include],
        defines=defines,
    )
