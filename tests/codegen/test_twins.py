import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from twins import assert_twins
from zoo import DEVICE_FORMATS, FULL_SCALE, LEARNERS, MODELS, build, rough_signal

import lobekit
from lobekit.metrics import laplace_mixture


@pytest.mark.parametrize(
    "dtype", [pytest.param("f64", marks=pytest.mark.sampled(3)), *DEVICE_FORMATS]
)
@pytest.mark.parametrize("name", MODELS)
def test_twins_agree_through_trouble(name, dtype):
    model = build(name, dtype)
    assert_twins(model, rough_signal(model.n_features_in_, calm=200))


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("size", [2, 8, 17, 33, 64])
@pytest.mark.parametrize("learner", ["OnlineICA", "LCA"])
def test_twins_agree_at_each_size(learner, size, dtype):
    samples = laplace_mixture(size, 25 * size + 200, seed=size)[0]
    assert_twins(getattr(lobekit, learner)(dtype=dtype), samples)


@pytest.mark.parametrize("dtype", ["f64", "f32"])
def test_twins_agree_on_many_crowded_lobes(dtype):
    samples = np.random.default_rng(0).laplace(size=(8001, 96))
    samples[:, :3] *= 8  # so that lobes crowd, and are reviewed and re-seeded
    model = assert_twins(lobekit.LCA(96, whiten=False, dtype=dtype), samples)
    printed = lobekit.LCA(96, whiten=False, dtype=dtype, upkeep="none").partial_fit(samples)
    assert not np.array_equal(model.components_, printed.components_)


@st.composite
def cases(draw):
    inputs = draw(st.integers(1, 20))
    model = getattr(lobekit, draw(st.sampled_from(LEARNERS)))(
        n_components=draw(st.none() | st.integers(1, inputs)),
        dtype=draw(st.sampled_from(DEVICE_FORMATS)),
        full_scale=FULL_SCALE,
        sample_rate=1000,
        highpass=draw(st.none() | st.floats(0.1, 20)),
        lowpass=draw(st.none() | st.floats(30, 450)),
        notch=draw(st.none() | st.floats(5, 480)),
    )
    make = draw(st.sampled_from([rough_signal, lambda k, n, s: laplace_mixture(k, 10 * n, s)[0]]))
    samples = make(inputs, 60, draw(st.integers(0, 2**16))) * 10.0 ** draw(st.integers(-4, 4))
    return model, samples, sorted(draw(st.sets(st.integers(1, len(samples) - 1), max_size=8)))


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(cases())
def test_any_size_setting_input_and_chunking(case):
    model, samples, cuts = case
    whole, chunked = assert_twins(model, samples), clone(model)
    outputs = np.concatenate([chunked.stream(chunk) for chunk in np.split(samples, cuts)])
    assert chunked.to_bytes() == whole.to_bytes()
    np.testing.assert_array_equal(outputs, clone(model).stream(samples))
