"""A list of stages in one number format, run one sample at a time."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.formats import FORMATS, Format, Values
from lobekit.reference.plan import Plan, Signal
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
    output: str | None = None  # the signal that a step returns; by default, the last
    input_unit: Any = 1  # fixed point: the counts in one unit of the user's, or a tuple of them

    def __post_init__(self) -> None:
        if self.dtype not in FORMATS:
            raise ValueError(f"dtype must be one of {', '.join(FORMATS)}, got {self.dtype!r}")
        for stage in self.stages:
            for what, size in (("inputs", stage.inputs), ("components", stage.outputs)):
                if not 1 <= size <= MAX_SIZE:
                    raise ValueError(f"a model takes 1 to {MAX_SIZE} {what}, got {size}")
        if len({signal.stage.name for signal in self.plan.made}) < len(self.stages):
            raise ValueError("two stages have the same name")

    @cached_property
    def format(self) -> Format:
        return FORMATS[self.dtype]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.format, self.stages, self.output)

    @cached_property
    def inputs(self) -> int:
        return self.plan.input.size

    @cached_property
    def outputs(self) -> int:
        return self.plan.output.size

    @cached_property
    def input_type(self) -> np.dtype[Any]:
        return self.plan.input.type

    @cached_property
    def output_type(self) -> np.dtype[Any]:
        return self.plan.output.type

    @cached_property
    def signals_type(self) -> np.dtype[Any]:
        """A record of every named signal, laid out as in C."""
        return np.dtype([(n, s.type, (s.size,)) for n, s in self.plan.named.items()], align=True)

    @cached_property
    def input_limit_bits(self) -> int:
        """Float inputs lie below 2**this, so that nothing computed from them overflows."""
        exposed = [s for s in self.plan.made if not s.reads[0].is_standardised(self.format)]
        return int(min(signal.stage.limit_bits for signal in exposed))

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
        return [(stage, _part(state, stage)) for stage in self.stages]

    def check(self, samples: NDArray[Any]) -> None:
        """Raise on the first row that a step would refuse. Fixed point refuses none."""
        if not self.format.fixed and not (good := abs(samples) < 2.0**self.input_limit_bits).all():
            raise BadSampleError(int(np.argmin(good.all(axis=1))))

    def run(
        self, state: State, samples: NDArray[Any], learn: bool = True, signals: bool = False
    ) -> NDArray[Any]:
        """Respond to each row, and then learn from it. A bad row leaves the state as it was.

        Returns the output or, with `signals`, a record of them all. What is not due is zero.
        """
        f, plan = self.format, self.plan
        self.check(samples)
        calls = [(s, _part(state, s.stage)) for s in (plan.made if signals else plan.always)]
        records = np.zeros(len(samples), self.signals_type)
        kept = [(s, records[s.name]) for s in (plan.named.values() if signals else [plan.output])]
        for row, sample in enumerate(f.wide(samples)):
            values, lessons = {plan.input: sample}, []
            for signal, part in calls:
                reads = [values.get(read) for read in signal.reads]
                ready = all(read is not None for read in reads) or signal.stage.pause
                if ready and (y := signal.stage.respond(f, part, *reads)) is not None:
                    values[signal] = y
                    lessons.append((signal.stage, part, *reads, y))
            for signal, column in kept:
                column[row] = values.get(signal, 0)
            if learn and not state["frozen"]:
                self._learn(state, lessons)
        return records if signals else records[plan.output.name].copy()

    def _learn(self, state: State, lessons: list[Values]) -> None:
        for stage, its_part, *signals in lessons:
            verdict = stage.learn(self.format, its_part, *signals)
            stage.reflect(self.format, its_part, View(self, state))
            if verdict == Verdict.CHANGED:
                for other, part in self.parts(state):
                    other.reopen(self.format, part)
            if verdict != Verdict.TRUST:
                return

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
        return sum(stage.saturations(self.format, part) for stage, part in self.parts(state))

    @property
    def uncertain(self) -> Any:
        """The stage that gives the components, if it knows their errors."""
        signal = self.plan.named.get("components")
        return signal.stage if signal and signal.stage.has("uncertainty") else None

    def output_unit(self, input_unit: Any) -> Any:
        """The stored output that stands for one, given the stored input that does."""
        return self.plan.output.unit(self.format, input_unit)

    def matrix(self, state: State, signal: Signal) -> NDArray[Any]:
        """The stored signal is this times the filtered inputs less their `mean`."""
        matrix = np.eye(self.inputs)
        for stage in (each.stage for each in signal.lineage):
            matrix = stage.matrix(self.format, _part(state, stage)) @ matrix
        return matrix

    def mean(self, state: State, signal: Signal) -> NDArray[Any]:
        """What is subtracted on the way to a signal, in the stored input's units."""
        mean = np.zeros(self.inputs)
        for each in signal.lineage:
            if (offset := each.stage.offset(self.format, _part(state, each.stage))).any():
                mean += np.linalg.lstsq(self.matrix(state, each.reads[0]), offset)[0]
        return mean


class View(NamedTuple):
    """What a stage may ask about the model that it is part of."""

    pipeline: Pipeline
    state: State

    def unmix(self, channels: Values) -> Values:
        """The components of one conditioned sample."""
        named, f, y = self.pipeline.plan.named, self.pipeline.format, channels
        for signal in named["components"].lineage[len(named["channels"].lineage) :]:
            y = signal.stage.respond(f, _part(self.state, signal.stage), y)
        return y

    def is_sure(self, component: int, error: Values) -> bool:
        """Whether a component is within this error or, for lack of error bars, all converged."""
        if stage := self.pipeline.uncertain:
            errors = stage.uncertainty(self.pipeline.format, _part(self.state, stage))
            return bool(errors[component] < error)
        return self.pipeline.converged(self.state)


def _part(state: State, stage: Stage) -> State:
    return state[stage.name] if stage.name in state.dtype.names else None
