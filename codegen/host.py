"""Compiles a pipeline for this computer and runs it through cffi."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cffi
import numpy as np
import platformdirs
from numpy._core._multiarray_umath import __cpu_features__
from numpy.typing import NDArray

from lobekit.reference.pipeline import BadSampleError, Pipeline
from lobekit.reference.stage import State

_FLAGS = ["-std=c99", "-O3", "-shared", "-fPIC", "-fno-math-errno"]
if platform.machine().lower() in ("x86_64", "amd64"):
    _FLAGS += ["-march=native", "-mprefer-vector-width=512"]  # or Intel's get half their width

_ffi = cffi.FFI()
_ffi.cdef("""
    long long run(void *state, void *xs, void *ys, void *all, long long rows, int learn);
    long long transform(void *state, void *samples, size_t size, void *input_units,
                        void *output_units, void *outputs, long long rows);
""")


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


class HostPipeline:
    """`Pipeline.run` in C. It keeps no state, and releases the GIL."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._library = _load(pipeline)
        self._run = self._library.run

    def run(
        self, state: State, samples: NDArray[Any], learn: bool = True, signals: bool = False
    ) -> NDArray[Any]:
        """`samples` is C-contiguous, with the pipeline's input type and width."""
        outputs = np.empty((len(samples), self._pipeline.outputs), self._pipeline.output_type)
        buffer = _ffi.from_buffer
        result = np.empty(len(samples), self._pipeline.signals_type) if signals else outputs
        every = buffer(result) if signals else _ffi.NULL
        done = self._run(
            buffer(state), buffer(samples), buffer(outputs), every, len(samples), learn
        )
        if done < 0:
            raise MemoryError("no memory for the model's state")
        if done < len(samples):
            raise BadSampleError(done)
        return result

    def transform(
        self, state: State, samples: NDArray[Any], input_unit: Any, output_unit: Any
    ) -> NDArray[np.float64] | None:
        """Quantize, respond and restore in one go, and leave the state alone.

        That is for fixed point and floats within the rails. For anything else it returns None.
        """
        pipeline, buffer = self._pipeline, _ffi.from_buffer
        is_plain = samples.dtype in (np.float32, np.float64) and samples.flags.c_contiguous
        if not (pipeline.format.fixed and is_plain and _responds_in_blocks(pipeline)):
            return None
        outputs = np.empty((len(samples), pipeline.outputs))
        done = self._library.transform(
            buffer(state),
            buffer(samples),
            samples.itemsize,
            buffer(np.full(pipeline.inputs, input_unit, float)),
            buffer(np.full(pipeline.outputs, output_unit, float)),
            buffer(outputs),
            len(samples),
        )
        return outputs if done == len(samples) else None


def _responds_in_blocks(pipeline: Pipeline) -> bool:
    return "components" in pipeline.plan.named and all(s.period == 1 for s in pipeline.plan.made)


def compiled(pipeline: Pipeline) -> HostPipeline:
    return _compiled(replace(pipeline, input_unit=1))  # one library serves every scale


_compiled = lru_cache(maxsize=64)(HostPipeline)


def _load(pipeline: Pipeline) -> Any:
    """Load from the cache, where a library is named by its inputs and by its own checksum."""
    compiler = find_compiler()
    key = _digest(repr((pipeline.describe(), compiler, _FLAGS, _environment_digest())).encode())
    with suppress(OSError):
        for path in cache_folder().glob(f"{key}-*.so"):
            if path.stem == f"{key}-{_digest(path.read_bytes())}":
                return _ffi.dlopen(str(path))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built = _compile(pipeline, compiler, Path(scratch))
        with suppress(OSError):  # a read-only cache costs time, nothing else
            return _ffi.dlopen(str(_store(built, key)))
        return _ffi.dlopen(str(built))


def _compile(pipeline: Pipeline, compiler: list[str], folder: Path) -> Path:
    from lobekit.codegen.render import Renderer
    from lobekit.codegen.targets import TARGETS

    renderer = Renderer(
        pipeline,
        "model",
        TARGETS["host"],
        largest_offset=_largest(pipeline.state_type)[1],
        in_blocks=_responds_in_blocks(pipeline),
    )
    for name, text in (renderer.sources() | {"run.c": renderer.render("host/run.c.j2")}).items():
        (folder / name).write_text(text, encoding="utf-8")
    fusing = "fast" if pipeline.format.fixed else "off"  # fixed point's bits do not depend on it
    command = [*compiler, *_FLAGS, f"-ffp-contract={fusing}", "run.c", "-o", "model.so"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise NoCompilerError(f"{compiler[0]} could not compile the model:\n{result.stderr}")
    return folder / "model.so"


def _largest(record: np.dtype[Any]) -> tuple[int, int]:
    """The size and the offset of the largest array in a nested record."""
    if record.fields is None:
        return record.itemsize, 0
    inner = [(_largest(field[0]), field[1]) for field in record.fields.values()]
    return max((size, start + offset) for (size, offset), start in inner)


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
