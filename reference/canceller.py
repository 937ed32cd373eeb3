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
        if not self.reach + self.inputs < min(self.before, self.after, self.wait):
            raise ValueError("a canceller's template and wait must reach beyond the QRS complex")

    @property
    def delay(self) -> int:
        return self.before

    @property
    def length(self) -> int:
        return self.before + self.after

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
            ("calm", f.real, (d,)),
            *((name, np.int32, ()) for name in ("age", "oldest", "phase", "cut")),
            *((name, f.real, (d,)) for name in ("noise", "carry", "gain", "shift", "miss", "rest")),
            ("history", f.real, (self.rows, d)),
        ]

    def respond(self, f: Format, state: State, x: Values, beats: Values) -> Values:
        state["history"][state["oldest"]] = x
        state["oldest"] = (state["oldest"] + 1) % self.rows
        # The phase is the template's row, or 0 between beats.
        phase = int(state["phase"])
        if beats[BEAT]:
            state["cut"], phase = phase or self.length, 1
        elif phase:
            phase = (phase + 1) % (self.length + 1)
        state["phase"] = phase
        if 0 < phase <= self.inputs:  # a lead at each sample, to spread the work
            self._fit(f, state, phase - 1)

        shape = f.wide(state["shape"][phase])
        state["miss"] = rest = f.wide(state["history"][state["oldest"]]) - shape
        if abs(phase - 1 - self.before) <= self.reach:
            slope = f.wide(state["shape"][phase + 1]) - state["shape"][phase - 1]
            rest = rest - f.mul(shape, state["gain"]) - f.mul(slope, state["shift"])
        else:
            state["age"] = min(state["age"] + 1, self.memory)
            state["noise"], state["carry"] = f.accumulate(
                state["noise"], state["carry"], abs(rest) - state["noise"], share(f, state["age"])
            )
        state["rest"] = rest = clip(rest, limit(f))
        # One factor for all leads, so that their noise stays as correlated as it was.
        spread = self._usual(f, state).max() if phase else f.signal(TOLERATED)
        return f.mul(rest, f.div(f.signal(TOLERATED), spread))

    def _fit(self, f: Format, state: State, lead: int) -> None:
        """Least squares on the template and on its slope, which are all but orthogonal."""
        places = self.before + np.arange(-self.reach, self.reach + 1)
        shape = f.wide(state["shape"][:, lead])
        beat = state["history"][(state["oldest"] + places - lead) % self.rows, lead]
        miss = beat - shape[places + 1]
        for name, basis in (
            ("gain", shape[places + 1]),
            ("shift", shape[places + 2] - shape[places]),
        ):
            unit = relative(f, basis, abs(basis).max(), 1)
            along, whole = (clip(f.dot(a, unit), 8 * limit(f)) for a in (miss, basis))
            state[name][lead] = relative(f, along, whole, 1)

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
            state["spread"][phase // 2] = follow(f, state["spread"][phase // 2], size, weight)
            # Rows that the last beat did not reach fade, or they would keep old errors for ever.
            if (unreached := state["cut"] + phase) <= self.length:
                state["shape"][unreached] = follow(f, state["shape"][unreached], 0, weight)
        return Verdict.TRUST

    def restart(self, f: Format, state: State) -> None:
        for name, _, _ in self.fields(f)[4:]:
            state[name] = 0
