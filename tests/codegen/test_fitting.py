"""The inner loops of `fit` give the same bits in C and in NumPy."""

import numpy as np
import pytest

from lobekit.codegen.fitting import Loops, compiled_loops


@pytest.mark.parametrize("shape", [(1, 1), (47, 3), (96, 8), (101, 19), (50, 40)])
def test_moments(shape):
    rows = np.float32(np.random.default_rng(0).laplace(3, size=shape))
    origin = rows.mean(axis=0) / 2
    products, sums = compiled_loops().moments(np.asfortranarray(rows), origin)
    for ours, theirs in zip((products, sums), Loops().moments(rows, origin), strict=True):
        assert np.array_equal(ours, theirs)
    centred = np.float64(rows - origin)
    np.testing.assert_allclose(products, centred.T @ centred, rtol=1e-12)


@pytest.mark.parametrize("loops", [Loops, compiled_loops])
def test_look_up_holds_the_ends_of_each_table(loops):
    tables = np.float32([[10, 11, 12, 13], [20, 21, 22, 23]])
    places = np.tile(np.float32([-1e30, -2.5, -1.5, -0.5, 0, 1.5, 2, 1e30]), (2, 41))
    found = loops().look_up(tables, np.array([True, False]), places)
    assert np.array_equal(found, np.tile([0, 0, 0, 1, 2, 3, 3, 3], 41) + np.c_[[20, 10]])
