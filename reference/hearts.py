"""Decides what can be reported of a mother's heart and her baby's."""

from dataclasses import dataclass

import numpy as np

from lobekit.reference.beat_finder import BEAT, QUALITY, RATE
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import COUNT_LIMIT, Field, Stage, State

REPORT = ("heart_rate", "maternal_rate", "quality")  # the outputs that follow the beat

GOOD = 0.5  # the quality from which a heart is reported
FASTER = 1.1  # a heart that is not so many times as fast as the mother's may be hers
EBB = 0.02  # what her peak rate loses at each sample: the other heart's rate is a second older

MATERNAL_BEATS = 7  # that are remembered: more than fit in the time by which the baby's are later
OFFSETS = 4  # a beat is in step if its offset from the mother's beat repeats one of so many
LOOSER = 3  # times the tolerance, for the very last offset, which no baby repeats
REWARD, PENALTY = 0.04, 0.11  # for a beat out of step with the mother, and for one in step
PROBATION = 0.35  # the most independence that a heart of poor quality can earn


@dataclass(frozen=True)
class Hearts(Stage):
    """Reads a BeatFinder for the baby and one for the mother. A rate that is in doubt is zero.

    What is left of the mother's beats keeps in step with them, at whatever multiple of her rate.
    A second heart does not, so the quality is the lower of the finder's and the independence.
    """

    wait: int  # samples by which the baby's beats are later than the mother's
    tolerance: int  # within which two times are the same
    lag: int  # of the filters, which no other stage counts in its delay

    kind = "hearts"

    @property
    def outputs(self) -> int:
        return 1 + len(REPORT)

    @property
    def delay(self) -> int:
        return self.lag

    def fields(self, f: Format) -> list[Field]:
        return [
            *((name, f.real, ()) for name in (*REPORT, "peak_rate", "independence")),
            *((name, np.int32, ()) for name in ("elapsed", "interval")),  # the baby's
            ("since", np.int32, (MATERNAL_BEATS,)),
            ("offsets", np.int32, (OFFSETS,)),
        ]

    def respond(self, f: Format, state: State, foetus: Values, mother: Values) -> Values:
        since = state["since"]
        since += since < COUNT_LIMIT
        state["elapsed"] = min(state["elapsed"] + 1, COUNT_LIMIT)
        if mother[BEAT]:
            since[:] = 0, *since[:-1]
        if foetus[BEAT]:
            self._compare(f, state, foetus[QUALITY])

        good = f.signal(GOOD)
        maternal_rate = mother[RATE] if mother[QUALITY] >= good else 0
        state["peak_rate"] = peak = max(maternal_rate, f.wide(state["peak_rate"]) - f.signal(EBB))
        is_faster = maternal_rate > 0 and foetus[RATE] > f.mul(peak, f.signal(FASTER))
        quality = min(foetus[QUALITY], state["independence"]) if is_faster else 0
        beat, heart_rate = (foetus[BEAT], foetus[RATE]) if quality >= good else (0, 0)
        state["heart_rate"], state["maternal_rate"] = heart_rate, maternal_rate
        state["quality"] = quality
        return f.wide([beat, heart_rate, maternal_rate, quality])

    def _compare(self, f: Format, state: State, quality: Values) -> None:
        apart, offsets = state["since"] - self.wait, state["offsets"]
        offset = apart[np.argmin(abs(apart))]
        # A baby at twice her rate repeats its offsets too, but it keeps better time than she does.
        is_punctual = abs(state["elapsed"] - state["interval"]) <= self.tolerance
        repeats = not is_punctual and (abs(offsets - offset) <= self.tolerance).any()
        is_in_step = repeats or abs(offsets[0] - offset) <= LOOSER * self.tolerance
        state["interval"], state["elapsed"] = state["elapsed"], 0
        offsets[:] = offset, *offsets[:-1]
        earned = state["independence"] + (-f.signal(PENALTY) if is_in_step else f.signal(REWARD))
        state["independence"] = np.clip(earned, 0, max(quality, f.signal(PROBATION)))

    def restart(self, f: Format, state: State) -> None:
        for name, _, _ in self.fields(f):
            state[name] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["heart_rate"] > 0)
