"""LCA with default settings, through what a sealed device meets."""

import numpy as np
import pytest
from twins import assert_twins

from lobekit import LCA
from lobekit.metrics import angle_error, laplace_mixture

pytestmark = pytest.mark.parametrize("dtype", ["f32", "fixed"])

K, N, RAIL = 8, 40_000, 4096.0
SAMPLES, MIXING = laplace_mixture(K, 3 * N, seed=700)
BEFORE, DURING, AFTER = np.split(SAMPLES, 3)
EYE = np.eye(K)
LAST_LOST = np.diag([1.0] * (K - 1) + [0])

# Each loses one rank: channels become matrix @ channels + offset.
FAULTS = {
    "zero": (LAST_LOST, 0),
    "flat": (LAST_LOST, 3 * EYE[-1]),
    "railed": (LAST_LOST, RAIL * EYE[-1]),
    "duplicated": (EYE[[*range(K - 1), 0]], 0),
    "average-referenced": (EYE - 1 / K, 0),
}


def learned(dtype, *parts):
    model = LCA(dtype=dtype, full_scale=RAIL, max_iter=1)
    for part in parts:
        assert abs(model.stream(part)).max() < np.inf
    lengths = np.linalg.norm(
        model.pipeline_.plan.named["components"].stage.matrix(*lca_of(model)), axis=1
    )
    assert lengths.max() <= 1.02 * model.pipeline_.plan.named["components"].stage.unit(
        model.pipeline_.format, 1
    )
    return model


def lca_of(model):
    return model.pipeline_.format, model.state_["lca"]


def error(dtype, *parts, mixing=MIXING):
    return angle_error(learned(dtype, *parts).components_, mixing)


def assert_recovers(dtype, *trouble):
    assert error(dtype, *trouble, AFTER) <= 2 * error(dtype, AFTER)


@pytest.mark.parametrize("start", [[], [BEFORE]], ids=["at start-up", "mid-stream"])
class TestTrouble:
    def test_silence(self, start, dtype):
        assert_recovers(dtype, *start, np.zeros((10**6, K)))

    @pytest.mark.parametrize("fault", FAULTS)
    def test_a_lost_rank_comes_back(self, fault, start, dtype):
        matrix, offset = FAULTS[fault]
        assert_recovers(dtype, *start, DURING @ matrix.T + offset)

    def test_gaussian_input(self, start, dtype):
        assert_recovers(dtype, *start, np.random.default_rng(0).normal(size=(N, K)) @ MIXING.T)

    def test_alternating_full_scale(self, start, dtype):
        assert_recovers(dtype, *start, np.tile([[RAIL], [-RAIL]], (2500, K)))


@pytest.mark.parametrize("fault", FAULTS)
def test_healthy_sources_are_separated_without_full_rank(fault, dtype):
    matrix, offset = FAULTS[fault]
    mixing = matrix @ MIXING[:, :-1]
    sources = np.linalg.solve(MIXING, DURING.T).T[:, :-1]
    assert error(dtype, sources @ mixing.T + offset, mixing=mixing) < 0.08


def test_fewer_samples_than_channels(dtype):
    assert np.isfinite(learned(dtype, BEFORE[: K - 1]).components_).all()
    assert_recovers(dtype, BEFORE[: K - 1])


def test_glitches_do_little_harm(dtype):
    random, glitchy = np.random.default_rng(0), AFTER.copy()
    glitchy[random.integers(N, size=10)] += 1000 * AFTER.std(0) * random.choice([-1, 1], (10, K))
    assert error(dtype, glitchy) < 1.2 * error(dtype, AFTER)


@pytest.mark.parametrize("gain", [100, 0.01])
def test_a_lasting_change_of_gain_is_followed(gain, dtype):
    model = learned(dtype, BEFORE, gain * AFTER)
    assert model.transform(gain * DURING).std() == pytest.approx(1, abs=0.1)
    assert angle_error(model.components_, MIXING) <= 2 * error(dtype, AFTER)


def test_a_turned_mixture_is_followed_although_its_covariance_is_the_same(dtype):
    turned = MIXING @ np.linalg.qr(np.random.default_rng(0).normal(size=(K, K)))[0]
    after = AFTER @ (turned @ np.linalg.inv(MIXING)).T
    assert error(dtype, BEFORE, after, mixing=turned) <= 2 * error(dtype, AFTER)


def test_a_steady_mixture_raises_no_alarm(dtype):
    model = learned(dtype, laplace_mixture(K, 10**6, seed=701)[0])
    assert model.hits_.sum() > 0.99 * 10**6


def test_twins_agree_through_a_drift_alarm(dtype):
    samples = np.random.default_rng(0).laplace(size=(7000, 1)) * np.tile(np.eye(2), (3500, 1))
    samples[4000:] = samples[4000:] @ [[0.88, 0.48], [-0.48, 0.88]]
    assert assert_twins(LCA(whiten=False, dtype=dtype), samples).state_["lca"]["alarms"] == 1


def test_signals_of_a_few_counts_are_learned(dtype):
    mixing = 3 * np.linalg.qr(MIXING)[0]
    counts = np.rint(np.linalg.solve(MIXING, AFTER.T).T @ mixing.T).astype(np.int32)
    assert angle_error(LCA(dtype=dtype, max_iter=1).fit(counts).components_, mixing) < 2 * error(
        dtype, AFTER
    )


@pytest.mark.parametrize("k", [1, 4, 5, 33])
def test_white_input_at_the_integer_limits_does_not_wrap(k, dtype):
    counts = np.random.default_rng(k).choice(np.int16([-(2**15), 2**15 - 1]), (1500, k))
    model = assert_twins(LCA(whiten=False, dtype=dtype), counts)
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1, atol=0.02)


@pytest.mark.parametrize("bits", [16, 24, 31, 32])
def test_hit_counts_pass_powers_of_two_harmlessly(bits, dtype):
    c, numpy = (learned(dtype, BEFORE) for _ in range(2))
    for model in (c, numpy.set_params(backend="numpy")):
        model.state_["lca"]["hits"] = 2**bits - 5
        model.partial_fit(DURING[:200])
    assert c.to_bytes() == numpy.to_bytes()
    assert angle_error(c.partial_fit(AFTER).components_, MIXING) < error(dtype, BEFORE) * 1.2
    assert c.hits_.min() > 2**15
    assert c.hits_.max() <= 2**24
