"""Keeps each exclusion on its source, since a learner that starts over renumbers its components.

A source is known by its pattern over the channels. Until the learner is sure of the chosen
component, the choice stays with the number. After that the component teaches the pattern, so that
a mixture may drift. But a learner that has lost a source can be sure and wrong for a long time, so
the pattern is also kept as it was at the loss, until the source has been held for longer than that.

The C twin is codegen/templates/stages/following.c.j2.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from lobekit.reference.formats import SIGNAL_BITS, Format, Values, clip
from lobekit.reference.stage import Field, State

SPACING = 32  # samples between looks at one of the sources
SURE = 0.15  # radians: a component this certain may teach its pattern
LOUDEST = 1024  # of a pattern's components: far beyond any that is the source's own
PACE = 1 / 64  # at which a component teaches
MOST, NEARLY_ALL = 1 / 2, 1 - SURE**2  # of a pattern's power, in one component
DOUBT = 4096  # lessons without a loss, after which the kept pattern is given up


class Choice(IntEnum):
    NONE = 0
    BY_NUMBER = 1
    BY_PATTERN = 2


@dataclass(frozen=True)
class Follower:
    """Source i is the one that was component i when it was chosen."""

    f: Format
    c: int
    d: int

    @property
    def alike(self) -> float:
        """The squared cosine of two patterns of one source. With few channels, chance is high."""
        return max(1 - self.d / 64, 0.8)

    def fields(self) -> list[Field]:
        return [
            ("choices", np.uint32, (self.c,)),
            ("carriers", np.uint32, (self.c,)),  # one more than its component; 0 if it is gone
            *((name, self.f.real, (self.c, self.d)) for name in ("patterns", "kept")),
            ("doubts", np.uint32, (self.c,)),  # lessons to go
            *((name, np.uint32, ()) for name in ("tick", "turn")),
        ]

    def choose(self, state: State, mask: Values, model: Any) -> None:
        state["excluded"] = state["choices"] = mask
        state["carriers"] = np.where(mask, np.arange(self.c) + 1, 0)
        state["doubts"] = 0
        for i in np.flatnonzero(mask):
            self.look(state, int(i), model)

    def step(self, state: State, model: Any) -> None:
        state["tick"] = (int(state["tick"]) + 1) % SPACING
        if not state["tick"] and len(chosen := np.flatnonzero(state["choices"])):
            state["turn"] = i = int(next(iter(chosen[chosen > state["turn"]]), chosen[0]))
            self.look(state, i, model)
        elif state["tick"] == SPACING // 2 and state["doubts"][i := int(state["turn"]) % self.c]:
            self._recall(state, i, model)

    def look(self, state: State, i: int, model: Any) -> None:
        f, pattern = self.f, self.f.wide(state["patterns"][i])
        if state["choices"][i] == Choice.BY_NUMBER:
            state["patterns"][i] = state["mixing"][i]
            if state["mixing"][i].any() and model.is_sure(i, f.signal(SURE)):
                state["choices"][i] = Choice.BY_PATTERN
            return

        carrier, sign = self._find(state, pattern, MOST, model)
        self._carry(state, i, carrier)
        if carrier and model.is_sure(carrier - 1, f.signal(SURE)):
            step = sign * f.wide(state["mixing"][carrier - 1]) - pattern
            state["patterns"][i] = pattern + f.scale(step, f.rate(PACE))
            state["doubts"][i] -= state["doubts"][i] > 0

    def _recall(self, state: State, i: int, model: Any) -> None:
        """If the source is back just as it was lost, what was taught meanwhile was wrong."""
        if self._find(state, self.f.wide(state["kept"][i]), NEARLY_ALL, model)[0]:
            state["patterns"][i] = state["kept"][i]

    def _find(self, state: State, pattern: Values, share: float, model: Any) -> tuple[int, int]:
        """The carrier that takes this share of the unmixed pattern and is like it, and its sign."""
        f = self.f
        shares = self._levelled(clip(model.unmix(pattern), f.signal(LOUDEST)))
        j = int(np.argmax(abs(shares)))
        a, b = self._levelled(pattern), self._levelled(f.wide(state["mixing"][j]))
        along = f.dot(a, b)
        found = (
            f.mul(shares[j], shares[j]) > f.mul(f.dot(shares, shares), f.signal(share))
            and along != 0
            and f.mul(f.div(abs(along), f.dot(a, a)), f.div(abs(along), f.dot(b, b)))
            > f.signal(self.alike)
        )
        return j + 1 if found else 0, 1 if along > 0 else -1

    def let_go(self, state: State) -> None:
        """The learner starts over, so only patterns count now."""
        for i in np.flatnonzero(state["choices"]):
            if state["patterns"][i].any():
                state["choices"][i] = Choice.BY_PATTERN
                self._carry(state, int(i), 0)

    def _carry(self, state: State, i: int, carrier: int) -> None:
        if not carrier:
            if not state["doubts"][i]:
                state["kept"][i] = state["patterns"][i]
            state["doubts"][i] = DOUBT
        state["carriers"][i] = carrier
        state["excluded"] = np.isin(np.arange(self.c) + 1, state["carriers"])

    def _levelled(self, v: Values) -> Values:
        """v as signals, the largest of which is between a half and one."""
        if not (peak := abs(v).max()):
            return v
        return self.f.shift(v, SIGNAL_BITS - int(peak).bit_length()) if self.f.fixed else v / peak
