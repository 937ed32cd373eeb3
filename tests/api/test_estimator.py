import numpy as np
import pytest
from zoo import DEVICE_FORMATS, FILTERS, LEARNERS

import lobekit
from lobekit import LCA
from lobekit.estimators.estimator import BLOCK_VALUES
from lobekit.metrics import laplace_mixture

X = laplace_mixture(4, 3000, seed=0)[0] * 1e-5 + 3e-4


@pytest.fixture(
    params=[(name, dtype) for name in LEARNERS for dtype in DEVICE_FORMATS], ids="-".join
)
def model(request):
    name, dtype = request.param
    return getattr(lobekit, name)(dtype=dtype, full_scale=1e-3)


def test_attributes_are_in_the_inputs_units(model):
    outputs = model.fit(X).transform(X)
    expected = (X - model.mean_) @ model.components_.T
    np.testing.assert_allclose(outputs, expected, atol=0.01 * expected.std())
    np.testing.assert_allclose(model.mean_, 3e-4, atol=2e-6)
    np.testing.assert_allclose(model.inverse_transform(outputs), X, atol=3e-7)
    np.testing.assert_allclose(model.condition(X), X - model.mean_, atol=1e-9)


def test_live_outputs_come_before_the_update(model):
    expected = model.fit(X).transform(X[:1])
    np.testing.assert_array_equal(model.stream(X[:1]), expected)


def test_transform_changes_nothing_and_starts_the_filters_afresh(model):
    before = model.set_params(**FILTERS).fit(X).to_bytes()
    assert (
        abs(model.transform(X + 5e-4) - model.transform(X)).max() < 0.02 * model.transform(X).std()
    )
    assert model.to_bytes() == before


def test_freeze_resume_and_reset(model):
    learned = model.fit(X).to_bytes()
    np.testing.assert_array_equal(model.freeze().stream(X), model.transform(X))
    assert model.resume().to_bytes() == learned
    assert model.partial_fit(X).to_bytes() != learned
    assert not model.reset().converged_
    assert model.partial_fit(X).to_bytes() == learned


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [7, BLOCK_VALUES // 4 + 7])
@pytest.mark.parametrize("call", ["fit", "partial_fit", "stream", "transform"])
def test_a_bad_row_is_named_and_nothing_is_lost(model, bad, row, call):
    before, spoiled = model.fit(X).to_bytes(), np.resize(X, (row + 5, 4))
    spoiled[row, 2] = bad
    with pytest.raises(ValueError, match=f"row {row} "):
        getattr(model, call)(spoiled)
    assert (model.to_bytes(), model.n_samples_seen_) == (before, len(X))


@pytest.mark.parametrize("start", [2**16 - 50, 2**24 - 50])
def test_counters_pass_their_landmarks(model, start):
    """Ages and hits stop or halve at 2**24, so none comes near 2**31 or 2**32."""
    model.fit(X)
    for stage, part in model.pipeline_.parts(model.state_):
        for name in ("age", "hits"):
            if stage.fields(model.pipeline_.format) and name in part.dtype.names:
                part[name] = np.array(start, part[name].dtype)
    twin = type(model)(**model.get_params() | {"backend": "numpy"}).start(4)
    twin.load_bytes(model.to_bytes())
    before = model.components_
    assert model.partial_fit(X[:600]).to_bytes() == twin.partial_fit(X[:600]).to_bytes()
    np.testing.assert_allclose(model.components_, before, atol=0.05 * abs(before).max())


@pytest.mark.parametrize("start", [0, 2**31 - 2, 2**32 - 3])
@pytest.mark.parametrize("backend", ["c", "numpy"])
def test_saturation_is_counted_without_wrapping(start, backend):
    model = LCA(dtype="fixed", full_scale=1.0, backend=backend).start(2)
    model.state_["widen"]["saturations"] = start
    model.partial_fit(np.array([[0.5, 7], [-1, 0], [1e30, -1e30], [0.1, 2]]))
    assert model.saturations_ == min(start + 5, 2**32 - 1)


def test_fit_chooses_a_full_scale_and_a_first_chunk_cannot():
    model = LCA(dtype="fixed").fit(X)
    assert abs(X).max() * 2 < model.full_scale_ < abs(X).max() * 8
    with pytest.raises(ValueError, match="needs full_scale"):
        LCA(dtype="fixed").stream(X)
    with pytest.raises(ValueError, match="needs full_scale"):
        LCA(dtype="fixed").start(4).stream(X)
    assert LCA(dtype="fixed").partial_fit(model.quantize(X)).to_bytes() == model.to_bytes()


def test_integers_past_24_bits_are_refused():
    LCA(dtype="fixed").fit(np.array([[2**23 - 1, -(2**23)]]))
    with pytest.raises(ValueError, match="24-bit"):
        LCA(dtype="fixed").fit(np.array([[2**23, 0]]))


@pytest.mark.parametrize(
    ("parameters", "inputs", "cause"),
    [
        ({"dtype": "q15"}, 2, "dtype"),
        ({"backend": "gpu"}, 2, "backend"),
        ({"n_components": 0}, 2, "n_components"),
        ({"n_components": 10**9}, 2, "1024"),
        ({"full_scale": -1}, 2, "full_scale"),
        ({}, 10**6, "1024 inputs"),
    ],
)
def test_bad_parameters_name_their_cause(parameters, inputs, cause):
    with pytest.raises(ValueError, match=cause):
        LCA(**parameters).fit(np.ones((1, inputs)))
