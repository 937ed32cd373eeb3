"""Keeps each exclusion on its source, since a learner that starts over renumbers its components.

A source is known by its pattern over the channels. Until the learner is sure of the chosen
component, the choice stays with the number. The C twin is codegen/templates/stages/following.c.j2.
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
PACE = 1 / 256  # at which it does, so that a mixture may drift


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
            ("patterns", self.f.real, (self.c, self.d)),
            *((name, np.uint32, ()) for name in ("tick", "turn")),
        ]

    def choose(self, state: State, mask: Values, model: Any) -> None:
        state["excluded"] = state["choices"] = mask
        state["carriers"] = np.where(mask, np.arange(self.c) + 1, 0)
        for i in np.flatnonzero(mask):
            self.look(state, int(i), model)

    def step(self, state: State, model: Any) -> None:
        state["tick"] = (int(state["tick"]) + 1) % SPACING
        if not state["tick"] and len(chosen := np.flatnonzero(state["choices"])):
            state["turn"] = i = int(next(iter(chosen[chosen > state["turn"]]), chosen[0]))
            self.look(state, i, model)

    def look(self, state: State, i: int, model: Any) -> None:
        f, pattern = self.f, self.f.wide(state["patterns"][i])
        if state["choices"][i] == Choice.BY_NUMBER:
            state["patterns"][i] = state["mixing"][i]
            if state["mixing"][i].any() and model.is_sure(i, f.signal(SURE)):
                state["choices"][i] = Choice.BY_PATTERN
            return

        # Unmixed, the pattern should give mostly one component, whose own pattern is like it.
        shares = self._levelled(clip(model.unmix(pattern), f.signal(LOUDEST)))
        j = int(np.argmax(abs(shares)))
        column = f.wide(state["mixing"][j])
        a, b = self._levelled(pattern), self._levelled(column)
        along = f.dot(a, b)
        found = (
            f.mul(shares[j], shares[j]) > f.shift(f.dot(shares, shares), -1)
            and along != 0
            and f.mul(f.div(abs(along), f.dot(a, a)), f.div(abs(along), f.dot(b, b)))
            > f.signal(self.alike)
        )
        self._carry(state, i, j + 1 if found else 0)
        if found and model.is_sure(j, f.signal(SURE)):
            step = (column if along > 0 else -column) - pattern
            state["patterns"][i] = pattern + f.scale(step, f.rate(PACE))

    def let_go(self, state: State) -> None:
        """The learner starts over, so only patterns count now."""
        for i in np.flatnonzero(state["choices"]):
            if state["patterns"][i].any():
                state["choices"][i] = Choice.BY_PATTERN
                self._carry(state, int(i), 0)

    def _carry(self, state: State, i: int, carrier: int) -> None:
        state["carriers"][i] = carrier
        state["excluded"] = np.isin(np.arange(self.c) + 1, state["carriers"])

    def _levelled(self, v: Values) -> Values:
        """v as signals, the largest of which is between a half and one."""
        if not (peak := abs(v).max()):
            return v
        return self.f.shift(v, SIGNAL_BITS - int(peak).bit_length()) if self.f.fixed else v / peak
