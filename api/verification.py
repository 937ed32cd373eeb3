"""Checking that a generated folder's C gives the reference's bits on its target."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lobekit.codegen.manifest import MODEL_FILE
from lobekit.estimators.estimator import Array, Estimator
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.replay import default_board, replay
from lobekit.firmware.script import Script
from lobekit.io.model_file import load

DEFAULT_SAMPLES = 1000
MAX_SAMPLES = 1_000_000  # the NumPy reference takes minutes for so many


@dataclass(frozen=True)
class Verification:
    """True if nothing differs. `first_sample` is None when no output does."""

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
    """Compile the folder's `src/` as it is on disk, run it, and compare it with NumPy.

    `board` is a board's name or description, "host" or "aarch64"; by default it follows the
    folder's target. `samples` is rows of input, or how many to make up. `flags` follow -O2.
    """
    code, model = ModelCode(folder), load(Path(folder) / MODEL_FILE)
    samples = DEFAULT_SAMPLES if samples is None else samples
    count = int(samples) if isinstance(samples, Integral) else len(np.atleast_1d(samples))
    if not 1 <= count <= MAX_SAMPLES:
        raise ValueError(f"verify takes 1 to {MAX_SAMPLES} samples, got {count}")
    rows = model.quantize(trial_signal(model, count) if isinstance(samples, Integral) else samples)
    script = Script(model.pipeline_, model.state_, rows)
    run = replay(
        code, script.encode(), board or default_board(code.manifest.target), compiler, flags
    )
    sample, difference = script.compare(run.results) or (None, None)
    return Verification(
        difference is None, count, run.board, run.compiler, run.emulator, sample, difference
    )


def trial_signal(model: Estimator, count: int) -> Array:
    """A mixture like the one that the model has learned, with a glitch and a flat stretch."""
    rng, pipeline = np.random.default_rng(0), model.pipeline_
    mixing = model.mixing_
    if not mixing.any():
        typical = (model.full_scale_ or 2**15) / 32 if pipeline.format.fixed else 1
        mixing = typical * rng.normal(size=mixing.shape) / np.sqrt(mixing.shape[1])
    signal = rng.laplace(scale=np.sqrt(0.5), size=(count, mixing.shape[1])) @ mixing.T
    signal += 0.05 * abs(mixing).max(axis=1) * rng.normal(size=signal.shape)  # for full rank
    signal[count * 7 // 10] *= 1000
    signal[count * 16 // 20 : count * 17 // 20] = 0
    limit = 2.0 ** (pipeline.input_limit_bits - 1)
    return np.clip(signal + model.mean_, -limit, limit)
