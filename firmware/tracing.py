"""Following every call of one function on unicorn, to count its instructions and cycles."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import unicorn
from numpy.typing import NDArray
from unicorn.arm_const import UC_ARM_REG_LR

from .image import Image
from .timing import TIMINGS, Block, counter
from .tools import ToolError
from .unicorn_core import Machine


def trace_calls(image: Image, entry: int, folder: Path) -> tuple[NDArray, NDArray | None]:
    """Run `image` in `folder`; return the instructions and cycles of each call to `entry`."""
    board = image.board
    flash, ram = (range(memory.origin, memory.end) for memory in (board.flash, board.ram))
    machine = Machine(image.elf, str(board.core.unicorn_model), flash, ram)
    timing = TIMINGS.get(board.core.name)
    count = counter(lambda at, size: bytes(machine.cpu.mem_read(at, size)), timing)
    calls: list[tuple[int, int]] = []
    blocks: list[Block] = []
    return_address = 0

    # Whole blocks, since unicorn's instruction hook misses what an IT block skips.
    def on_block(cpu: unicorn.Uc, address: int, size: int, _: object) -> None:
        nonlocal return_address
        if not blocks:
            if address == entry & ~1:
                return_address = cpu.reg_read(UC_ARM_REG_LR) & ~1
                blocks.append((address, size))
        elif address == return_address:
            calls.append(count(blocks))
            blocks.clear()
        else:
            blocks.append((address, size))

    machine.cpu.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
    with chdir(folder):
        if machine.run():
            raise ToolError(f"the program faulted on the emulated {board.core.name}")
    instructions, cycles = np.array(calls).T
    return instructions, cycles if timing else None
