"""`lobekit profile`."""

from typing import Annotated

from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "profile build/eeg",
    "profile build/eeg --clock 64 --json",
)


def command(
    folder: options.Folder,
    clock: Annotated[
        float | None, option(metavar="MHZ", help="Default: that of the core's usual board.")
    ] = None,
    core: Annotated[
        str | None, option(metavar="NAME", help="Such as cortex-m4. Default: the folder's target.")
    ] = None,
    file: options.Input = None,
    samples: Annotated[
        int | None, option(metavar="N", help="How many. Default: 1000, or four windows.")
    ] = None,
    compiler: options.Compiler = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    json: options.Json = False,
) -> None:
    """Measure instructions, memory and the highest sample rate."""
    from lobekit import profiling
    from lobekit.cli import terminal
    from lobekit.cli.excerpt import first_rows
    from lobekit.cli.report import print_result
    from lobekit.folder import Folder, enough_samples

    if samples is None:
        samples = enough_samples(Folder(folder).model, profiling.STEPS)
    rows = first_rows(folder, file, samples, channels, rate)
    clock_hz = None if clock is None else clock * 1e6
    with terminal.progress_bar("Profiling"):
        report = profiling.profile(
            folder, rows, clock_hz=clock_hz, core=core, compiler=compiler, steps=samples
        )
    print_result(report, json)
