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
SURE_TIME = 2.5  # longer than a clench of the jaw
NOISY = 0.33  # most others are less than this share as rough as a noisy channel
FLAT = 0.125  # and a flat one is less rough than this share of their usual level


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

    def measure(self, f: Format, state: State, given: Values, activity: Values) -> None:
        """Of these two changes the smaller counts, since a lost contact leaves stale hum."""
        change = np.minimum(abs(given), abs(activity))
        state["roughness"] = self.follow(f, f.wide(state["roughness"]), change, ROUGH_TIME)

    def symptom(self, f: Format, state: State, i: int, usual: Values) -> Fault:
        roughness = f.wide(state["roughness"])
        peers = (state["fault"] != Fault.FLAT) & (np.arange(self.channels) != i)
        louder = peers & (f.scale(usual, f.rate(FLAT)) > roughness[i])
        quiet = f.scale(roughness[i], f.rate(NOISY))
        quieter = peers & (np.maximum(roughness, f.shift(usual, -1)) < quiet)
        most = min(peers.sum(), (peers.sum() + 3) // 2) or 1
        if state["moving"][i] == 0 or louder.sum() >= most:
            return Fault.FLAT
        return Fault.NOISY if quieter.sum() >= most else Fault.NONE

    def examine(self, f: Format, state: State, i: int, usual: Values, new: bool) -> None:
        """Judge channel i, whose turn it is. While all is new, silence must not become usual."""
        symptom = self.symptom(f, state, i, usual)
        suspicion = state["suspicion"][i] + self.channels * (1 if symptom else -2)
        state["suspicion"][i] = min(max(suspicion, 0), self.samples(SURE_TIME))
        proven = suspicion >= self.samples(FLAG_TIME) or (new and symptom == Fault.FLAT)
        if proven if symptom else suspicion <= 0:
            state["fault"][i] = symptom

    def hopeless(self, state: State, i: int) -> bool:
        """Brief noise is better removed like any other artefact."""
        sure = state["suspicion"][i] == self.samples(SURE_TIME)
        return bool(sure or state["fault"][i] == Fault.FLAT)
