from copy import copy

import numpy as np
import pytest
from sklearn.base import clone
from zoo import DEVICE_FORMATS, FILTERS, LEARNERS

import lobekit
from lobekit import LCA
from lobekit.estimators.estimator import BLOCK_VALUES
from lobekit.metrics import angle_error, laplace_mixture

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
    learned = model.partial_fit(X).to_bytes()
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
    with pytest.raises(ValueError, match="needs full_scale"):
        LCA(dtype="fixed").stream(np.zeros((5, 4)))
    with pytest.raises(ValueError, match="24-bit"):
        LCA(dtype="fixed").stream(np.array([[2**23, 0]]))


@pytest.mark.parametrize("full_scale", [None, 5000])
@pytest.mark.parametrize("learner", LEARNERS)
def test_whole_numbers_mean_the_same_as_floats_and_as_integers(learner, full_scale):
    counts = np.rint(X * 4e6).astype(np.int16)
    floats, integers = (
        getattr(lobekit, learner)(dtype="fixed", full_scale=full_scale).fit(counts.astype(kind))
        for kind in (float, np.int16)
    )
    assert floats.to_bytes() == integers.to_bytes()
    np.testing.assert_array_equal(floats.transform(counts), floats.transform(counts.astype(float)))
    if full_scale is None:
        np.testing.assert_array_equal(floats.quantize(counts.astype(float)), counts)


@pytest.mark.parametrize("trouble", ["units", "glitch", "wide integers"])
@pytest.mark.parametrize("max_iter", [1, 200])
@pytest.mark.parametrize("learner", ["OnlineICA", "LCA", "Infomax"])
def test_fixed_point_finds_a_scale_that_separates(learner, max_iter, trouble):
    samples, mixing = laplace_mixture(4, 20_000, seed=1)
    units = np.array([1e-5, 1, 1e5, 1]) if trouble == "units" else np.ones(4)
    samples = (samples * 1e8).astype(np.int64) if trouble == "wide integers" else samples * units
    if trouble == "glitch":
        samples[7000, 1] = 1e7
    model = getattr(lobekit, learner)(dtype="fixed", max_iter=max_iter).fit(samples)
    assert angle_error(model.components_ * units, mixing) < 0.06


def test_a_scale_for_each_channel_is_stored_and_reaches_c(tmp_path):
    samples = X * [1, 1, 1e6, 1]
    model = lobekit.OnlineICA(dtype="fixed", exclude=[]).fit(samples)
    np.testing.assert_allclose(model.transform(samples) + model.mean_, samples, rtol=1e-4)
    model.save(tmp_path / "model.npz")
    loaded = lobekit.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.stream(samples), model.stream(samples))
    assert (
        "#define MODEL_INPUT_ONE {"
        in (lobekit.generate(model, tmp_path / "c") / "src/model.h").read_text()
    )
    with pytest.raises(ValueError, match="one number for this model"):
        lobekit.CCIPCA(dtype="fixed", full_scale=model.full_scale_).fit(samples)


def test_transform_says_how_much_it_clipped():
    model = LCA(dtype="fixed", full_scale=1e-3).fit(X)
    with pytest.warns(UserWarning, match="^2 values were clipped"):
        model.transform(np.array([[0, 2e-3, -1, 9e-4]]))


def test_a_checkpoint_of_another_scale_is_refused():
    checkpoint = LCA(dtype="fixed", full_scale=1e-3).fit(X).to_bytes()
    with pytest.raises(ValueError, match="another full_scale"):
        LCA(dtype="fixed", full_scale=1).start(4).load_bytes(checkpoint)


def test_new_filters_reach_a_fitted_model(model, tmp_path):
    learned = model.set_params(sample_rate=250).fit(X).components_
    model.set_params(sample_rate=500, notch=50)
    np.testing.assert_array_equal(model.components_, learned)
    hum = 1e-4 * np.sin(2 * np.pi * 50 * np.arange(len(X)) / 500)[:, None]
    assert abs(model.condition(X + hum) - model.condition(X))[1000:].max() < 1e-6
    readme = (lobekit.generate(model.partial_fit(X).freeze(), tmp_path) / "README.md").read_text()
    assert "notch" in readme and "500 Hz" in readme and "is frozen" in readme


@pytest.mark.parametrize("change", [{"n_components": 2}, {"dtype": "f64"}, {"full_scale": 1}])
def test_a_change_that_cannot_reach_a_fitted_model_is_refused(model, change):
    before, checkpoint = model.get_params(), model.fit(X).to_bytes()
    with pytest.raises(ValueError, match=f"{next(iter(change))} changed since fitting"):
        model.set_params(**change).partial_fit(X)
    assert model.set_params(**before).to_bytes() == checkpoint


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


def test_quantized_rows_are_not_scaled_again(model):
    model.partial_fit(X)
    rows, twin = model.quantize(X), copy(model)
    np.testing.assert_array_equal(model.transform(rows[:50]), model.transform(X[:50]))
    np.testing.assert_array_equal(model.stream_raw(rows), twin.stream_raw(X))
    assert clone(model).partial_fit(rows).to_bytes() == clone(model).partial_fit(X).to_bytes()
