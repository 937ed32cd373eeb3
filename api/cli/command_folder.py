"""The commands that make or take a generated folder: generate, verify, profile and firmware."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lobekit import device, profiling, verification
from lobekit.cli import terminal
from lobekit.cli.excerpt import last_rows
from lobekit.cli.matching import open_for
from lobekit.codegen.manifest import MODEL_FILE, Manifest
from lobekit.codegen.project import check_name
from lobekit.estimators.estimator import Array, Estimator
from lobekit.firmware.board import CORES
from lobekit.io import export
from lobekit.io.model_file import load


def default_name(model: Path | None) -> str:
    """The model file's name, if that makes a C prefix."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", model.stem if model else ""))
    try:
        check_name(name)
    except ValueError:
        return "model"
    return name


def generate(
    model: Estimator,
    out: Path | None,
    name: str,
    target: str,
    inputs: int | None,
    ecosystem: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    out = out or Path("build", name)
    export.generate(
        model, out, name, target, n_inputs=inputs, ecosystem=ecosystem, overwrite=overwrite
    )
    made = Manifest.read(out)
    if as_json:
        return terminal.print_json({"folder": out, **asdict(made)})
    print(f"Wrote {out}: {made.inputs} inputs, {made.outputs} outputs, {made.dtype}, for {target}")
    print(f"  Compile {out / 'src' / name}.c and include {name}.h; README.md has an example.")
    steps = ("verify", "profile", "firmware") if target in CORES else ("verify",)
    terminal.suggest(*((step, out) for step in steps))


def verify(
    folder: Path,
    board: str | None,
    file: Path | None,
    samples: int | None,
    compiler: str | None,
    channels: str | None,
    rate: float | None,
    as_json: bool,
) -> None:
    most = verification.MAX_SAMPLES
    # One row too many, so that a longer file is refused and not silently cut short.
    rows = _first_rows(folder, file, most + 1 if samples is None else samples, channels, rate)
    if rows is not None and len(rows) > most:
        raise ValueError(f"verify takes up to {most:,} samples; choose fewer with --samples")
    with terminal.progress_bar("Verifying"):
        report = verification.verify(folder, board, samples if rows is None else rows, compiler)
    if report.ok or as_json:
        _print(report, as_json)
    if not report.ok:
        raise RuntimeError(str(report))


def profile(
    folder: Path,
    megahertz: float | None,
    core: str | None,
    file: Path | None,
    samples: int,
    compiler: str | None,
    channels: str | None,
    rate: float | None,
    as_json: bool,
) -> None:
    rows = _first_rows(folder, file, samples, channels, rate)
    clock_hz = None if megahertz is None else megahertz * 1e6
    with terminal.progress_bar("Profiling"):
        report = profiling.profile(
            folder, rows, clock_hz=clock_hz, core=core, compiler=compiler, steps=samples
        )
    _print(report, as_json)


def firmware(
    folder: Path,
    board: str | None,
    out: Path | None,
    sensor: Path | None,
    baud: int,
    compiler: str | None,
    as_json: bool,
) -> None:
    _print(device.build_firmware(folder, board, out, compiler, sensor=sensor, baud=baud), as_json)


def _first_rows(
    folder: Path, file: Path | None, count: int, channels: str | None, rate: float | None
) -> Array | None:
    if count < 1:
        raise ValueError(f"--samples must be at least 1, got {count}")
    if file is None:
        return None
    Manifest.read(folder)  # says best what is wrong with a folder
    recording = open_for(load(folder / MODEL_FILE), file, channels, rate)
    return last_rows(recording.blocks(), count, stop=count)[0]


def _print(report: Any, as_json: bool) -> None:
    if as_json:
        terminal.print_json(asdict(report))
    else:
        print(report)
