"""A program that runs an image on unicorn's Cortex-M core and serves its semihosting calls.

Arguments: the ELF file, the name of unicorn's CPU model, and the origin and size of flash and RAM.
"""

import struct
import sys
from io import FileIO
from pathlib import Path

import unicorn
from unicorn import arm_const as arm

from .elf import flash_contents

_BREAKPOINT = 7  # unicorn's number for the exception that BKPT raises
_OPEN, _CLOSE, _WRITE0, _WRITE, _READ, _EXIT = 0x01, 0x02, 0x04, 0x05, 0x06, 0x18
_APPLICATION_EXIT = 0x20026
_SYSTEM_CONTROL_SPACE = 0xE000E000
_PAGE = 4096


class Machine:
    """A core with flash and RAM, and no peripherals."""

    def __init__(self, elf: Path, model: str, flash: range, ram: range) -> None:
        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(getattr(arm, model))
        self.files: list[FileIO] = []
        self.status = 1
        for memory in (flash, ram, range(_SYSTEM_CONTROL_SPACE, _SYSTEM_CONTROL_SPACE + _PAGE)):
            start = memory.start // _PAGE * _PAGE
            self.cpu.mem_map(start, -((start - memory.stop) // _PAGE) * _PAGE)
        self.cpu.mem_write(flash.start, flash_contents(elf))
        stack_top, self.entry = self._words(flash.start, 2)
        self.cpu.reg_write(arm.UC_ARM_REG_SP, stack_top)
        self.cpu.hook_add(unicorn.UC_HOOK_INTR, self._exception)

    def run(self) -> int:
        """Run from reset to the end, and return the exit status."""
        try:
            self.cpu.emu_start(self.entry, 0xFFFFFFFF)
        except unicorn.UcError as error:
            print(f"fault: {error}", file=sys.stderr)
        return self.status

    def _exception(self, cpu: unicorn.Uc, number: int, _: object) -> None:
        operation, argument = cpu.reg_read(arm.UC_ARM_REG_R0), cpu.reg_read(arm.UC_ARM_REG_R1)
        if number != _BREAKPOINT:
            print(f"fault: exception {number}", file=sys.stderr)
            cpu.emu_stop()
        elif operation == _EXIT:
            self.status = int(argument != _APPLICATION_EXIT)
            cpu.emu_stop()
        else:
            cpu.reg_write(arm.UC_ARM_REG_R0, self._serve(operation, argument))
            cpu.reg_write(arm.UC_ARM_REG_PC, (cpu.reg_read(arm.UC_ARM_REG_PC) + 2) | 1)

    def _serve(self, operation: int, argument: int) -> int:
        if operation == _WRITE0:
            while (byte := self.cpu.mem_read(argument, 1)) != b"\0":
                sys.stderr.buffer.write(byte)
                argument += 1
            return 0
        if operation == _CLOSE:
            self.files[self._words(argument, 1)[0]].close()
            return 0
        if operation == _OPEN:
            address, mode, length = self._words(argument, 3)
            name, writing = self.cpu.mem_read(address, length).decode(), mode >= 4
            self.files.append(FileIO(int(writing) if name == ":tt" else name, "rw"[writing]))
            return len(self.files) - 1
        handle, address, length = self._words(argument, 3)
        if operation == _WRITE:
            return length - self.files[handle].write(self.cpu.mem_read(address, length))
        if operation == _READ:
            data = self.files[handle].read(length)
            self.cpu.mem_write(address, data)
            return length - len(data)
        raise NotImplementedError(f"semihosting operation {operation:#x}")

    def _words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self.cpu.mem_read(address, 4 * count))


if __name__ == "__main__":
    flash_origin, flash_bytes, ram_origin, ram_bytes = map(int, sys.argv[3:])
    machine = Machine(
        Path(sys.argv[1]),
        sys.argv[2],
        range(flash_origin, flash_origin + flash_bytes),
        range(ram_origin, ram_origin + ram_bytes),
    )
    sys.exit(machine.run())
