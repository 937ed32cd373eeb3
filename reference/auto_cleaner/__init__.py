"""Cleans EEG unattended: a direction is removed only while it is far louder than usual."""

from dataclasses import dataclass
from functools import cached_property
from math import exp, pi

import numpy as np

from lobekit.reference.auto_cleaner.background import Background
from lobekit.reference.auto_cleaner.electrodes import ROUGH_LAG, Electrodes
from lobekit.reference.auto_cleaner.lately import Lately
from lobekit.reference.auto_cleaner.part import Part
from lobekit.reference.auto_cleaner.usual import Usual
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, Stage, State, Verdict, grow_older

CHANNELS = (1, 256)
SAMPLE_RATES = (100, 5000)

# In seconds.
LOOK_AHEAD = 0.125
WARM_UP = 0.25
SETTLED = 3
ALPHA_LAG = 0.05  # half a period of the alpha rhythm
SLOW_TIME = 0.056
LOUDNESS_TIME = 0.1
REPORT_TIME = 1
PATIENCE = 20  # for which the signal may not fit what is usual, before learning starts over

CORNER = 40  # Hz, above which activity counts for less
ECHO = 0.375  # of the activity ALPHA_LAG ago is added, which weakens alpha
SLOW_CUT = 0.75  # of the slow waves is taken away
TAME = 32  # deviations: a louder sample is scaled down to this before it is learned from
ONSET = (3.6, 0.088)  # the excess power at which removal starts, and more for each channel
OPENING = 0.8  # the share removed, for each further multiple of that
LOUDEST = 32  # multiples count, so that removal ends soon after a large artefact
LEAST_CALM = 0.125  # learning never slows to less than this share of its pace
FAINT = 0.5  # a whitened sample's power, below which what is usual is out of date
PARDON = 16  # a sample that fits makes up for so many that do not


@dataclass(frozen=True)
class ArtefactRemover(Stage):
    """Reads the channels twice: filtered, to clean them, and as they came, to see one go flat.

    It watches each new sample, but cleans and learns from the one that came `delay` before.
    """

    sample_rate: float

    kind = "auto_cleaner"

    def __post_init__(self) -> None:
        for what, value, (low, high) in (
            ("channels", self.inputs, CHANNELS),
            ("samples a second", self.sample_rate, SAMPLE_RATES),
        ):
            if not low <= value <= high:
                raise ValueError(f"AutoCleaner takes {low} to {high} {what}, got {value:g}")

    @cached_property
    def background(self) -> Background:
        return Background(self.inputs, self.sample_rate)

    @cached_property
    def electrodes(self) -> Electrodes:
        return Electrodes(self.inputs, self.sample_rate)

    @cached_property
    def usual(self) -> Usual:
        return Usual(self.inputs, self.sample_rate)

    @cached_property
    def lately(self) -> Lately:
        return Lately(self.inputs, self.sample_rate)

    @cached_property
    def sizes(self) -> Part:
        return Part(self.inputs, self.sample_rate)

    @property
    def delay(self) -> int:
        return int(LOOK_AHEAD * self.sample_rate)

    @property
    def onset(self) -> float:
        return (ONSET[0] + ONSET[1] * self.inputs) / 2**self.sizes.bits

    @property
    def smoothing(self) -> float:
        return 1 - exp(-2 * pi * CORNER / self.sample_rate)

    def fields(self, f: Format) -> list[Field]:
        d = self.inputs
        return [
            *((name, f.real, (self.delay, d)) for name in ("given", "activity", "watched")),
            *self.usual.fields(f),
            *((name, f.real, (d,)) for name in ("lesson", "slow", "emphasised")),
            *self.background.fields(f),
            *self.electrodes.fields(f),
            *self.lately.fields(f),
            *((name, f.real, ()) for name in ("loudness", "removed", "level")),
            *((name, np.uint32, ()) for name in ("primed", "age", "oldest", "turn")),
            ("misfits", np.int32, ()),
        ]

    def respond(self, f: Format, state: State, x: Values, raw: Values) -> Values:
        if not state["primed"]:
            self._prime(f, state, x)
        oldest, turn = int(state["oldest"]), (int(state["turn"]) + 1) % self.inputs
        state["oldest"], state["turn"] = (oldest + 1) % self.delay, turn

        def ago(seconds: float, name: str = "activity") -> Values:
            return f.wide(state[name][oldest - self.sizes.samples(seconds)])

        self.background.settle(f, state, x, self.electrodes.still(state, raw))
        activity = self.background.subtract(f, state, x, ago(ALPHA_LAG))
        self.electrodes.measure(f, state, x - ago(ROUGH_LAG, "given"), activity - ago(ROUGH_LAG))
        new = state["age"] < self.sizes.samples(WARM_UP)
        self.electrodes.examine(f, state, turn, self.usual.levels(f, state), new)

        # Alpha, slow waves and what is left of the hum count for less.
        echoed = activity + f.scale(ago(ALPHA_LAG), f.rate(ECHO))
        state["slow"] = slow = self.sizes.follow(f, f.wide(state["slow"]), echoed, SLOW_TIME)
        step = echoed - f.scale(slow, f.rate(SLOW_CUT)) - state["emphasised"]
        state["emphasised"] += f.scale(step, f.rate(self.smoothing))

        given, due = (f.wide(state[name][oldest]) for name in ("given", "activity"))
        watched, artefact = f.wide(np.zeros((2, self.inputs)))
        if not new:
            watched = self._watch(f, state, turn)
            artefact = self._artefact(f, state, due)
        for i in np.flatnonzero(state["aside"]):
            artefact[i] = self._surplus(f, state, int(i), due[i])
        for name, values in (("removed", artefact), ("level", due)):
            size = f.sum(f.shift(abs(values), -self.sizes.bits * f.fixed))
            state[name] = self.sizes.follow(f, f.wide(state[name]), size, REPORT_TIME)

        state["lesson"] = state["watched"][oldest]
        for name, values in (("given", x), ("activity", activity), ("watched", watched)):
            state[name][oldest] = values
        return given - artefact

    def _prime(self, f: Format, state: State, x: Values) -> None:
        for name in ("activity", "watched", "slow", "emphasised", "moving", "loudness"):
            state[name] = 0
        state["given"], state["primed"] = x, 1
        self.lately.clear(f, state)

    def _calm(self, f: Format, state: State) -> Values:
        return max(f.signal(1) - f.wide(state["loudness"]), f.signal(LEAST_CALM))

    def _watch(self, f: Format, state: State, turn: int) -> Values:
        """Note what is loud in the newest sample, and return it whitened."""
        white = self.usual.whiten(f, state, f.wide(state["emphasised"]))
        white = f.mul(white, f.div(f.signal(TAME), self.sizes.peak(f, white, TAME)))
        self.lately.forget(f, state, turn, self._calm(f, state))
        excess = min(self.lately.observe(f, state, white), f.signal(LOUDEST * self.onset))
        loudness = f.mul(excess, f.signal(1 / self.onset))
        state["loudness"] = self.sizes.follow(f, f.wide(state["loudness"]), loudness, LOUDNESS_TIME)
        return white

    def _artefact(self, f: Format, state: State, activity: Values) -> Values:
        share = f.scale(f.wide(state["loudness"]) - f.signal(1), f.rate(OPENING))
        if share <= 0:
            return f.wide(np.zeros(self.inputs))
        abnormal = self.lately.abnormal(f, state, self.usual.whiten(f, state, activity))
        return self.usual.colour(f, state, f.mul(abnormal, min(share, f.signal(1))))

    def _surplus(self, f: Format, state: State, i: int, activity: Values) -> Values:
        """A bad channel is turned down by as much as its power is above what it was."""
        level = f.wide(state["usual"][i, i])
        kept = f.div(level, max(state["roughness"][i], level))
        return activity - f.mul(activity, f.mul(kept, kept))

    def learn(self, f: Format, state: State, x: Values, raw: Values, y: Values) -> Verdict:
        if state["misfits"] > self.sizes.samples(PATIENCE):
            state["age"] = state["misfits"] = state["loudness"] = 0
            self.lately.clear(f, state)
        age = grow_older(state)
        if age <= self.sizes.samples(WARM_UP):
            self.usual.guess(f, state, state["roughness"])
            return Verdict.TRUST
        turn, lesson = int(state["turn"]), f.wide(state["lesson"])
        if self.electrodes.hopeless(state, turn) and not state["aside"][turn]:
            self.usual.set_aside(f, state, turn)
            return Verdict.TRUST
        if state["aside"][turn] and not state["fault"][turn]:
            self.usual.take_back(f, state, turn, state["roughness"][turn])
        power = self.sizes.power(f, lesson)
        self.usual.learn(f, state, lesson, power, age, self._calm(f, state))
        self.usual.keep_regular(f, state, turn)
        faint = power < f.signal(FAINT / 2**self.sizes.bits)
        misfit = faint or state["loudness"] > f.signal(1)
        state["misfits"] = max(state["misfits"] + (1 if misfit else -PARDON), 0)
        return Verdict.TRUST

    def restart(self, f: Format, state: State) -> None:
        state["primed"] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["age"] >= self.sizes.samples(SETTLED))

    def removing(self, f: Format, state: State) -> Values:
        """The size of what it removed in about the last second, over that of the activity."""
        removed, level = state["removed"], state["level"]
        return f.div(min(removed, level), level) if level > 0 else f.signal(0)
