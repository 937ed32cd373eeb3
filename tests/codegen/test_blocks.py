"""The host responds to blocks of rows at once, with the bits of single steps."""

import numpy as np
import pytest

from lobekit import CCIPCA, LCA, Infomax, OnlineICA
from lobekit.metrics import laplace_mixture

CASES = [
    (OnlineICA(), 1),
    (OnlineICA(3, exclude=[1], sample_rate=250, highpass=1, dtype="fixed", full_scale=256), 5),
    (Infomax(17), 19),
    (LCA(5), 7),
    (CCIPCA(whiten=True, dtype="f64"), 21),
]


@pytest.mark.parametrize(("model", "inputs"), CASES, ids=str)
def test_transform_gives_the_references_bits(model, inputs):
    samples = laplace_mixture(inputs, 3000, seed=0)[0]
    ours = model.partial_fit(samples).transform(samples[:75])
    assert ours.any()
    assert ours.tobytes() == model.set_params(backend="numpy").transform(samples[:75]).tobytes()


@pytest.mark.parametrize("row", [0, 40, 99_999])
def test_a_bad_row_is_named(row):
    samples = np.float32(laplace_mixture(1, 100_000, seed=0)[0])
    model = OnlineICA().partial_fit(samples)
    samples[row] = np.nan
    with pytest.raises(ValueError, match=f"row {row} "):
        model.transform(samples)


def test_cleaning_again_sees_what_has_changed():
    samples = laplace_mixture(3, 4000, seed=0)[0]
    model = OnlineICA().partial_fit(samples[:2000])
    for exclude, more in (([0], 0), ([0], 0), ([1], 0), ([1], 500)):
        model.partial_fit(samples[:more])
        expected = model.excluding(exclude).transform(samples)
        assert np.array_equal(model.clean(samples, exclude), expected)
