"""The inner loops of `fit` that NumPy is slow at, for any size. Both classes give the same bits."""

from functools import cache
from typing import Any

import cffi
import numpy as np
from numpy.typing import NDArray

from lobekit.codegen import library

Array = NDArray[Any]

ROWS, COLUMNS = 48, 8  # of a panel

_ffi = cffi.FFI()
_ffi.cdef("""
    void add_moments(void *products, void *sums, void *room, void *xs, void *origin,
                     long long rows, int size, int side);
    void look_up(void *tables, void *choices, void *places, void *values,
                 int entries, int rows, long long columns);
""")


class Loops:
    """In NumPy. All that they take is float32."""

    def moments(self, rows: Array, origin: Array) -> tuple[Array, Array]:
        """The sums of the products of the rows less the origin, and their own sums, in float64."""
        products, sums = np.zeros((len(origin), len(origin))), np.zeros(len(origin))
        for row in (rows - origin).astype(np.float64):
            products += row[:, None] * row
            sums += row
        return products, sums

    def look_up(self, tables: Array, choices: NDArray[np.bool_], places: Array) -> Array:
        """Each row's entries in its choice of table. Places count from the table's middle."""
        entries = tables.shape[1]
        index = (places + entries // 2).clip(0, entries - 1).astype(np.intp)
        return tables.take(index + entries * choices[:, None])


class CompiledLoops(Loops):
    def __init__(self) -> None:
        self._library = library.load(_ffi, "fitting", _sources, fuse=True)

    def moments(self, rows: Array, origin: Array) -> tuple[Array, Array]:
        size = len(origin)
        side = -(-size // COLUMNS) * COLUMNS
        products, sums, room = np.zeros((side, side)), np.zeros(side), np.zeros(ROWS * side + 8)
        arrays = products, sums, room, np.ascontiguousarray(rows), origin
        self._library.add_moments(*map(_ffi.from_buffer, arrays), len(rows), size, side)
        return products[:size, :size], sums[:size]

    def look_up(self, tables: Array, choices: NDArray[np.bool_], places: Array) -> Array:
        values = np.empty(places.shape, np.float32)
        arrays = tables, choices, np.ascontiguousarray(places, np.float32), values
        self._library.look_up(*map(_ffi.from_buffer, arrays), tables.shape[1], *places.shape)
        return values


compiled_loops = cache(CompiledLoops)


def _sources() -> dict[str, str]:
    from lobekit.codegen.render import environment

    template = environment("model").get_template("host/fitting.c.j2")
    return {"run.c": template.render(rows=ROWS, columns=COLUMNS)}
