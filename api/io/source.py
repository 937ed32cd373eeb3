"""What every file format hands to `reading`, and the limits that they share."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Block = NDArray[np.float64]
Blocks = Iterator[tuple[Block, float]]  # NaN where missing; with the share of the file read
Read = Callable[[list[int]], Blocks]  # the columns at these places
Write = Callable[[Block], object]

BLOCK_VALUES = 1 << 18
MAX_COLUMNS = 16384

# Why a column is no signal.
TIME, INDEX, STATUS, TEXT, AUXILIARY = "time", "index", "status or label", "text", "auxiliary"


class Pause(NamedTuple):
    """A break in a recording."""

    sample: int  # the first one after it
    seconds: float | None  # None if the file does not tell


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    rate: float | None = None
    aside: str | None = None  # why it is not taken as a signal


@dataclass(frozen=True)
class Source:
    columns: Sequence[Column]
    blocks: Read
    pauses: Sequence[Pause] = ()
    row_rate: float | None = None  # the rate at which `pauses` counts samples
    doubt: str = ""  # why there is no rate, though there is a clock
    burst: int = 0  # rows that may have arrived together, so that the wait for them is no pause
    unread: dict[str, str] = field(default_factory=dict)  # parts that are no columns, and why


@dataclass(frozen=True)
class Labels:
    """What an output keeps beside its samples."""

    channels: list[str]
    units: list[str]
    rate: float | None
    scale: float = 1.0  # what the stored samples were divided by

    def to_json(self) -> str:
        return json.dumps({"lobekit": asdict(self)})

    @classmethod
    def from_json(cls, text: str, width: int) -> Labels | None:
        """None for another program's text, or for labels that no longer fit the file."""
        try:
            kept = json.loads(text)["lobekit"]
            names, units = ([str(x) for x in kept[key]] for key in ("channels", "units"))
            rate = kept["rate"] and float(kept["rate"])
            scale = float(kept.get("scale", 1))
        except ValueError, TypeError, KeyError, RecursionError:
            return None
        return cls(names, units, rate, scale) if len(names) == len(units) == width else None

    def columns(self) -> list[Column]:
        return [Column(*pair, self.rate) for pair in zip(self.channels, self.units, strict=True)]


def block_rows(width: int) -> int:
    return max(1, BLOCK_VALUES // width)


def array_reader(columns: Sequence[np.ndarray]) -> Read:
    def read(places: list[int]) -> Blocks:
        length, step = len(columns[0]), block_rows(len(columns))
        for start in range(0, length, step):
            block = np.array([columns[place][start : start + step] for place in places], np.float64)
            yield block.T, min(1, (start + step) / length)

    return read


def regrouped(blocks: Blocks, rows: int) -> Iterator[Block]:
    """The same samples in blocks of `rows`. What is left over joins the last."""
    held, count = [], 0
    for block, _ in blocks:
        held.append(block)
        count += len(block)
        while count >= 2 * rows:
            whole = np.concatenate(held)
            held, count = [whole[rows:]], count - rows
            yield whole[:rows]
    if count:
        yield np.concatenate(held)


@contextmanager
def library_errors(library: str) -> Iterator[None]:
    """Another library's reader may raise anything at a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{library} cannot read it: {error}") from error


def check_shape(columns: int, rows: int | None = None) -> None:
    if rows is not None and columns > max(4 * rows, 256):
        raise ValueError(f"{rows} rows of {columns} columns; rows must be samples, so transpose it")
    if not 0 < columns <= MAX_COLUMNS:
        raise ValueError(f"{columns} columns; a file may hold 1 to {MAX_COLUMNS}")
