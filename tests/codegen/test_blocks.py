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
    (LCA(9, whiten="ccipca", dtype="fixed", full_scale=256), 6),
]


@pytest.mark.parametrize(("model", "inputs"), CASES, ids=str)
def test_transform_gives_the_references_bits(model, inputs):
    samples = laplace_mixture(inputs, 3000, seed=0)[0]
    ours = model.set_params(backend="c").partial_fit(samples).transform(samples[:75])
    assert ours.any()
    assert ours.tobytes() == model.set_params(backend="numpy").transform(samples[:75]).tobytes()


def test_fixed_point_is_exact_where_doubles_are_not():
    """Huge terms that cancel, and then sums that saturate."""
    model, random = OnlineICA(dtype="fixed", backend="c").start(4), np.random.default_rng(0)
    half = random.integers(2**27, 2**28, (2, 4))
    model.state_["ica"]["columns"], model.state_["ica"]["gains"] = np.r_[half, 1 - half], 4
    model.state_["centre"]["age"], model.state_["centre"]["mean"] = 9, [1, 3, 5, 7]
    samples = np.tile(random.integers(-(2**22), 2**22, (200_000, 2)), 2)
    samples[:100, 0] = 0
    stepped = model.signals(samples)["components"]
    assert abs(stepped).max() == 2048
    assert np.array_equal(model.transform(samples), stepped)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_fixed_point_rounds_and_clips_as_quantize_does(precision):
    model = OnlineICA(dtype="fixed", backend="c", full_scale=2**23)
    samples = precision(np.rint(200 * laplace_mixture(4, 1000, seed=0)[0]) / 2)  # half are ties
    model.partial_fit(samples)
    assert np.array_equal(model.transform(samples), model.transform(model.quantize(samples)))
    samples[500, 1] = -(2**24)
    with pytest.warns(UserWarning, match="1 values were clipped"):
        assert np.array_equal(model.transform(samples), model.transform(model.quantize(samples)))
    model.freeze().stream(samples)
    assert model.saturations_ == 1


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize("row", [0, 40, 99_999])
def test_a_bad_row_is_named(row, dtype):
    samples = np.float32(laplace_mixture(4, 100_000, seed=0)[0])
    model = OnlineICA(dtype=dtype, full_scale=256).partial_fit(samples)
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
