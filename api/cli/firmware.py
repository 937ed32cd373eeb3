"""`lobekit firmware`."""

from pathlib import Path
from typing import Annotated

from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "firmware build/eeg --board nrf52840-dk",
    "firmware build/eeg --board nucleo-f411re --sensor adc.c --baud 921600",
)


def command(
    folder: options.Folder,
    board: options.Board = None,
    out: Annotated[
        Path | None, option("--out", "-o", metavar="DIR", help="Default: build/ in the folder.")
    ] = None,
    sensor: Annotated[
        Path | None, option(metavar="FILE", help="A C file that defines read_sensor.")
    ] = None,
    rate: Annotated[
        float | None, option(metavar="HZ", help="The sensor's rate. Default: the model's.")
    ] = None,
    baud: options.Baud = 115_200,
    compiler: options.Compiler = None,
    json: options.Json = False,
) -> None:
    """Build the streaming application as ELF, BIN and HEX."""
    from lobekit import device
    from lobekit.cli.report import print_result

    built = device.build_firmware(
        folder, board, out, compiler, sensor=sensor, baud=baud, sensor_rate=rate
    )
    print_result(built, json)
