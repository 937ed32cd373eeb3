"""A few numbers that tell a model's components apart."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lobekit.estimators.estimator import Array, Estimator
from lobekit.estimators.learner import Learner
from lobekit.picking import REGULAR, WINDOW_SECONDS, beat_rate, without_glitches

SLOWEST_PULSE = 45  # beats a minute: two slower events in one window look regular by chance


@dataclass(frozen=True)
class Component:
    variance_share: float  # of what all the components put into the channels
    kurtosis: float  # excess: 0 for Gaussian noise, negative for a tone, high for spikes
    main_frequency: float  # in hertz, or in cycles a sample for a model without a rate
    strongest_channel: str
    beats_per_minute: float | None  # of a regular pulse, such as a heart's
    uncertainty: float | None  # its estimated error in radians, if the learner separates


def summarize(model: Learner, X: ArrayLike) -> list[Component]:
    """Describe each component by what it gives for X, less glitches and the filters' start."""
    samples, mixing = without_glitches(model, X), model.mixing_
    outputs = np.asarray(model.signals(samples)["components"], dtype=float)
    outputs = outputs[min(settling_rows(model), len(outputs) // 4) :]
    variances = outputs.var(axis=0)
    powers = variances * (mixing**2).sum(axis=0)
    standard = (outputs - outputs.mean(axis=0)) / np.sqrt(np.where(variances > 0, variances, 1))
    frequencies, density = spectrum(outputs, model.sample_rate)
    names, errors = channel_names(model), getattr(model, "uncertainty_", None)
    return [
        Component(
            variance_share=float(powers[i] / (powers.sum() or 1)),
            kurtosis=float(np.mean((standard[:, i] ** 2) ** 2) - 3) if variances[i] else 0.0,
            main_frequency=float(frequencies[density[:, i].argmax()]),
            strongest_channel=names[abs(mixing[:, i]).argmax()],
            beats_per_minute=_beat(outputs[:, i], model.sample_rate),
            uncertainty=None if errors is None else float(errors[i]),
        )
        for i in range(outputs.shape[1])
    ]


def _beat(component: Array, rate: float | None) -> float | None:
    # Slower recordings cannot show a heartbeat, and faster ones are sound.
    if not (rate and 50 <= rate <= 4000 and len(component) >= 2 * WINDOW_SECONDS * rate):
        return None
    beats, regularity = beat_rate(component[-round(60 * rate) :], rate)
    return beats if regularity > REGULAR and beats >= SLOWEST_PULSE else None


def spectrum(data: Array, rate: float | None) -> tuple[Array, Array]:
    """Frequencies and each column's power density, by Welch's method.

    SciPy has it too, but importing `scipy.signal` would nearly double the time of a command.
    """
    length, rate = min(len(data), 1024), rate or 1
    taper = np.hanning(length + 1)[:-1] if length > 1 else np.ones(1)
    density = np.empty((length // 2 + 1, data.shape[1]))
    for place, column in enumerate(data.T):
        parts = sliding_window_view(column.astype(float), length)[:: -(-length // 2)]
        spectra = np.fft.rfft((parts - parts.mean(axis=1, keepdims=True)) * taper)
        density[:, place] = np.mean(abs(spectra) ** 2, axis=0) / (rate * taper @ taper)
    density[1 : -(-length // 2)] *= 2  # with the negative frequencies
    return np.fft.rfftfreq(length, 1 / rate), density


def settling_rows(model: Estimator) -> int:
    """How long the filters ring at the start of a recording, generously."""
    filtered = model.highpass or model.lowpass or model.notch
    seconds = max(1, 3 / (model.highpass or 3)) if filtered else 0
    return round(seconds * (model.sample_rate or 0))


def channel_names(model: Estimator) -> list[str]:
    return model.channels_ or [f"ch{i}" for i in range(model.n_features_in_)]


def channel_units(model: Estimator) -> list[str]:
    return model.units_ or [""] * model.n_features_in_
