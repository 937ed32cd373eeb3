"""Chooses what runs a pipeline: compiled C or the NumPy reference. Both give the same bits."""

import warnings
from functools import cache, lru_cache

from lobekit.codegen.host import HostPipeline, NoCompilerError, compiled
from lobekit.reference.pipeline import Pipeline

Runner = Pipeline | HostPipeline

# Pipelines are frozen, and planning one takes longer than a short fit, so equal ones are shared.
shared_pipeline = lru_cache(maxsize=256)(Pipeline)


def runner(pipeline: Pipeline, backend: str) -> Runner:
    if backend not in ("auto", "c", "numpy"):
        raise ValueError(f"backend must be auto, c or numpy, got {backend!r}")
    if backend == "numpy":
        return pipeline
    try:
        return compiled(pipeline)
    except NoCompilerError as error:
        if backend == "c":
            raise
        _warn_once(str(error))
        return pipeline


@cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"lobekit is using NumPy, which is much slower: {reason}", stacklevel=2)
