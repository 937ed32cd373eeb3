"""Turns a model that separates into one that cleans, and back."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lobekit.estimators.backends import shared_pipeline
from lobekit.reference.cleaner import MIXING_LIMIT, SLOWEST, Cleaner
from lobekit.reference.following import Choice
from lobekit.reference.formats import clip
from lobekit.reference.pipeline import Pipeline, View
from lobekit.reference.stage import State

Exclude = Sequence[int] | NDArray[np.integer[Any]] | None


def excluding(
    pipeline: Pipeline, state: State, exclude: Exclude, mixing: NDArray[Any] | None = None
) -> tuple[Pipeline, State]:
    """A copy that leaves these components out of the channels or, for None, gives components.

    The cleaner starts from `mixing`, if given, in the user's units for each unit of a component.
    """
    stages = tuple(stage for stage in pipeline.stages if not isinstance(stage, Cleaner))
    components, f = pipeline.plan.named["components"], pipeline.format
    if exclude is None:
        learner = shared_pipeline(pipeline.dtype, stages, components.name, pipeline.input_unit)
        return learner, learner.take(state)
    if not components.is_standardised(f):
        raise ValueError("exclude needs a model that whitens")
    mask, bits = mask_of(exclude, components.size), int(components.unit(f)).bit_length() - 1
    reads = ("components", "channels")
    cleaner = Cleaner(components.size, pipeline.inputs, bits, reads=reads, gives="cleaned")
    cleaning = shared_pipeline(pipeline.dtype, (*stages, cleaner), "cleaned", pipeline.input_unit)
    state = cleaning.take(state)
    part = state["cleaner"]
    if mixing is not None and mixing.any():
        part["mixing"] = _stored(cleaning, mixing.T)
        if cleaner.cools:
            part["cooling"] = f.rate(1 - SLOWEST)
    cleaner.follower(f).choose(part, mask, View(cleaning, state))
    return cleaning, state


def excluded_patterns(pipeline: Pipeline, state: State) -> NDArray[Any]:
    """A row for each excluded source that has been seen, in the user's units."""
    part = state["cleaner"]
    patterns = part["patterns"][(part["choices"] > 0) & part["patterns"].any(axis=1)]
    return patterns / _unit(pipeline)


def seek(pipeline: Pipeline, state: State, patterns: NDArray[Any]) -> None:
    """Exclude whichever components have these patterns, now or later, and no others."""
    cleaner, part, view = pipeline.plan.output.stage, state["cleaner"], View(pipeline, state)
    follower = cleaner.follower(pipeline.format)
    follower.choose(part, np.zeros(cleaner.inputs, bool), view)
    if patterns.shape[1] == pipeline.inputs:
        for i, pattern in enumerate(_stored(pipeline, patterns[: cleaner.inputs])):
            part["choices"][i], part["patterns"][i] = Choice.BY_PATTERN, pattern
            follower.look(part, i, view)


def _unit(pipeline: Pipeline) -> Any:
    return pipeline.output_unit(np.array(pipeline.input_unit))


def _stored(pipeline: Pipeline, patterns: NDArray[Any]) -> NDArray[Any]:
    stored = patterns * _unit(pipeline)
    return clip(np.rint(stored), MIXING_LIMIT) if pipeline.format.fixed else stored


def mask_of(exclude: Any, components: int) -> NDArray[np.bool_]:
    if not isinstance(exclude, list | tuple | range | np.ndarray):
        raise ValueError(f"exclude must be a list of component numbers, got {exclude!r}")
    for number in exclude:
        is_whole = isinstance(number, Integral) and not isinstance(number, bool)
        if not (is_whole and 0 <= int(number) < components):
            raise ValueError(f"cannot exclude {number!r}: components are 0 to {components - 1}")
    mask = np.zeros(components, bool)
    mask[list(exclude)] = True
    return mask
