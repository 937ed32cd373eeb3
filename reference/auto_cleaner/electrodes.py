"""Finds the channels that are flat, railed or noisy."""

from enum import IntEnum

import numpy as np

from lobekit.reference.auto_cleaner.part import Part
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, State

STILL_TIME = 0.0625  # seconds, as are the next four
ROUGH_LAG = 1 / 128
ROUGH_TIME = 0.0625
FLAG_TIME = 0.5
CLEAR_TIME = 1.25
NOISY_BITS = 2  # a noisy channel is over 2**this times as rough as most others
FLAT_BITS = 3  # a flat one's roughness is 2**this times below their usual level


class Fault(IntEnum):
    NONE = 0
    NOISY = 1
    FLAT = 2


class Electrodes(Part):
    """Compares each channel's roughness, its mean change in 8 ms, with that of the others."""

    def fields(self, f: Format) -> list[Field]:
        shape: tuple[int, ...] = (self.channels,)
        return [(name, f.real, shape) for name in ("previous", "roughness")] + [
            (name, np.int32, shape) for name in ("moving", "suspicion", "fault")
        ]

    def still(self, state: State, raw: Values) -> Values:
        """The channels that had stopped changing before this sample."""
        still, counted_down = state["moving"] == 0, np.maximum(state["moving"] - 1, 0)
        state["moving"] = np.where(raw != state["previous"], self.samples(STILL_TIME), counted_down)
        state["previous"] = raw
        return still

    def measure(self, f: Format, state: State, change: Values) -> None:
        state["roughness"] = self.follow(f, f.wide(state["roughness"]), abs(change), ROUGH_TIME)

    def symptom(self, f: Format, state: State, i: int, usual: Values) -> Fault:
        roughness = f.wide(state["roughness"])
        peers = (state["fault"] != Fault.FLAT) & (np.arange(self.channels) != i)
        louder = peers & (f.shift(usual, -FLAT_BITS) > roughness[i])
        quieter = peers & (np.maximum(roughness, usual) < f.shift(roughness[i], -NOISY_BITS))
        most = min(peers.sum(), (peers.sum() + 3) // 2) or 1
        if state["moving"][i] == 0 or louder.sum() >= most:
            return Fault.FLAT
        return Fault.NOISY if quieter.sum() >= most else Fault.NONE

    def examine(self, f: Format, state: State, i: int, usual: Values) -> bool:
        """Judge channel i, whose turn it is. True if it has just gone flat, or come back."""
        symptom, before = self.symptom(f, state, i, usual), state["fault"][i]
        suspicion = state["suspicion"][i] + (self.channels if symptom else -self.channels)
        state["suspicion"][i] = min(max(suspicion, 0), self.samples(CLEAR_TIME))
        if suspicion >= self.samples(FLAG_TIME) if symptom else suspicion <= 0:
            state["fault"][i] = symptom
        return bool((before == Fault.FLAT) != (state["fault"][i] == Fault.FLAT))
