"""Opens a recording as the input of a model that was fitted on another."""

import re
from math import isclose
from pathlib import Path

from lobekit.estimators.estimator import Estimator
from lobekit.io.reading import RecordingStream, open_recording
from lobekit.summary import channel_units

RATE_TOLERANCE = 0.005  # a rate from a time column is an estimate


def open_for(
    model: Estimator, path: Path, channels: str | None, rate: float | None
) -> RecordingStream:
    """The model's channels by name, in its order, unless `channels` names others."""
    recording = open_recording(path, channels, rate)
    if channels is None and model.channels_:
        there = [*recording.channels, *recording.left_out]
        if absent := [name for name in model.channels_ if name not in there]:
            raise ValueError(
                f"{path} lacks the model's channel {', '.join(map(repr, absent))}; it has "
                f"{', '.join(map(repr, recording.channels))}. Use --channels to name "
                f"{model.n_features_in_} that stand in for the model's, in order"
            )
        recording.choose(model.channels_)
    if len(recording.channels) != model.n_features_in_:
        raise ValueError(
            f"the model takes {model.n_features_in_} channels, but {path} gives "
            f"{len(recording.channels)}; choose with --channels"
        )
    ours, theirs = model.sample_rate, recording.sample_rate
    if ours and theirs and not isclose(ours, theirs, rel_tol=RATE_TOLERANCE):
        raise ValueError(
            f"the model is for {ours:g} Hz, but {path} is at {theirs:g} Hz; resample it, or give "
            "--rate if the file is wrong"
        )
    recording.sample_rate = theirs or ours
    for name, unit, found in zip(
        recording.channels, channel_units(model), recording.units, strict=True
    ):
        if unit and found and _spelling(unit) != _spelling(found):
            raise ValueError(f"the model takes {unit}, but {name!r} in {path} is in {found}")
    return recording


def _spelling(unit: str) -> str:
    unit = unit.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.sub("volts?$", "v", unit).replace("micro", "u").replace("milli", "m")
