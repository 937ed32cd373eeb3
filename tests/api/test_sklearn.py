import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import FastICA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import lobekit
from lobekit.metrics import laplace_mixture

KINDS = [lobekit.OnlineICA, lobekit.LCA, lobekit.CCIPCA, lobekit.Infomax]
X, MIXING = laplace_mixture(3, 3000, seed=0)
FRAME = pd.DataFrame(X, columns=["Fz", "Cz", "Pz"])


@pytest.fixture(params=KINDS, ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


# The checks try dozens of sizes, each of which the C backend would compile. The bits are the same.
# NumPy is slow, so the passes are few, as in scikit-learn's tests of its own estimators.
@estimator_checks.parametrize_with_checks([kind(backend="numpy", max_iter=4) for kind in KINDS])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_dataframe_checks(kind, check):
    check(kind.__name__, kind(backend="numpy", max_iter=4))


def test_dataframes_name_the_channels(kind, tmp_path):
    model = kind().set_output(transform="pandas").fit(FRAME)
    assert model.to_bytes() == kind().fit(X).to_bytes()
    assert list(model.transform(FRAME).columns) == list(model.get_feature_names_out())
    model.save(tmp_path / "model.npz")
    loaded = lobekit.load(tmp_path / "model.npz")
    assert loaded.channels_ == ["Fz", "Cz", "Pz"]
    for method in (loaded.transform, loaded.partial_fit, loaded.stream):
        with pytest.raises(ValueError, match="same order"):
            method(FRAME[["Cz", "Fz", "Pz"]])


def test_grid_search_over_a_pipeline(kind):
    labels = np.linalg.solve(MIXING, X.T)[0] > 0
    grid = {f"{kind.__name__.lower()}__n_components": [1, 3]}
    search = GridSearchCV(
        make_pipeline(kind(), LogisticRegression()), grid, cv=2, error_score="raise"
    )
    search.fit(FRAME, labels)
    assert list(search.best_params_.values()) == [3] and search.best_score_ > 0.95


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_pickled_mid_stream_it_goes_on_identically(kind, dtype, tmp_path):
    model = kind(dtype=dtype, full_scale=64, sample_rate=250, highpass=1).partial_fit(X[:1234])
    joblib.dump(model, tmp_path / "model.joblib")
    copies = [pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model.joblib", "r")]
    expected = model.stream(X[1234:])
    for copy in copies:
        np.testing.assert_array_equal(copy.stream(X[1234:]), expected)
        assert copy.to_bytes() == model.to_bytes()
    assert not hasattr(clone(model), "components_")


@pytest.mark.parametrize("count", [2, 3])
def test_fastica_names(kind, count):
    ours, theirs = kind(count), FastICA(count, random_state=0)
    if kind is lobekit.CCIPCA:
        ours.set_params(whiten=True)
    shifted = X + 100
    sources = ours.fit_transform(shifted)
    assert sources.shape == theirs.fit_transform(shifted).shape
    for name in {name for name in vars(theirs) if name.endswith("_")} - {"whitening_"}:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
    np.testing.assert_allclose(sources, (shifted - ours.mean_) @ ours.components_.T, atol=0.01)
    white = (shifted - ours.mean_) @ ours.whitening_.T
    np.testing.assert_allclose(np.cov(white.T), np.eye(white.shape[1]), atol=0.2)
    if count == 3:
        np.testing.assert_allclose(ours.inverse_transform(sources), shifted, atol=0.01)


def test_a_parameter_of_the_wrong_type_is_named(kind):
    with pytest.raises(ValueError, match="highpass"):
        kind(sample_rate=250, highpass="fast").fit(X)
