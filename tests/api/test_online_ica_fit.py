"""`fit` without a sample rate: as good as FastICA in any order of rows, and truthful about it."""

import numpy as np
import pytest
from scipy.signal import lfilter, sawtooth
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from lobekit import OnlineICA
from lobekit.metrics import angle_error, laplace_mixture

SEEDS = range(900, 909)


@pytest.fixture(params=["f32", "fixed"])
def model(request):
    return OnlineICA(dtype=request.param)


def mixed(sources, random):
    mixing = random.normal(size=(sources.shape[1],) * 2)
    return sources / sources.std(axis=0) @ mixing.T, mixing


def waves(seed):
    random, t = np.random.default_rng(seed), np.linspace(0, 8, 2000)
    shapes = np.c_[np.sin(2 * t), np.sign(np.sin(3 * t)), sawtooth(2 * np.pi * t)]
    return mixed(shapes + random.normal(0, 0.2, shapes.shape), random)


def few_rows(seed):
    return laplace_mixture(8, 1000, seed)


def sorted_rows(seed):
    samples, mixing = laplace_mixture(8, 8000, seed)
    return samples[np.argsort(np.linalg.norm(samples, axis=1))], mixing


def quiet_tail(seed):
    samples, mixing = laplace_mixture(8, 8000, seed)
    return np.r_[samples, np.random.default_rng(seed).normal(0, 0.001, samples.shape)], mixing


@pytest.mark.parametrize("case", [waves, few_rows, sorted_rows, quiet_tail])
def test_fit_is_as_good_as_fastica(model, case):
    ours, theirs = np.median(
        [
            [angle_error(m.fit(x).components_, a) for m in (model, FastICA(random_state=0))]
            for x, a in map(case, SEEDS)
        ],
        axis=0,
    )
    assert ours <= 1.2 * theirs


def test_slow_waves_are_recovered_by_fit_and_not_claimed_after_one_pass(model, data):
    samples = np.load(data / "cases" / "slow_waves.npy")
    sources = samples @ np.linalg.inv([[2, 1, 3], [1, 3, 1], [3, 2, 2]]).T
    likeness = abs(np.corrcoef(sources.T, model.fit_transform(samples).T)[:3, 3:])
    assert likeness.max(axis=1).min() > 0.95
    assert model.converged_
    assert not model.reset().partial_fit(samples).converged_


def test_flat_sources_are_found_despite_a_long_silence(model):
    samples, mixing = laplace_mixture(4, 8000, seed=0, sub_gaussian=True)
    model.fit(np.r_[np.zeros((80_000, 4)), samples])
    assert angle_error(model.components_, mixing) < 0.04


def test_a_device_goes_on_from_the_fit(model):
    samples, mixing = laplace_mixture(8, 24_000, seed=0)
    before = model.set_params(full_scale=100).fit(samples[:6000]).components_
    first_error, first_bar = angle_error(before, mixing), model.uncertainty_.mean()
    assert model.stream(samples[6000:]).std() == pytest.approx(1, abs=0.05)
    assert abs((model.components_ - before) @ mixing).max() < 0.1
    assert angle_error(model.components_, mixing) < 0.7 * first_error
    assert model.uncertainty_.mean() < first_bar


@pytest.mark.parametrize("pole", [0, 0.8])
def test_error_bars_match_the_errors(model, pole):
    ratios = []
    for random in map(np.random.default_rng, SEEDS):
        sources = lfilter([1], [1, -pole], random.laplace(size=(6000, 4)) ** 3, axis=0)
        samples, mixing = mixed(sources, random)
        ratios.append(
            model.fit(samples).uncertainty_.mean() / angle_error(model.components_, mixing)
        )
    assert 0.6 < np.median(ratios) < 1.6


def test_two_gaussian_sources_get_long_error_bars_and_a_warning(model):
    random = np.random.default_rng(0)
    samples, mixing = mixed(np.c_[random.normal(size=(8000, 2)), random.laplace(size=8000)], random)
    with pytest.warns(ConvergenceWarning):
        model.fit(samples)
    laplace = abs(model.components_ @ mixing)[:, 2].argmax()
    assert model.uncertainty_[laplace] < 0.1 < np.delete(model.uncertainty_, laplace).min()


@pytest.mark.parametrize("kind", ["flat", "duplicate"])
def test_a_channel_that_adds_nothing_gives_an_empty_component_until_it_does(model, kind):
    samples, mixing = laplace_mixture(4, 30_000, seed=0)
    spoiled = samples[:8000].copy()
    spoiled[:, 0] = 3 if kind == "flat" else spoiled[:, 1]
    model.set_params(full_scale=100)
    np.testing.assert_allclose(model.fit_transform(spoiled).std(axis=0), [1, 1, 1, 0], atol=0.01)
    assert angle_error(model.partial_fit(samples[8000:]).components_, mixing) < 0.04
