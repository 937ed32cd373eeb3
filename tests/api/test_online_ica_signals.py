"""OnlineICA, and the centring and whitening that it shares, on signals that go wrong."""

import numpy as np
import pytest

from lobekit import OnlineICA
from lobekit.metrics import angle_error, laplace_mixture

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

K, N = 8, 16_000
SEEDS = range(800, 805)
RAIL = 2**23 - 1


@pytest.fixture(params=["f32", "fixed"])
def model(request):
    return OnlineICA(dtype=request.param, backend="c", method="gradient", max_iter=1)


def counts(n, seed):
    """A mixture as ADC counts, with room for a 1000-fold glitch."""
    samples, mixing = laplace_mixture(K, n, seed)
    return np.rint(1000 * samples).astype(np.int32), mixing


def error_ratio(model, spoil):
    """The median error after spoil(samples), over that of a fresh start on the samples."""
    errors = []
    for seed in SEEDS:
        samples, mixing = counts(N, seed)
        fresh = angle_error(model.fit(samples).components_, mixing)
        errors.append((fresh, angle_error(model.fit(spoil(samples)).components_, mixing)))
        assert abs(model.state_["ica"]["columns"]).max() < 4 * (
            2**27 if model.dtype == "fixed" else 1
        )
    fresh, spoiled = np.median(errors, axis=0)
    return spoiled / fresh


def with_channel(samples, values):
    return np.column_stack([samples[:, 1:2] * 0 + values, samples[:, 1:]])


FAULTS = {
    "silence": lambda x: np.zeros((1_000_000, K), np.int32),
    "all leads off": lambda x: np.full((100_000, K), 70_000),
    "faint noise": lambda x: np.random.default_rng(0).integers(-1, 2, (50_000, K)),
    "zero channel": lambda x: with_channel(np.tile(x, (5, 1)), 0),
    "railed channel": lambda x: with_channel(np.tile(x, (5, 1)), RAIL),
    "duplicated channel": lambda x: with_channel(np.tile(x, (5, 1)), np.tile(x[:, 1:2], (5, 1))),
    "average reference": lambda x: np.tile(K * x - x.sum(axis=1, keepdims=True), (5, 1)),
    "alternating full scale": lambda x: np.tile([[RAIL] * K, [-RAIL - 1] * K], (10_000, 1)),
}


@pytest.mark.parametrize("at_start", [True, False])
@pytest.mark.parametrize("fault", FAULTS)
def test_recovers_by_itself(model, fault, at_start):
    def spoil(x):
        return np.concatenate([x[: 0 if at_start else N][::-1], FAULTS[fault](x), x])

    assert error_ratio(model, spoil) < 2


def test_sources_that_follow_gaussian_noise_are_found(model):
    def spoil(x):
        noise = np.random.default_rng(0).multivariate_normal([0] * K, np.cov(x.T), 100_000)
        return np.concatenate([noise.astype(np.int32), x])

    assert error_ratio(model, spoil) < 2


def test_a_channel_lost_for_a_while_is_soon_unlearned(model):
    assert error_ratio(model, lambda x: np.r_[x[::-1], with_channel(x[:3000], 0), x]) < 1.3


def test_sources_that_follow_loud_noise_are_found(model):
    noise = np.random.default_rng(0).normal(0, 90_000, (15_000, K)).astype(np.int32)
    assert error_ratio(model, lambda x: np.r_[x[::-1], noise, x]) < 2


@pytest.mark.parametrize("highpass", [None, 1])
@pytest.mark.parametrize("rows", [[0], [1], [2], [898, 10_386, 11_509, 13_179]])
def test_glitches_cost_little(model, rows, highpass):
    def spoil(x):
        x = x.copy()
        x[rows] += (1000 * x.std(axis=0)).astype(np.int32)
        return x

    assert error_ratio(model.set_params(sample_rate=128, highpass=highpass), spoil) < 1.2


@pytest.mark.parametrize("gains", [(1, 100), (100, 1)])
def test_a_lasting_change_of_gain_is_followed(model, gains):
    assert error_ratio(model, lambda x: np.concatenate([gains[0] * x[::-1], gains[1] * x])) < 2
    assert model.transform(gains[1] * counts(N, SEEDS[-1])[0]).std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("highpass", [None, 0.5])
def test_a_new_dc_level_leaves_what_was_learned(model, highpass):
    samples, mixing = counts(60_000, seed=0)
    model.set_params(sample_rate=1000, highpass=highpass).fit(samples[:50_000])
    before = model.components_ @ mixing
    model.partial_fit(samples[50_000:] + 500_000 * np.arange(-4, 4))
    assert abs(model.components_ @ mixing - before).max() < 0.15 * abs(before).max()
    assert model.converged_


@pytest.mark.parametrize("kind", ["zero", "duplicate", "average"])
def test_healthy_sources_are_separated_at_lower_rank(model, kind):
    random = np.random.default_rng(0)
    mixing = random.normal(size=(K, K - 1))
    mixing[0] = {"zero": 0, "duplicate": mixing[1], "average": -mixing[1:].sum(axis=0)}[kind]
    model.fit(random.laplace(size=(500_000, K - 1)) @ mixing.T + 5)
    assert angle_error(model.components_, mixing) < 0.04
    assert model.converged_


def test_a_signal_of_a_few_counts_is_learned_as_in_float(model):
    random = np.random.default_rng(0)
    mixing = 3 * np.linalg.qr(random.normal(size=(K, K)))[0]
    samples = np.rint(random.laplace(size=(N, K)) @ mixing.T).astype(np.int32)
    assert angle_error(model.fit(samples).components_, mixing) < 0.03


@pytest.mark.parametrize("rows", [1, 2, K - 1])
def test_fewer_samples_than_channels(model, rows):
    samples, _ = counts(rows, seed=0)
    assert np.isfinite(model.fit(samples).transform(samples)).all()
    assert not model.converged_


@pytest.mark.parametrize("age", [2**16 - 50, 2**24 - 50, 2**31 - 50, 2**32 - 50])
def test_ages_pass_their_limits(model, age):
    samples, mixing = counts(60_000, seed=0)
    model.fit(samples[:50_000])
    model.state_["ica"]["age"] = model.state_["centre"]["age"] = age
    assert angle_error(model.partial_fit(samples[50_000:]).components_, mixing) < 0.02
    assert model.state_["ica"]["age"] > min(age, 2**24 - 1)
