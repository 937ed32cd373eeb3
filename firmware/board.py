"""Descriptions of boards and their cores, read from TOML."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

_HERE = Path(__file__).parent
C_DIR = _HERE / "c"
BOARDS = tuple(sorted(path.stem for path in (_HERE / "boards").glob("*.toml")))


@dataclass(frozen=True)
class Architecture:
    """A family of cores: a file in cores/, and a folder of the same name in c/."""

    name: str
    gcc: list[str]
    clang: list[str]
    zig: list[str]
    qemu: list[str]
    packages: dict[str, str]  # Debian's, for each program
    qemu_tick_hz: int | None = None  # if its cycle counter does not follow the board's clock


@dataclass(frozen=True)
class Core:
    """Its name is also a target of the code generator."""

    name: str
    architecture: Architecture
    board: str
    flags: list[str]
    zig_flags: list[str]
    qemu_options: list[str] = field(default_factory=list)
    unicorn_model: str | None = None


def _read_cores(path: Path) -> list[Core]:
    fields = tomllib.loads(path.read_text("utf-8"))
    cores = fields.pop("cores")
    return [Core(name, Architecture(path.stem, **fields), **cores[name]) for name in cores]


CORES = {c.name: c for path in sorted(_HERE.glob("cores/*.toml")) for c in _read_cores(path)}


@dataclass(frozen=True)
class Memory:
    origin: int
    bytes: int

    def __post_init__(self) -> None:
        if not (self.origin % 16 == self.bytes % 16 == 0 <= self.origin < self.end <= 2**32):
            raise ValueError("a memory's origin and bytes must be 32-bit multiples of 16")

    @property
    def end(self) -> int:
        return self.origin + self.bytes


@dataclass(frozen=True)
class Board:
    """What building and emulating need to know; docs/reference/boards.md explains each field."""

    name: str
    core: Core
    clock_hz: int
    flash: Memory
    ram: Memory
    driver: Path
    defines: dict[str, int] = field(default_factory=dict)
    store_bytes: int = 0  # at the end of the flash
    qemu: str | None = None
    renode: Path | None = None
    description: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(value, int) for value in (self.clock_hz, *self.defines.values())):
            raise ValueError("clock_hz and the values of defines must be integers")
        if not all(name.isidentifier() for name in self.defines):
            raise ValueError("the keys of defines must be C identifiers")
        if self.store_bytes % 512 or not 0 <= self.store_bytes < self.flash.bytes:
            raise ValueError("store_bytes must be a multiple of 512, and less than the flash")

    @property
    def program_bytes(self) -> int:
        return self.flash.bytes - self.store_bytes


def load_board(board: str | Path | Board) -> Board:
    """A built-in board by name, a core's default board, or the path of a description."""
    if isinstance(board, Board):
        return board
    name = CORES[str(board)].board if board in CORES else board
    path = _HERE / "boards" / f"{name}.toml" if name in BOARDS else Path(name)
    if not path.is_file():
        raise ValueError(f"unknown board '{board}': use {', '.join(BOARDS)} or a TOML file")
    try:
        return _parse(path)
    except KeyError as error:
        raise ValueError(f"{path} lacks the key {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a board description: {error}") from None


def _parse(path: Path) -> Board:
    fields = tomllib.loads(path.read_text("utf-8"))
    if fields["core"] not in CORES:
        raise ValueError(f"core must be one of {', '.join(CORES)}")
    fields |= {
        "core": CORES[fields["core"]],
        "flash": Memory(**fields["flash"]),
        "ram": Memory(**fields["ram"]),
        "driver": _find(fields["driver"], path, C_DIR),
    }
    if "renode" in fields:
        fields["renode"] = _find(fields["renode"], path, _HERE / "renode")
    return Board(path.stem, **fields)


def _find(name: str, description: Path, built_in: Path) -> Path:
    """A file beside the description, or else one of ours."""
    own = description.resolve().parent / name
    return own if own.is_file() else built_in / name
