"""EDF and BDF. edfio holds a whole file in memory, so it is given a few records at a time."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from lobekit.io.channels import role_by_name
from lobekit.io.source import Blocks, Column, Labels, Source, Write, block_rows
from lobekit.io.spool import Spool, spool_beside

MAX_RECORD_BYTES = 1 << 26
_RECORDS, _SIGNALS = slice(236, 244), slice(252, 256)  # fields of the header


class _Records:
    """A file's data records, any run of which can be parsed as a file of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            header = file.read(256)
            signals = int(header[_SIGNALS])
            self._header = header + file.read(256 * max(signals, 0))
        if signals < 1 or len(self._header) < 256 * (signals + 1):
            raise ValueError(f"its header is too short for {signals} signals")
        self._is_bdf = header[0] == 0xFF
        first = 256 + 216 * signals
        lengths = [int(self._header[at : at + 8]) for at in range(first, first + 8 * signals, 8)]
        self.samples = sum(lengths)
        self._bytes = self.samples * (3 if self._is_bdf else 2)
        if min(lengths) < 1 or self._bytes > MAX_RECORD_BYTES:
            raise ValueError(f"a record must hold every signal, within {MAX_RECORD_BYTES} bytes")
        self.count = (path.stat().st_size - len(self._header)) // self._bytes
        if self.count == 0:
            raise ValueError("it holds no whole record")
        if (stated := int(header[_RECORDS])) not in (-1, self.count):
            message = f"{path} should hold {stated} records; reading the {self.count} that it has"
            warnings.warn(message, stacklevel=2)

    def parse(self, start: int, stop: int) -> Any:
        count = min(stop, self.count) - start
        with self._path.open("rb") as file:
            file.seek(len(self._header) + start * self._bytes)
            data = _with_count(self._header, count) + file.read(count * self._bytes)
        parse = edfio.read_bdf if self._is_bdf else edfio.read_edf
        return parse(data, header_encoding="latin-1")


def _with_count(header: bytes, records: int) -> bytes:
    return header[: _RECORDS.start] + b"%-8d" % records + header[_RECORDS.stop :]


def open_source(path: Path, refuse_jumps: bool) -> Source:
    try:
        records = _Records(path)
        first = records.parse(0, 1)
        columns = [_describe(signal) for signal in first.signals]
    except (ValueError, ArithmeticError, UnboundLocalError) as error:
        raise ValueError(f"not a readable EDF or BDF file: {error}") from None
    may_pause = refuse_jumps and first.reserved.startswith(("EDF+D", "BDF+D"))
    padding = re.search(r" lobekit padding=(\d+)", first.local_recording_identification)

    def blocks(places: list[int]) -> Blocks:
        step = block_rows(records.samples)
        for start in range(0, records.count, step):
            if may_pause and not records.parse(max(start - 1, 0), start + step).is_continuous:
                raise ValueError("the recording has pauses; give --rate to join the parts")
            signals = records.parse(start, start + step).signals
            block = np.column_stack([signals[place].data for place in places])
            done = min(1, (start + step) / records.count)
            yield block[: len(block) - int(padding[1])] if padding and done == 1 else block, done

    return Source(columns, blocks)


def _describe(signal: Any) -> Column:
    aside = role_by_name(signal.label)
    if signal.digital_min == signal.digital_max or signal.physical_min == signal.physical_max:
        aside = aside or "not calibrated"
    unit = signal.physical_dimension.strip()
    return Column(signal.label.strip(), unit, signal.sampling_frequency, aside)


@contextmanager
def writer(path: Path, labels: Labels) -> Iterator[Write]:
    if labels.rate is None:
        raise ValueError("EDF needs a sample rate; give --rate, or write CSV or NPY")
    rate = Fraction(labels.rate).limit_denominator(1000)
    if not 0 < 3 * rate.numerator * len(labels.channels) <= MAX_RECORD_BYTES:
        raise ValueError(f"EDF's records cannot hold {labels.rate:.12g} Hz; write CSV or NPY")
    units = [
        re.sub("[µμ]", "u", unit).replace("°", "deg").replace("²", "2") for unit in labels.units
    ]
    for texts, room in ((labels.channels, 16), (units, 8)):
        for text in texts:
            if len(text) > room or not (text.isascii() and text.isprintable()):
                raise ValueError(f"EDF has {room} ASCII characters for {text!r}; write CSV or NPY")
    with spool_beside(path, len(units)) as spool:
        yield spool.write
        _encode(path, spool, labels.channels, units, rate)


def _encode(path: Path, spool: Spool, names: list[str], units: list[str], rate: Fraction) -> None:
    is_bdf = path.suffix.lower() == ".bdf"
    file_type: Any = edfio.Bdf if is_bdf else edfio.Edf
    signal_type: Any = edfio.BdfSignal if is_bdf else edfio.EdfSignal
    length = _record_length(spool.rows, rate)
    padding = -spool.rows % length
    ranges = list(map(_physical_range, names, spool.low, spool.high))
    with path.open("wb") as file:
        for block in spool.blocks(length * block_rows(length * len(names))):
            block = np.pad(block, ((0, -len(block) % length), (0, 0)), mode="edge")
            signals = [
                signal_type(
                    x, float(rate), label=name, physical_dimension=unit, physical_range=span
                )
                for x, name, unit, span in zip(block.T, names, units, ranges, strict=True)
            ]
            part = file_type(signals, data_record_duration=float(length / rate))
            part.local_recording_identification = f"Startdate X X X lobekit padding={padding}"
            data, header_bytes = part.to_bytes(), part.bytes_in_header_record
            if file.tell() == 0:
                file.write(_with_count(data[:header_bytes], (spool.rows + padding) // length))
            file.write(data[header_bytes:])


def _record_length(rows: int, rate: Fraction) -> int:
    """Samples a record: a divisor of `rows` if the header can state its duration exactly."""
    for length in range(int(rate), max(int(rate) // 1000, rows // 10**7), -1):
        if rows % length == 0:
            seconds = length / rate
            if (seconds * 10**6).denominator == 1 and length / float(seconds) == float(rate):
                return length
    return rate.numerator


def _physical_range(name: str, low: float, high: float) -> tuple[float, float]:
    if low == high:
        high = low + 1
    # The header states each limit in eight characters.
    if high - low < 1e-6 or low <= -1e7 + 1 or high >= 1e8 - 1:
        raise ValueError(
            f"EDF cannot state {name!r}'s range, {low:g} to {high:g}; write CSV or NPY"
        )
    return float(np.floor(low * 1e5) / 1e5), float(np.ceil(high * 1e5) / 1e5)
