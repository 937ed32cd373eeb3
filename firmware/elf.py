"""Reading a linked program."""

from io import BytesIO
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


def symbols(elf: Path) -> dict[str, int]:
    """Each symbol's value. A Thumb function's has its lowest bit set."""
    table = _open(elf).get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def flash_contents(elf: Path) -> bytes:
    """The bytes to program, from the vector table on."""
    segments = [s for s in _open(elf).iter_segments("PT_LOAD") if s["p_filesz"]]
    segments.sort(key=lambda segment: segment["p_paddr"])
    contents = b""
    for segment in segments:
        gap_end = segment["p_paddr"] - segments[0]["p_paddr"]
        contents = contents.ljust(gap_end, b"\0") + segment.data()
    return contents


def _open(elf: Path) -> ELFFile:
    return ELFFile(BytesIO(elf.read_bytes()))
