"""The energy of each channel in each of a few frequency bands, once a window."""

from dataclasses import dataclass
from functools import cached_property
from math import log2, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.formats import Format, Values, split
from lobekit.reference.stage import Field, Stage, State

NARROWEST = 8  # cycles a window: the energy of a narrower band is too noisy
LONGEST = 2**20  # samples in a window
COEFFICIENT_BITS = 29
LOG_BITS = 16
LOG_BOW = 22713  # log2(1 + m) is about m + 0.3466 m (1 - m)
DECIBELS = 10 * log10(2)
FLOAT_SILENCE = 2.0**-100
_WORD = 2**32 - 1


@dataclass(frozen=True)
class Bands(Stage):
    """Gives the latest energy of each band in decibels, band by band with channels side by side.

    A resonator sits on each edge, and a band is the difference of the two on its edges. Their
    skirts cancel, so a band is nearly of fourth order at the cost of second. Each window fades in
    on resonators at rest: it owes nothing to the DC or to the window before it. To spread the
    work, one band closes in each step near a window's end, from the lowest up.
    """

    length: int  # of a window, in samples
    bands: int
    spare: int = 0  # steps at a window's end that are left to later stages

    kind = "bands"
    limit_bits = 48

    def __post_init__(self) -> None:
        if not 2 * NARROWEST <= self.length <= LONGEST:
            raise ValueError(
                f"a window must hold {2 * NARROWEST} to {LONGEST:,} samples, got {self.length:,}"
            )
        if not 1 <= self.bands <= self.length // NARROWEST:
            raise ValueError(
                f"a window of {self.length:,} samples has room for at most "
                f"{self.length // NARROWEST:,} bands, got {self.bands}"
            )

    @property
    def outputs(self) -> int:
        return self.bands * self.inputs

    @property
    def fade(self) -> int:
        return self.length // 4

    @cached_property
    def _widths(self) -> NDArray[np.float64]:
        """Of the resonators, in cycles a sample. They grow by one ratio, of 1 to 2."""
        ratios = np.linspace(1, 2, 1025)[:, None]
        widths = ratios ** np.arange(-self.bands, 1)
        widths /= 2 * widths.sum(axis=1, keepdims=True)
        return widths[np.argmin(abs(widths[:, 0] - NARROWEST / self.length))]

    @property
    def edges(self) -> NDArray[np.float64]:
        """(bands + 1,) in cycles a sample."""
        return np.cumsum(self._widths) - self._widths / 2

    @cached_property
    def _design(self) -> NDArray[np.int64]:
        slope = np.tan(np.pi * self._widths)
        gain = slope / (1 + slope)
        pitch = 2 * (1 - gain) * np.cos(2 * np.pi * self.edges)
        return np.rint(np.stack([gain, pitch]) * 2**COEFFICIENT_BITS).astype(np.int64)

    def coefficients(self, f: Format) -> Values:
        """Each resonator's gain and pitch: y = gain (x - x2 + 2 y2) + pitch y1 - y2."""
        return self._design if f.fixed else f.wide(self._design / 2**COEFFICIENT_BITS)

    @cached_property
    def whole_pitch(self) -> NDArray[np.int64]:
        """Fixed point feeds rounding errors back through this, so that they do not resonate."""
        return np.rint(self._design[1] / 2**COEFFICIENT_BITS).astype(np.int64)

    @property
    def silence(self) -> int:
        """The least logarithm in fixed point, which is about that of rounding noise."""
        return round(log2(self.length / 16) * 2**LOG_BITS)

    def fields(self, f: Format) -> list[Field]:
        resonators, bands = (self.bands + 1, self.inputs, 2), (self.bands, self.inputs)
        carries = [("carry", np.int32, resonators), ("fade_carry", np.int32, (self.inputs,))]
        return [
            ("phase", np.int32, ()),
            ("recent", f.real, (self.inputs, 2)),
            ("past", f.real, resonators),
            *(carries if f.fixed else []),
            ("energy", np.uint32, (*bands, 3)) if f.fixed else ("energy", f.real, bands),
            ("level", f.real, (self.outputs,)),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        phase = int(state["phase"])
        state["phase"] = (phase + 1) % self.length
        if phase < self.length - self.spare:
            self._listen(f, state, x, phase)
        return f.wide(state["level"])

    def _listen(self, f: Format, state: State, x: Values, phase: int) -> None:
        drive = x - state["recent"][:, 1]
        _push(state["recent"], x)
        if phase <= self.fade:
            drive = drive * (f.wide(max(phase - 1, 0)) * f.rate(1 / self.fade))
            if f.fixed:  # the lowest resonators would amplify what rounding drops
                drive, state["fade_carry"] = split(drive + (state["fade_carry"] if phase else 0))

        closing = phase + self.bands + self.spare - self.length
        first = max(closing, 0)
        ringing = self._resonate(f, state, drive, first)
        squares = (ringing[1:] - ringing[:-1]) ** 2
        if f.fixed:
            _add_wide(state["energy"][first:], squares)
        else:
            state["energy"][first:] += squares
        if closing >= 0:
            self._close(f, state, closing)

    def _resonate(self, f: Format, state: State, drive: Values, first: int) -> Values:
        gain, pitch = self.coefficients(f)[:, first:, None]
        y1, y2 = np.moveaxis(f.wide(state["past"][first:]), -1, 0)
        total = gain * (drive + (y2 + y2)) + pitch * y1
        if f.fixed:
            carry = state["carry"][first:]
            total += self.whole_pitch[first:, None] * carry[..., 0] - carry[..., 1]
            _push(carry, total & (2**COEFFICIENT_BITS - 1))
            total >>= COEFFICIENT_BITS
        _push(state["past"][first:], total - y2)
        return total - y2

    def _close(self, f: Format, state: State, band: int) -> None:
        levels = [self._decibels(f, energy) for energy in state["energy"][band]]
        state["level"][band * self.inputs :][: self.inputs] = levels
        state["energy"][band] = 0
        for name in ("past", "carry") if f.fixed else ("past",):
            state[name][band : band + 1 + (band == self.bands - 1)] = 0

    def _decibels(self, f: Format, energy: Values) -> Values:
        """A float's bits are its logarithm, with straight lines between the powers of two."""
        if f.fixed:
            total = int.from_bytes(energy.tobytes(), "little") | 1
            exponent = total.bit_length() - 1
            log = max(((exponent - 1) << LOG_BITS) + (total << LOG_BITS >> exponent), self.silence)
        else:
            bits = np.float32(max(energy, FLOAT_SILENCE)).view(np.int32)
            log = (int(bits) >> (23 - LOG_BITS)) - (127 << LOG_BITS)
        part = log % 2**LOG_BITS
        log += (part * (2**LOG_BITS - part) >> LOG_BITS) * LOG_BOW >> LOG_BITS
        return f.mul(f.wide(log * f.signal_unit / 2**LOG_BITS), f.signal(DECIBELS))

    def restart(self, f: Format, state: State) -> None:
        for name, _, _ in self.fields(f):
            state[name] = 0

    def unit(self, f: Format, input_unit: Any) -> float:
        return f.signal_unit

    def reference_level(self, input_unit: float) -> float:
        """The level of a band whose mean square is one, given the stored input that is."""
        return 10 * log10(input_unit**2 * (self.length - self.fade * 2 / 3))


def _push(pairs: Values, newest: Values) -> None:
    pairs[..., 1], pairs[..., 0] = pairs[..., 0], newest


def _add_wide(words: Values, terms: Values) -> None:
    """Add to 96-bit sums, each stored as three words with the lowest first."""
    for word in range(3):
        terms = terms + words[..., word]
        words[..., word], terms = terms & _WORD, terms >> 32
