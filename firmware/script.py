"""A script for c/replay.c that tries the whole C interface, with what Python answers."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lobekit.reference import checkpoint
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

_FEW_ROWS = 16

Run = Callable[[State, NDArray[Any], bool], NDArray[Any]]


class Call(IntEnum):
    INIT, RESET, STEP, APPLY, PROCESS, FREEZE, RESUME, RESTART_FILTERS, SAVE, LOAD = range(10)
    SELF_TEST = 10


class Difference(NamedTuple):
    sample: int | None  # None if no output differs
    description: str


class _Entry(NamedTuple):
    """A call that is made once for each of `expected`'s rows: a status, and what it gives."""

    call: Call
    situation: str
    expected: NDArray[np.uint8]
    inputs: bytes = b""


class Script:
    """Learns from `rows`, which have the C input type: first from `start`, and then from blank.

    `run` gives the expected outputs. By default it is the reference.
    """

    def __init__(
        self, pipeline: Pipeline, start: State, rows: NDArray[Any], run: Run | None = None
    ) -> None:
        self._pipeline, self._state = pipeline, checkpoint.copy(start)
        self._run = run or pipeline.run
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
        self._add(Call.SELF_TEST, situation="at the end")

    def encode(self) -> bytes:
        return b"".join(
            np.array([entry.call, len(entry.expected)], "<u4").tobytes() + entry.inputs
            for entry in self._entries
        )

    def compare(self, results: bytes) -> Difference | None:
        """The first output that differs; failing that, the first checkpoint or status."""
        if len(results) != sum(entry.expected.size for entry in self._entries):
            return Difference(None, "the C has other sizes than the model")
        differences, at = [], 0
        for entry in self._entries:
            found = np.frombuffer(results, np.uint8, entry.expected.size, at)
            found, at = found.reshape(entry.expected.shape), at + found.size
            if len(wrong := np.flatnonzero(found != entry.expected)):
                row, byte = divmod(int(wrong[0]), entry.expected[0].size)
                sample = row if entry.inputs else None
                differences.append(Difference(sample, self._describe(entry, row, byte, found[row])))
        return min(differences, key=lambda difference: difference.sample is None, default=None)

    def _add(self, *calls: Call, situation: str) -> None:
        saved = checkpoint.encode(self._pipeline, self._state)
        for call in calls:
            given = np.frombuffer(saved if call == Call.SAVE else b"", np.uint8)
            self._entries.append(_Entry(call, situation, _after_ok(given[None])))

    def _feed(self, call: Call, rows: NDArray[Any], situation: str) -> None:
        outputs = self._run(self._state, rows, call != Call.APPLY)
        expected = _after_ok(np.ascontiguousarray(outputs).view(np.uint8))
        self._entries.append(_Entry(call, situation, expected, rows.tobytes()))
        self._add(Call.SAVE, situation=f"after {len(rows)} samples {situation}")

    def _describe(self, entry: _Entry, row: int, byte: int, found: NDArray[np.uint8]) -> str:
        where = f"{entry.call.name.lower()}, {entry.situation}"
        sample = f"sample {row} differs: " if entry.inputs else ""
        if byte == 0:
            return f"{sample}C returned status {found[0]} ({where})"
        byte -= 1
        if entry.call == Call.SAVE:
            field = _field_at(self._pipeline.state_type, byte - checkpoint.HEADER.size)
            return (
                f"the checkpoint {entry.situation} differs at byte {byte}{field and f' ({field})'}"
            )
        kind = self._pipeline.output_type
        output = byte // kind.itemsize
        c, python = (each[1:].view(kind)[output] for each in (found, entry.expected[row]))
        return f"{sample}output {output} is {c!s} in C and {python!s} in the reference ({where})"


def _after_ok(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.pad(rows, ((0, 0), (1, 0)))


def _field_at(record: np.dtype[Any], byte: int) -> str:
    """The dotted name of the field that holds a byte, or "" if none does."""
    for name, (kind, offset, *_) in (record.fields or {}).items():
        if offset <= byte < offset + kind.itemsize:
            return f"{name}.{_field_at(kind, byte - offset)}".rstrip(".")
    return ""
