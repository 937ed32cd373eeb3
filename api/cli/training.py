"""Teaches a model a recording that may not fit in memory."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from lobekit.cli import terminal
from lobekit.cli.excerpt import recent_rows
from lobekit.cli.matching import open_for
from lobekit.estimators.estimator import Array, Estimator
from lobekit.io.reading import RecordingStream, open_recording


def learn(
    model: Estimator, file: Path, channels: str | None, rate: float | None
) -> tuple[RecordingStream, Array]:
    """Fit a new model, or give a fitted one a further pass. Returns the recording and its end."""
    resumed = model.__sklearn_is_fitted__()
    if resumed:
        recording = open_for(model, file, channels, rate)
    else:
        recording = open_recording(file, channels, rate or model.sample_rate)
        model.sample_rate = recording.sample_rate
    if not model.sample_rate and (model.highpass or model.lowpass or model.notch):
        raise ValueError(f"filters need the sample rate, which {recording.path} lacks; give --rate")
    recent = recent_rows(recording)

    def blocks() -> Iterable[Array | None]:
        if len(recent) == recording.samples and not recording.pauses:
            return [recent]
        return terminal.tracked(recording, "Learning", pauses=True)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the report says
        if resumed:
            model._resume(blocks)
        else:
            model._fit_afresh(blocks, recent)
    if not model.channels_:
        model.channels_, model.units_ = recording.channels, recording.units
    return recording, recent
