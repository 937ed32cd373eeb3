"""Find components by what they look like, since their order differs from recording to recording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lobekit.estimators.estimator import Array
from lobekit.estimators.learner import Learner

BEAT_SECONDS = 0.04  # about a QRS complex
WINDOW_SECONDS = 6  # long enough for three slow beats, short enough for the rate to hold
SLOWEST_BPM, FASTEST_BPM = 30, 300
GLITCH = 20  # times the 99th percentile of a channel's steps
NONE, OFF = "none", "off"
PROMINENCE = 0.1
REGULAR = 0.3  # noise and EEG stay near 0.2


def like_channel(model: Learner, X: ArrayLike, channel: str | int) -> list[int]:
    """The component that explains most of an input channel, as a list for `exclude`."""
    names = model.channels_ or []
    place = names.index(channel) if channel in names else channel
    if not (isinstance(place, Integral) and 0 <= int(place) < model.n_features_in_):
        known = ", ".join(map(repr, names)) or f"0 to {model.n_features_in_ - 1}"
        raise ValueError(f"no channel {channel!r}; the model's are {known}")
    signals = model.signals(without_glitches(model, X))
    wanted = _standardised(signals["channels"][:, int(place)])
    if not wanted.any():
        raise ValueError(f"channel {channel!r} is flat, so nothing is like it")
    # What each puts into the channel tells an empty component from a source that it resembles.
    components = signals["components"] - signals["components"].mean(axis=0, dtype=np.float64)
    return [int(np.argmax((wanted @ components) * model.mixing_[int(place)]))]


def without_glitches(model: Learner, X: ArrayLike) -> Array:
    """X less the rows that would decide every figure. They go before the filters can ring."""
    samples = model._checked(X)
    jumps = abs(np.diff(samples.astype(float), axis=0, prepend=samples[:1]))
    usual = np.percentile(jumps, 99, axis=0)
    return samples[~((jumps > GLITCH * usual) & (usual > 0)).any(axis=1)]


def beating_at(model: Learner, X: ArrayLike, low: float, high: float) -> list[int]:
    """The components that beat `low` to `high` times a minute, the most regular first."""
    if model.sample_rate is None:
        raise ValueError("a beat rate needs the model's sample_rate")
    if not SLOWEST_BPM <= low < high <= FASTEST_BPM:
        raise ValueError(f"give a range within {SLOWEST_BPM} to {FASTEST_BPM} beats a minute")
    components = model.signals(without_glitches(model, X))["components"]
    found = [beat_rate(component, model.sample_rate) for component in components.T]
    ranked = sorted(range(len(found)), key=lambda j: -found[j][1])
    return [j for j in ranked if low <= found[j][0] <= high and found[j][1] > REGULAR]


def beat_rate(component: ArrayLike, sample_rate: float) -> tuple[float, float]:
    """Beats a minute, and their regularity from 0 to 1, by the envelope's autocorrelation."""
    power = np.asarray(component, np.float64) ** 2
    window = round(WINDOW_SECONDS * sample_rate)
    if len(power) < window:
        raise ValueError(f"a beat rate needs {WINDOW_SECONDS} seconds of signal")
    reach = round(2 * BEAT_SECONDS * sample_rate)
    gaussian = np.exp(-2 * (np.arange(-reach, reach + 1) / (BEAT_SECONDS * sample_rate)) ** 2)
    envelope = np.sqrt(np.convolve(np.pad(power, reach, "symmetric"), gaussian, "valid"))
    shortest, longest = (round(60 * sample_rate / bpm) for bpm in (FASTEST_BPM, SLOWEST_BPM))
    parts = _standardised(sliding_window_view(envelope, window)[:: window // 2].T).T
    length = 1 << (window + longest).bit_length()  # so that no lag wraps around
    spectra = abs(np.fft.rfft(parts, length)) ** 2
    found = []
    for likeness in np.fft.irfft(spectra)[:, : longest + 2] / window:
        if len(lags := _clear_peaks(likeness, shortest)):
            # Every multiple of the period is a peak too, so take the first high one.
            lag = lags[np.argmax(likeness[lags] >= 0.7 * likeness[lags].max())]
            found.append((60 * sample_rate / lag, likeness[lag]))
    rate, regularity = np.median(found, axis=0) if found else (0, 0)
    return float(rate), float(regularity)


def _clear_peaks(curve: Array, first: int) -> Array:
    """The positive peaks from which it falls by PROMINENCE, on both sides, before it tops them."""

    def falls(side: Array) -> bool:
        return side[np.maximum.accumulate(side) == side[0]].min() <= side[0] - PROMINENCE

    tops = 1 + np.flatnonzero(curve[1:-1] > np.maximum(curve[:-2], curve[2:]).clip(0))
    return np.array(
        [at for at in tops[tops >= first] if falls(curve[at:]) and falls(curve[at::-1])]
    )


def _standardised(values: Array) -> Array:
    values = values - values.mean(axis=0, dtype=np.float64)
    spread = values.std(axis=0)
    return values / np.where(spread > 0, spread, 1)


@dataclass(frozen=True)
class Picks:
    """The text of --exclude, --exclude-like and --exclude-beat, checked before any work."""

    numbers: str | None = None
    like: Sequence[str] | None = None
    beat: str | None = None

    def __post_init__(self) -> None:
        if self.numbers is not None and not re.fullmatch(
            rf"{NONE}|{OFF}|\d+(, *\d+)*", self.numbers
        ):
            raise ValueError(f"--exclude takes numbers such as 0,3, none or off: {self.numbers!r}")
        if self.beat is not None and not re.fullmatch(r"\d+-\d+", self.beat):
            raise ValueError(f"--exclude-beat takes beats a minute such as 50-100: {self.beat!r}")
        if self.numbers == OFF and self.needs_samples:
            raise ValueError("--exclude off asks for components, so none can be excluded")

    def __bool__(self) -> bool:
        return self.numbers is not None or self.needs_samples

    @property
    def needs_samples(self) -> bool:
        return bool(self.like or self.beat)

    def impose(self, model: Learner, samples: Array | None = None) -> None:
        """Replace the model's list, if any option was given."""
        if not self:
            return
        if "exclude" not in model.get_params():
            raise ValueError(f"{type(model).__name__} cannot exclude components")
        chosen = [int(number) for number in re.findall(r"\d+", self.numbers or "")]
        if samples is not None:
            chosen += self._picked(model, samples)
        model.exclude = None if self.numbers == OFF else sorted(set(chosen))

    def _picked(self, model: Learner, samples: Array) -> list[int]:
        chosen = []
        for channel in self.like or ():
            by_number = channel.isdecimal() and channel not in (model.channels_ or ())
            chosen += like_channel(model, samples, int(channel) if by_number else channel)
        if self.beat:
            beating = beating_at(model, samples, *map(int, self.beat.split("-")))
            if not beating:
                raise ValueError(f"no component beats {self.beat} times a minute")
            chosen += beating
        return chosen
