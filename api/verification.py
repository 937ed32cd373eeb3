"""Checking that a generated folder's C gives the reference's bits on its target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lobekit.estimators import backends
from lobekit.estimators.estimator import Array, Estimator
from lobekit.firmware.replay import default_board, replay
from lobekit.firmware.script import Script
from lobekit.folder import Folder, enough_samples, typical_samples
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

DEFAULT_SAMPLES = 1000
MAX_SAMPLES = 10_000_000  # the rows and their outputs are held in memory
REFERENCE_SAMPLES = 1000  # NumPy is slow, so the host's C takes over after so many


@dataclass(frozen=True)
class Verification:
    """True if nothing differs. `first_sample` is None when no output does.

    A folder from other learning rules is not run: then `samples` is 0, and `difference` says so.
    """

    ok: bool
    samples: int
    board: str
    compiler: str
    emulator: str | None
    first_sample: int | None
    difference: str | None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        emulated = f", emulated by {self.emulator}" if self.emulator else ""
        where = f"on {self.board} ({self.compiler}{emulated})"
        if not self.samples:
            return f"Not verified: {self.difference}"
        if not self.ok:
            return f"Mismatch {where}: {self.difference}"
        return f"Bit-exact {where}: outputs and checkpoints match over {self.samples} samples"


def verify(
    folder: str | PathLike[str],
    board: str | Path | None = None,
    samples: int | ArrayLike | None = None,
    compiler: str | None = None,
    flags: Sequence[str] = (),
) -> Verification:
    """Compile the folder's `src/` as it is on disk, run it, and compare it with Python.

    `board` is a board's name or description, "host" or "aarch64"; by default it follows the
    folder's target. `samples` is rows of input, or how many to make up. `flags` follow -O2.
    """
    source = Folder(folder)
    code, model = source.code, source.model
    board = board or default_board(code.manifest.target)
    if advice := source.other_rules():
        return Verification(False, 0, str(board), compiler or "", None, None, advice)
    samples = enough_samples(model, DEFAULT_SAMPLES) if samples is None else samples
    count = int(samples) if isinstance(samples, Integral) else len(np.atleast_1d(samples))
    if not 1 <= count <= MAX_SAMPLES:
        raise ValueError(f"verify takes 1 to {MAX_SAMPLES} samples, got {count}")
    rows = model.quantize(trial_signal(model, count) if isinstance(samples, Integral) else samples)
    script = Script(model.pipeline_, model.state_, rows, partial(_expect, model.pipeline_))
    run = replay(code, script.encode(), board, compiler, flags)
    sample, difference = script.compare(run.results) or (None, None)
    return Verification(
        difference is None, count, run.board, run.compiler, run.emulator, sample, difference
    )


def _expect(pipeline: Pipeline, state: State, rows: Array, learn: bool) -> Array:
    first, rest = rows[:REFERENCE_SAMPLES], rows[REFERENCE_SAMPLES:]
    outputs = pipeline.run(state, first, learn)
    if not len(rest):
        return outputs
    return np.concatenate([outputs, backends.runner(pipeline, "auto").run(state, rest, learn)])


def trial_signal(model: Estimator, count: int) -> Array:
    """A mixture like the one that the model has learned, with a glitch and a flat stretch."""
    signal = typical_samples(model, count)
    mean = signal.mean(axis=0) if count > 1 else 0
    signal -= mean
    noise = np.random.default_rng(1).normal(size=signal.shape)
    signal += 0.05 * signal.std(axis=0) * noise  # for full rank
    signal[count * 7 // 10] *= 1000
    signal[count * 16 // 20 : count * 17 // 20] = 0
    limit = 2.0 ** (model.pipeline_.input_limit_bits - 1)
    return np.clip(signal + mean, -limit, limit)
