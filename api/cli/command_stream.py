"""`lobekit stream`."""

from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lobekit.cli import terminal
from lobekit.cli.command_apply import write_outputs
from lobekit.cli.matching import open_for
from lobekit.codegen.manifest import FILE_NAME
from lobekit.device import Device
from lobekit.io.model_file import load

ROWS_AT_A_TIME = 256  # a serial line is slow, and the progress bar should move


def find_folder() -> Path:
    """The only generated folder that is here or in build/."""
    patterns = (FILE_NAME, f"*/{FILE_NAME}", f"build/*/{FILE_NAME}")
    found = sorted(path.parent for pattern in patterns for path in Path().glob(pattern))
    if len(found) != 1:
        among = f", among {', '.join(map(str, found))}" if found else ""
        raise ValueError(f"say with --folder which generated folder the device runs{among}")
    return found[0]


def run(
    connection: AbstractContextManager[Device],
    file: Path | None,
    out: Path | None,
    push: Path | None,
    pull: Path | None,
    channels: str | None,
    rate: float | None,
    as_json: bool,
) -> None:
    if file:
        out = out or Path(f"{file.stem}-outputs.csv")
    elif out:
        raise ValueError("there are no outputs to write without a FILE to play")
    if pull:
        terminal.check_output(pull, *filter(None, [file, out]))
    with connection as device:
        recording = open_for(device.model, file, channels, rate) if file else None
        if push:
            device.push(load(push))
        if recording and out:
            write_outputs(device.model, recording, device.stream, out, ROWS_AT_A_TIME)
        if pull:
            device.pull().save(pull)
        status = device.status()

    if as_json:
        report: dict[str, Any] = {"output": out, "model": pull, "device": asdict(status)}
        return terminal.print_json(
            report | (terminal.describe_input(recording) if recording else {})
        )
    if recording:
        terminal.print_input(recording)
        print(f"Wrote {out}")
    print(
        f"The device has taken {status.samples:,} samples and has "
        f"{'' if status.converged else 'not '}converged."
    )
    counts = {
        "rejected samples": status.rejected_samples,
        "saturations": status.saturations,
        "damaged frames": status.damaged_to_device + status.damaged_to_host,
        "retries": status.retries,
    }
    print("  " + ", ".join(f"{count:,} {what}" for what, count in counts.items()))
    if pull:
        print(f"Saved what it has learned as {pull}")
