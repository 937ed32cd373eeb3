"""`lobekit stream`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import lobekit
from lobekit.cli import options
from lobekit.cli.options import argument, option

EXAMPLES = (
    "stream eeg.csv --folder build/eeg --emulate mps2-an386 -o live.csv",
    "stream eeg.csv --port /dev/ttyACM0 -o live.csv --pull learned.npz",
    "stream --port COM3 --pull learned.npz",
)
ROWS_AT_A_TIME = 256  # a serial line is slow, and the progress bar should move


def command(
    file: Annotated[Path | None, argument("FILE", options.RECORDING)] = None,
    folder: Annotated[
        Path | None,
        option(
            metavar="DIR", help="What the device runs. Default: the one generated folder in build/."
        ),
    ] = None,
    port: Annotated[str | None, option(metavar="NAME", help="The device's serial port.")] = None,
    emulate: Annotated[
        str | None, option(metavar="BOARD", help="Emulate this board instead.")
    ] = None,
    out: Annotated[
        Path | None,
        option("--out", "-o", metavar="FILE", help="The outputs. Default: a new FILE-outputs.csv."),
    ] = None,
    push: Annotated[
        Path | None, option(metavar="MODEL", help="First give the device this model's state.")
    ] = None,
    pull: Annotated[
        Path | None, option(metavar="MODEL", help="Last, save what the device has learned.")
    ] = None,
    baud: options.Baud = 115_200,
    timeout: Annotated[
        float, option(metavar="S", help="How long to wait for a reply. Default: 5.")
    ] = 5,
    compiler: options.Compiler = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    json: options.Json = False,
) -> None:
    """Play a recording through a device, real or emulated."""
    from lobekit.cli import terminal
    from lobekit.cli.apply import write_outputs
    from lobekit.cli.matching import open_for
    from lobekit.codegen.manifest import MODEL_FILE
    from lobekit.device import connect
    from lobekit.io.model_file import check_replaceable

    if not timeout > 0:
        raise ValueError(f"--timeout must be positive, got {timeout:g}")
    if not (file or push or pull):
        raise ValueError("give a FILE to play, --push or --pull")
    folder = folder or _find_folder()
    connection = connect(folder, port, emulate, baud, compiler=compiler, timeout=timeout)
    if file:
        out = out or _unused_name(file)
        terminal.check_output(out, file)
    elif out:
        raise ValueError("there are no outputs to write without a FILE to play")
    if pull:
        terminal.check_output(pull, *filter(None, [file, out, folder / MODEL_FILE]))
        check_replaceable(pull)
    with connection as device:
        recording = open_for(device.model, file, channels, rate) if file else None
        if push:
            device.push(lobekit.load(push))
        if recording and out:
            blocks = terminal.tracked(recording, "Running", ROWS_AT_A_TIME, pauses=True)
            write_outputs(device.model, recording, _played(device, blocks), out)
        if pull:
            device.pull().save(pull)
        status = device.status()

    if json:
        report: dict[str, Any] = {"output": out, "model": pull, "device": asdict(status)}
        return terminal.print_json(
            report | (terminal.describe_input(recording) if recording else {})
        )
    if recording:
        terminal.print_input(recording)
        delay = device.model.pipeline_.plan.output.delay
        print(f"Wrote {out}" + (f": the live outputs, {delay} samples late" if delay else ""))
    print(
        f"The device has taken {status.samples:,} samples and has "
        f"{'' if status.converged else 'not '}converged."
    )
    counts = {
        "rejected samples": status.rejected_samples,
        "lost samples": status.lost_samples,
        "saturations": status.saturations,
        "damaged frames": status.damaged_to_device + status.damaged_to_host,
        "retries": status.retries,
    }
    print("  " + ", ".join(f"{n:,} {what}" for what, n in counts.items()))
    if port and (file or push):
        kept = "is in its flash" if status.has_store else "is only in RAM, and a reset loses it"
        print(f"  Its state {kept}.")
    if pull:
        print(f"Saved what it has learned as {pull}")


def _played(device: Any, blocks: Iterable[Any]) -> Iterator[Any]:
    """None among the blocks is a pause, of which a version 1 device cannot be told."""
    for block in blocks:
        if block is not None:
            yield device.stream(block)
        elif not device._is_version_1:
            device.restart_filters()


def _unused_name(file: Path) -> Path:
    """An earlier file of outputs may have come from another recording, or another device."""
    names = (Path(f"{file.stem}-outputs{f'-{n}' if n > 1 else ''}.csv") for n in count(1))
    return next(name for name in names if not name.exists())


def _find_folder() -> Path:
    """The only generated folder that is here or in build/."""
    from lobekit.codegen.manifest import FILE_NAME

    patterns = (FILE_NAME, f"*/{FILE_NAME}", f"build/*/{FILE_NAME}")
    found = sorted(path.parent for pattern in patterns for path in Path().glob(pattern))
    if len(found) != 1:
        among = f", among {', '.join(map(str, found))}" if found else ""
        raise ValueError(f"say with --folder which generated folder the device runs{among}")
    return found[0]
