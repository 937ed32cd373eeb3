"""Cleans EEG unattended: a direction is removed only while it is far louder than usual."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lobekit.reference.auto_cleaner.background import Background
from lobekit.reference.auto_cleaner.electrodes import ROUGH_LAG, Electrodes
from lobekit.reference.auto_cleaner.lately import Lately
from lobekit.reference.auto_cleaner.part import LIMIT, Part
from lobekit.reference.auto_cleaner.usual import COARSE_BITS, Usual
from lobekit.reference.formats import SIGNAL_BITS, Format, Values, clip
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
MISFIT_TIME = 10

ECHO = 0.375  # of the activity ALPHA_LAG ago is added, which weakens alpha
SLOW_CUT = 0.75  # of the slow waves is taken away
TAME = 32  # deviations: a louder sample is scaled down to this before it is learned from
ONSET = (3.7, 0.088)  # the excess power at which removal starts, and more for each channel
OPENING = 0.8  # the share removed, for each further multiple of that
LOUDEST = 256  # multiples
LEAST_CALM = 0.1  # learning never slows to less than this share of its pace
FAINT = 0.5  # a whitened sample's power, below which what is usual is out of date
LOST = 0.875  # the share of recent samples that do not fit, at which learning starts over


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

    def fields(self, f: Format) -> list[Field]:
        d = self.inputs
        return [
            *((name, f.real, (self.delay, d)) for name in ("given", "activity", "watched")),
            *self.usual.fields(f),
            *((name, f.real, (d,)) for name in ("lesson", "slow")),
            *self.background.fields(f),
            *self.electrodes.fields(f),
            *self.lately.fields(f),
            *((name, f.real, ()) for name in ("loudness", "misfit", "removed", "level")),
            *((name, np.uint32, ()) for name in ("primed", "age", "oldest", "turn", "outdated")),
        ]

    def respond(self, f: Format, state: State, x: Values, raw: Values) -> Values:
        if not state["primed"]:
            self._prime(f, state, x)
        oldest, turn = int(state["oldest"]), int(state["turn"])
        state["oldest"], state["turn"] = (oldest + 1) % self.delay, (turn + 1) % self.inputs

        def ago(seconds: float) -> Values:
            return f.wide(state["activity"][oldest - self.sizes.samples(seconds)])

        self.background.settle(f, state, x, self.electrodes.still(state, raw))
        activity = self.background.subtract(f, state, x, self._calm(f, state))
        self.electrodes.measure(f, state, activity - ago(ROUGH_LAG))
        state["outdated"] |= self.electrodes.examine(f, state, turn, self.usual.levels(f, state))

        # Alpha and slow waves are the brain's loudest, and so count for less.
        echoed = activity + f.scale(ago(ALPHA_LAG), f.rate(ECHO))
        state["slow"] = slow = self.sizes.follow(f, f.wide(state["slow"]), echoed, SLOW_TIME)
        emphasised = echoed - f.scale(slow, f.rate(SLOW_CUT))

        given, due = (f.wide(state[name][oldest]) for name in ("given", "activity"))
        watched = artefact = f.wide(np.zeros(self.inputs))
        if state["age"] >= self.sizes.samples(WARM_UP):
            watched = self._watch(f, state, emphasised, turn)
            artefact = self._artefact(f, state, due)
        for name, values in (("removed", artefact), ("level", due)):
            size = f.sum(f.shift(abs(values), -self.sizes.bits * f.fixed))
            state[name] = self.sizes.follow(f, f.wide(state[name]), size, REPORT_TIME)

        state["lesson"] = state["watched"][oldest]
        for name, values in (("given", x), ("activity", activity), ("watched", watched)):
            state[name][oldest] = values
        return given - artefact

    def _prime(self, f: Format, state: State, x: Values) -> None:
        for name in ("activity", "watched", "slow", "moving", "loudness"):
            state[name] = 0
        state["given"], state["primed"] = x, 1
        self.lately.clear(f, state)

    def _calm(self, f: Format, state: State) -> Values:
        return max(f.signal(1) - f.wide(state["loudness"]), f.signal(LEAST_CALM))

    def _watch(self, f: Format, state: State, emphasised: Values, turn: int) -> Values:
        """Note what is loud in the newest sample, and return it whitened."""
        white = self.usual.whiten(f, state, emphasised)
        peak = max(abs(white).max(), f.shift(f.signal(TAME), (COARSE_BITS - SIGNAL_BITS) * f.fixed))
        white = f.mul(white, f.div(f.signal(TAME), peak))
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
        artefact = self.usual.colour(f, state, f.mul(abnormal, min(share, f.signal(1))))
        return clip(artefact, 2 * LIMIT) if f.fixed else artefact

    def learn(self, f: Format, state: State, x: Values, raw: Values, y: Values) -> Verdict:
        if state["outdated"] or state["misfit"] > f.signal(LOST):
            state["age"] = state["outdated"] = state["misfit"] = state["loudness"] = 0
            self.lately.clear(f, state)
        age = grow_older(state)
        if age <= self.sizes.samples(WARM_UP):
            self.usual.guess(f, state, state["roughness"])
            return Verdict.TRUST
        lesson = f.wide(state["lesson"])
        power = self.sizes.power(f, lesson)
        self.usual.learn(f, state, lesson, power, age, self._calm(f, state))
        faint = power < f.signal(FAINT / 2**self.sizes.bits)
        misfit = f.signal(int(faint or state["loudness"] > f.signal(1)))
        state["misfit"] = self.sizes.follow(f, f.wide(state["misfit"]), misfit, MISFIT_TIME)
        return Verdict.TRUST

    def restart(self, f: Format, state: State) -> None:
        state["primed"] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["age"] >= self.sizes.samples(SETTLED))

    def removing(self, f: Format, state: State) -> Values:
        """The size of what it removed in about the last second, over that of the activity."""
        removed, level = state["removed"], state["level"]
        return f.div(min(removed, level), level) if level > 0 else f.signal(0)
