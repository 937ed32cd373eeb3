"""Whitens a few channels, and follows their noise from one second to the next."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.levels import least, limit, relative, share
from lobekit.reference.stage import Field, Stage, State, Verdict

PEAK_BITS = 4  # no output passes 2**this: the level rises at once
FLOOR = 1 / 16  # of a channel counts towards its level, however much of it the others explain
SILENCE = 4  # times the least level: after a flat input, fixed-point filters hum below this
LEVERAGE = 3.0  # a larger output moves the weights no further
SHORTEST_MEMORY = 128  # above 2 * LEVERAGE * 2**PEAK_BITS, which keeps the weights stable


@dataclass(frozen=True)
class Decorrelator(Stage):
    """Adaptive Gram-Schmidt. Each output is a channel, less what the earlier outputs explain of it,
    over its mean magnitude. Nothing is squared, so the input may have any size.
    """

    memory: int  # in samples
    label: str = "decorrelator"

    kind = "decorrelator"

    def __post_init__(self) -> None:
        if self.memory < SHORTEST_MEMORY:
            raise ValueError(f"a decorrelator's memory is at least {SHORTEST_MEMORY} samples")

    @property
    def name(self) -> str:
        return self.label

    def fields(self, f: Format) -> list[Field]:
        d = self.inputs
        return [
            ("age", np.int32, ()),
            *((name, f.real, (d,)) for name in ("level", "level_carry")),
            *((name, f.real, (d - 1, d - 1)) for name in ("weights", "weights_carry")),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        state["age"] = min(state["age"] + 1, self.memory)
        weight, level, carry = share(f, state["age"]), state["level"], state["level_carry"]
        x = np.where(abs(x) < SILENCE * least(f), 0, x)
        weights, y = f.wide(state["weights"]), np.zeros_like(x)
        for i in range(self.inputs):
            rest = x[i] - (clip(f.dot(weights[i - 1], y[:-1]), limit(f)) if i else 0)
            size = abs(rest) + f.scale(abs(x[i]), f.rate(FLOOR))
            mean, carry[i] = f.accumulate(level[i], carry[i], size - level[i], weight)
            level[i] = max(mean, f.shift(size, -PEAK_BITS), least(f))
            y[i] = relative(f, rest, level[i], 2**PEAK_BITS)
        return y

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        steps = f.mul(f.rate(2 / self.memory), y[1:, None])
        pulls = f.mul(steps, clip(y[:-1], f.signal(LEVERAGE)))
        weights, carry = f.accumulate(
            state["weights"], state["weights_carry"], f.wide(state["level"])[1:, None], pulls
        )
        state["weights"], state["weights_carry"] = np.tril([clip(weights, limit(f)), carry])
        return Verdict.TRUST

    def unit(self, f: Format, *units: Any, **_: Any) -> Any:
        return f.signal_unit
