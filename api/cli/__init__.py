"""The command line's grammar. Each command imports its work late, so that --help is instant."""

import io
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def _argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  lobekit {line}" for line in lines)


_FILE = "A CSV, TSV, TXT, WAV, EDF, BDF or NPY recording."
File = Annotated[Path, _argument("FILE", _FILE)]
Model = Annotated[Path, _argument("MODEL", "A model that `fit` wrote.")]
Folder = Annotated[Path, _argument("DIR", "A folder that `generate` wrote.")]
Json = Annotated[bool, _option("--json", help="Print the result as JSON.")]
Channels = Annotated[
    str | None, _option(metavar="LIST", help="Names, numbers from 0 and ranges: 0-3,Fz.")
]
Rate = Annotated[float | None, _option(metavar="HZ", help="The sample rate; overrides the file's.")]
Input = Annotated[
    Path | None, _option("--input", metavar="FILE", help="A recording. Default: made-up signals.")
]
Board = Annotated[
    str | None,
    _option(metavar="NAME", help="A board, or its .toml file. Default: by the folder's target."),
]
Compiler = Annotated[
    str | None, _option(metavar="NAME", help="gcc, clang or zig. Default: the first installed.")
]
Baud = Annotated[int, _option(metavar="N", help="The serial line's speed. Default: 115200.")]
Exclude = Annotated[
    str | None,
    _option(metavar="LIST", help="Output the channels less these components: 0,3, none or off."),
]
ExcludeLike = Annotated[
    list[str] | None, _option(metavar="CHANNEL", help="Exclude the component most like a channel.")
]
ExcludeBeat = Annotated[
    str | None, _option(metavar="LOW-HIGH", help="Exclude what beats so many times a minute.")
]

# What describes a learner. None leaves the choice to the estimator.
Algorithm = Annotated[
    Literal["ica", "lca", "ccipca", "infomax"] | None, _option(help="The learner. Default: ica.")
]
Dtype = Annotated[
    Literal["f32", "fixed", "f64"] | None, _option(help="The number format. Default: f32.")
]
Components = Annotated[
    int | None, _option("--components", "-c", metavar="N", help="Default: one for each channel.")
]
Highpass = Annotated[float | None, _option(metavar="HZ", help="Remove what is slower.")]
Lowpass = Annotated[float | None, _option(metavar="HZ", help="Remove what is faster.")]
Notch = Annotated[float | None, _option(metavar="HZ", help="Remove mains hum: 50 or 60.")]
FullScale = Annotated[
    float | None,
    _option(metavar="X", help="Fixed point: the input at the ADC's rail. Default: from the data."),
]
Settings = Annotated[
    list[str] | None,
    _option("--set", metavar="NAME=VALUE", help="Any other parameter of the estimator."),
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("lobekit", version("lobekit"))
        raise typer.Exit


@app.callback(
    epilog=_examples(
        "demo",
        "fit eeg.csv --highpass 1 --notch 50 -o eeg.npz",
        "plot eeg.npz eeg.csv",
        "generate eeg.npz --target cortex-m4 --out build/eeg",
        "verify build/eeg --input eeg.csv",
    )
)
def lobekit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Source separation and feature learning that keep learning on a microcontroller."""


@app.command(epilog=_examples("demo", "demo --out first-try"))
def demo(
    out: Annotated[
        Path, _option("--out", "-o", metavar="DIR", help="Default: lobekit-demo.")
    ] = Path("lobekit-demo"),
    algorithm: Algorithm = None,
    dtype: Dtype = None,
) -> None:
    """Mix signals, separate them, generate C and verify it."""
    from lobekit.cli import command_demo, command_fit

    command_demo.run(out, command_fit.learner(algorithm, dtype=dtype))


@app.command(
    epilog=_examples(
        "fit eeg.edf --channels 0-7 --highpass 1 --lowpass 40 --notch 50 -o eeg.npz",
        "fit ecg.csv --algorithm lca --dtype fixed --highpass 10 --lowpass 100",
        "fit tuesday.edf --resume eeg.npz -o eeg.npz",
    )
)
def fit(
    file: File,
    out: Annotated[
        Path | None, _option("--out", "-o", metavar="MODEL", help="Default: FILE's name, as .npz.")
    ] = None,
    algorithm: Algorithm = None,
    components: Components = None,
    dtype: Dtype = None,
    highpass: Highpass = None,
    lowpass: Lowpass = None,
    notch: Notch = None,
    full_scale: FullScale = None,
    settings: Settings = None,
    exclude: Exclude = None,
    exclude_like: ExcludeLike = None,
    exclude_beat: ExcludeBeat = None,
    channels: Channels = None,
    rate: Rate = None,
    resume: Annotated[
        Path | None, _option(metavar="MODEL", help="Train this model further.")
    ] = None,
    json: Json = False,
) -> None:
    """Learn from a recording, in one pass, and save the model."""
    from lobekit.cli import command_fit
    from lobekit.cli.exclusion import Exclusion

    exclusion = Exclusion(exclude, exclude_like, exclude_beat)
    model = command_fit.learner(
        algorithm,
        settings,
        resume,
        n_components=components,
        dtype=dtype,
        highpass=highpass,
        lowpass=lowpass,
        notch=notch,
        full_scale=full_scale,
    )
    command_fit.run(
        model, file, out or command_fit.default_output(file), exclusion, channels, rate, json
    )


@app.command(
    epilog=_examples(
        "apply eeg.npz eeg.edf -o components.csv",
        "apply eeg.npz eeg.edf --exclude-like Fp1 -o clean.edf",
        "apply eeg.npz eeg.edf --learn -o live.npy",
    )
)
def apply(
    model: Model,
    file: File,
    out: Annotated[Path, _option("--out", "-o", metavar="FILE", help="CSV, WAV, EDF or NPY.")],
    learn: Annotated[
        bool, _option("--learn", help="Go on learning, as a device would. MODEL is not changed.")
    ] = False,
    exclude: Exclude = None,
    exclude_like: ExcludeLike = None,
    exclude_beat: ExcludeBeat = None,
    channels: Channels = None,
    rate: Rate = None,
    json: Json = False,
) -> None:
    """Write a model's outputs for a recording."""
    from lobekit.cli import command_apply
    from lobekit.cli.exclusion import Exclusion

    exclusion = Exclusion(exclude, exclude_like, exclude_beat)
    command_apply.run(model, file, out, learn, exclusion, channels, rate, json)


View = Literal[
    "signals", "cleaning", "spectra", "mixing", "convergence", "lobes", "filters", "hits"
]


@app.command(
    epilog=_examples(
        "plot eeg.npz eeg.edf --start 75 --duration 10",
        "plot eeg.npz eeg.edf --view cleaning --exclude 0 -o blinks.pdf",
        "plot eeg.npz --view mixing --show",
    )
)
def plot(
    model: Model,
    file: Annotated[Path | None, _argument("FILE", _FILE)] = None,
    view: Annotated[View | None, _option(help="Default: signals, or mixing with no FILE.")] = None,
    out: Annotated[
        Path | None,
        _option("--out", "-o", metavar="FILE", help="PNG, SVG or PDF. Default: MODEL-VIEW.png."),
    ] = None,
    start: Annotated[
        float | None, _option(metavar="S", help="In seconds. Default: the recording's last part.")
    ] = None,
    duration: Annotated[float | None, _option(metavar="S", help="In seconds.")] = None,
    exclude: Exclude = None,
    exclude_like: ExcludeLike = None,
    exclude_beat: ExcludeBeat = None,
    show: Annotated[bool, _option("--show", help="Open a window too.")] = False,
    channels: Channels = None,
    rate: Rate = None,
) -> None:
    """Draw what a model found."""
    from lobekit.cli import command_plot
    from lobekit.cli.exclusion import Exclusion

    exclusion = Exclusion(exclude, exclude_like, exclude_beat)
    command_plot.run(model, file, view, out, start, duration, exclusion, show, channels, rate)


@app.command(
    epilog=_examples(
        "generate eeg.npz --target cortex-m4 --name eeg --out build/eeg",
        "generate --inputs 8 --dtype fixed --rate 250 --highpass 1 --name blank",
    )
)
def generate(
    model: Annotated[
        Path | None, _argument("MODEL", "A model that `fit` wrote; or give --inputs.")
    ] = None,
    out: Annotated[
        Path | None, _option("--out", "-o", metavar="DIR", help="Default: build/NAME.")
    ] = None,
    name: Annotated[
        str | None, _option("--name", metavar="NAME", help="The C prefix. Default: MODEL's name.")
    ] = None,
    target: Annotated[
        str,
        _option(
            metavar="CORE",
            help="portable (the default), host, aarch64, or cortex-m0, -m3, -m4, -m7, -m33, -m55.",
        ),
    ] = "portable",
    ecosystem: Annotated[
        str | None,
        _option(metavar="NAME", help="Only one of arduino, cmake, esp-idf, platformio, zephyr."),
    ] = None,
    overwrite: Annotated[
        bool, _option("--overwrite", help="Replace files that were edited or added by hand.")
    ] = False,
    exclude: Exclude = None,
    inputs: Annotated[
        int | None,
        _option(metavar="N", help="A blank model of N channels, set by the options below."),
    ] = None,
    algorithm: Algorithm = None,
    components: Components = None,
    dtype: Dtype = None,
    rate: Annotated[float | None, _option(metavar="HZ", help="The sample rate.")] = None,
    highpass: Highpass = None,
    lowpass: Lowpass = None,
    notch: Notch = None,
    full_scale: Annotated[
        float | None, _option(metavar="X", help="Fixed point: the input at the ADC's rail.")
    ] = None,
    settings: Settings = None,
    json: Json = False,
) -> None:
    """Write a folder of C that starts where the model is."""
    from lobekit.cli import command_fit, command_folder
    from lobekit.cli.exclusion import Exclusion

    if model is None and inputs is None:
        raise ValueError("give a MODEL, or --inputs for a blank one")
    learner = command_fit.learner(
        algorithm,
        settings,
        model,
        n_components=components,
        dtype=dtype,
        sample_rate=rate,
        highpass=highpass,
        lowpass=lowpass,
        notch=notch,
        full_scale=full_scale,
    )
    Exclusion(exclude).impose(learner)
    name = command_folder.default_name(model) if name is None else name
    command_folder.generate(learner, out, name, target, inputs, ecosystem, overwrite, json)


@app.command(
    epilog=_examples("verify build/eeg", "verify build/eeg --board mps2-an386 --input eeg.csv")
)
def verify(
    folder: Folder,
    board: Board = None,
    file: Input = None,
    samples: Annotated[
        int | None, _option(metavar="N", help="How many. Default: all of FILE, or 1000.")
    ] = None,
    compiler: Compiler = None,
    channels: Channels = None,
    rate: Rate = None,
    json: Json = False,
) -> None:
    """Check that generated C gives the reference's bits."""
    from lobekit.cli import command_folder

    command_folder.verify(folder, board, file, samples, compiler, channels, rate, json)


@app.command(epilog=_examples("profile build/eeg", "profile build/eeg --clock 64 --json"))
def profile(
    folder: Folder,
    clock: Annotated[
        float | None, _option(metavar="MHZ", help="Default: that of the core's usual board.")
    ] = None,
    core: Annotated[
        str | None, _option(metavar="NAME", help="Such as cortex-m4. Default: the folder's target.")
    ] = None,
    file: Input = None,
    samples: Annotated[int, _option(metavar="N", help="How many. Default: 1000.")] = 1000,
    compiler: Compiler = None,
    channels: Channels = None,
    rate: Rate = None,
    json: Json = False,
) -> None:
    """Measure instructions, memory and the highest sample rate."""
    from lobekit.cli import command_folder

    command_folder.profile(folder, clock, core, file, samples, compiler, channels, rate, json)


@app.command(epilog=_examples("firmware build/eeg --board netduinoplus2"))
def firmware(
    folder: Folder,
    board: Board = None,
    out: Annotated[
        Path | None, _option("--out", "-o", metavar="DIR", help="Default: build/ in the folder.")
    ] = None,
    sensor: Annotated[
        Path | None, _option(metavar="FILE", help="A C file that defines read_sensor.")
    ] = None,
    baud: Baud = 115_200,
    compiler: Compiler = None,
    json: Json = False,
) -> None:
    """Build the streaming application as ELF, BIN and HEX."""
    from lobekit.cli import command_folder

    command_folder.firmware(folder, board, out, sensor, baud, compiler, json)


@app.command(
    epilog=_examples(
        "stream eeg.csv --folder build/eeg --emulate mps2-an386 -o live.csv",
        "stream eeg.csv --port /dev/ttyACM0 -o live.csv --pull learned.npz",
        "stream --port COM3 --pull learned.npz",
    )
)
def stream(
    file: Annotated[Path | None, _argument("FILE", _FILE)] = None,
    folder: Annotated[
        Path | None,
        _option(
            metavar="DIR", help="What the device runs. Default: the one generated folder in build/."
        ),
    ] = None,
    port: Annotated[str | None, _option(metavar="NAME", help="The device's serial port.")] = None,
    emulate: Annotated[
        str | None, _option(metavar="BOARD", help="Emulate this board instead.")
    ] = None,
    out: Annotated[
        Path | None,
        _option("--out", "-o", metavar="FILE", help="The outputs. Default: FILE-outputs.csv."),
    ] = None,
    push: Annotated[
        Path | None, _option(metavar="MODEL", help="First give the device this model's state.")
    ] = None,
    pull: Annotated[
        Path | None, _option(metavar="MODEL", help="Last, save what the device has learned.")
    ] = None,
    baud: Baud = 115_200,
    timeout: Annotated[
        float, _option(metavar="S", help="How long to wait for a reply. Default: 5.")
    ] = 5,
    compiler: Compiler = None,
    channels: Channels = None,
    rate: Rate = None,
    json: Json = False,
) -> None:
    """Play a recording through a device, real or emulated."""
    from lobekit.cli import command_stream
    from lobekit.device import connect

    if not timeout > 0:
        raise ValueError(f"--timeout must be positive, got {timeout:g}")
    if not (file or push or pull):
        raise ValueError("give a FILE to play, --push or --pull")
    folder = folder or command_stream.find_folder()
    connection = connect(folder, port, emulate, baud, compiler=compiler, timeout=timeout)
    command_stream.run(connection, file, out, push, pull, channels, rate, json)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An error or a warning is one line on stderr."""
    words = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain("warning", str(message))
        try:
            return app(words or ["--help"], prog_name="lobekit", standalone_mode=False) or 0
        except typer.TyperException as error:
            _complain("error", f"{error.format_message()} See --help.")
            return 2
        except (ValueError, OSError, RuntimeError, MemoryError) as error:
            _complain("error", _reason(error))
            return 1


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def _complain(kind: str, message: str) -> None:
    print(f"lobekit: {kind}:", " ".join(message.split()), file=sys.stderr)
