"""Compiles C for this computer, and keeps the libraries in a cache."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cffi
import platformdirs
from numpy._core._multiarray_umath import __cpu_features__

_FLAGS = ["-std=c99", "-O3", "-shared", "-fPIC", "-fno-math-errno"]
_FLAGS += ["-fwhole-program", "-DENTRY=__attribute__((used))"]  # gcc skips what no entry calls
if platform.machine().lower() in ("x86_64", "amd64"):
    _FLAGS += ["-march=native"]


class NoCompilerError(RuntimeError):
    pass


def find_compiler() -> list[str]:
    """The command of the host's C compiler: $CC, or the first of the usual names."""
    chosen = os.environ.get("CC")
    for command in [shlex.split(chosen)] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise NoCompilerError(
        f"found no C compiler ({chosen or 'cc, gcc or clang'}); install one, "
        "for example with `sudo apt-get install gcc` or `xcode-select --install`"
    )


def cache_folder() -> Path:
    return Path(os.environ.get("LOBEKIT_CACHE") or platformdirs.user_cache_dir("lobekit"))


def load(ffi: cffi.FFI, identity: Any, sources: Callable[[], dict[str, str]], fuse: bool) -> Any:
    """The library made from run.c among the sources, with the functions that it marks ENTRY.

    `fuse` allows fused multiply-adds. In the cache, a library is named by all that decides its
    code, and by its own checksum.
    """
    command = [*find_compiler(), *_FLAGS, f"-ffp-contract={'fast' if fuse else 'off'}"]
    key = _digest(repr((identity, command, _environment_digest())).encode())
    with suppress(OSError):
        for path in cache_folder().glob(f"{key}-*.so"):
            if path.stem == f"{key}-{_digest(path.read_bytes())}":
                return ffi.dlopen(str(path))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built = _compile(command, sources(), Path(scratch))
        with suppress(OSError):  # a read-only cache costs time, nothing else
            return ffi.dlopen(str(_store(built, key)))
        return ffi.dlopen(str(built))


def _compile(command: list[str], sources: dict[str, str], folder: Path) -> Path:
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    command = [*command, "run.c", "-o", "model.so"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise NoCompilerError(f"{command[0]} could not compile the model:\n{result.stderr}")
    return folder / "model.so"


def _store(built: Path, key: str) -> Path:
    """Rename into place, so that other processes see all of the file or none of it."""
    folder, code = cache_folder(), built.read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(code)
    return Path(file.name).replace(folder / f"{key}-{_digest(code)}.so")


@cache
def _environment_digest() -> str:
    """Whatever else decides the machine code: the generator's sources and the processor."""
    from lobekit import c_runtime, codegen, reference

    roots = [Path(package.__path__[0]) for package in (c_runtime, codegen, reference)]
    paths = sorted(p for root in roots for p in root.rglob("*") if p.suffix in (".py", ".h", ".j2"))
    processor = repr((platform.system(), platform.machine(), __cpu_features__))
    return _digest(b"".join([processor.encode(), *(path.read_bytes() for path in paths)]))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
