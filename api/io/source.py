"""What every file format hands to `reading`, and the limits that they share."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

Block = NDArray[np.float64]
Blocks = Iterator[tuple[Block, float]]  # NaN where missing; with the share of the file read
Write = Callable[[Block], object]

BLOCK_VALUES = 1 << 18
MAX_COLUMNS = 16384


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    rate: float | None = None
    aside: str | None = None  # why it is not taken as a signal


@dataclass(frozen=True)
class Source:
    columns: Sequence[Column]
    blocks: Callable[[list[int]], Blocks]


@dataclass(frozen=True)
class Labels:
    """What an output keeps beside its samples."""

    channels: list[str]
    units: list[str]
    rate: float | None

    def to_json(self) -> str:
        return json.dumps({"lobekit": asdict(self)})

    @classmethod
    def from_json(cls, text: str, width: int) -> "Labels | None":
        """None for another program's text, or for labels that no longer fit the file."""
        try:
            kept = json.loads(text)["lobekit"]
            names, units = ([str(x) for x in kept[key]] for key in ("channels", "units"))
            rate = kept["rate"] and float(kept["rate"])
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        return cls(names, units, rate) if len(names) == len(units) == width else None

    def columns(self) -> list[Column]:
        return [Column(*pair, self.rate) for pair in zip(self.channels, self.units, strict=True)]


def block_rows(width: int) -> int:
    return max(1, BLOCK_VALUES // width)


def check_shape(columns: int, rows: int | None = None) -> None:
    if rows is not None and columns > max(4 * rows, 256):
        raise ValueError(f"{rows} rows of {columns} columns; rows must be samples, so transpose it")
    if not 0 < columns <= MAX_COLUMNS:
        raise ValueError(f"{columns} columns; a file may hold 1 to {MAX_COLUMNS}")
