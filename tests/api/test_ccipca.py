import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA, FastICA
from twins import assert_twins

from lobekit import CCIPCA, LCA, Infomax, OnlineICA
from lobekit.metrics import angle_error, laplace_mixture
from lobekit.reference.amnesic import Amnesic


def wide_mixture(n, seed, spread=1, inputs=64, sources=8):
    random = np.random.default_rng(seed)
    mixing = random.normal(size=(inputs, sources)) * np.geomspace(spread, 1, sources)
    noise = 0.01 * sources**0.5 * random.normal(size=(n, inputs))
    return random.laplace(scale=0.5**0.5, size=(n, sources)) @ mixing.T + noise, mixing


@pytest.mark.parametrize("dtype", ["f64", "f32", "fixed"])
@pytest.mark.parametrize("spread", [30, 1000])
def test_agrees_with_exact_pca(dtype, spread):
    samples = wide_mixture(30_000, 1, spread)[0] + 50
    ours, exact = CCIPCA(8, dtype=dtype, max_iter=1).fit(samples), PCA(8).fit(samples)
    np.testing.assert_allclose(ours.explained_variance_, exact.explained_variance_, rtol=0.06)
    ratios = ours.explained_variance_ratio_, exact.explained_variance_ratio_
    np.testing.assert_allclose(*ratios, atol=0.015)
    np.testing.assert_allclose(abs(ours.components_ @ exact.components_.T), np.eye(8), atol=0.05)
    np.testing.assert_allclose(ours.components_ @ ours.components_.T, np.eye(8), atol=0.002)
    assert subspace_angles(ours.components_.T, exact.components_.T).max() < 0.001
    assert abs(ours.inverse_transform(ours.transform(samples)) - samples).std() < 0.03


def test_without_orthogonalising_it_follows_the_printed_algorithm():
    samples = wide_mixture(3000, 2, spread=4, inputs=5, sources=3)[0]
    model = CCIPCA(3, orthogonalise=False, dtype="f64", max_iter=1).fit(samples[:1000])
    vectors = model.components_ * model.explained_variance_[:, None]
    schedule = Amnesic(model.n1, model.n2, model.c, model.r)
    for n, x in enumerate(samples[1000:], start=1001):
        residual, w = x - model.mean_, (1 + schedule.mu(n)) / n
        for v in vectors:
            unit = v / np.linalg.norm(v)
            v[:] = (1 - w) * v + w * (residual @ unit) * residual
            residual = residual - (residual @ unit) * unit
        model.partial_fit(x[None])
    lengths = np.linalg.norm(vectors, axis=1)
    np.testing.assert_allclose(model.explained_variance_, lengths, rtol=0.002)
    np.testing.assert_allclose(model.components_, vectors / lengths[:, None], atol=0.001)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_any_level(scale):
    samples = wide_mixture(5000, 3, spread=30)[0]
    plain, scaled = CCIPCA(8, max_iter=1).fit(samples), CCIPCA(8, max_iter=1).fit(samples * scale)
    variances = scaled.explained_variance_ / scale**2
    np.testing.assert_allclose(variances, plain.explained_variance_, rtol=0.01)


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_whitening(dtype):
    samples = wide_mixture(30_000, 4, spread=30)[0]
    model = CCIPCA(8, whiten=True, dtype=dtype, max_iter=1).fit(samples)
    white = model.transform(samples)
    np.testing.assert_allclose(np.cov(white.T), np.eye(8), atol=0.06)
    np.testing.assert_allclose(white, (samples - model.mean_) @ model.components_.T, atol=0.01)


@pytest.mark.parametrize(("sources", "share"), [(8, 0.99), (8, 0.7), (20, 0.995)])
def test_size_chosen_from_the_residual_variance(sources, share):
    samples = wide_mixture(10_000, 5, spread=2, sources=sources)[0]
    model = CCIPCA(share, max_iter=1).fit(samples)
    assert model.n_components_ == PCA(share).fit(samples).n_components_
    assert model.residual_variance_ratio_ < 1 - share


def test_every_learner_takes_a_share():
    samples = wide_mixture(1000, 6)[0]
    for model in (
        OnlineICA(0.99, max_iter=1),
        Infomax(0.99, max_iter=1),
        LCA(n_dimensions=0.99, max_iter=1),
    ):
        assert model.fit(samples).n_components_ == 8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: CCIPCA(5, max_iter=1).fit(X), "exceeds the inputs"),
        (lambda X: CCIPCA(1.5, max_iter=1).fit(X), "n_components"),
        (lambda X: CCIPCA(0.9).partial_fit(X), "whole recording"),
        (lambda X: CCIPCA(0.9).start(4), "whole recording"),
        (lambda X: LCA(n_dimensions=2, whiten=False, max_iter=1).fit(X), "needs whiten"),
        (lambda X: LCA(whiten="zca", max_iter=1).fit(X), "whiten must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(laplace_mixture(4, 50, 0)[0])


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_reducing_64_channels_separates_within_twice_the_batch_error(dtype):
    cases = [wide_mixture(50_000, seed) for seed in range(200, 205)]

    def error(model):
        return np.median([angle_error(model.fit(X).components_, A) for X, A in cases])

    batch = error(FastICA(8, random_state=0, whiten_solver="eigh"))
    assert error(OnlineICA(8, dtype=dtype, max_iter=1)) < 2 * batch
    assert error(Infomax(8, dtype=dtype, max_iter=1)) < 2 * batch


def test_the_reducer_does_not_turn_with_the_eigenvectors():
    samples = wide_mixture(22_000, 7)[0]
    samples = samples @ np.linalg.svd(samples[:2000], full_matrices=False)[2].T
    samples[:, :8] /= samples[:, :8].std(axis=0)  # equal variances: no eigenvector is preferred
    model = OnlineICA(8, max_iter=1).fit(samples[:2000])
    before = model.state_["reducer"].copy()
    after = model.partial_fit(samples[2000:]).state_["reducer"]
    assert abs(after["vectors"] - before["vectors"]).max() > 0.3
    assert abs(after["basis"] - before["basis"])[:, :8].max() < 0.001


def test_memory_is_linear_in_the_inputs():
    assert len(OnlineICA(8).start(1024).to_bytes()) < 4 * 3 * 1024 * 8


def test_the_papers_chain_separates():
    """Given time: the lobes must chase eigenvectors that are still turning."""
    cases = [laplace_mixture(8, 40_000, seed) for seed in range(200, 205)]
    errors = [angle_error(LCA(whiten="ccipca", max_iter=1).fit(X).components_, A) for X, A in cases]
    assert np.median(errors) < 0.1


@pytest.mark.parametrize("dtype", ["f64", "fixed"])
def test_twins_at_the_widest_and_the_rails(dtype):
    rails = np.random.default_rng(0).choice([-(2**23), 2**23 - 1], size=(40, 1)) * np.ones(
        1024, int
    )
    model = assert_twins(CCIPCA(2, dtype=dtype), rails)
    np.testing.assert_allclose(abs(model.components_[0]), 1 / 32, rtol=0.01)
    assert model.explained_variance_[0] == pytest.approx(1024 * 2.0**46, rel=0.3)


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_twins_on_recurring_spikes(dtype):
    samples = np.random.default_rng(0).normal(size=(1000, 6))
    samples[200::30, 2] += 300 * (-1) ** np.arange(27)
    assert assert_twins(CCIPCA(2, dtype=dtype), samples).explained_variance_[0] > 1000


@pytest.mark.parametrize("scale", [1e-12, 1, 1e14])
@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize(("components", "weakest"), [(24, 0.3), (24, 1e-4), (4, 1e-4)])
def test_fit_keeps_five_digits_of_every_variance(components, weakest, offset, scale):
    random = np.random.default_rng(0)
    sources = random.normal(size=(10_000, 24)) * np.geomspace(1, weakest, 24)
    samples = np.float32(scale * (sources @ np.linalg.qr(random.normal(size=(24, 24)))[0] + offset))
    model = CCIPCA(components).fit(samples)
    exact = np.linalg.svd(samples - model.mean_, compute_uv=False) ** 2
    shares = model.explained_variance_ratio_
    np.testing.assert_allclose(shares, exact[:components] / exact.sum(), rtol=2e-5)
