"""Sums float32 rows and their products in float64, in C or with the same bits in NumPy.

BLAS is made for wide matrices, and on a recording's few columns it takes over twice as long.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import cffi
import numpy as np
from numpy.typing import NDArray

from lobekit.codegen import library

Array = NDArray[Any]
Summer = Callable[[Array, Array], tuple[Array, Array]]

ROWS, COLUMNS = 48, 8  # of a panel

_ffi = cffi.FFI()
_ffi.cdef("""
    void add_moments(void *products, void *sums, void *room, void *xs, void *origin,
                     long long rows, int size, int side);
""")


def in_numpy(rows: Array, origin: Array) -> tuple[Array, Array]:
    """The sums of the products of the rows less the origin, and their own sums."""
    products, sums = np.zeros((len(origin), len(origin))), np.zeros(len(origin))
    for row in (rows - origin).astype(np.float64):
        products += row[:, None] * row
        sums += row
    return products, sums


@cache
def compiled() -> Summer:
    loaded = library.load(_ffi, "moments", _sources, fuse=True)

    def in_c(rows: Array, origin: Array) -> tuple[Array, Array]:
        size = len(origin)
        side = -(-size // COLUMNS) * COLUMNS
        products, sums, room = np.zeros((side, side)), np.zeros(side), np.zeros(ROWS * side + 8)
        arrays = products, sums, room, np.ascontiguousarray(rows), origin
        loaded.add_moments(*map(_ffi.from_buffer, arrays), len(rows), size, side)
        lower = products[:size, :size]
        return np.where(np.tri(size, dtype=bool), lower, lower.T), sums[:size]

    return in_c


def _sources() -> dict[str, str]:
    from lobekit.codegen.render import environment

    template = environment("model").get_template("host/moments.c.j2")
    return {"run.c": template.render(rows=ROWS, columns=COLUMNS)}
