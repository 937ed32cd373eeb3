"""Which module handles which file. Each has `open_source` and `writer`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

MODULES = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".wav": "wav",
    ".edf": "edf",
    ".bdf": "edf",
    ".npy": "npy",
}
_TEXT_ALIASES = (".log", ".dat", ".tab", ".asc")


def format_of(path: Path) -> ModuleType:
    suffix = path.suffix.lower()
    suffix = ".txt" if suffix in _TEXT_ALIASES else suffix
    if suffix not in MODULES:
        raise ValueError(f"unknown kind of file; the name must end in {', '.join(MODULES)}")
    return import_module(f"lobekit.io.{MODULES[suffix]}")


def check_rate(rate: float | None) -> float | None:
    if rate is not None and not 0 < rate <= 1e9:
        raise ValueError(f"the sample rate must be above 0 and at most 1e9 Hz, not {rate}")
    return None if rate is None else float(rate)
