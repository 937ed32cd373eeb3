"""The command line. Each command is a module that imports its work late, so --help is instant."""

import io
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from lobekit.cli.startup import import_estimators

COMMANDS = (
    "demo",
    "fit",
    "apply",
    "clean",
    "plot",
    "generate",
    "verify",
    "profile",
    "firmware",
    "stream",
)

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  lobekit {line}" for line in lines)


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
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Source separation and feature learning that keep learning on a microcontroller."""


def _after_imports(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        if "sklearn" not in sys.modules:
            import_estimators()
        command(**arguments)

    return run


for name in COMMANDS:
    module = import_module(f"{__name__}.{name}")
    app.command(name, epilog=_examples(*module.EXAMPLES))(_after_imports(module.command))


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
