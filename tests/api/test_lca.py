import numpy as np
import pytest
from twins import assert_twins

from lobekit import LCA, read
from lobekit.metrics import angle_error, beat_f1, laplace_mixture
from lobekit.reference.upkeep import PROBATION

FORMATS = ["f64", "f32", "fixed"]


def error(k, n, seed, **parameters):
    samples, mixing = laplace_mixture(k, n, seed)
    return angle_error(LCA(max_iter=1, **parameters).fit(samples).components_, mixing)


def sources(k, n, seed=0):
    return np.random.default_rng(seed).laplace(scale=0.5**0.5, size=(n, k))


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize(("k", "seeds", "bound"), [(8, 5, 0.08), (25, 5, 0.10), (100, 1, 0.25)])
def test_separates_raw_mixtures_in_one_pass(k, seeds, bound, dtype):
    assert np.median([error(k, 1000 * k, 500 + i, dtype=dtype) for i in range(seeds)]) <= bound


def test_fixed_point_keeps_learning_for_a_million_samples():
    fixed, exact = (error(8, 10**6, 500, dtype=dtype) for dtype in ("fixed", "f64"))
    assert fixed <= min(0.02, 1.5 * exact)


@pytest.mark.parametrize("dtype", FORMATS)
def test_finds_the_foetal_heartbeat(dtype, data):
    samples, beats = read(data / "fecg/a01.csv").data, np.loadtxt(data / "fecg/a01.fqrs.txt")
    model = LCA(dtype=dtype, sample_rate=1000, highpass=10, lowpass=100, max_iter=1).fit(samples)
    assert max(beat_f1(output, beats) for output in model.transform(samples).T) >= 0.95


@pytest.mark.parametrize("mu", [None, 2])
def test_without_upkeep_it_is_section_2_9(mu):
    samples, c = sources(3, 2000), 4
    model = LCA(c, whiten=False, upkeep="none", mu=mu, dtype="f64", max_iter=1).fit(samples)
    amnesic, v, n = (
        model.pipeline_.plan.named["components"].stage.amnesic,
        samples[:c].copy(),
        np.ones(c),
    )
    for y in samples[c:]:
        responses = v @ y / np.linalg.norm(v, axis=1)
        j = np.argmax(abs(responses))
        n[j] += 1
        w2 = min((1 + amnesic.mu(n[j])) / n[j], 1)
        v[j] = (1 - w2) * v[j] + w2 * responses[j] * y
    np.testing.assert_allclose(model.components_, v / np.linalg.norm(v, axis=1)[:, None], atol=1e-9)
    np.testing.assert_array_equal(model.hits_, n)


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("symmetric", [True, False])
def test_a_duplicate_lobe_moves_to_the_unclaimed_source(symmetric, dtype):
    k = 6
    wanted = np.eye(k) if symmetric else np.vstack([np.eye(k), -np.eye(k)])
    model = LCA(len(wanted), whiten=False, symmetric=symmetric, mu=0, dtype=dtype, max_iter=1)
    # Two lobes settle on the first source while the last is missing.
    nudge = 0.1 * wanted[1]
    rows = np.vstack([wanted[0] + nudge, wanted[0] - nudge, wanted[1:-1]])
    model = assert_twins(model, 2 * np.tile(rows, (80, 1)))
    assert model.state_["lca"]["tries"].sum() == 1
    assert (wanted @ model.components_.T).max(axis=1).min() > 0.99


@pytest.mark.parametrize("dtype", FORMATS)
def test_a_starved_lobe_is_reseeded(dtype):
    samples = sources(3, 8000) * [1, 1, 0]
    samples[:4] = [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]]
    model = LCA(4, whiten=False, dtype=dtype, max_iter=1)
    assert assert_twins(model, samples).hit_probabilities_.min() > 0.1
    assert model.set_params(upkeep="none").fit(samples).hits_[3] == 1


@pytest.mark.parametrize("dtype", FORMATS)
def test_elimination_leaves_one_lobe_for_each_source(dtype):
    model = assert_twins(LCA(6, whiten=False, upkeep="eliminate", dtype=dtype), sources(5, 9000))
    assert np.count_nonzero(model.hits_) == 5
    assert not model.components_[model.hits_ == 0].any()
    assert angle_error(model.components_[model.hits_ > 0], np.eye(5)) < 0.15


@pytest.mark.parametrize("dtype", FORMATS)
def test_lobes_that_truly_overlap_are_left_in_peace(dtype):
    angles = np.random.default_rng(0).choice([0, 0.55], 20_000)
    noise = 0.15 * sources(2, 20_000, seed=1)
    samples = sources(1, 20_000) * np.column_stack([np.cos(angles), np.sin(angles)]) + noise
    model = LCA(whiten=False, dtype=dtype, max_iter=1).fit(samples)
    assert model.state_["lca"]["tries"].max() == PROBATION
    assert model.hits_.min() > 4000


def test_more_lobes_than_dimensions_find_what_no_ica_can():
    angles = np.radians([10, 70, 130])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    samples = sources(3, 20_000) ** 3 @ directions
    assert (
        abs(LCA(3, whiten=False, max_iter=1).fit(samples).components_ @ directions.T).max(0).min()
        > 0.995
    )


def test_twins_agree_as_the_level_rises_and_falls():
    counts = np.random.default_rng(0).laplace(size=(400, 3)) * 3
    counts[200:] = np.clip(5000 * counts[200:], -32_000, 32_000)  # too loud to be doubled far
    model = LCA(whiten=False, dtype="fixed")
    levels = [
        assert_twins(model, part.astype(np.int16)).state_["lca"]["level"]
        for part in (counts[:200], counts)
    ]
    assert levels[0] > 4 > levels[1]


def test_an_unknown_upkeep_is_refused():
    with pytest.raises(ValueError, match="reseed, eliminate or none"):
        LCA(upkeep="prune", max_iter=1).fit(sources(2, 10))
