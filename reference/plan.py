"""Wires stages together by the names of their signals. The reference and the C both follow this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lobekit.reference.formats import Format
from lobekit.reference.stage import Stage


@dataclass(eq=False)
class Signal:
    """What one stage gives, and what it was made from. The input has no stage."""

    name: str
    size: int
    type: np.dtype[Any]
    stage: Any = None
    reads: tuple[Signal, ...] = ()
    buffer: str = ""  # the C array that holds it

    def unit(self, f: Format, input_unit: Any = 1) -> Any:
        """The stored value that stands for one, given the stored input that does."""
        units = [read.unit(f, input_unit) for read in self.reads]
        return self.stage.unit(f, *units) if self.stage else input_unit

    def is_standardised(self, f: Format) -> bool:
        """Whether its level does not depend on the input's."""
        return np.array_equal(self.unit(f, 1), self.unit(f, 2))

    @property
    def lineage(self) -> list[Signal]:
        """The signals on the way from the input to this one, through each stage's first read."""
        return [*self.reads[0].lineage, self] if self.stage else []

    @property
    def waits_for(self) -> list[Signal]:
        """The signals, given only now and then, that must be due for its stage to run."""
        found = (s for r in self.reads for s in ([r] if r.is_timed else r.waits_for))
        return list(dict.fromkeys(found))

    @property
    def is_timed(self) -> bool:
        """Whether its own stage says when it is due."""
        return bool(self.stage) and (self.window > 1 or self.stage.pause > 0)

    @property
    def window(self) -> int:
        return int(self.stage.window) if self.stage else 1

    @property
    def period(self) -> int:
        """The input samples between its values."""
        return self.window * max((read.period for read in self.reads), default=1)

    @property
    def delay(self) -> int:
        """The input samples by which it is late."""
        delays = (r.delay + r.period * self.stage.delay + self.stage.pause for r in self.reads)
        return max(delays, default=0)


class Plan:
    """The signals in the order that they are made. A name means the latest signal to bear it."""

    def __init__(self, f: Format, stages: Sequence[Stage], output: str | None) -> None:
        self.input = Signal("channels", stages[0].inputs, np.dtype(stages[0].input_type(f)))
        self.named = {self.input.name: self.input}
        self.made: list[Signal] = []
        latest = self.input
        for stage in stages:
            reads = tuple(map(self.find, stage.reads)) or (latest,)
            if reads[0].size != stage.inputs:
                raise ValueError(f"{stage.name} takes {stage.inputs} values, not {reads[0].size}")
            name, type_ = stage.gives or reads[0].name, np.dtype(stage.output_type(f))
            self.named[name] = latest = Signal(name, stage.outputs, type_, stage, reads)
            self.made.append(latest)
        self.output = self.find(output) if output else latest
        self.on_demand = [s for s in self.made if s.stage.on_demand and not self._is_needed(s)]
        self.always = [s for s in self.made if s not in self.on_demand]
        self.learning = [s for s in self.always if s.stage.has("learn")]
        self._allot_buffers()

    def find(self, name: str) -> Signal:
        if name not in self.named:
            raise ValueError(f"there is no signal {name!r}, only {', '.join(self.named)}")
        return self.named[name]

    def _readers(self, signal: Signal) -> Iterator[Signal]:
        return (other for other in self.made if signal in other.reads)

    def _is_needed(self, signal: Signal) -> bool:
        return signal is self.output or any(self._readers(signal))

    def _allot_buffers(self) -> None:
        """To save stack, a stage works in place on a signal that nothing else needs."""
        self.input.buffer, self.output.buffer = "x", "y"
        self.buffers: list[Signal] = []
        for signal in self.on_demand:
            signal.buffer = f"all->{signal.name}"
        for signal in reversed(self.made):
            if not signal.buffer:
                signal.buffer = signal.name
                if signal is not self.named[signal.name]:
                    signal.buffer = f"after_{signal.stage.name}"
                self.buffers.insert(0, signal)
            read = signal.reads[0]
            spent = [*self._readers(read)] == [signal] and read is not self.named[read.name]
            if signal.stage.in_place and spent and not (read.buffer or read.stage.has("learn")):
                read.buffer = signal.buffer
