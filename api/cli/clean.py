"""`lobekit clean`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "clean eeg.edf -o clean.edf",
    "clean eeg.edf --highpass 1 --lowpass 40 --notch 60 -o clean.csv",
)


def command(
    file: options.File,
    out: Annotated[Path, option("--out", "-o", metavar="FILE", help="CSV, WAV, EDF or NPY.")],
    dtype: options.Dtype = None,
    highpass: options.Highpass = None,
    lowpass: options.Lowpass = None,
    notch: options.Notch = None,
    full_scale: options.FullScale = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    json: options.Json = False,
) -> None:
    """Remove blinks, muscle and motion from EEG."""
    import numpy as np

    from lobekit.cli import terminal
    from lobekit.cli.apply import write_outputs
    from lobekit.io.reading import open_recording

    terminal.check_output(out, file)
    recording = open_recording(file, channels, rate)
    filters: dict[str, Any] = {"highpass": highpass, "lowpass": lowpass, "notch": notch}
    model = options.estimator(
        "clean", sample_rate=recording.sample_rate, dtype=dtype, full_scale=full_scale, **filters
    )
    model._start_for(lambda: terminal.tracked(recording, "Reading"), len(recording.channels))
    bad, removed = np.zeros(len(recording.channels)), 0.0

    def seconds() -> Iterator[Any]:
        """Each is looked back on once it has been cleaned."""
        nonlocal bad, removed
        for block in terminal.tracked(recording, "Cleaning", round(model.sample_rate), pauses=True):
            yield block
            if block is not None:
                bad += model.bad_channels_ * len(block) / model.sample_rate
                removed += model.removing_ * len(block)

    write_outputs(model, recording, model._apply(seconds(), learn=True), out)
    flagged = {name: round(s) or 1 for name, s in zip(recording.channels, bad, strict=True) if s}
    removed /= recording.samples
    if json:
        found = {"removed": removed, "bad_seconds": flagged, "saturations": model.saturations_}
        return terminal.print_json({"output": out, **terminal.describe_input(recording), **found})
    terminal.print_input(recording)
    print(f"\nRemoved {removed:.1%} of the signal's amplitude, on average.")
    for name, time in flagged.items():
        print(f"{name} was flat, railed or noisy for about {time:,} s.")
    if model.saturations_:
        print(f"{model.saturations_:,} values were at the rails of fixed point; see --full-scale.")
    print(f"Wrote {out}")
