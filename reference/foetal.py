"""The stages that lead from a mother's abdomen to her baby's heart rate."""

from dataclasses import dataclass
from math import ceil, floor
from typing import NamedTuple

from lobekit.reference.beat_finder import BeatFinder
from lobekit.reference.beat_tracker import BeatTracker
from lobekit.reference.canceller import Canceller
from lobekit.reference.decimator import Decimator
from lobekit.reference.decorrelator import Decorrelator
from lobekit.reference.filter import Filter
from lobekit.reference.hearts import Hearts
from lobekit.reference.rescale import Widen
from lobekit.reference.stage import Stage


class Heart(NamedTuple):
    """What is expected of a heart. Times are in seconds; BeatFinder explains the rest."""

    slowest: float  # beats a minute
    fastest: float
    delay: float
    slot: float
    reach: float
    core: float
    memory: float
    stiffness: float
    strongest: float
    irregularity: float


MOTHER = Heart(40, 190, 0.63, 0.064, 0.048, 0.028, 2.0, 6, 10, 0.8)
FOETUS = Heart(60, 240, 1.08, 0.040, 0.032, 0.008, 0.8, 15, 6, 0.2)

# In hertz.
HIGHPASS, LOWPASS = 20.0, 70.0
MAINS = (50.0, 60.0)
MATERNAL_LOWPASS = 20.0  # her QRS complex is twice as wide as the baby's
LOWEST_RATE = 220.0  # after decimation

# In seconds.
BEFORE, AFTER = 0.25, 0.4  # the mother's P and T waves
QRS_REACH = 0.072
NOISE_MEMORY = 1.0
FILTER_LAG = 0.008


@dataclass(frozen=True)
class NamedFilter(Filter):
    """For a model that has two filters of one response."""

    label: str

    @property
    def name(self) -> str:
        return self.label


def foetal_stages(
    leads: int,
    fixed: bool,
    sample_rate: float,
    highpass: float | None = None,
    lowpass: float | None = None,
    notch: float | None = None,
) -> list[Stage]:
    highpass = HIGHPASS if highpass is None else highpass
    lowpass = LOWPASS if lowpass is None else lowpass
    if highpass >= lowpass:
        raise ValueError(f"highpass ({highpass:g} Hz) must lie below lowpass ({lowpass:g} Hz)")
    factor = floor(sample_rate / LOWEST_RATE)
    rate = sample_rate / factor
    hums = zip(("notch", "second_notch"), MAINS if notch is None else [notch], strict=False)
    *_, finder = mother = _finding(MOTHER, leads, rate, "mother")
    times = (round(seconds * rate) for seconds in (BEFORE, AFTER, QRS_REACH, NOISE_MEMORY))
    return [
        *[Widen(leads)] * fixed,
        Filter(leads, "highpass", highpass, sample_rate),
        *(NamedFilter(leads, "notch", hum, sample_rate, label) for label, hum in hums),
        Filter(leads, "lowpass", lowpass, sample_rate),
        *([Decimator(leads, factor)] if factor > 1 else []),
        NamedFilter(leads, "lowpass", MATERNAL_LOWPASS, rate, "smoother", gives="smooth"),
        *mother,
        Canceller(leads, finder.delay, *times, reads=("channels", "mother"), gives="residual"),
        *_finding(FOETUS, leads, rate, "foetus"),
        Hearts(3, round(FILTER_LAG * rate), reads=("foetus", "mother"), gives="report"),
    ]


def _finding(heart: Heart, leads: int, rate: float, name: str) -> list[Stage]:
    slot, reach, core, memory = (
        round(seconds * rate) for seconds in (heart.slot, heart.reach, heart.core, heart.memory)
    )
    tracker = BeatTracker(
        slot,
        shortest=floor(60 * rate / heart.fastest / slot),
        longest=ceil(60 * rate / heart.slowest / slot),
        lag=floor((heart.delay * rate - reach) / slot) - 2,
        stiffness=heart.stiffness,
    )
    grading = heart.strongest, heart.irregularity
    return [
        Decorrelator(leads, memory, f"{name}_whitener", gives=f"{name}_white"),
        BeatFinder(leads, rate, tracker, reach, core, memory, *grading, name, gives=name),
    ]
