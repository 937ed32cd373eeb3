"""Takes a heart out of a few leads, given its beats."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.beat_finder import BEAT, QUALITY
from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.levels import follow, least, limit, relative, share
from lobekit.reference.stage import Field, Stage, State, Verdict

TEMPLATE_BEATS = 32  # that the template remembers
SKETCH_BEATS = 4  # that it takes as they come
OUTLIER = 4.0  # after those, a miss counts up to so many times the usual one in calm noise
CALM_RISE = 1.25  # for each beat: a burst of noise is over before it counts as calm
CALM_BITS = 5  # calm is at least the noise less so many bits
TOLERATED = 1.2  # where the usual miss is more than so many times the noise, the output is damped
WIDEST = 64.0  # the largest spread
STEEPEST = 2.0  # the template's largest change over two samples, in peaks


@dataclass(frozen=True)
class Canceller(Stage):
    """Subtracts each lead's mean beat, fitted to each QRS complex in size and in time.

    No fit is perfect, so it also learns how far it usually misses at each moment of the beat, and
    damps its output by as much. What it cannot cancel then looks like noise, not like a heart.
    It reads the leads, and what a BeatFinder gives.
    """

    wait: int  # samples by which the beats are late
    before: int  # samples of the template on each side of a beat
    after: int
    reach: int  # of the QRS complex, to each side
    memory: int  # of the noise level

    kind = "canceller"

    def __post_init__(self) -> None:
        if not (self.qrs < self.ahead and self.reach < self.after):
            raise ValueError("a canceller's template must reach well beyond the QRS complex")

    @property
    def delay(self) -> int:
        return self.before

    @property
    def length(self) -> int:
        return self.before + self.after

    @property
    def qrs(self) -> int:
        return 2 * self.reach + 1

    @property
    def ahead(self) -> int:
        """The samples by which the fit runs ahead of the subtraction."""
        return self.before - self.reach

    @property
    def rows(self) -> int:
        return self.wait + self.before + 1

    def fields(self, f: Format) -> list[Field]:
        """What is learned comes first. The template has a spare row at each end."""
        d = self.inputs
        return [
            ("beats", np.int32, ()),
            ("shape", f.real, (self.length + 2, d)),
            ("spread", f.real, (self.length // 2 + 1, d)),  # a row for every two phases
            *((name, f.real, (d,)) for name in ("calm", "peak")),
            *((name, np.int32, ()) for name in ("age", "oldest", "phase", "cut")),
            *((name, f.real, (d,)) for name in ("noise", "carry", "miss", "rest")),
            *((name, f.real, (2, d)) for name in ("fit", "whole")),  # for the gain and the shift
            ("history", f.real, (self.rows, d)),
        ]

    def respond(self, f: Format, state: State, x: Values, beats: Values) -> Values:
        state["history"][state["oldest"]] = x
        state["oldest"] = (state["oldest"] + 1) % self.rows
        # The phase is the template's row, or 0 between beats.
        phase = int(state["phase"])
        if beats[BEAT]:
            state["cut"], phase = phase or self.length, 1
            state["fit"], state["whole"] = 0, 0
        elif phase:
            phase = (phase + 1) % (self.length + 1)
        state["phase"] = phase
        if 0 < phase <= self.qrs:
            self._add_to_fit(f, state, phase)
        elif phase == self.qrs + 1:
            state["fit"] = relative(f, f.wide(state["fit"]), f.wide(state["whole"]), 1)

        shape = f.wide(state["shape"][phase])
        state["miss"] = rest = f.wide(state["history"][state["oldest"]]) - shape
        if abs(phase - 1 - self.before) <= self.reach:
            slope = f.wide(state["shape"][phase + 1]) - state["shape"][phase - 1]
            rest = rest - f.mul(shape, state["fit"][0]) - f.mul(slope, state["fit"][1])
        else:
            state["age"] = min(state["age"] + 1, self.memory)
            state["noise"], state["carry"] = f.accumulate(
                state["noise"], state["carry"], abs(rest) - state["noise"], share(f, state["age"])
            )
        state["rest"] = rest = clip(rest, limit(f))
        # One factor for all leads, so that their noise stays as correlated as it was.
        spread = self._usual(f, state).max() if phase else f.signal(TOLERATED)
        return f.mul(rest, f.div(f.signal(TOLERATED), spread))

    def _add_to_fit(self, f: Format, state: State, phase: int) -> None:
        """Least squares on the template and on its slope, which are all but orthogonal.

        One factor of each product is divided by the template's peak, so that nothing is squared.
        """
        earlier, shape, later = f.wide(state["shape"][self.ahead + phase - 1 :][:3])
        miss = state["history"][(state["oldest"] + self.ahead) % self.rows] - shape
        bases = np.stack([shape, later - earlier])
        units = relative(f, bases, f.wide(state["peak"]), STEEPEST)
        for name, factor in (("fit", miss), ("whole", bases)):
            state[name] = clip(state[name] + f.mul(factor, units), 8 * limit(f))

    def _usual(self, f: Format, state: State) -> Values:
        """Each lead's usual miss at this phase, over its noise."""
        return np.maximum(f.wide(state["spread"][state["phase"] // 2]), f.signal(TOLERATED))

    def learn(self, f: Format, state: State, x: Values, beats: Values, y: Values) -> Verdict:
        noise = f.wide(state["noise"])
        if beats[BEAT]:  # a template of doubtful beats is soon replaced
            state["beats"] = min(state["beats"] + 1, TEMPLATE_BEATS) if beats[QUALITY] else 1
            risen = np.maximum(
                f.mul(f.wide(state["calm"]), f.signal(CALM_RISE)), f.shift(noise, -CALM_BITS)
            )
            state["calm"] = (
                np.minimum(risen + least(f), noise) if state["beats"] > SKETCH_BEATS else noise
            )
        if phase := int(state["phase"]):
            weight, calm = share(f, max(state["beats"], 1)), f.wide(state["calm"])
            most = f.mul(self._usual(f, state), f.signal(OUTLIER))
            miss, size = f.wide(state["miss"]), abs(f.wide(state["rest"]))
            if state["beats"] > SKETCH_BEATS:
                wild = abs(relative(f, miss, calm, WIDEST * OUTLIER)) > most
                miss = np.where(wild, clip(miss, f.mul(calm + least(f), most)), miss)
            shape = state["shape"][phase] + f.scale(miss, weight)
            size = np.minimum(relative(f, size, noise, WIDEST), most)
            state["shape"][phase] = clip(shape, limit(f))
            if phase > self.qrs:  # the fit is over
                peak = state["peak"] if phase > self.qrs + 1 else 0
                state["peak"] = np.maximum(peak, abs(state["shape"][phase]))
            state["spread"][phase // 2] = follow(f, state["spread"][phase // 2], size, weight)
            # Rows that the last beat did not reach fade, or they would keep old errors for ever.
            if (unreached := state["cut"] + phase) <= self.length:
                state["shape"][unreached] = follow(f, state["shape"][unreached], 0, weight)
        return Verdict.TRUST

    def restart(self, f: Format, state: State) -> None:
        for name, _, _ in self.fields(f)[5:]:
            state[name] = 0
