"""An output that the user did not name replaces only one that came from the same input."""

import hashlib
from pathlib import Path


def origin_of(*inputs: Path | str | None) -> str:
    """A digest of these files' contents and earlier origins, for an output to carry as text."""
    digest = hashlib.sha256()
    for each in filter(None, inputs):
        if isinstance(each, Path):
            with each.open("rb") as file:
                each = hashlib.file_digest(file, "sha256").hexdigest()
        digest.update(each.encode())
    return digest.hexdigest()[:32]


def check_unnamed(out: Path, origin: str | None) -> None:
    if out.is_file() and not (origin and origin.encode() in out.read_bytes()):
        raise ValueError(f"{out} exists and came from other input; name the output with -o")
