"""One-pass ICA for time series, from their spectra, their changes of level and their shapes.

Output i keeps V[i], the covariance of all outputs as seen through its own predictor and weighted
by how quiet it is, and B[i], the outputs' correlation with a bend that suits its distribution.
Sources are separate when V[i][i, j] + B[i][j] = 0 for all j != i. Most samples are *gathered* into
these statistics. The rest *steer* towards that solution, along one output at a time.
docs/reference/online-ica.md gives the equations.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lobekit.reference import lookout, wander
from lobekit.reference.formats import RATE_BITS, SIGNAL_BITS, Format, Values, clip, saturate
from lobekit.reference.formats import signed_div as over
from lobekit.reference.lookout import KNEE
from lobekit.reference.stage import Field, State, Verdict
from lobekit.reference.unmixer import COLUMN_BITS, Unmixer
from lobekit.reference.wander import UNIT

MAX_SOURCES = 32

# What each output is taken for
ORDER = 4  # of its predictor
RIDGE = 0.45  # keeps predictors from amplifying sensor noise
STEADYING = 128  # samples added to a predictor's memory, so that it is not erratic at first
LOOKAHEAD = 7  # samples by which the envelope leads, so that it has risen before a burst counts
RELEASE = 0.05  # the rate at which the envelope falls
LEAK_BITS = 6  # it is at least a quarter of the mean square of all outputs, over 2**this
FLOOR, BOOST = 0.02, 0.15  # a weight is q + BOOST q^2, for q = 1 / (envelope + FLOOR)
PIVOT = 0.785  # mean size over RMS: 0.71 if Laplace, 0.80 if Gaussian, 0.87 if uniform
PEAKED, PEAKED_LIMIT = 60, 5  # the bend below the pivot
FLAT, FLAT_LIMIT, FLAT_CLIP = 25, 0.55, 3  # and above it
LEAST_NEWS = 0.2  # what a sample of a smooth output is worth to its bend
DITHER_BITS = 9  # learning sees one channel at a time altered by one part in 2**this

# Steering
LONGEST_STEP = 0.125
DAMPING, CAUTION = 0.025, 0.2  # the least stiffness of a pair, and what its error adds
ILLUSION = 1.3  # the contrast that like Gaussian sources seem to have
HIDDEN_BITS = 3  # an error is up to 2**this times what the steps show
TINY = 2**-12  # keeps quotients finite for an output that holds nothing

# The schedule, in samples for each source
FIRST_MEMORY = 3
SLOWING = 30  # steering takes every second sample at first, and one fewer after so many
LONGEST_PERIOD = 16
AMNESIA, UNSURE = 7, 0.55  # at an error of UNSURE radians, half of the amnesia applies
INFANCY, FAINT = 12, 0.75  # a memory stays below INFANCY while its output is fainter than FAINT
SEARCHING = 200  # and below this while the error is over UNSURE
DEAD = 2**-8  # it shrinks while its output is fainter than this, unless all are
STUCK = 1 / 16  # an output that is fainter, after a long search, makes the learner start over
YOUNG_PERIOD = 2  # up to here, a loud output is the matrix's own fault

RATES = ("taps", "rate", "steady_rate")  # the other real fields are signals, but for the matrix
HISTORY_BITS = 6  # fixed point: past outputs saturate at 2**this
LARGEST = 2000  # statistics that pass this may have saturated, and are dropped


@dataclass(frozen=True)
class Temporal(Unmixer):
    """Iterative source steering (Scheibler and Ono, 2020), with a Newton step for each pair.

    In each array, the last index is the output that owns the statistic.
    """

    sample_rate: float
    whole: bool = False  # its rows are one mixture, read again and again: it looks for no change

    kind = "temporal"

    def __post_init__(self) -> None:
        if self.inputs > MAX_SOURCES:
            raise ValueError(
                f"the temporal method separates up to {MAX_SOURCES} sources, got {self.inputs}: "
                'lower n_components, or use method="gradient"'
            )

    @property
    def longest_memory(self) -> float:
        """In UNITs. A whole recording is learned in floats, which can count further."""
        return (2**20 if self.whole else 2**16) / UNIT

    def dither_shift(self, f: Format) -> int:
        """Turns a levelled input into the rate by which a column adds its dither to a signal."""
        to_rate = RATE_BITS + SIGNAL_BITS - COLUMN_BITS - self.level_bits if f.fixed else 0
        return to_rate - DITHER_BITS

    @cached_property
    def _halves(self) -> tuple[NDArray[np.intp], ...]:
        """The row and the column of each stored entry of a symmetric matrix."""
        return np.tril_indices(self.inputs)

    @cached_property
    def _entry(self) -> NDArray[np.intp]:
        """Where each entry of a symmetric matrix is stored."""
        rows, columns = np.indices((self.inputs,) * 2)
        high = np.maximum(rows, columns)
        return high * (high + 1) // 2 + np.minimum(rows, columns)

    def fields(self, f: Format) -> list[Field]:
        k = self.inputs
        rows = {
            "covariances": k * (k + 1) // 2,
            "bends": k,
            "past": LOOKAHEAD + ORDER + 1,
            "autocorrelations": ORDER + 1,
            "taps": ORDER,
        }
        moments = ("envelope", "typical", "power", "size", "inside", "slope", "lean")
        vectors = (*moments, "memory", "rate", "steady_rate")
        return [
            *((name, f.real, (count, k)) for name, count in rows.items()),
            *((name, f.real, (k,)) for name in vectors),
            *super().fields(f),
            *wander.fields(f, k),
            *lookout.fields(f),
            *((name, np.uint32, ()) for name in ("period", "phase", "random")),
        ]

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        if not x.any():
            return Verdict.HOLD
        if not state["period"]:
            self._begin(f, state)
        y = self._dither(f, state, y)
        half, power, loud = self.tame(f, f.shift(y, -1))
        self._listen(f, state, f.shift(half, 1), f.shift(power, -LEAK_BITS))
        young = state["period"] <= YOUNG_PERIOD
        shock = 0 if young else loud
        if not self.whole and lookout.sees_change(f, state, y, shock, self.sample_rate):
            return Verdict.CHANGED
        if state["rest"]:
            return Verdict.HOLD

        state["phase"] += 1
        if state["phase"] < state["period"]:
            self._gather(f, state)
        else:
            state["phase"] = 0
            c = int(state["turn"]) % self.inputs
            state["typical"][c] = x[c]  # dither that followed the present sample would mix with it
            stuck = self._take_turn(f, state, c, power)
            self.maintain(f, state, x, loud)
            if widened := state["restraint"] == 1:  # the input has gained a dimension
                state["restraint"] = 0
            if (stuck or widened) and state["period"] == LONGEST_PERIOD and not self.whole:
                return Verdict.CHANGED
        return Verdict.HOLD if loud or young else Verdict.TRUST

    def _dither(self, f: Format, state: State, y: Values) -> Values:
        """A trace of noise gives channels that depend on one another a source for each output."""
        state["random"] = random = (1664525 * int(state["random"]) + 1013904223) % 2**32
        j = (random >> 15 & 0xFFFF) * self.inputs >> 16
        earlier = self._level(f, f.wide(state["gains"][j]), f.wide(state["typical"][j]))
        noise = f.shift(earlier, self.dither_shift(f))
        return f.tally(y, -noise if random >> 31 else noise, f.wide(state["columns"][j]))

    def _listen(self, f: Format, state: State, y: Values, least: Values) -> None:
        """Remember the outputs, and follow the size of what their predictors miss."""
        state["past"] = np.vstack([y, state["past"][:-1]])
        for taps, earlier in zip(f.wide(state["taps"]), f.wide(state["past"][1:]), strict=False):
            y = f.tally(y, earlier, taps)
        envelope, size = f.wide(state["envelope"]), np.maximum(abs(y), least)
        state["envelope"] = np.maximum(f.tally(envelope, envelope - size, -f.rate(RELEASE)), size)

    def _gather(self, f: Format, state: State) -> None:
        past, rate = f.wide(state["past"][LOOKAHEAD:]), f.wide(state["rate"])
        y = past[0]
        quiet = np.array([f.div(f.signal(1), e + f.signal(FLOOR)) for e in state["envelope"]])
        quiet = f.mul(quiet, f.signal(1) + f.mul(quiet, f.signal(BOOST)))
        weight, steady = f.times(rate, quiet), f.times(f.wide(state["steady_rate"]), quiet)

        seen = y[:, None]  # [j, i]: output j through predictor i
        for taps, earlier in zip(f.wide(state["taps"]), past[1:], strict=True):
            seen = f.tally(seen, earlier[:, None], taps)
        rows, columns = self._halves
        for name, values, weights in (
            ("covariances", seen[columns], f.times(weight, seen)[rows]),
            ("autocorrelations", past, f.times(steady, y)),
            ("bends", y[:, None], f.times(rate, self._bend(f, state, y))),
        ):
            state[name] = f.tally(f.wide(state[name]), values, weights)

        inside = np.where(abs(y) < f.signal(KNEE), f.signal(1), f.signal(0))
        squares = f.times(y, y)
        for name, value in (("power", squares), ("size", abs(y)), ("inside", inside)):
            state[name] += f.scale(value - state[name], rate)
        # The bend's slope matters where the other outputs are loud.
        others = f.scale(abs(f.dot(y, y) - squares), f.rate(1 / max(self.inputs - 1, 2)))
        pace = np.minimum(f.times(rate, others), f.rate(0.25))
        state["slope"] += f.scale(inside - state["slope"], pace)

    def _bend(self, f: Format, state: State, y: Values) -> Values:
        """What each output's distribution adds to a linear score. Its mean slope is zero."""
        lean, limited = f.wide(state["lean"]), clip(y, f.signal(FLAT_CLIP))
        peaked = clip(y, f.signal(KNEE)) - f.mul(y, state["slope"])
        flat = f.mul(limited, f.signal(3) - f.mul(limited, limited))
        return f.mul(np.where(lean > 0, peaked, flat), lean)

    def _take_turn(self, f: Format, state: State, c: int, power: Values) -> bool:
        """Output c forgets, steers, and refits its model. True if it is stuck."""
        gathered = f.wide(self.inputs * (int(state["period"]) - 1)) * f.signal(1 / UNIT)
        memory = f.wide(state["memory"][c])
        for name in ("covariances", "bends", "autocorrelations"):
            held = memory + f.signal(STEADYING / UNIT) if name == "autocorrelations" else memory
            old = f.wide(state[name][:, c])
            faded = f.tally(old, old, -f.ratio(gathered, held + gathered))
            state[name][:, c] = 0 if abs(old).max() > f.signal(LARGEST) else faded

        rms = f.sqrt(state["power"][c] + f.signal(TINY))
        gain = min(max(f.div(f.signal(1), rms), f.signal(0.5)), f.signal(2 - TINY))
        steps = self._steps(f, state, c)
        steps[c] = gain - f.signal(1)
        if state["period"] <= LONGEST_PERIOD // 2:  # an output that is still growing is not sure
            state["moved"][c, c] += steps[c]
        self._steer(f, state, c, f.shift(steps, RATE_BITS - SIGNAL_BITS) if f.fixed else steps)

        self._predict(f, state, c)
        self._lean(f, state, c, f.div(state["size"][c], rms))
        state["size"][c] = f.mul(f.wide(state["size"][c]), gain)
        state["power"][c] = f.mul(f.mul(f.wide(state["power"][c]), gain), gain)

        stuck = self._grow_older(f, state, c, gathered, power)
        if c == self.inputs - 1:
            self._close_round(f, state, gathered)
        return stuck

    def _steps(self, f: Format, state: State, c: int) -> Values:
        """For each other output, its half of the Newton step that would part it from output c."""
        # Quarters, so that sums fit.
        v, b = (f.shift(f.wide(state[name]), -2) for name in ("covariances", "bends"))
        entry, steps = self._entry, f.wide(np.zeros(self.inputs))

        def curvature(i: int, j: int) -> Values:
            return max(v[entry[j, j], i], f.signal(0)) + f.signal(TINY)

        def scale(i: int) -> Values:
            return max(curvature(i, i) + b[i, i], f.shift(curvature(i, i), -3))

        for i in (i for i in range(self.inputs) if i != c):
            own = clip(over(f, v[entry[i, c], i] + b[c, i], curvature(i, c)), f.signal(2))
            other = clip(over(f, v[entry[i, c], c] + b[i, c], scale(c)), f.signal(2))
            contrast = f.times(f.div(curvature(i, c), scale(i)), f.div(curvature(c, i), scale(c)))
            contrast = min(contrast, f.signal(LARGEST))
            stiffness = max(contrast - f.signal(1), f.signal(DAMPING))
            stiffness += f.mul(abs(own) + abs(other), f.signal(CAUTION))
            steps[i] = clip(over(f, other - own, stiffness) - own, f.signal(LONGEST_STEP))
            # Weights that come from the outputs hold them in place, and so hide part of the error.
            real = max(contrast - f.signal(ILLUSION), f.shift(stiffness, -HIDDEN_BITS))
            state["moved"][i, c] += f.mul(steps[i], f.div(stiffness, real))
        return steps

    def _steer(self, f: Format, state: State, c: int, steps: Values) -> None:
        """y += steps y[c], in the matrix and in everything that was gathered through it."""
        for name, bits in (("columns", COLUMN_BITS + 3), ("past", SIGNAL_BITS + HISTORY_BITS + 1)):
            old = f.wide(state[name])
            new = f.tally(old, old[:, c, None], steps)
            state[name] = saturate(new, bits) if f.fixed else new

        bends, steps = f.wide(state["bends"]), steps[:, None]
        bends[:, c] = f.tally(bends[:, c], bends[:, c], steps[c])
        state["bends"] = f.tally(bends, bends[c], steps)

        v, (rows, columns) = f.wide(state["covariances"]), self._halves
        shared = f.tally(v[self._entry[c]], v[self._entry[c, c]], f.shift(steps, -1))
        v = f.tally(v, shared[columns], steps[rows])
        state["covariances"] = f.tally(v, shared[rows], steps[columns])

    def _predict(self, f: Format, state: State, c: int) -> None:
        """One Gauss-Seidel sweep over the normal equations of output c's predictor."""
        r, taps = f.shift(f.wide(state["autocorrelations"][:, c]), -3), f.wide(state["taps"][:, c])
        diagonal = f.mul(abs(r[0]), f.signal(1 + RIDGE)) + f.signal(TINY)
        for m in range(ORDER):
            total = r[m + 1]
            for n in (n for n in range(ORDER) if n != m):
                total = f.tally(total, r[abs(m - n)], taps[n])
            size = f.ratio(min(abs(total), diagonal), diagonal)
            taps[m] = size if total < 0 else -size
        state["taps"][:, c] = taps

    def _lean(self, f: Format, state: State, c: int, evenness: Values) -> None:
        """Weigh output c's bend by its distance from Gaussian, and by the news in a sample."""
        peaked = f.signal(PIVOT) - min(evenness, f.signal(1))
        if peaked > 0:
            lean = min(f.mul(peaked, f.signal(PEAKED)), f.signal(PEAKED_LIMIT))
        else:
            lean = max(f.mul(peaked, f.signal(FLAT)), -f.signal(FLAT_LIMIT))
        # The bend must not outweigh the covariance, or two outputs could settle on one source.
        diagonal = clip(f.wide(state["covariances"][self._entry.diagonal(), c]), f.signal(2))
        own = min(f.shift(diagonal.min(), 1), diagonal[c])
        state["lean"][c] = f.mul(f.mul(lean, own), self._news(f, state, c))

    def _news(self, f: Format, state: State, i: int) -> Values:
        """One for a white output, and LEAST_NEWS for a smooth one."""
        still, next_to = f.shift(f.wide(state["autocorrelations"][:2, i]), -1)
        alike = f.div(max(next_to, f.signal(0)), abs(still) + f.signal(TINY))
        return f.signal(1) - min(alike, f.signal(1 - LEAST_NEWS))

    def _grow_older(self, f: Format, state: State, c: int, gathered: Values, power: Values) -> bool:
        """While an output is unsure, what it gathers is weighted wrongly and is best forgotten.

        True if it has all but vanished, and has long failed to keep a memory.
        """
        # Once some source is found, the others must remember it, though it be rare.
        memory, variances = f.wide(state["memory"][c]), f.wide(state["variance"])
        found = max(f.shift(variances.min(), 2), f.signal(wander.SCALE * UNSURE**2 / 4))
        variance = min(variances[c], found)
        peak = abs(f.wide(state["past"][:, c])).max()
        lost = variance > f.signal(wander.SCALE * UNSURE**2)
        if peak < min(f.signal(DEAD), power):  # only its past keeps it from growing
            memory -= f.shift(memory, -3)
        elif lost and memory > f.signal(SEARCHING * self.inputs / UNIT):
            memory -= gathered  # it has found nothing, and stays ready for what may come
        elif peak >= f.signal(FAINT) or memory >= f.signal(INFANCY * self.inputs / UNIT):
            unsure = f.div(variance, variance + f.signal(wander.SCALE * UNSURE**2))
            memory += f.div(gathered, f.signal(1) + f.mul(unsure, f.signal(AMNESIA)))
        self.remember(f, state, c, min(memory, f.signal(self.longest_memory)))
        searching = f.signal(SEARCHING * self.inputs / UNIT)
        overdue = memory < searching < f.shift(state["age"], -2)
        return bool(0 < peak < min(f.signal(STUCK), power) and overdue)

    def remember(self, f: Format, state: State, i: int, memory: Values) -> None:
        state["memory"][i] = memory = max(memory, f.signal(FIRST_MEMORY * self.inputs / UNIT))
        state["rate"][i] = f.ratio(f.signal(1 / UNIT), memory)
        state["steady_rate"][i] = f.ratio(f.signal(1 / UNIT), memory + f.signal(STEADYING / UNIT))

    def _close_round(self, f: Format, state: State, gathered: Values) -> None:
        if wander.grow_older(f, state, gathered):
            kept = wander.close_epoch(f, state)
            news = min(self._news(f, state, i) for i in range(self.inputs))
            state["news"] = news
            if not self.whole and kept < f.signal(1):
                for i, memory in enumerate(f.wide(state["memory"])):
                    self.remember(f, state, i, f.mul(memory, kept))
        due = f.wide(int(state["period"]) - 1) * f.signal(SLOWING * self.inputs / UNIT)
        if state["period"] < LONGEST_PERIOD and state["age"] >= due:
            state["period"] += 1

    def _begin(self, f: Format, state: State) -> None:
        state["period"] = 2
        for i in range(self.inputs):
            self.remember(f, state, i, f.signal(0))
        state["variance"], state["news"] = f.signal(wander.SCALE), f.signal(LEAST_NEWS)
        state["usual"] = f.signal(lookout.FIRST_USUAL)

    def reopen(self, f: Format, state: State) -> None:
        """It starts from nothing: a matrix that suited another signal only slows it down."""
        for name in state.dtype.names:
            state[name] = 0

    def restart(self, f: Format, state: State) -> None:
        state["past"] = 0

    def uncertainty(self, f: Format, state: State) -> Values:
        unknown = not state["period"] or lookout.doubts(f, state)
        return np.full(self.inputs, f.signal(1)) if unknown else wander.error(f, state)

    def converged(self, f: Format, state: State) -> bool:
        return bool(f.sum(self.uncertainty(f, state)) < f.signal(wander.TRUSTED * self.inputs))
