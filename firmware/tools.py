"""Finding and running outside programs."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from .board import CORES

Command = list[str]

_ARM_EXTRA = "pip install 'lobekit[arm]'"
_INSTALL = {
    "aarch64-linux-gnu-gcc": "apt install gcc-aarch64-linux-gnu",
    "clang": "apt install clang",
    "gcc": "apt install gcc",
    "ld.lld": "apt install lld",
    "qemu-aarch64": "apt install qemu-user",
    "renode": "conda install -c conda-forge renode-cli",
    "unicorn": _ARM_EXTRA,
    "ziglang": _ARM_EXTRA,
} | {
    program: f"apt install {package}"
    for core in CORES.values()
    for program, package in core.architecture.packages.items()
}


class ToolError(RuntimeError):
    """A compiler or emulator failed."""


class MissingToolError(ToolError):
    """A compiler or emulator is not installed; the message says how to get it."""


def available(tool: str) -> bool:
    return bool(find_spec(tool) if _INSTALL[tool] == _ARM_EXTRA else shutil.which(tool))


def first_available(*tools: str) -> str:
    for tool in tools:
        if available(tool):
            return tool
    commands = "` or `".join(_INSTALL[tool] for tool in tools)
    raise MissingToolError(f"this needs {' or '.join(tools)}: run `{commands}`")


def python_module(module: str) -> Command:
    # -P keeps files in the working directory from shadowing installed modules.
    return [sys.executable, "-P", "-m", module]


def run(
    command: Sequence[str | Path], what: str, cwd: Path | None = None, timeout: float | None = None
) -> str:
    """Run `command` and return all that it printed. `what` names the job in errors."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{what} did not finish in {timeout:.0f} s") from None
    if done.returncode:
        raise ToolError(f"{what} failed with status {done.returncode}\n{done.stdout}".strip())
    return done.stdout
