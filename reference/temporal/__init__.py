"""One-pass ICA for time series, from their spectra, their changes of level and their shapes.

Output i keeps V[i], the covariance of all outputs as seen through its own predictor and weighted
by how quiet it is, and B[i], the outputs' correlation with a bend that suits its distribution.
Sources are separate when V[i][i, j] + B[i][j] = 0 for all j != i. While one block of samples
arrives, the outputs *gather* an earlier one, a few at each sample. The matrix is then *steered*
towards that solution along one output, whose *turn* it is.
docs/reference/online-ica.md gives the equations.
"""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.formats import RATE_BITS, SIGNAL_BITS, Format, Values
from lobekit.reference.stage import Field, State, Verdict
from lobekit.reference.temporal import gathering, lookout, memory, sources, steering, wander
from lobekit.reference.temporal.gathering import ARRIVING, BLOCK, ORDER, REMEMBERED, SPARE_PHASE
from lobekit.reference.unmixer import COLUMN_BITS, Unmixer

MAX_SOURCES = 32
DITHER_BITS = 9  # learning sees one channel at a time altered by one part in 2**this


@dataclass(frozen=True)
class Temporal(Unmixer):
    """Learning sees half of each output. A statistic's last index is the output that owns it."""

    sample_rate: float
    whole: bool = False  # its rows are one mixture, read again and again: it looks for no change

    kind = "temporal"
    defers = True

    def __post_init__(self) -> None:
        if self.inputs > MAX_SOURCES:
            raise ValueError(
                f"the temporal method separates up to {MAX_SOURCES} sources, got {self.inputs}: "
                'lower n_components, or use method="gradient"'
            )

    @property
    def longest_memory(self) -> float:
        """In UNITs. A whole recording is learned in floats, which can count further."""
        return (2**20 if self.whole else 2**16) / wander.UNIT

    def dither_shift(self, f: Format) -> int:
        """Turns a levelled input into the rate by which a column adds its dither to a signal."""
        to_rate = RATE_BITS + SIGNAL_BITS - COLUMN_BITS - self.level_bits if f.fixed else 0
        return to_rate - DITHER_BITS

    def gathered_by(self, phase: int) -> int:
        """How many outputs have gathered after so many samples of a block.

        The first and the last sample have other work, and so take the fewest.
        """
        each, spare = divmod(self.inputs, BLOCK)
        return phase * each + min(max(phase - 1, 0), spare)

    def fields(self, f: Format) -> list[Field]:
        """The small ones come first, within the reach of a Cortex-M's float loads."""
        k = self.inputs
        moments = ("envelope", "power", "size", "inside", "slope")
        vectors = (*moments, "lean", "memory", "typical", "steps", "taken")
        return [
            *((name, np.uint32, ()) for name in ("phase", "along", "random")),
            ("loudness", f.real, (3,)),  # the outputs' mean square in each block
            *lookout.fields(f, k),
            *((name, f.real, (k,)) for name in vectors),
            ("autocorrelations", f.real, (ORDER + 1, k)),
            *super().fields(f)[::-1],
            ("bends", f.real, (k, k)),
            ("taps", f.short_type, (k, ORDER)),
            ("past", f.short_type, (k, REMEMBERED)),
            ("covariances", f.real, (k * (k + 1) // 2, k)),
            *wander.fields(f, k),
        ]

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        if not x.any():
            return Verdict.HOLD
        if not state["news"]:
            self._begin(f, state)
        half, power, loud = self.tame(f, f.shift(self._dither(f, state, y), -1))
        young, phase = memory.is_young(f, state), int(state["phase"])
        newest, shock = state["past"][:, ARRIVING + phase], 0 if young else loud
        if not self.whole and lookout.sees_change(f, state, half, newest, shock, self.sample_rate):
            return Verdict.CHANGED
        newest[:] = f.shorten(half)
        if state["rest"]:
            return Verdict.HOLD
        state["loudness"][-1] += f.scale(power, f.rate(1 / BLOCK))

        c = int(state["along"]) % self.inputs
        if phase == 0:
            self._open_turn(f, state, c)
        widened = phase == SPARE_PHASE and self._tend(f, state, x, loud)
        if widened and not (young or self.whole):
            return Verdict.CHANGED
        for n in range(self.gathered_by(phase), self.gathered_by(phase + 1)):
            i = (c + n) % self.inputs
            level = gathering.gather(f, state, i, (c - 1) % self.inputs)
            if not self.whole:
                lookout.report(f, state, i, level, self.sample_rate)
            if n > 0:
                steering.part(f, state, i, c)
        state["phase"] = (phase + 1) % BLOCK
        if phase == BLOCK - 1:
            steering.steer(f, state, c)
            state["along"] = (c + 1) % self.inputs
        return Verdict.HOLD if loud or young else Verdict.TRUST

    def _dither(self, f: Format, state: State, y: Values) -> Values:
        """A trace of noise gives channels that depend on one another a source for each output."""
        state["random"] = random = (1664525 * int(state["random"]) + 1013904223) % 2**32
        j = (random >> 15 & 0xFFFF) * self.inputs >> 16
        earlier = self._level(f, f.wide(state["gains"][j]), f.wide(state["typical"][j]))
        noise = f.shift(earlier, self.dither_shift(f))
        return f.tally(y, (-noise if random >> 31 else noise, f.wide(state["columns"][j])))

    def _open_turn(self, f: Format, state: State, c: int) -> None:
        """Output c forgets, and is described anew."""
        if c == 0 and not memory.is_shrinking(f, state):
            if wander.ends_epoch(f, state):
                state["news"] = min(sources.news(f, state, i) for i in range(self.inputs))
                state["epoch"] = 0
            wander.grow_older(f, state, memory.round_time(f, state))
        memory.fade(f, state, c)
        sources.predict(f, state, c)
        sources.lean(f, state, c)
        memory.grow(f, state, c, self.longest_memory)
        if wander.ends_epoch(f, state):
            kept = wander.close_epoch(f, state, c)
            if not self.whole and state["strain"] >= 0:  # steps agree during a pause too
                memory.remember(f, state, c, f.mul(f.wide(state["memory"][c]), kept))
        steering.rescale(f, state, c, memory.is_young(f, state))

    def _tend(self, f: Format, state: State, x: Values, loud: int) -> bool:
        """Look after one column. True if the input has gained a dimension."""
        j = int(state["turn"]) % self.inputs
        state["typical"][j] = x[j]  # dither that followed the present sample would mix with it
        self.maintain(f, state, x, loud)
        if widened := state["restraint"] == 1:
            state["restraint"] = 0
        return bool(widened)

    def _begin(self, f: Format, state: State) -> None:
        memory.remember(f, state, slice(None), f.signal(0))
        state["variance"], state["news"] = f.signal(wander.SCALE), f.signal(sources.LEAST_NEWS)
        state["usual"] = f.signal(lookout.FIRST_USUAL)

    def reopen(self, f: Format, state: State) -> None:
        """It starts from nothing: a matrix that suited another signal only slows it down."""
        for name in state.dtype.names:
            state[name] = 0

    def uncertainty(self, f: Format, state: State) -> Values:
        unknown = not state["news"] or lookout.doubts(f, state)
        return np.full(self.inputs, f.signal(1)) if unknown else wander.error(f, state)

    def converged(self, f: Format, state: State) -> bool:
        return bool(f.sum(self.uncertainty(f, state)) < f.signal(wander.TRUSTED * self.inputs))
