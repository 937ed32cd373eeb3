"""What the commands print: results on stdout, progress and warnings on stderr."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, overload

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from lobekit.io.reading import RecordingStream
from lobekit.io.source import Block

_PAUSES_SHOWN = 3


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report, indent=2, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(title, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))  # Text, so that a channel's name is never read as markup
    Console().print(table)


def suggest(*commands: Sequence[object]) -> None:
    """Print commands that can be pasted into this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print("\nNext:")
    for words in commands:
        print("  lobekit", join([str(word) for word in words]))


def check_output(out: Path, *inputs: Path) -> None:
    """Refuse before the work, rather than after it."""
    for path in inputs:
        if out.resolve() == path.resolve() or (
            out.exists() and path.exists() and out.samefile(path)
        ):
            raise ValueError(f"{out} is in use as {path}; choose another name for the output")
    if out.is_dir():
        raise ValueError(f"{out} is a folder; name a file for the output")
    if not out.parent.is_dir():
        raise ValueError(f"the folder {out.parent} does not exist")


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[float], None]]:
    """A bar that shows only on a terminal, and a function that takes the fraction done."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done: bar.update(task, completed=done, total=1)


@overload
def tracked(recording: RecordingStream, doing: str, rows: int | None = None) -> Iterator[Block]: ...
@overload
def tracked(
    recording: RecordingStream, doing: str, rows: int | None = None, *, pauses: Literal[True]
) -> Iterator[Block | None]: ...
def tracked(
    recording: RecordingStream, doing: str, rows: int | None = None, *, pauses: bool = False
) -> Iterator[Block | None]:
    """The recording's blocks, of at most `rows` rows, under a progress bar.

    With `pauses`, None stands at each pause.
    """
    with progress_bar(doing) as show:
        before = 0.0
        for block in recording.stretches() if pauses else recording.blocks():
            if block is None:
                yield None
                continue
            step = rows or len(block)
            for first in range(0, len(block), step):
                show(before + (recording.progress - before) * first / len(block))
                yield block[first : first + step]
            before = recording.progress


def describe_input(recording: RecordingStream) -> dict[str, Any]:
    """What a finished pass read, for JSON."""
    keys = ("path", "channels", "units", "sample_rate", "samples", "missing", "left_out")
    pauses = [pause._asdict() for pause in recording.pauses]
    return {key: getattr(recording, key) for key in keys} | {"pauses": pauses}


def print_input(recording: RecordingStream) -> None:
    """What a finished pass read, so that a misread file shows."""
    rate, samples = recording.sample_rate, recording.samples
    timing = f" at {rate:g} Hz ({samples / rate:,.1f} s)" if rate else ", with no rate (see --rate)"
    print(f"Read {recording.path}: {samples:,} samples{timing}")
    print("  channels:", _grouped(zip(recording.channels, recording.units, strict=True)))
    if recording.left_out:
        print("  left out:", _grouped(sorted(recording.left_out.items(), key=itemgetter(1))))
    if recording.missing:
        print(f"  missing:  {recording.missing:,} values, each filled with the one before")
    if pauses := recording.pauses:
        listed = [
            (f"{float(f'{seconds:.4g}'):,g} s" if seconds else "unknown length")
            + f" before sample {sample:,}"
            for sample, seconds in pauses[:_PAUSES_SHOWN]
        ]
        more = f", and {len(pauses) - len(listed):,} more" if len(pauses) > len(listed) else ""
        print(f"  pauses:   {'; '.join(listed)}{more}")


def _grouped(notes: Iterable[tuple[str, str]]) -> str:
    """Names, a line for each run that shares a note."""
    runs = [
        ", ".join(name for name, _ in run) + (f" ({note})" if note else "")
        for note, run in groupby(notes, itemgetter(1))
    ]
    return f"\n{'':12}".join(runs)
