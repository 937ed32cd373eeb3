"""Finds the beats of the clearest heart in a few white signals, with its rate and a quality."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lobekit.reference.beat_tracker import BeatTracker
from lobekit.reference.formats import Format, Values
from lobekit.reference.levels import follow, fraction, relative, share
from lobekit.reference.stage import Field, Stage, State, Verdict

BEAT, RATE, QUALITY = range(3)  # the outputs

HEADROOM_BITS = 7  # terms are scaled down by so many, so that their sums are signals
TEMPLATE_BEATS = 24  # that the template remembers
RATE_BEATS = 5  # the rate comes from the median of so many intervals

CLEAR = 4.2  # the match of a beat that earns the full grade, 1
PASS_GRADE = 0.5  # beats with a higher grade raise the quality, and others lower it
GRADE_WEIGHT = 0.25


@dataclass(frozen=True)
class BeatFinder(Stage):
    """A matched filter that learns its template from the beats that it helps to find.

    In white noise the template is also the best weighting of the channels, so it separates the
    heart too. It gives 1 at a beat and else 0, the beats a minute, and a quality from 0 to 1.
    """

    sample_rate: float
    tracker: BeatTracker
    reach: int  # of the template, in samples to each side of a beat
    core: int  # the same, of the part whose energy counts
    memory: int  # of the levels that the evidence is measured against, in samples
    strongest: float  # evidence counts up to this, so that one artefact cannot break a rhythm
    irregularity: float  # the change of interval, as a part of it, at which a beat's grade is 0
    first_beats: int  # that are found by their energy alone
    label: str = "beats"

    kind = "beat_finder"

    @property
    def name(self) -> str:
        return self.label

    @property
    def outputs(self) -> int:
        return 3

    @property
    def width(self) -> int:
        return 2 * self.reach + 1

    @property
    def delay(self) -> int:
        return self.reach + self.tracker.delay

    @property
    def rows(self) -> int:
        return self.width + self.tracker.delay

    @property
    def refractory(self) -> int:
        return (self.tracker.shortest - 1) * self.tracker.slot

    @property
    def patience(self) -> int:
        """Samples without a beat after which the heart is lost."""
        return 2 * self.tracker.longest * self.tracker.slot

    @property
    def minute(self) -> int:
        return round(60 * self.sample_rate)

    def fields(self, f: Format) -> list[Field]:
        """What is learned comes first."""
        return [
            ("beats", np.int32, ()),
            ("shape", f.real, (self.width, self.inputs)),
            *((name, np.int32, ()) for name in ("age", "oldest", "since", "previous")),
            *((name, f.real, ()) for name in ("match_level", "energy_mean", "energy_spread")),
            *((name, f.real, ()) for name in ("rate", "quality")),
            ("intervals", np.int32, (RATE_BEATS,)),
            ("history", f.real, (self.rows, self.inputs)),
            *self.tracker.fields(f),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        state["history"][state["oldest"]] = x
        state["oldest"] = (state["oldest"] + 1) % self.rows
        match = self.tracker.step(f, state, *self._weigh(f, state))

        state["since"] = min(state["since"] + 1, self.patience)
        is_beat = match is not None and state["since"] >= self.refractory
        if is_beat:
            self._count(f, state, match)
        elif state["since"] == self.patience:
            state["quality"] = 0
        return f.wide([f.signal(int(is_beat)), state["rate"], state["quality"]])

    def _weigh(self, f: Format, state: State) -> tuple[Values, Values]:
        """The evidence for a beat `reach` samples ago, and the template's part in it."""
        rows = state["oldest"] + np.arange(-self.width, 0)
        window = f.wide(state["history"][rows])
        core = window[self.reach - self.core : self.reach + self.core + 1]
        match = f.sum(f.mul(state["shape"], window).ravel())
        energy = f.sum(f.shift(abs(core), -HEADROOM_BITS).ravel())

        state["age"] = min(state["age"] + 1, self.memory)
        weight = share(f, state["age"])
        state["match_level"] = follow(f, state["match_level"], abs(match), weight)
        state["energy_mean"] = follow(f, state["energy_mean"], energy, weight)
        excess = energy - state["energy_mean"]
        state["energy_spread"] = follow(f, state["energy_spread"], abs(excess), weight)

        match = relative(f, match, state["match_level"], 2 * self.strongest)
        excess = relative(f, excess, state["energy_spread"], 2 * self.strongest)
        # A template of the first few events would go on finding their like, heart or not.
        second = match if state["beats"] >= self.first_beats else excess + excess
        return min(f.shift(second + excess, -1), f.signal(self.strongest)), match

    def _count(self, f: Format, state: State, match: Values) -> None:
        """The quality is a cumulative sum of grades, the quickest test for a change either way."""
        interval, intervals, one = int(state["since"]), state["intervals"], f.signal(1)
        change = fraction(f, abs(interval - state["previous"]), interval)
        steadiness = max(one - f.mul(change, f.signal(1 / self.irregularity)), f.signal(0))
        clarity = np.clip(f.scale(match, f.rate(1 / CLEAR)), 0, one)
        lead = f.mul(clarity, steadiness) - f.signal(PASS_GRADE)
        state["quality"] = np.clip(state["quality"] + f.scale(lead, f.rate(GRADE_WEIGHT)), 0, one)
        state["previous"], state["since"] = interval, 0
        if lead > 0:  # so the rate stands still while a heart is being lost
            intervals[:] = interval, *intervals[:-1]
            median = np.sort(intervals)[RATE_BEATS // 2]
            state["rate"] = fraction(f, self.minute, median) if median else 0

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        """A beat joins the template row by row, as it leaves the history."""
        if y[BEAT]:
            state["beats"] = min(state["beats"] + 1, TEMPLATE_BEATS)
        if state["previous"] and (row := state["since"]) < self.width:
            weight = share(f, max(state["beats"], 1))
            beat = f.shift(f.wide(state["history"][state["oldest"]]), -HEADROOM_BITS)
            state["shape"][row] = follow(f, state["shape"][row], beat, weight)
        return Verdict.TRUST

    def restart(self, f: Format, state: State) -> None:
        for name, _, _ in self.fields(f)[2:]:
            state[name] = 0

    def unit(self, f: Format, *units: Any, **_: Any) -> Any:
        return f.signal_unit
