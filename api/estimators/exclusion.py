"""Turns a model that separates into one that cleans, and back."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.cleaner import MIXING_LIMIT, SLOWEST, Cleaner
from lobekit.reference.formats import clip
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

Exclude = Sequence[int] | NDArray[np.integer[Any]] | None


def excluding(
    pipeline: Pipeline, state: State, exclude: Exclude, mixing: NDArray[Any] | None = None
) -> tuple[Pipeline, State]:
    """A copy that leaves these components out of the channels or, for None, gives components.

    The cleaner starts from `mixing`, if given, in the user's units for each unit of a component.
    """
    stages = tuple(stage for stage in pipeline.stages if not isinstance(stage, Cleaner))
    components = pipeline.plan.named["components"]
    if exclude is None:
        learner = replace(pipeline, stages=stages, output=components.name)
        return learner, learner.take(state)
    if not components.is_standardised(pipeline.format):
        raise ValueError("exclude needs a model that whitens")
    mask, bits = _mask(exclude, components.size), int(components.unit(pipeline.format)).bit_length()
    reads = ("components", "channels")
    cleaner = Cleaner(components.size, pipeline.inputs, bits - 1, reads=reads, gives="cleaned")
    cleaning = replace(pipeline, stages=(*stages, cleaner), output="cleaned")
    state = cleaning.take(state)
    part, f = state["cleaner"], cleaning.format
    part["excluded"] = mask
    if mixing is not None and mixing.any():
        mixing = mixing.T * cleaning.output_unit(np.array(cleaning.input_unit))
        part["mixing"] = clip(np.rint(mixing), MIXING_LIMIT) if f.fixed else mixing
        if cleaner.cools:
            part["cooling"] = f.rate(1 - SLOWEST)
    return cleaning, state


def _mask(exclude: Any, components: int) -> NDArray[np.bool_]:
    if not isinstance(exclude, list | tuple | range | np.ndarray):
        raise ValueError(f"exclude must be a list of component numbers, got {exclude!r}")
    for number in exclude:
        is_whole = isinstance(number, Integral) and not isinstance(number, bool)
        if not (is_whole and 0 <= int(number) < components):
            raise ValueError(f"cannot exclude {number!r}: components are 0 to {components - 1}")
    return np.isin(np.arange(components), exclude)
