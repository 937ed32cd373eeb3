"""`lobekit apply`."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import lobekit
from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "apply eeg.npz eeg.edf -o components.csv",
    "apply eeg.npz eeg.edf --exclude-like Fp1 -o clean.edf",
    "apply eeg.npz eeg.edf --learn -o live.npy",
)


def command(
    saved: options.Model,
    file: options.File,
    out: Annotated[Path, option("--out", "-o", metavar="FILE", help="CSV, WAV, EDF or NPY.")],
    learn: Annotated[
        bool, option("--learn", help="Go on learning, as a device would. MODEL is not changed.")
    ] = False,
    exclude: options.Exclude = None,
    exclude_like: options.ExcludeLike = None,
    exclude_beat: options.ExcludeBeat = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    json: options.Json = False,
) -> None:
    """Write a model's outputs for a recording."""
    from lobekit.cli import terminal
    from lobekit.cli.excerpt import recent_rows
    from lobekit.cli.matching import open_for
    from lobekit.cli.report import describe_outputs
    from lobekit.picking import Picks

    exclusion = Picks(exclude, exclude_like, exclude_beat)
    model = lobekit.load(saved)
    terminal.check_output(out, saved)
    recording = open_for(model, file, channels, rate)
    exclusion.impose(model, recent_rows(recording) if exclusion.needs_samples else None)
    before = model.saturations_
    outputs = model._apply(terminal.tracked(recording, "Running", pauses=True), learn)
    names = write_outputs(model, recording, outputs, out)
    if clipped := model.saturations_ - before:
        warnings.warn(
            f"{clipped:,} values were clipped; fit with a larger --full-scale", stacklevel=1
        )
    if json:
        return terminal.print_json(
            {
                "output": out,
                "outputs": names,
                "exclude": getattr(model, "exclude", None),
                **terminal.describe_input(recording),
            }
        )
    terminal.print_input(recording)
    print(f"Wrote {out}: {describe_outputs(model)}")


def write_outputs(model: Any, recording: Any, outputs: Iterable[Any], out: Path) -> list[str]:
    """Write a model's outputs for a recording, and return the columns' names."""
    from lobekit.summary import channel_units

    names, units, rate = None, None, None if model._events else recording.sample_rate
    if model.pipeline_.plan.output.name == "cleaned":
        names = recording.channels
        units = [a or b for a, b in zip(recording.units, channel_units(model), strict=True)]
    names = names or model._columns()
    with lobekit.open_output(out, names, rate, units, inputs=[recording.path]) as output:
        for block in model._tabulate(outputs):
            output.write(block)
    return names
