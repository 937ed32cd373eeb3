"""Which module reads a file, with `open_source`, and which writes it, with `writer`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

_TEXT = [".csv", ".tsv", ".txt", ".log", ".dat", ".tab", ".asc"]
_BOTH_WAYS = {".wav": "wav", ".npy": "npy"}
WRITERS = {
    **dict.fromkeys(_TEXT, "text_writer"),
    **dict.fromkeys([".edf", ".bdf"], "edf_writer"),
    **_BOTH_WAYS,
}
READERS = {
    **dict.fromkeys([*_TEXT, ".lvm"], "text"),
    **dict.fromkeys([".edf", ".bdf"], "edf"),
    **_BOTH_WAYS,
    **dict.fromkeys([".fif", ".set", ".vhdr"], "mne"),
    ".xdf": "xdf",
    ".hea": "wfdb",
    ".mat": "mat",
}
_HEADERS = {".dat": ".hea", ".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
_EXTRAS = {"mne": "mne", "pyxdf": "xdf", "wfdb": "wfdb"}  # by the library that each installs


def main_file(path: Path) -> Path:
    """The header that describes this file, if there is one beside it; or else the file."""
    header = path.with_suffix(_HEADERS.get(path.suffix.lower(), path.suffix))
    return header if header.exists() else path


def all_files(path: Path) -> list[Path]:
    """The file, or else a header and the files that it describes."""
    header = main_file(path) if path.is_file() else path
    parts = (header.with_suffix(end) for end in _HEADERS if _HEADERS[end] == header.suffix.lower())
    return [header, *filter(Path.exists, parts)]


def format_of(path: Path, modules: dict[str, str]) -> ModuleType:
    suffix = ".fif" if path.name.endswith(".fif.gz") else path.suffix.lower()
    if suffix not in modules:
        raise ValueError(f"unknown kind of file; the name must end in {', '.join(modules)}")
    try:
        return import_module(f"lobekit.io.{modules[suffix]}")
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        raise ValueError(
            f'{suffix} files need {error.name}; run pip install "lobekit[{extra}]"'
        ) from None


def check_rate(rate: float | None) -> float | None:
    if rate is not None and not 0 < rate <= 1e9:
        raise ValueError(f"the sample rate must be above 0 and at most 1e9 Hz, not {rate}")
    return None if rate is None else float(rate)
