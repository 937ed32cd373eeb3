"""Write EDF and BDF, as the specification lays them out.

edfio is not used here, since it needs a whole recording in memory and cannot state small ranges.
"""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

from lobekit.io.source import Labels, Write, block_rows, regrouped
from lobekit.io.spool import Spool, spool_beside

MAX_RECORD_BYTES = 61_440
_FIELD = 8  # characters for a number in the header


@contextmanager
def writer(path: Path, labels: Labels) -> Iterator[Write]:
    if labels.rate is None:
        raise ValueError("EDF needs a sample rate; give --rate, or write CSV or NPY")
    depth = 3 if path.suffix.lower() == ".bdf" else 2  # bytes a value
    record = _record(labels.rate, len(labels.channels), depth)
    units = [re.sub("[µμ]", "u", u).replace("°", "deg").replace("²", "2") for u in labels.units]
    for texts, room in ((labels.channels, 16), (units, 8)):
        for text in texts:
            if len(text) > room or not (text.isascii() and text.isprintable()):
                raise ValueError(f"EDF has {room} ASCII characters for {text!r}; write CSV or NPY")
    with closing(spool_beside(path, len(units))) as spool:
        yield spool.write
        _encode(path, spool, labels.channels, units, depth, *record)


def _record(rate: float, width: int, depth: int) -> tuple[int, str]:
    """A record's samples of each channel, and its seconds: whole ones, if they fit."""
    most = MAX_RECORD_BYTES // (width * depth)
    exact = Fraction(rate).limit_denominator(1000)
    if 0 < exact.numerator <= most and abs(exact / rate - 1) < 1e-9:
        return exact.numerator, str(exact.denominator)
    seconds = {n: f"{n / rate:.6f}"[:_FIELD].rstrip("0") for n in range(most, 0, -1)}
    errors = {n: abs(float(text or 0) * rate / n - 1) for n, text in seconds.items()}
    best = min(errors, key=errors.__getitem__, default=0)
    if not best or width > 9999 or errors[best] > 1e-5 or not 1e-4 < best / rate < 1e6:
        raise ValueError(f"EDF cannot hold {width} channels at {rate:.12g} Hz; write CSV or NPY")
    return best, seconds[best].rstrip(".")


def _encode(
    path: Path,
    spool: Spool,
    names: list[str],
    units: list[str],
    depth: int,
    length: int,
    seconds: str,
) -> None:
    width, padding, top = len(names), -spool.rows % length, 1 << (8 * depth - 1)
    lows, highs = zip(*map(_physical_range, names, *spool.ranges(), strict=True), strict=True)
    general = [
        ("\xffBIOSEMI" if depth == 3 else "0", 8),
        ("X X X X", 80),
        (f"Startdate X X X lobekit padding={padding}", 80),
        ("01.01.8500.00.00", 16),
        (256 * (width + 1), 8),
        ("24BIT" if depth == 3 else "", 44),
        ((spool.rows + padding) // length, 8),
        (seconds, 8),
        (width, 4),
    ]
    common = [(-top, 8), (top - 1, 8), ("", 80), (length, 8), ("", 32)]
    by_signal = [(names, 16), ([""] * width, 80), (units, 8), (lows, 8), (highs, 8)]
    fields = general + [(value, room) for values, room in by_signal for value in values]
    fields += [field for field in common for _ in range(width)]
    low, high = np.array([lows, highs], dtype=float)[:, :, None]
    with path.open("wb") as file:
        file.write("".join(f"{value:<{room}}" for value, room in fields).encode("latin-1"))
        for block in regrouped(spool.blocks(), length * block_rows(length * width)):
            block = np.pad(block, ((0, -len(block) % length), (0, 0)), mode="edge")
            records = block.reshape(-1, length, width).transpose(0, 2, 1)
            counts = np.rint((records - low) * ((2 * top - 1) / (high - low)) - top)
            counts = counts.astype("<i4" if depth == 3 else "<i2", order="C")
            file.write(counts.view("u1").reshape(-1, counts.itemsize)[:, :depth].tobytes())


def _physical_range(name: str, low: float, high: float) -> tuple[str, str]:
    """The closest limits around the values that the header can state."""
    if low == high:
        high = low + max(abs(low), 1)
    limits = _stated(low, ROUND_FLOOR), _stated(high, ROUND_CEILING)
    if not 1e-99 < float(limits[1]) - float(limits[0]) < 1e99:
        raise ValueError(f"EDF cannot state {name!r}'s range, {low:g} to {high:g}; write NPY")
    return limits


def _stated(value: float, rounding: str) -> str:
    """As many digits as fit, with an exponent only where plain digits would keep under two."""
    near = [Context(n, rounding).normalize(Decimal(value)) for n in range(_FIELD, 0, -1)]
    forms = [f"{x:f}" for x in near[:-1]] + [f"{x:e}".replace("+", "") for x in near]
    return next(text for text in forms if len(text) <= _FIELD)
