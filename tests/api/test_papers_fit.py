"""LCA, CCIPCA and Infomax on whole arrays, and what they claim about their results."""

import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from twins import STRICT, assert_twins

from lobekit import CCIPCA, LCA, Infomax, generate
from lobekit.metrics import angle_error, laplace_mixture

pytestmark = pytest.mark.parametrize("dtype", ["f32", "fixed"])
separators = pytest.mark.parametrize("learner", [LCA, Infomax])
quietly = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

REPORTER = """
#include <stdio.h>
#include "m.h"
int main(void)
{
    static m_state s;
    m_init(&s);
    for (int i = 0; i < M_COMPONENTS; i++)
        printf("%.17g\\n", (double)m_uncertainty(&s, i));
    printf("%d\\n", m_converged(&s));
    return 0;
}
"""


def mixtures(n, k=4, count=5):
    return [laplace_mixture(k, n, seed) for seed in range(900, 900 + count)]


def error(model, cases):
    return np.median([angle_error(model.fit(X).components_, A) for X, A in cases])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("whiten", [False, True])
def test_ccipca_is_exact_on_iris(whiten, dtype):
    X = load_iris().data
    ours, exact = CCIPCA(3, whiten=whiten, dtype=dtype).fit(X), PCA(3, whiten=whiten).fit(X)
    np.testing.assert_allclose(ours.explained_variance_, exact.explained_variance_, rtol=1e-4)
    ratios = ours.explained_variance_ratio_, exact.explained_variance_ratio_
    np.testing.assert_allclose(*ratios, rtol=1e-4)
    np.testing.assert_allclose(ours.transform(X), exact.transform(X), atol=1e-3)


@quietly
@pytest.mark.parametrize(("learner", "bound"), [(LCA, 1.5), (Infomax, 1.2)])
@pytest.mark.parametrize("n", [150, 3000])
def test_short_arrays_separate_about_as_well_as_by_fastica(learner, bound, n, dtype):
    cases = mixtures(n, count=40)
    assert error(learner(dtype=dtype), cases) < bound * error(FastICA(random_state=0), cases)


@quietly
def test_lobes_that_would_crawl_take_few_passes(dtype):
    random = np.random.default_rng(0)
    errors = []
    for A in random.normal(size=(5, 8, 8)):
        model = LCA(dtype=dtype).fit(random.logistic(size=(8000, 8)) @ A.T)
        errors.append(angle_error(model.components_, A))
        assert model.n_iter_ <= 4
    assert np.mean(errors) < 0.1


def test_lobes_gain_from_more_rows_than_they_remember(dtype):
    X, A = laplace_mixture(4, 500_000, 900)
    model = LCA(dtype=dtype).fit(X)
    assert angle_error(model.components_, A) < 0.006


@quietly
@separators
def test_a_quiet_tail_does_not_erase_a_fit(learner, dtype):
    X, A = laplace_mixture(4, 8000, 900)
    tail = 1e-3 * np.random.default_rng(0).normal(size=(20_000, 4))
    assert angle_error(learner(dtype=dtype).fit(np.vstack([X, tail])).components_, A) < 0.05


@separators
def test_a_device_goes_on_from_a_fit(learner, dtype):
    X, A = laplace_mixture(4, 10_000, 900)
    model = learner(dtype=dtype).fit(X[:8000] + 5)
    assert model.converged_
    np.testing.assert_allclose(model.transform(X + 5).std(axis=0), 1, atol=0.15)
    for chunk in np.split(X[8000:] + 5, 20):
        assert angle_error(model.partial_fit(chunk).components_, A) < 0.05


def test_ccipca_goes_on_from_a_fit(dtype):
    X = np.random.default_rng(0).normal(size=(12_000, 4)) * [100, 10, 1, 0.1]
    model = CCIPCA(3, whiten=True, dtype=dtype).fit(X[:10_000])
    np.testing.assert_allclose(model.stream(X[10_000:]).std(axis=0), 1, atol=0.06)
    np.testing.assert_allclose(model.explained_variance_, [1e4, 100, 1], rtol=0.06)


def test_infomax_reduces_and_finds_flat_sources(dtype):
    X, A = laplace_mixture(4, 8000, 900, sub_gaussian=True)
    wide = np.random.default_rng(0).normal(size=(19, 4))
    model = Infomax(4, transfer="extended", dtype=dtype).fit(X @ wide.T)
    assert angle_error(model.components_, wide @ A) < 0.04
    assert model.converged_


def test_infomax_leaves_a_lost_dimension_empty(dtype):
    X, A = laplace_mixture(3, 8000, 900)
    model = Infomax(dtype=dtype).fit(np.c_[X, -X.sum(axis=1)])
    assert angle_error(model.components_[:3], np.r_[A, -A.sum(axis=0)[None]]) < 0.04
    assert abs(model.transform(np.c_[X, -X.sum(axis=1)])[:, 3]).max() < 0.01
    assert model.converged_


@separators
@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("shape", ["normal", "uniform"])
def test_no_claim_without_peaked_sources(learner, k, shape, dtype):
    random = np.random.default_rng(k)
    X = getattr(random, shape)(size=(40_000, k)) @ random.normal(size=(k, k))
    model = learner(dtype=dtype, full_scale=64)
    assert not any(model.partial_fit(chunk).converged_ for chunk in np.split(X, 40))
    with pytest.warns(ConvergenceWarning):
        assert not model.fit(X[:5000]).converged_


@pytest.mark.parametrize("transfer", ["gaussian", "subgaussian"])
def test_no_claim_from_a_score_that_cannot_separate(transfer, dtype):
    model = Infomax(transfer=transfer, dtype=dtype, full_scale=64)
    assert not model.partial_fit(laplace_mixture(4, 40_000, 900)[0]).converged_


@separators
@pytest.mark.parametrize("n", [20_000, 100_000])
def test_error_bars_are_about_the_errors(learner, n, dtype):
    ratios = []
    for X, A in mixtures(n):
        model = learner(dtype=dtype, full_scale=64).partial_fit(X)
        assert model.converged_
        ratios.append(model.uncertainty_.mean() / angle_error(model.components_, A))
    assert 0.7 < np.median(ratios) < 2.5


@quietly
def test_repeated_passes_give_lca_no_false_confidence(dtype):
    model = LCA(dtype=dtype).fit(laplace_mixture(4, 150, 900)[0])
    assert model.hits_.sum() == pytest.approx(150, abs=4)
    assert not model.converged_


@pytest.mark.parametrize("model", [LCA(), LCA(7), Infomax(transfer="extended")], ids=str)
def test_c_gives_the_same_error_bars(model, dtype, tmp_path):
    model.set_params(dtype=dtype, full_scale=64).start(4)
    model.partial_fit(laplace_mixture(4, 20_000, 900, sub_gaussian=model.n_components == 7)[0])
    folder = generate(model, tmp_path / "m", name="m", target="portable")
    (folder / "main.c").write_text(REPORTER)
    command = ["cc", "-std=c99", *STRICT, "-Isrc", "main.c", "src/m.c", "-o", "main"]
    subprocess.run(command, cwd=folder, check=True)
    *errors, converged = np.loadtxt(subprocess.check_output([folder / "main"]).splitlines())
    np.testing.assert_array_equal(errors, model.uncertainty_ * model.pipeline_.format.signal_unit)
    assert converged == model.converged_


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_whitening_average_referenced_channels(method, dtype, data):
    X = np.load(data / "cases/average_reference.npy").astype(float)
    model = getattr(CCIPCA(whiten=True, dtype=dtype), method)(X)
    white = model.transform(X)
    assert white.std(axis=0).max() < 1.1
    assert abs(model.inverse_transform(white) - X).max() < 1e-3 * X.std()


@pytest.mark.parametrize("deviation", [2, 10, 30])
def test_white_input_of_a_few_counts(deviation, dtype):
    random = np.random.default_rng(0)
    A = np.linalg.qr(random.normal(size=(4, 4)))[0]
    X = np.rint(deviation * random.laplace(0, 0.5**0.5, (20_000, 4)) @ A.T).astype(np.int16)
    assert angle_error(LCA(whiten=False, dtype=dtype).partial_fit(X).components_, A) < 0.04
    assert_twins(LCA(whiten=False, dtype=dtype), np.vstack([X[:300], 100 * X[:600]]))
