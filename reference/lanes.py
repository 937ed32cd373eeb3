"""Float sums in an order that vector units take quickly. The C twin is the `inner` kernel."""

import numpy as np

from lobekit.reference.formats import Format, Values

LANES = 8


def lane_sum(terms: Values) -> Values:
    """Each lane adds every eighth term, then halves are added, and then what is left over."""
    whole = terms.shape[-1] // LANES * LANES
    if whole:
        rows = terms[..., :whole].reshape(*terms.shape[:-1], -1, LANES)
        lanes = np.add.accumulate(rows, -2).take(-1, -2)
        while half := lanes.shape[-1] // 2:
            lanes = lanes[..., :half] + lanes[..., half:]
        terms = np.concatenate([lanes, terms[..., whole:]], -1)
    return np.add.accumulate(terms, -1).take(-1, -1)


def inner(f: Format, a: Values, b: Values, shift: int = 0) -> Values:
    """`f.dot`, with floats summed by lanes."""
    return f.dot(a, b, shift) if f.fixed else f.shift(lane_sum(a * b), shift)
