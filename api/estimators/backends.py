"""Chooses what runs a pipeline: compiled C or the NumPy reference. Both give the same bits."""

import warnings
from collections.abc import Callable
from functools import cache, lru_cache, partial

from lobekit.codegen.fitting import Loops, compiled_loops
from lobekit.codegen.host import HostPipeline, compiled
from lobekit.codegen.library import NoCompilerError
from lobekit.reference.pipeline import Pipeline

Runner = Pipeline | HostPipeline

# Pipelines are frozen, and planning one takes longer than a short fit, so equal ones are shared.
shared_pipeline = lru_cache(maxsize=256)(Pipeline)


def runner(pipeline: Pipeline, backend: str) -> Runner:
    return _in_c(backend, partial(compiled, pipeline)) or pipeline


def loops(backend: str) -> Loops:
    return _in_c(backend, compiled_loops) or Loops()


def _in_c[Built](backend: str, build: Callable[[], Built]) -> Built | None:
    if backend not in ("auto", "c", "numpy"):
        raise ValueError(f"backend must be auto, c or numpy, got {backend!r}")
    if backend == "numpy":
        return None
    try:
        return build()
    except NoCompilerError as error:
        if backend == "c":
            raise
        _warn_once(str(error))
        return None


@cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"lobekit is using NumPy, which is much slower: {reason}", stacklevel=2)
