"""`lobekit firmware`."""

from pathlib import Path
from typing import Annotated

from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = ("firmware build/eeg --board netduinoplus2",)


def command(
    folder: options.Folder,
    board: options.Board = None,
    out: Annotated[
        Path | None, option("--out", "-o", metavar="DIR", help="Default: build/ in the folder.")
    ] = None,
    sensor: Annotated[
        Path | None, option(metavar="FILE", help="A C file that defines read_sensor.")
    ] = None,
    baud: options.Baud = 115_200,
    compiler: options.Compiler = None,
    json: options.Json = False,
) -> None:
    """Build the streaming application as ELF, BIN and HEX."""
    from lobekit import device
    from lobekit.cli.report import print_result

    print_result(
        device.build_firmware(folder, board, out, compiler, sensor=sensor, baud=baud), json
    )
