"""`lobekit apply`."""

from collections.abc import Callable
from pathlib import Path

from lobekit import terminal
from lobekit.estimator import Array, Estimator
from lobekit.matching import open_for
from lobekit.model_file import load
from lobekit.reading import RecordingStream
from lobekit.writing import open_output


def run(
    saved: Path,
    file: Path,
    out: Path,
    learn: bool,
    channels: str | None,
    rate: float | None,
    as_json: bool,
) -> None:
    model = load(saved)
    terminal.check_output(out, saved)
    recording = open_for(model, file, channels, rate)
    (model.resume() if learn else model.freeze()).restart_filters()
    names = write_outputs(model, recording, model.stream, out)
    if as_json:
        return terminal.print_json(
            {"output": out, "outputs": names, **terminal.describe_input(recording)}
        )
    terminal.print_input(recording)
    print(f"Wrote {out}: {', '.join(names)}")


def write_outputs(
    model: Estimator,
    recording: RecordingStream,
    respond: Callable[[Array], Array],
    out: Path,
    rows_at_a_time: int | None = None,
) -> list[str]:
    """Write the response to each block of the recording, and return the outputs' names."""
    names, units = [f"component{i}" for i in range(model.pipeline_.outputs)], None
    with open_output(out, names, recording.sample_rate, units, inputs=[recording.path]) as output:
        for block in terminal.tracked(recording, "Running", rows_at_a_time):
            output.write(respond(block))
    return names
