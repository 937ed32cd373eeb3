"""`lobekit apply`."""

import warnings
from collections.abc import Callable
from pathlib import Path

from lobekit.cli import terminal
from lobekit.cli.excerpt import recent_rows
from lobekit.cli.exclusion import Exclusion, describe_outputs
from lobekit.cli.matching import open_for
from lobekit.estimators.estimator import Array, Estimator
from lobekit.io.model_file import load
from lobekit.io.reading import RecordingStream
from lobekit.io.writing import open_output
from lobekit.summary import channel_units


def run(
    saved: Path,
    file: Path,
    out: Path,
    learn: bool,
    exclusion: Exclusion,
    channels: str | None,
    rate: float | None,
    as_json: bool,
) -> None:
    model = load(saved)
    terminal.check_output(out, saved)
    recording = open_for(model, file, channels, rate)
    exclusion.impose(model, recent_rows(recording) if exclusion.needs_samples else None)
    if not learn:  # a device goes on from the saved state, filters and all
        model.freeze().restart_filters()
    before = model.saturations_
    names = write_outputs(model, recording, model.stream, out)
    if clipped := model.saturations_ - before:
        warnings.warn(
            f"{clipped:,} values were clipped; fit with a larger --full-scale", stacklevel=1
        )
    if as_json:
        return terminal.print_json(
            {
                "output": out,
                "outputs": names,
                "exclude": model.exclude,
                **terminal.describe_input(recording),
            }
        )
    terminal.print_input(recording)
    print(f"Wrote {out}: {describe_outputs(model)}")


def write_outputs(
    model: Estimator,
    recording: RecordingStream,
    respond: Callable[[Array], Array],
    out: Path,
    rows_at_a_time: int | None = None,
) -> list[str]:
    """Write the response to each block of the recording, and return the outputs' names."""
    if model.exclude is None:
        names, units = [f"component{i}" for i in range(model.n_components_)], None
    else:
        names = recording.channels
        units = [a or b for a, b in zip(recording.units, channel_units(model), strict=True)]
    with open_output(out, names, recording.sample_rate, units, inputs=[recording.path]) as output:
        for block in terminal.tracked(recording, "Running", rows_at_a_time):
            output.write(respond(block))
    return names
