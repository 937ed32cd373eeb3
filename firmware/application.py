"""Building the streaming application around a generated model."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from .board import C_DIR, Board
from .elf import flash_contents
from .image import Image, build
from .intel_hex import intel_hex
from .model_code import ModelCode

BAUD = 115_200
_BAUDS = range(2400, 1_000_001)  # what every built-in driver's divider can hold


@dataclass(frozen=True)
class Firmware:
    """The same program in three formats. `ram_bytes` includes the room kept for the stack."""

    elf: Path
    bin: Path
    hex: Path
    board: str
    compiler: str
    flash_bytes: int
    flash_available: int
    ram_bytes: int
    ram_available: int

    def __str__(self) -> str:
        return (
            f"Built for {self.board} with {self.compiler}: {self.elf}, .bin and .hex\n"
            f"Flash: {self.flash_bytes} of {self.flash_available} bytes. "
            f"RAM, with the stack: {self.ram_bytes} of {self.ram_available} bytes."
        )


def build_application(
    code: ModelCode,
    board: Board,
    elf: Path,
    *,
    compiler: str | None = None,
    sensor: Path | None = None,
    baud: int = BAUD,
    uart: bool = True,
) -> Image:
    """Without `uart`, the line is the semihosting console."""
    if baud not in _BAUDS:
        raise ValueError(f"baud must be from {_BAUDS[0]} to {_BAUDS[-1]}, got {baud}")
    if uart and "UART_IRQ" not in board.defines:
        raise ValueError(f"the description of {board.name} needs UART_IRQ among its defines")
    line = [C_DIR / "line_uart.c", board.driver] if uart else [C_DIR / "line_host.c"]
    with tempfile.TemporaryDirectory() as scratch:
        program = [code.bind(name, Path(scratch)) for name in ("stream.c", "frame.c")]
        return build(
            board,
            [*program, *line, *code.sources, *([sensor] if sensor else [])],
            elf,
            compiler=compiler,
            flags=code.flags,
            defines={"BAUD": baud, "HAS_SENSOR": int(bool(sensor))},
            semihosting=not uart,
            stack_bytes=code.stack_bytes,
        )


def write_formats(image: Image) -> Firmware:
    """Write the raw binary and the Intel HEX beside the ELF file."""
    board, contents = image.board, flash_contents(image.elf)
    binary, text = image.elf.with_suffix(".bin"), image.elf.with_suffix(".hex")
    binary.write_bytes(contents)
    text.write_text(intel_hex(contents, board.flash.origin))
    memory = (image.flash_bytes, board.flash.bytes, image.ram_bytes, board.ram.bytes)
    return Firmware(image.elf, binary, text, board.name, image.compiler, *memory)
