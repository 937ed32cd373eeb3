"""An output that the user did not name replaces only one that came from the same input."""

import hashlib
from pathlib import Path

from lobekit.io.formats import all_files


def origin_of(*inputs: Path | str | None) -> str:
    """A digest of these files' contents and earlier origins, for an output to carry as text."""
    digest = hashlib.sha256()
    for each in filter(None, inputs):
        parts = map(_file_digest, all_files(each)) if isinstance(each, Path) else [each]
        digest.update("".join(parts).encode())
    return digest.hexdigest()[:32]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_unnamed(out: Path, origin: str | None) -> None:
    if out.is_file() and not (origin and origin.encode() in out.read_bytes()):
        raise ValueError(f"{out} exists and came from other input; name the output with -o")
