"""Arm's CMSIS-DSP sources, fetched from their source distribution into a cache."""

import hashlib
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from lobekit.firmware.tools import run

VERSION = "1.10.3"
_SHA256 = "307d32298faa7c58db912851027fce35f886fec7eb1a27c4b309ce1a97f47519"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "lobekit-benchmarks")


def cmsis_folder() -> Path:
    folder = _CACHE / f"cmsisdsp-{VERSION}"
    if not folder.is_dir():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as scratch:
            download = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", scratch]
            run([*download, "--no-binary=cmsisdsp", f"cmsisdsp=={VERSION}"], "fetching CMSIS-DSP")
            archive = Path(scratch, f"{folder.name}.tar.gz")
            if hashlib.sha256(archive.read_bytes()).hexdigest() != _SHA256:
                raise RuntimeError(f"{archive.name} is not the published file")
            with tarfile.open(archive) as contents:
                contents.extractall(scratch, filter="data")
            Path(scratch, folder.name).rename(folder)
    return folder
