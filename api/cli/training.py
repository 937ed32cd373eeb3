"""Teaches a model a recording that may not fit in memory."""

from collections.abc import Iterator
from pathlib import Path

from lobekit.cli import terminal
from lobekit.cli.excerpt import last_rows, most_rows, recent_rows
from lobekit.cli.matching import open_for
from lobekit.estimators.estimator import Array, Estimator
from lobekit.estimators.quantizer import choose_full_scale, peak
from lobekit.io.model_file import load
from lobekit.io.reading import RecordingStream, open_recording


def default_output(file: Path) -> Path:
    """Named after the recording. It may replace an earlier model, but no archive of the user's."""
    out = Path(f"{file.stem}.npz")
    if out.exists():
        try:
            load(out)
        except ValueError:
            raise ValueError(
                f"{out} exists and does not load as a model; name the output with -o"
            ) from None
    return out


def learn(
    model: Estimator, file: Path, channels: str | None, rate: float | None
) -> tuple[RecordingStream, Array]:
    """Returns the recording, and its last rows."""
    if model.__sklearn_is_fitted__():
        recording = open_for(model, file, channels, rate)
        model.resume().restart_filters()
    else:
        recording = open_recording(file, channels, rate or model.sample_rate)
        _prepare(model, recording)
    width = len(recording.channels)
    recent, _ = last_rows(_learning(model, recording), most_rows(width))
    if not model.channels_:
        model.channels_, model.units_ = recording.channels, recording.units
    return recording, recent


def _prepare(model: Estimator, recording: RecordingStream) -> None:
    """Set what only the recording can tell."""
    model.sample_rate = recording.sample_rate
    if not model.sample_rate and (model.highpass or model.lowpass or model.notch):
        raise ValueError(f"filters need the sample rate, which {recording.path} lacks; give --rate")
    if model.dtype == "fixed" and model.full_scale is None:
        blocks = terminal.tracked(recording, "Finding the peak")
        model.full_scale = choose_full_scale(max(map(peak, blocks)))
    sizes = (getattr(model, name, None) for name in ("n_components", "n_dimensions"))
    if any(isinstance(size, float) for size in sizes):  # a share of the variance
        model.fit(recent_rows(recording)).reset()


def _learning(model: Estimator, recording: RecordingStream) -> Iterator[Array]:
    for block in terminal.tracked(recording, "Learning"):
        model.partial_fit(block)
        yield block
