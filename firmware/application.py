"""Building the streaming application around a generated model."""

import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from .board import C_DIR, Board
from .elf import flash_contents
from .image import DoesNotFitError, Image, build
from .intel_hex import intel_hex
from .model_code import ModelCode

BAUD = 115_200
_SLOT_TRAILER = 8  # the sequence number and the seal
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
    sample_rate: float | None = None,
    windowed: bool = False,
    baud: int = BAUD,
    uart: bool = True,
) -> Image:
    """Without `uart`, the line is the semihosting console and no driver runs."""
    check_baud(baud)
    if uart and "UART_IRQ" not in board.defines:
        raise ValueError(f"the description of {board.name} needs UART_IRQ among its defines")
    manifest = code.manifest
    # A version 1 folder's store has no key, so an earlier image's state would replace this one's.
    store_bytes = board.store_bytes if uart and manifest.rules is not None else 0
    sources = [C_DIR / "line_uart.c", board.driver] if uart else [C_DIR / "line_host.c"]
    programs = ["stream.c", "frame.c"]
    if store_bytes:
        sources.append(code.src / f"{manifest.name}_store.c")
        programs.append("storage.c")
    if sensor:
        sources.append(sensor)
        programs.append("sensor.c")
    defines = {
        "BAUD": baud,
        "HAS_SENSOR": int(bool(sensor)),
        "SAMPLE_MILLIHERTZ": round(1000 * (sample_rate or 0)),
        "WINDOWED": int(windowed),
        "RULES": f"{manifest.rules or 0}u",
        "CHANNELS": f"{channels_digest(manifest.channels)}u",
        "STORE_BYTES": store_bytes,
        "STORE_ORIGIN": hex(board.flash.end - store_bytes),
        # Flashing leaves the store as it is, and a newly trained model must not load it.
        f"{manifest.name.upper()}_STORE_KEY": f"{zlib.crc32(code.sources[0].read_bytes())}u",
    }
    with tempfile.TemporaryDirectory() as scratch:
        image = build(
            board,
            [*(code.bind(name, Path(scratch)) for name in programs), *sources, *code.sources],
            elf,
            compiler=compiler,
            flags=code.flags,
            defines=defines,
            semihosting=not uart,
            stack_bytes=code.stack_bytes,
        )
    if store_bytes and manifest.checkpoint_bytes + _SLOT_TRAILER > store_bytes // 2:
        elf.unlink()
        raise DoesNotFitError(
            f"the store of {board.name} has {store_bytes} bytes, which is too few for two "
            f"checkpoints of {manifest.checkpoint_bytes}"
        )
    return image


def check_baud(baud: int) -> None:
    if baud not in _BAUDS:
        raise ValueError(f"baud must be from {_BAUDS[0]} to {_BAUDS[-1]}, got {baud}")


def channels_digest(channels: list[str] | None) -> int:
    """What a device reports of its channels' names and order: 0 if they have none."""
    return zlib.crc32("\0".join(channels or []).encode())


def write_formats(image: Image) -> Firmware:
    """Write the raw binary and the Intel HEX beside the ELF file."""
    board, contents = image.board, flash_contents(image.elf)
    binary, text = image.elf.with_suffix(".bin"), image.elf.with_suffix(".hex")
    binary.write_bytes(contents)
    text.write_text(intel_hex(contents, board.flash.origin))
    memory = (image.flash_bytes, board.program_bytes, image.ram_bytes, board.ram.bytes)
    return Firmware(image.elf, binary, text, board.name, image.compiler, *memory)
