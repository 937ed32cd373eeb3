"""How far LCA's lobes can be trusted. The C twin is codegen/templates/stages/reliability.c.j2.

Sources are orthogonal in white space and nothing makes the lobes so: their overlaps measure their
errors. That holds only for peaked sources, so the shape of each output is watched too, as the mean
deviation of its magnitude over its mean magnitude. That ratio needs no squares and has no scale.
"""

import numpy as np

from lobekit.reference.formats import Values, divide
from lobekit.reference.lobes import Lobes
from lobekit.reference.stage import COUNT_LIMIT, Field, State

PEAKED = 0.625  # the ratio is 0.5 for a uniform output, 0.605 if Gaussian and 0.736 if Laplace
MOST_ROUNDS = 2048  # of looks at each output; the means remember half as many
EMPTY_BITS = 3  # an output 2**this times smaller than the largest has no source
TRUSTED = 0.15  # radians


def fields(lobes: Lobes) -> list[Field]:
    means: list[Field] = [(name, lobes.f.real, (lobes.c,)) for name in ("sizes", "spreads")]
    return [*means, ("looked", np.uint32, ()), ("rounds", np.uint32, ())]


def look(lobes: Lobes, state: State, responses: Values) -> None:
    """Add one output, each in turn, to its means."""
    i, rounds = int(state["looked"]), int(state["rounds"])
    state["looked"] = (i + 1) % lobes.c
    if i + 1 == lobes.c:
        state["rounds"] = min(rounds + 1, MOST_ROUNDS)
    count, value = rounds // 2 + 1, abs(responses[i])
    for means in (state["sizes"], state["spreads"]):
        step = value - means[i]
        means[i] += divide(step, count) if lobes.f.fixed else step / lobes.f.real(count)
        value = abs(value - means[i])


def errors(lobes: Lobes, state: State) -> Values:
    """Each lobe's estimated error as a signal, in radians up to one."""
    f, sizes = lobes.f, state["sizes"]
    empty = (state["hits"] == 0) | (sizes < f.shift(sizes.max(), -EMPTY_BITS))
    flat = [not (empty[j] or _peaked(lobes, state, j)) for j in range(lobes.c)]
    # One output may have any shape if the others leave it only one direction.
    lost = sum(flat) > lobes.separates
    unknown = [not state["rounds"] or (lost and flat[j]) for j in range(lobes.c)]
    known = [0 if empty[j] else _error(lobes, state, j) for j in range(lobes.c)]
    return f.wide(np.where(unknown, f.signal(1), known))


def _peaked(lobes: Lobes, state: State, j: int) -> bool:
    """Beyond chance, which moves the ratio by about a third of 1 / sqrt(looks)."""
    f, size = lobes.f, state["sizes"][j]
    looks = max(min(int(state["rounds"]), int(state["hits"][j])), 1)
    chance = f.sqrt(f.div(f.wide(1), f.wide(looks)))
    return bool(size > 0 and f.div(state["spreads"][j], size) > f.signal(PEAKED) + chance)


def _error(lobes: Lobes, state: State, j: int) -> Values:
    """What its overlaps show, and at least what its number of hits allows."""
    f = lobes.f
    square = f.div(f.wide(lobes.k - 1), f.wide(2 * min(int(state["hits"][j]), COUNT_LIMIT)))
    if lobes.separates:
        cosines = f.shift(lobes.overlaps(state, j), lobes.cosine_shift)
        cosines[j] = 0
        square = max(square, f.sum(f.mul(cosines, cosines)))
    return f.sqrt(min(square, f.signal(1)))
