"""Second-order high-pass, low-pass and notch filters."""

from dataclasses import dataclass
from functools import cached_property
from math import pi, sqrt, tan
from typing import NamedTuple

import numpy as np

from lobekit.reference.formats import Format, Values, saturate, split
from lobekit.reference.stage import Field, Stage, State

NOTCH_Q = 15
OUTPUT_BITS = 28  # twice the input's range: a full-scale step passes a high-pass whole
LOWEST = 1e-5  # of the sample rate
HIGHEST = {"notch": 0.48, "highpass": 0.45, "lowpass": 0.45}  # the state grows near Nyquist


class Coefficients(NamedTuple):
    damping: float
    leak: float
    feed: float
    through: float


@dataclass(frozen=True)
class Filter(Stage):
    """A trapezoidal state-variable filter, with the response of the usual bilinear biquad.

    Unlike a biquad it stays precise when the corner is far below the sample rate. It runs on
    differences, so that no state holds the DC, and starts settled on the first sample.
    """

    response: str
    frequency: float
    sample_rate: float

    kind = "filter"
    in_place = True

    def __post_init__(self) -> None:
        low, high = LOWEST * self.sample_rate, HIGHEST[self.response] * self.sample_rate
        if not low <= self.frequency <= high:
            raise ValueError(
                f"{self.response} must lie between {low:g} and {high:g} Hz at a sample rate of "
                f"{self.sample_rate:g} Hz, got {self.frequency:g}"
            )

    @property
    def name(self) -> str:
        return self.response

    @cached_property
    def coefficients(self) -> Coefficients:
        angle = pi * self.frequency / self.sample_rate
        g = tan(angle)
        notch_damping = min(tan(angle / NOTCH_Q) * (1 + g * g) / g, 0.7)
        damping = notch_damping if self.response == "notch" else sqrt(2)
        loop = 1 / (1 + g * (g + damping))
        return Coefficients(damping, 1 - loop, g * loop, g * g * loop)

    def fields(self, f: Format) -> list[Field]:
        memories = ["previous", "lag", "band"] + ["lag_carry", "band_carry"] * f.fixed
        return [("primed", np.uint32, ())] + [(m, f.real, (self.inputs,)) for m in memories]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        damping, leak, feed, through = self.coefficients
        # A notch's input is scaled down beforehand, by what it gains at resonance.
        drive = f.scale(x, f.rate(damping)) if self.response == "notch" else x
        step = drive - (f.wide(state["previous"]) if state["primed"] else drive)
        lag, band = state["lag"] + step, f.wide(state["band"])

        band_step = lag * f.rate(feed) - band * f.rate(leak)
        low_step = band * f.rate(feed) + lag * f.rate(through)
        if f.fixed:  # carry what rounding drops, or small signals would stall
            band_step, state["band_carry"] = split(band_step + state["band_carry"])
            low_step, state["lag_carry"] = split(low_step + state["lag_carry"])
        band, lag = band + band_step, lag - low_step
        state["band"], state["lag"] = band + band_step, lag - low_step
        state["previous"], state["primed"] = drive, 1

        if self.response == "highpass":
            y = lag - band - f.scale(band, f.rate(damping - 1))
        else:
            y = x - (band if self.response == "notch" else lag)
        return saturate(y, OUTPUT_BITS) if f.fixed else y

    def restart(self, f: Format, state: State) -> None:
        for name, _, _ in self.fields(f):
            state[name] = 0
