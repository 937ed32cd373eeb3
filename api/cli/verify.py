"""`lobekit verify`."""

from typing import Annotated

from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "verify build/eeg",
    "verify build/eeg --board mps2-an386 --input eeg.csv",
)


def command(
    folder: options.Folder,
    board: options.Board = None,
    file: options.Input = None,
    samples: Annotated[
        int | None, option(metavar="N", help="How many. Default: all of FILE, or 1000.")
    ] = None,
    compiler: options.Compiler = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    json: options.Json = False,
) -> None:
    """Check that generated C gives the reference's bits."""
    from lobekit import verification
    from lobekit.cli import terminal
    from lobekit.cli.excerpt import first_rows
    from lobekit.cli.report import print_result

    most = verification.MAX_SAMPLES
    # One row too many, so that a longer file is refused and not silently cut short.
    rows = first_rows(folder, file, most + 1 if samples is None else samples, channels, rate)
    if rows is not None and len(rows) > most:
        raise ValueError(f"verify takes up to {most:,} samples; choose fewer with --samples")
    with terminal.progress_bar("Verifying"):
        report = verification.verify(folder, board, samples if rows is None else rows, compiler)
    if report.ok or json:
        print_result(report, json)
    if not report.ok:
        raise RuntimeError(str(report))
