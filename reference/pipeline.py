"""A chain of stages in one number format, run one sample at a time."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.formats import FORMATS, Format, Values
from lobekit.reference.stage import Settings, Stage, State, Verdict

MAX_SIZE = 1024  # of inputs, dimensions and components: fixed-point sums are sized up to here


class BadSampleError(ValueError):
    """A row that is not a finite number within the pipeline's limit."""

    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row

    def __str__(self) -> str:
        return f"row {self.row} holds NaN, infinity or a value too large to learn from"


@dataclass(frozen=True)
class Pipeline(Settings):
    """The frozen description of a model. Its state is a NumPy record laid out as in C."""

    dtype: str
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        if self.dtype not in FORMATS:
            raise ValueError(f"dtype must be one of {', '.join(FORMATS)}, got {self.dtype!r}")
        for stage in self.stages:
            for what, size in (("inputs", stage.inputs), ("components", stage.outputs)):
                if not 1 <= size <= MAX_SIZE:
                    raise ValueError(f"a model takes 1 to {MAX_SIZE} {what}, got {size}")
        for before, stage in pairwise(self.stages):
            if before.outputs != stage.inputs:
                raise ValueError(f"{before.name} does not fit {stage.name}")

    @cached_property
    def format(self) -> Format:
        return FORMATS[self.dtype]

    @cached_property
    def inputs(self) -> int:
        return self.stages[0].inputs

    @cached_property
    def outputs(self) -> int:
        return self.stages[-1].outputs

    @property
    def cleans(self) -> bool:
        """Whether the outputs are channels again, in place of components."""
        return self.stages[-1].rejoins

    @cached_property
    def learner(self) -> "Pipeline":
        """The stages up to the components."""
        return Pipeline(self.dtype, self.stages[:-1]) if self.cleans else self

    @cached_property
    def _head(self) -> "Pipeline":
        return Pipeline(self.dtype, tuple(takewhile(lambda stage: stage.conditions, self.stages)))

    @cached_property
    def input_type(self) -> np.dtype[Any]:
        return np.dtype(self.stages[0].input_type(self.format))

    @cached_property
    def output_type(self) -> np.dtype[Any]:
        return np.dtype(self.stages[-1].output_type(self.format))

    @property
    def input_limit_bits(self) -> int:
        """Float inputs lie below 2**this, so that nothing computed from them overflows."""
        only_conditions = all(stage.conditions for stage in self.stages)
        return (
            60
            if only_conditions or any(stage.normalises or stage.levels for stage in self.stages)
            else 24
        )

    @cached_property
    def state_type(self) -> np.dtype[Any]:
        parts = [(s.name, s.fields(self.format)) for s in self.stages if s.fields(self.format)]
        return np.dtype([("frozen", np.uint32), *parts], align=True).newbyteorder("<")

    @cached_property
    def fingerprint(self) -> int:
        return zlib.crc32(json.dumps(self.describe(), sort_keys=True).encode())

    def blank(self) -> State:
        return np.zeros((), self.state_type)

    def parts(self, state: State) -> list[tuple[Stage, State]]:
        """Each stage with a view of its part of the state."""
        names = state.dtype.names
        return [(s, state[s.name] if s.name in names else None) for s in self.stages]

    def check(self, samples: NDArray[Any]) -> None:
        """Raise on the first row that a step would refuse. Fixed point refuses none."""
        if not self.format.fixed:
            good = (abs(samples) < 2.0**self.input_limit_bits).all(axis=1)
            if not good.all():
                raise BadSampleError(int(np.argmin(good)))

    def run(self, state: State, samples: NDArray[Any], learn: bool = True) -> NDArray[Any]:
        """Respond to each row, and then learn from it. A bad row leaves the state as it was."""
        f, parts = self.format, self.parts(state)
        self.check(samples)
        outputs = np.empty((len(samples), self.outputs), self.output_type)
        for row, sample in enumerate(f.wide(samples)):
            y = channels = sample
            signals = []
            for stage, part in parts:
                x = (channels, y) if stage.rejoins else y
                y = stage.respond(f, part, x)
                channels = y if stage.conditions else channels
                signals.append((x, y))
            outputs[row] = y
            if learn and not state["frozen"]:
                self._learn(parts, signals)
        return outputs

    def _learn(self, parts: list[tuple[Stage, State]], signals: list[Values]) -> None:
        for (stage, part), (x, y) in zip(parts, signals, strict=True):
            verdict = stage.learn(self.format, part, x, y)
            if verdict == Verdict.CHANGED:
                for other, its_part in parts:
                    other.reopen(self.format, its_part)
            if verdict:
                return

    def head(self, state: State, count: int | None = None) -> tuple["Pipeline", State]:
        """The first so many stages, by default those that filter and centre, and their state."""
        head = self._head if count is None else Pipeline(self.dtype, self.stages[:count])
        return head, head.take(state)

    def take(self, other: State) -> State:
        """A state of this pipeline, with a copy of each part that the other state has too."""
        state = self.blank()
        for name in set(state.dtype.names) & set(other.dtype.names):
            state[name] = other[name]
        return state

    def restart_filters(self, state: State) -> None:
        for stage, part in self.parts(state):
            stage.restart(self.format, part)

    def converged(self, state: State) -> bool:
        return all(stage.converged(self.format, part) for stage, part in self.parts(state))

    def saturations(self, state: State) -> int:
        return int(state["widen"]["saturations"]) if "widen" in state.dtype.names else 0

    def output_unit(self, input_unit: float) -> float:
        """The stored output that stands for one, given the stored input that does."""
        for stage in (self._head if self.cleans else self).stages:
            input_unit = stage.unit(self.format, input_unit)
        return input_unit

    def linear(self, state: State) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(matrix, mean) such that stored components are matrix @ (filtered inputs - mean)."""
        matrix, mean = np.eye(self.inputs), np.zeros(self.inputs)
        for stage, part in self.learner.parts(state):
            if (offset := stage.offset(self.format, part)).any():
                mean += np.linalg.lstsq(matrix, offset)[0]
            matrix = stage.matrix(self.format, part) @ matrix
        return matrix, mean
