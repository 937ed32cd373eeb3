"""A script for c/replay.c that tries the whole C interface, with what the reference answers."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lobekit.reference import checkpoint
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

_OK = b"\0"
_FEW_ROWS = 16


class Call(IntEnum):
    INIT, RESET, STEP, APPLY, PROCESS, FREEZE, RESUME, RESTART_FILTERS, SAVE, LOAD = range(10)


class Difference(NamedTuple):
    sample: int | None  # None if no output differs
    description: str


class _Entry(NamedTuple):
    call: Call
    situation: str
    expected: bytes = b""
    sample: int | None = None
    row: bytes = b""


class Script:
    """Learns from `rows`, which have the C input type: first from `start`, and then from blank."""

    def __init__(self, pipeline: Pipeline, start: State, rows: NDArray[Any]) -> None:
        self._pipeline, self._state = pipeline, checkpoint.copy(start)
        self._entries: list[_Entry] = []

        self._add(Call.INIT, Call.SAVE, situation="at the start")
        self._feed(Call.STEP, rows, "from the generated state")

        self._add(
            Call.RESET, Call.LOAD, Call.RESUME, Call.RESTART_FILTERS, situation="on reloading"
        )
        self._state["frozen"] = 0
        pipeline.restart_filters(self._state)
        self._feed(Call.APPLY, rows[:_FEW_ROWS], "after reloading")

        self._add(Call.FREEZE, situation="on freezing")
        self._state["frozen"] = 1
        self._feed(Call.STEP, rows[:_FEW_ROWS], "while frozen")

        self._add(Call.RESET, situation="on resetting")
        self._state = pipeline.blank()
        self._feed(Call.PROCESS, rows, "from a blank state")

    def encode(self) -> bytes:
        return b"".join(entry.call.to_bytes(4, "little") + entry.row for entry in self._entries)

    def compare(self, results: bytes) -> Difference | None:
        """The first output that differs; failing that, the first checkpoint or status."""
        wrong, at = [], 0
        for entry in self._entries:
            expected = _OK + entry.expected
            if (found := results[at : at + len(expected)]) != expected:
                wrong.append((entry, found))
            at += len(expected)
        if at != len(results):
            return Difference(None, "the C has other sizes than the model")
        if not wrong:
            return None
        entry, found = min(wrong, key=lambda pair: pair[0].sample is None)
        return Difference(entry.sample, self._describe(entry, found[0], found[1:]))

    def _add(self, *calls: Call, situation: str) -> None:
        saved = checkpoint.encode(self._pipeline, self._state)
        self._entries += [_Entry(c, situation, saved if c == Call.SAVE else b"") for c in calls]

    def _feed(self, call: Call, rows: NDArray[Any], situation: str) -> None:
        outputs = self._pipeline.run(self._state, rows, learn=call != Call.APPLY)
        for sample, (x, y) in enumerate(zip(rows, outputs, strict=True)):
            self._entries.append(_Entry(call, situation, y.tobytes(), sample, x.tobytes()))
        self._add(Call.SAVE, situation=f"after {len(rows)} samples {situation}")

    def _describe(self, entry: _Entry, status: int, found: bytes) -> str:
        where = f"{entry.call.name.lower()}, {entry.situation}"
        sample = "" if entry.sample is None else f"sample {entry.sample} differs: "
        if status:
            return f"{sample}C returned status {status} ({where})"
        byte = next(i for i in range(len(found)) if found[i] != entry.expected[i])
        if entry.call == Call.SAVE:
            field = _field_at(self._pipeline.state_type, byte - checkpoint.HEADER.size)
            return (
                f"the checkpoint {entry.situation} differs at byte {byte}{field and f' ({field})'}"
            )
        kind = self._pipeline.output_type
        output = byte // kind.itemsize
        c, numpy = (np.frombuffer(row, kind)[output] for row in (found, entry.expected))
        return f"{sample}output {output} is {c!s} in C and {numpy!s} in the reference ({where})"


def _field_at(record: np.dtype[Any], byte: int) -> str:
    """The dotted name of the field that holds a byte, or "" if none does."""
    for name, (kind, offset, *_) in (record.fields or {}).items():
        if offset <= byte < offset + kind.itemsize:
            return f"{name}.{_field_at(kind, byte - offset)}".rstrip(".")
    return ""
