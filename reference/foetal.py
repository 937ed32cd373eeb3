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
from lobekit.reference.relay import Relay
from lobekit.reference.rescale import Widen
from lobekit.reference.stage import Stage


class Heart(NamedTuple):
    """How to look for a heart. Times are in seconds; the stages explain the other settings."""

    name: str
    slowest: float  # beats a minute
    fastest: float
    delay: float
    slot: float
    reach: float
    core: float
    memory: float
    toll: float
    stiffness: float
    strongest: float
    irregularity: float
    first_beats: int


# Her beats must be found soon, and all of them, in rhythm or not.
MOTHER = Heart(
    "mother",
    slowest=42,
    fastest=185,
    delay=0.63,
    slot=0.08,
    reach=0.044,
    core=0.04,
    memory=3.0,
    toll=2.5,
    stiffness=4.0,
    strongest=12.0,
    irregularity=0.4,
    first_beats=12,
)
# The baby's are faint, so their rhythm counts for more.
FOETUS = Heart(
    "foetus",
    slowest=65,
    fastest=240,
    delay=1.0,
    slot=0.04,
    reach=0.032,
    core=0.008,
    memory=1.0,
    toll=0.8,
    stiffness=15.0,
    strongest=5.5,
    irregularity=0.15,
    first_beats=0,
)

# In hertz.
HIGHPASS, LOWPASS = 18.0, 70.0
MAINS = (50.0, 60.0)
MATERNAL_LOWPASS = 17.0  # her QRS complex is twice as wide as the baby's
LOWEST_RATE = 220.0  # after decimation

# In seconds.
BEFORE, AFTER = 0.29, 0.5  # the mother's beat, with its P and T waves
QRS_REACH = 0.072
NOISE_MEMORY = 1.0
SAME_OFFSET = 0.008
FILTER_LAG = 0.012

# For each factor of decimation, the steps after the decimator's in which the mother's finder, the
# canceller, the baby's finder and the report run. Each step then has about the same work.
TURNS = {1: (0, 0, 0, 0), 2: (0, 1, 1, 1), 3: (0, 1, 2, 2), 4: (1, 2, 3, 4)}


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
    if notch is not None and notch not in MAINS:
        raise ValueError(f"notch is the mains frequency, 50 or 60 Hz, got {notch:g}")
    # Each notch comes twice, which deepens it for mains that are a little off their frequency.
    hums = 2 * (MAINS if notch is None else (notch,))
    factor = floor(sample_rate / LOWEST_RATE)
    rate = sample_rate / factor

    mother, foetus = _finder(MOTHER, leads, rate), _finder(FOETUS, leads, rate)
    lengths = _samples(rate, BEFORE, AFTER, QRS_REACH, NOISE_MEMORY)
    canceller = Canceller(
        leads, mother.delay, *lengths, reads=("channels", "mother"), gives="residual"
    )
    timing = canceller.delay + foetus.delay, *_samples(rate, SAME_OFFSET, FILTER_LAG)
    first, second, third, last = TURNS[factor]
    return [
        *([Widen(leads)] if fixed else []),
        Filter(leads, "highpass", highpass, sample_rate),
        Filter(leads, "lowpass", lowpass, sample_rate),
        NamedFilter(leads, "lowpass", lowpass, sample_rate, "second_lowpass"),
        *([Decimator(leads, factor)] if factor > 1 else []),
        *(NamedFilter(leads, "notch", hum, rate, f"notch{i}") for i, hum in enumerate(hums, 1)),
        NamedFilter(leads, "lowpass", MATERNAL_LOWPASS, rate, "smoother", gives="smooth"),
        Decorrelator(leads, mother.memory, "mother_whitener", gives="mother_white"),
        *_relay("mother_white", leads, first, "mother_white_relay"),
        mother,
        *_relay("channels", leads, second, "channels_relay"),
        *_relay("mother", mother.outputs, second - first, "mother_relay"),
        canceller,
        Decorrelator(leads, foetus.memory, "foetus_whitener", gives="foetus_white"),
        *_relay("foetus_white", leads, third - second, "foetus_white_relay"),
        foetus,
        *_relay("foetus", foetus.outputs, last - third, "foetus_relay"),
        *_relay("mother", mother.outputs, last - second, "second_mother_relay"),
        Hearts(foetus.outputs, *timing, reads=("foetus", "mother"), gives="report"),
    ]


def _relay(signal: str, size: int, steps: int, label: str) -> list[Stage]:
    return [Relay(size, steps, label, reads=(signal,))] if steps else []


def _samples(rate: float, *times: float) -> list[int]:
    return [round(seconds * rate) for seconds in times]


def _finder(heart: Heart, leads: int, rate: float) -> BeatFinder:
    slot, reach, core, memory = _samples(rate, heart.slot, heart.reach, heart.core, heart.memory)
    tracker = BeatTracker(
        slot,
        shortest=floor(60 * rate / heart.fastest / slot),
        longest=ceil(60 * rate / heart.slowest / slot),
        lag=floor((heart.delay * rate - reach) / slot) - 2,
        toll=heart.toll,
        stiffness=heart.stiffness,
    )
    grading = heart.strongest, heart.irregularity, heart.first_beats
    return BeatFinder(
        leads, rate, tracker, reach, core, memory, *grading, heart.name, gives=heart.name
    )
