"""`lobekit fit`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lobekit
from lobekit.cli import terminal
from lobekit.cli.excerpt import last_rows, most_rows, recent_rows
from lobekit.cli.exclusion import Exclusion, describe_outputs
from lobekit.cli.matching import open_for
from lobekit.estimators.estimator import Array, Estimator
from lobekit.estimators.quantizer import choose_full_scale, peak
from lobekit.io.model_file import load
from lobekit.io.reading import RecordingStream, open_recording
from lobekit.summary import Component, summarize

LEARNERS = {"ica": "OnlineICA", "lca": "LCA", "ccipca": "CCIPCA", "infomax": "Infomax"}
MOST_TABLE_ROWS = 32


def learner(
    algorithm: str | None,
    settings: Sequence[str] | None = None,
    saved: Path | None = None,
    **options: Any,
) -> Estimator:
    """The estimator that the options describe, or the saved one."""
    given = {name: value for name, value in options.items() if value is not None}
    given |= dict(map(_parse_setting, settings or ()))
    if saved is None:
        return getattr(lobekit, LEARNERS[algorithm or "ica"])().set_params(**given)
    if fixed := [*given, *(["algorithm"] if algorithm else [])]:
        raise ValueError(f"{saved} has its {' and '.join(fixed)} already; fit afresh instead")
    return load(saved)


def _parse_setting(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, got {setting!r}")
    try:
        return name, None if text == "None" else json.loads(text.lower())
    except ValueError:
        return name, text


def default_output(file: Path) -> Path:
    """Named after the recording. It may replace an earlier model, but no archive of the user's."""
    out = Path(f"{file.stem}.npz")
    if out.exists():
        try:
            load(out)
        except ValueError:
            raise ValueError(
                f"{out} exists and does not load as a model; name the output with -o"
            ) from None
    return out


def run(
    model: Estimator,
    file: Path,
    out: Path,
    exclusion: Exclusion,
    channels: str | None,
    rate: float | None,
    as_json: bool,
) -> None:
    terminal.check_output(out, file)
    if model.__sklearn_is_fitted__():
        recording = open_for(model, file, channels, rate)
        model.resume().restart_filters()
    else:
        recording = open_recording(file, channels, rate or model.sample_rate)
        _prepare(model, recording)
    width = len(recording.channels)
    recent, _ = last_rows(_learning(model, recording), most_rows(width))
    if not model.channels_:
        model.channels_, model.units_ = recording.channels, recording.units
    exclusion.impose(model, recent)
    model.save(out)

    components = summarize(model, recent)
    if as_json:
        return terminal.print_json(
            {
                "model": out,
                "estimator": type(model).__name__,
                "dtype": model.dtype,
                **terminal.describe_input(recording),
                "full_scale": model.full_scale_,
                "saturations": model.saturations_,
                "converged": model.converged_,
                "exclude": model.exclude,
                "components": [asdict(component) for component in components],
            }
        )
    terminal.print_input(recording)
    print()
    print_components(model, components)
    if len(recent) < recording.samples:
        print(f"(over the last {len(recent):,} samples)")
    print()
    print_verdict(model)
    print(f"Saved {out}, which gives {describe_outputs(model)}")
    choice = ["--channels", channels] if channels else []
    choice += ["--rate", f"{rate:.10g}"] if rate else []
    generate = [("generate", out, "--target", "cortex-m4")] if model.dtype != "f64" else []
    terminal.suggest(("plot", out, file, *choice), *generate)


def _prepare(model: Estimator, recording: RecordingStream) -> None:
    """Set what only the recording can tell."""
    model.sample_rate = recording.sample_rate
    if not model.sample_rate and (model.highpass or model.lowpass or model.notch):
        raise ValueError(f"filters need the sample rate, which {recording.path} lacks; give --rate")
    if model.dtype == "fixed" and model.full_scale is None:
        blocks = terminal.tracked(recording, "Finding the peak")
        model.full_scale = choose_full_scale(max(map(peak, blocks)))
    sizes = (getattr(model, name, None) for name in ("n_components", "n_dimensions"))
    if any(isinstance(size, float) for size in sizes):  # a share of the variance
        model.fit(recent_rows(recording)).reset()


def _learning(model: Estimator, recording: RecordingStream) -> Iterator[Array]:
    for block in terminal.tracked(recording, "Learning"):
        model.partial_fit(block)
        yield block


def print_components(model: Estimator, components: Sequence[Component]) -> None:
    unit = "Hz" if model.sample_rate else "/sample"
    rows = [
        (
            str(index),
            f"{each.variance_share:.1%}",
            f"{each.kurtosis:.1f}",
            f"{float(f'{each.main_frequency:.3g}'):g} {unit}",
            each.strongest_channel,
            f"{each.beats_per_minute:.0f}" if each.beats_per_minute else "",
        )
        for index, each in enumerate(components[:MOST_TABLE_ROWS])
    ]
    header = ("component", "variance", "kurtosis", "main frequency", "strongest in", "beats/min")
    width = len(header) if any(row[-1] for row in rows) else -1
    terminal.print_table(header[:width], [row[:width] for row in rows])
    if len(components) > len(rows):
        print(f"and {len(components) - len(rows)} more, which --json lists")


def print_verdict(model: Estimator) -> None:
    learned = f"{type(model).__name__} ({model.dtype})"
    if model.converged_:
        print(f"{learned} converged within {model.n_samples_seen_:,} samples.")
    else:
        print(
            f"{learned} has not converged after {model.n_samples_seen_:,} samples. "
            "Give it more with --resume, or let the device go on learning."
        )
    if model.dtype == "fixed" and model.full_scale_:
        print(f"Full scale is ±{model.full_scale_:g}, in the input's units.")
    if model.saturations_:
        print(f"{model.saturations_:,} values were at the rails; raise --full-scale.")
