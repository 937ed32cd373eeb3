"""Checks that generated C and the reference are twins."""

import numpy as np
from sklearn.base import clone

STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror".split()  # noqa: SIM905


def assert_twins(model, samples):
    """Both backends give the same outputs and state, bit for bit. Returns the C model."""
    full_scale = model.full_scale or (4 * abs(samples).max() if samples.dtype.kind == "f" else None)
    c, numpy = (clone(model).set_params(backend=b, full_scale=full_scale) for b in ("c", "numpy"))
    ours, theirs = c.stream_raw(samples), numpy.stream_raw(samples)
    bits = f"u{ours.itemsize}"
    differing = np.flatnonzero((ours.view(bits) != theirs.view(bits)).any(axis=1))
    assert not len(differing), f"row {differing[0]}: {ours[differing[0]]} != {theirs[differing[0]]}"
    assert c.to_bytes() == numpy.to_bytes(), f"{c.state_} != {numpy.state_}"
    return c
