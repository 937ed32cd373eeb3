"""`lobekit plot`."""

import io
from math import isfinite
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from lobekit import plot
from lobekit.cli import terminal
from lobekit.cli.excerpt import last_rows, most_rows, recent_rows
from lobekit.cli.exclusion import Exclusion
from lobekit.cli.matching import open_for
from lobekit.estimators.estimator import Estimator
from lobekit.io.model_file import load
from lobekit.io.reading import RecordingStream
from lobekit.summary import settling_rows


def run(
    saved: Path,
    file: Path | None,
    view: str | None,
    out: Path | None,
    start: float | None,
    duration: float | None,
    exclusion: Exclusion,
    show: bool,
    channels: str | None,
    rate: float | None,
) -> None:
    model = load(saved)
    view = view or ("cleaning" if exclusion else "signals" if file else "mixing")
    out = out or Path(f"{saved.stem}-{view}.png")
    terminal.check_output(out, *filter(None, [saved, file]))
    if view == "mixing" or (view == "filters" and not file):
        figure = getattr(plot, view)(model)
    elif file:
        recording = open_for(model, file, channels, rate)
        exclusion.impose(model, recent_rows(recording) if exclusion.needs_samples else None)
        figure = _draw(model, recording, view, start, duration)
    else:
        raise ValueError(f"the {view} view needs a recording: give FILE after MODEL")
    save(figure, out)
    print(f"Wrote {out}")
    if show:
        plt.show()
    plt.close(figure)


def _draw(
    model: Estimator,
    recording: RecordingStream,
    view: str,
    start: float | None,
    duration: float | None,
) -> Figure:
    if start is not None and not (isfinite(start) and start >= 0):
        raise ValueError(f"--start must be 0 or more, got {start:g}")
    if duration is not None and not (isfinite(duration) and duration > 0):
        raise ValueError(f"--duration must be positive, got {duration:g}")
    rate, traces = model.sample_rate or 1, view in ("signals", "cleaning")
    if traces:
        duration = duration or plot.default_duration(model)
    if view == "convergence":
        start = start or 0
    count = max(2, round(duration * rate)) if duration else most_rows(model.n_features_in_)
    first = None if start is None else round(start * rate)
    lead_in = settling_rows(model) if traces else 0
    blocks = terminal.tracked(recording, "Reading")
    rows, origin = last_rows(blocks, lead_in + count, None if first is None else first + count)
    if first is not None and first >= origin + len(rows):
        raise ValueError(f"--start {start:g} is past the end, at {recording.samples / rate:g}")
    if traces:
        return getattr(plot, view)(
            model, rows, start=start, duration=duration, origin=origin / rate
        )
    return getattr(plot, view)(model, rows[max(0, (first or 0) - origin) :])


def save(figure: Figure, out: Path) -> None:
    """Drawing is the slow part, so it is done before the file is touched."""
    picture = io.BytesIO()
    figure.savefig(picture, format=out.suffix[1:] or "png", dpi=120)
    out.write_bytes(picture.getvalue())
