"""The options that several commands take, and the estimator that they describe."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import lobekit

ESTIMATORS = {
    "ica": "OnlineICA",
    "lca": "LCA",
    "ccipca": "CCIPCA",
    "infomax": "Infomax",
    "clean": "AutoCleaner",
    "foetal": "FoetalMonitor",
    "vibration": "VibrationMonitor",
}


def option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


RECORDING = "A recording, such as a CSV, EDF, WAV or NPY file."
File = Annotated[Path, argument("FILE", RECORDING)]
Model = Annotated[Path, argument("MODEL", "A model that `fit` wrote.")]
Folder = Annotated[Path, argument("DIR", "A folder that `generate` wrote.")]
Json = Annotated[bool, option("--json", help="Print the result as JSON.")]
Channels = Annotated[
    str | None, option(metavar="LIST", help="Names, numbers from 0 and ranges: 0-3,Fz.")
]
Rate = Annotated[float | None, option(metavar="HZ", help="The sample rate; overrides the file's.")]
Input = Annotated[
    Path | None, option("--input", metavar="FILE", help="A recording. Default: made-up signals.")
]
Board = Annotated[
    str | None,
    option(metavar="NAME", help="A board, or its .toml file. Default: by the folder's target."),
]
Compiler = Annotated[
    str | None, option(metavar="NAME", help="gcc, clang or zig. Default: the first installed.")
]
Baud = Annotated[int, option(metavar="N", help="The serial line's speed. Default: 115200.")]
Exclude = Annotated[
    str | None,
    option(metavar="LIST", help="Output the channels less these components: 0,3, none or off."),
]
ExcludeLike = Annotated[
    list[str] | None, option(metavar="CHANNEL", help="Exclude the component most like a channel.")
]
ExcludeBeat = Annotated[
    str | None, option(metavar="LOW-HIGH", help="Exclude what beats so many times a minute.")
]

# What describes a learner. None leaves the choice to the estimator.
Algorithm = Annotated[
    Literal["ica", "lca", "ccipca", "infomax", "clean", "foetal", "vibration"] | None,
    option(help="The learner or the whole job. Default: ica."),
]
Dtype = Annotated[
    Literal["f32", "fixed", "f64"] | None, option(help="The number format. Default: f32.")
]
Components = Annotated[
    int | None, option("--components", "-c", metavar="N", help="Default: one for each channel.")
]
Highpass = Annotated[float | None, option(metavar="HZ", help="Remove what is slower.")]
Lowpass = Annotated[float | None, option(metavar="HZ", help="Remove what is faster.")]
Notch = Annotated[float | None, option(metavar="HZ", help="Remove mains hum: 50 or 60.")]
FullScale = Annotated[
    float | None,
    option(metavar="X", help="Fixed point: the input at the ADC's rail. Default: from the data."),
]
Settings = Annotated[
    list[str] | None,
    option("--set", metavar="NAME=VALUE", help="Any other parameter of the estimator."),
]


def estimator(
    algorithm: str | None,
    settings: Sequence[str] | None = None,
    saved: Path | None = None,
    **options: Any,
) -> Any:
    """The estimator that the options describe, or the saved one."""
    given = {name: value for name, value in options.items() if value is not None}
    given |= dict(map(_parse_setting, settings or ()))
    if saved is None:
        return getattr(lobekit, ESTIMATORS[algorithm or "ica"])().set_params(**given)
    if fixed := [*given, *(["algorithm"] if algorithm else [])]:
        raise ValueError(f"{saved} has its {' and '.join(fixed)} already; fit afresh instead")
    return lobekit.load(saved)


def _parse_setting(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, got {setting!r}")
    try:
        return name, None if text == "None" else json.loads(text.lower())
    except ValueError:
        return name, text
