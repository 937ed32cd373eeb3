"""Turns a model that separates into one that cleans, and back."""

from collections.abc import Sequence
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

    The cleaner starts from `mixing`, if given, in stored inputs for each unit of a component.
    """
    learner = pipeline.learner
    if exclude is None:
        return learner, learner.take(state)
    if not any(stage.normalises for stage in learner.stages):
        raise ValueError("exclude needs a model that whitens")
    mask = _mask(exclude, learner.outputs)
    component_bits = int(learner.output_unit(1)).bit_length() - 1
    cleaner = Cleaner(learner.outputs, learner.inputs, component_bits)
    cleaning = Pipeline(learner.dtype, (*learner.stages, cleaner))
    state = cleaning.take(state)
    part, f = state["cleaner"], cleaning.format
    part["excluded"] = mask
    if mixing is not None and mixing.any():
        mixing = mixing.T * cleaning.output_unit(1)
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
