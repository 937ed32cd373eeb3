"""Gives the channels back without some of their sources."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lobekit.reference.following import Follower
from lobekit.reference.formats import SIGNAL_BITS, Format, Values, ceil_log2, clip
from lobekit.reference.stage import Field, Stage, State, Verdict

MIXING_LIMIT = 2**27  # fixed point: as large as a conditioned channel
GLITCH = 32  # a sample with a component past this teaches nothing
SLOWEST = 1 / 128


@dataclass(frozen=True)
class Cleaner(Stage):
    """x - A y over the excluded components, where A is the mixing matrix, stored by columns.

    Inverting the learner's matrix would cost O(k^3) a sample. Instead A is fitted to x = A y by
    normalised LMS. With a component for each channel that fit is exact, so full steps follow the
    inverse closely. With fewer, what the components leave out is noise, and the steps shrink.
    """

    channels: int
    component_bits: int  # fixed point: the components' Q format, no coarser than a signal's

    kind = "cleaner"

    @property
    def outputs(self) -> int:
        return self.channels

    @property
    def cools(self) -> bool:
        return self.inputs < self.channels

    @property
    def cooling(self) -> float:
        return 1 / (8 * self.inputs)

    @property
    def size_bits(self) -> int:
        return ceil_log2(self.inputs)

    @property
    def component_limit(self) -> int:
        """Fixed point: the largest component whose products with A sum within 64 bits."""
        return 2 ** min(30, 35 - self.size_bits)

    def follower(self, f: Format) -> Follower:
        return Follower(f, self.inputs, self.channels)

    def fitted(self, f: Format) -> list[Field]:
        matrices = ["mixing"] + ["carry"] * f.fixed
        return [
            *[(name, f.real, (self.inputs, self.channels)) for name in matrices],
            *[("cooling", f.real, ())] * self.cools,
        ]

    def fields(self, f: Format) -> list[Field]:
        excluded: Field = ("excluded", np.uint32, (self.inputs,))
        return [excluded, *self.fitted(f), *self.follower(f).fields()]

    def respond(self, f: Format, state: State, components: Values, channels: Values) -> Values:
        unwanted = np.where(state["excluded"], self._signals(f, components), 0)
        return self._less(f, state, channels, unwanted)

    def learn(
        self, f: Format, state: State, components: Values, channels: Values, y: Values
    ) -> Verdict:
        components = self._signals(f, components)
        if (abs(components) > f.signal(GLITCH)).any():
            return Verdict.TRUST
        step = f.rate(1)
        if self.cools:
            step = step - f.wide(state["cooling"])
            if step > f.rate(SLOWEST):
                state["cooling"] += f.scale(f.scale(step, step), f.rate(self.cooling))
        energy = f.dot(components, components, -self.size_bits) + f.signal(1)
        rates = f.mul(f.shift(f.div(step, energy), -self.size_bits), components)[:, None]
        errors = self._less(f, state, channels, components)
        if f.fixed:
            mixing, state["carry"] = f.accumulate(state["mixing"], state["carry"], errors, rates)
            state["mixing"] = clip(mixing, MIXING_LIMIT)
        else:
            state["mixing"] += errors * rates
        return Verdict.TRUST

    def reflect(self, f: Format, state: State, model: Any) -> None:
        self.follower(f).step(state, model)

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        state["choices"], state["patterns"] = state["excluded"], state["mixing"]
        state["carriers"] = np.where(state["excluded"], np.arange(self.inputs) + 1, 0)

    def unit(self, f: Format, components: float, channels: float) -> float:
        return channels

    def reopen(self, f: Format, state: State) -> None:
        self.follower(f).let_go(state)
        for name, _, _ in self.fitted(f):
            state[name] = 0

    def _signals(self, f: Format, components: Values) -> Values:
        if not f.fixed:
            return components
        return clip(components >> (self.component_bits - SIGNAL_BITS), self.component_limit)

    def _less(self, f: Format, state: State, channels: Values, components: Values) -> Values:
        if f.fixed:
            return channels - clip(components @ state["mixing"] >> SIGNAL_BITS, 8 * MIXING_LIMIT)
        for j in np.flatnonzero(components):
            channels = channels - state["mixing"][j] * components[j]
        return channels
