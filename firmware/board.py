"""Descriptions of boards and their cores, read from TOML."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

_HERE = Path(__file__).parent
C_DIR = _HERE / "c"
BOARDS = tuple(sorted(path.stem for path in (_HERE / "boards").glob("*.toml")))


@dataclass(frozen=True)
class Core:
    """A Cortex-M core. Its name is also a target of the code generator."""

    name: str
    board: str
    flags: list[str]
    zig_flags: list[str]
    unicorn_model: str | None = None


CORES = {
    name: Core(name, **fields)
    for name, fields in tomllib.loads((_HERE / "cores.toml").read_text("utf-8")).items()
}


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
    """What building and emulating need to know; docs/guide/boards.md explains each field."""

    name: str
    core: Core
    clock_hz: int
    flash: Memory
    ram: Memory
    driver: Path
    defines: dict[str, int] = field(default_factory=dict)
    qemu: str | None = None
    description: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(value, int) for value in (self.clock_hz, *self.defines.values())):
            raise ValueError("clock_hz and the values of defines must be integers")
        if not all(name.isidentifier() for name in self.defines):
            raise ValueError("the keys of defines must be C identifiers")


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
    own_driver = path.resolve().parent / fields["driver"]
    fields |= {
        "core": CORES[fields["core"]],
        "flash": Memory(**fields["flash"]),
        "ram": Memory(**fields["ram"]),
        "driver": own_driver if own_driver.is_file() else C_DIR / fields["driver"],
    }
    return Board(path.stem, **fields)
