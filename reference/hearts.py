"""Decides what can be reported of a mother's heart and her baby's."""

from dataclasses import dataclass

from lobekit.reference.beat_finder import BEAT, QUALITY, RATE
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, Stage, State

REPORT = ("heart_rate", "maternal_rate", "quality")  # the outputs that follow the beat

GOOD = 0.5  # the quality from which a heart is reported
FASTER = 1.1  # a heart that is not so many times as fast as the mother's may be hers


@dataclass(frozen=True)
class Hearts(Stage):
    """Reads a BeatFinder for the baby and one for the mother. A rate that is in doubt is zero."""

    lag: int  # of the filters, in samples, which no other stage counts in its delay

    kind = "hearts"

    @property
    def outputs(self) -> int:
        return 1 + len(REPORT)

    @property
    def delay(self) -> int:
        return self.lag

    def fields(self, f: Format) -> list[Field]:
        return [(name, f.real, ()) for name in REPORT]

    def respond(self, f: Format, state: State, foetus: Values, mother: Values) -> Values:
        good = f.signal(GOOD)
        maternal_rate = mother[RATE] if mother[QUALITY] >= good else 0
        is_apart = maternal_rate > 0 and foetus[RATE] > f.mul(maternal_rate, f.signal(FASTER))
        quality = foetus[QUALITY] if is_apart else 0
        beat, heart_rate = (foetus[BEAT], foetus[RATE]) if quality >= good else (0, 0)
        state["heart_rate"], state["maternal_rate"] = heart_rate, maternal_rate
        state["quality"] = quality
        return f.wide([beat, heart_rate, maternal_rate, quality])

    def restart(self, f: Format, state: State) -> None:
        for name in REPORT:
            state[name] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["heart_rate"] > 0)
