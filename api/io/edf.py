"""Read EDF and BDF. edfio holds a whole file in memory, so it is given a few records at a time."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from lobekit.io.channels import Course, role_by_name
from lobekit.io.devices import find_device, label
from lobekit.io.source import Blocks, Column, Pause, Source, block_rows

MAX_RECORD_BYTES = 1 << 26
_RECORDS, _SIGNALS = slice(236, 244), slice(252, 256)  # fields of the header


class _Records:
    """A file's data records, any run of which can be parsed as a file of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            header = file.read(256).replace(b"\0", b" ")
            signals = int(header[_SIGNALS])
            self._header = _conforming(header + file.read(256 * max(signals, 0)), signals)
        if signals < 1 or len(self._header) < 256 * (signals + 1):
            raise ValueError(f"its header is too short for {signals} signals")
        self._is_bdf = header[0] == 0xFF
        first = 256 + 216 * signals
        lengths = [int(self._header[at : at + 8]) for at in range(first, first + 8 * signals, 8)]
        self.samples = sum(lengths)
        self._offsets = np.cumsum([0, *lengths]) * (3 if self._is_bdf else 2)
        self._bytes = int(self._offsets[-1])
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

    def onsets(self) -> np.ndarray:
        """Each record's start in seconds, with which EDF+ opens its first annotation signal."""
        labels = [self._header[256 + 16 * i :][:16] for i in range(len(self._offsets) - 1)]
        place = next((i for i, name in enumerate(labels) if name[1:15] == b"DF Annotations"), None)
        if place is None:
            raise ValueError("it may have pauses, but has no annotations to say where")
        onsets = np.empty(self.count)
        with self._path.open("rb") as file:
            for record in range(self.count):
                file.seek(len(self._header) + record * self._bytes + self._offsets[place])
                onsets[record] = float(file.read(64).partition(b"\x14")[0])
        return onsets


def _conforming(header: bytes, signals: int) -> bytes:
    """Some devices pad their fields with NULs, or write decimal commas."""
    mended = bytearray(header.replace(b"\0", b" "))
    for numbers in (slice(244, 252), slice(256 + 104 * signals, 256 + 136 * signals)):
        mended[numbers] = mended[numbers].replace(b",", b".")
    return bytes(mended)


def _with_count(header: bytes, records: int) -> bytes:
    return header[: _RECORDS.start] + b"%-8d" % records + header[_RECORDS.stop :]


def open_source(path: Path) -> Source:
    try:
        records = _Records(path)
        first = records.parse(0, 1)
        columns = [_describe(signal) for signal in first.signals]
        rate = max(column.rate or 0 for column in columns)
        may_pause = first.reserved.startswith(("EDF+D", "BDF+D"))
        pauses = _pauses(records.onsets(), first.data_record_duration, rate) if may_pause else []
    except (ValueError, ArithmeticError, UnboundLocalError) as error:
        raise ValueError(f"not a readable EDF or BDF file: {error}") from None
    padding = re.search(r" lobekit padding=(\d+)", first.local_recording_identification)

    def blocks(places: list[int]) -> Blocks:
        step = block_rows(records.samples)
        for start in range(0, records.count, step):
            signals = records.parse(start, start + step).signals
            block = np.column_stack([signals[place].data for place in places])
            done = min(1, (start + step) / records.count)
            yield block[: len(block) - int(padding[1])] if padding and done == 1 else block, done

    device = find_device([[column.name for column in columns]])[0]
    for place, column in enumerate(columns):
        role = role_by_name(column.name) and Course(column, place, blocks).role()
        columns[place] = label(replace(column, aside=role or column.aside), device)
    return Source(columns, blocks, pauses, rate)


def _describe(signal: Any) -> Column:
    is_flat = signal.digital_min == signal.digital_max or signal.physical_min == signal.physical_max
    name, unit = signal.label.strip(), signal.physical_dimension.strip()
    return Column(name, unit, signal.sampling_frequency, "not calibrated" if is_flat else None)


def _pauses(onsets: np.ndarray, seconds: float, rate: float) -> list[Pause]:
    gaps = (np.diff(onsets) - seconds).round(7).tolist()
    return [
        Pause(round(record * seconds * rate), gap if gap > 0 else None)
        for record, gap in enumerate(gaps, 1)
        if abs(gap) * rate > 0.5
    ]
