"""Draws a view of a part of a recording that may not fit in memory."""

from importlib import import_module
from math import isfinite
from pathlib import Path

from matplotlib.figure import Figure

from lobekit import plot
from lobekit.cli import terminal
from lobekit.cli.excerpt import last_rows, most_rows
from lobekit.estimators.estimator import Estimator
from lobekit.io.drafts import draft_of
from lobekit.io.reading import RecordingStream
from lobekit.summary import settling_rows


def draw(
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
    if view in ("convergence", model._view):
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
    skipped = max(0, (first or 0) - origin)
    if view == model._view:
        job = import_module(f"lobekit.plot.{view}")
        return job.draw(model, rows[skipped:], origin=(origin + skipped) / rate)
    return getattr(plot, view)(model, rows[skipped:])


def save(figure: Figure, out: Path, origin: str | None = None) -> None:
    notes = {"Source": origin} if origin else None
    with draft_of(out) as draft:
        figure.savefig(draft, format=out.suffix[1:] or "png", dpi=120, metadata=notes)
