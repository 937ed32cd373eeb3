"""OnlineICA's temporal method. benchmarks/accuracy.py measures it on more recordings."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.signal import butter, lfilter, sosfilt
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from twins import assert_twins

from lobekit import OnlineICA, read
from lobekit.metrics import angle_error, laplace_mixture

K, N = 8, 16_000
SEEDS = range(900, 905)
RAIL = 2**23 - 1
FIRST = np.arange(K) == 0
FAULTS = {  # each spoils a long stretch of a healthy mixture
    "silence": lambda x: 0 * x,
    "all leads off": lambda x: 0 * x + 70_000,
    "faint noise": lambda x: x % 3 - 1,
    "Gaussian noise": lambda x: np.random.default_rng(0).multivariate_normal(
        x.mean(0), np.cov(x.T), len(x)
    ),
    "zero channel": lambda x: np.where(FIRST, 0, x),
    "railed channel": lambda x: np.where(FIRST, RAIL, x),
    "duplicated channel": lambda x: np.where(FIRST, x[:, 1:2], x),
    "average reference": lambda x: K * x - x.sum(axis=1, keepdims=True),
    "alternating full scale": lambda x: 0 * x + RAIL * (-1) ** np.arange(len(x))[:, None],
}


@pytest.fixture(params=["f32", "fixed"])
def model(request):
    return OnlineICA(dtype=request.param, backend="c", sample_rate=250, max_iter=1)


def mixed(sources, random):
    mixing = random.normal(size=(sources.shape[1],) * 2)
    return sources / sources.std(axis=0) @ mixing.T, mixing


def counts(n, seed):
    samples, mixing = laplace_mixture(K, n, seed)
    return np.rint(1000 * samples).astype(np.int32), mixing


def rhythms(seed, n=5000):
    """Gaussian sources that differ only in their spectra."""
    random = np.random.default_rng(seed)
    poles = [[1, -1.8 * np.cos(angle), 0.81] for angle in np.linspace(0.2, 2.5, K)]
    return mixed(np.column_stack([lfilter([1], p, random.normal(size=n)) for p in poles]), random)


def swells(seed):
    """White Gaussian sources that differ only in when they are loud."""
    random = np.random.default_rng(seed)
    levels = np.exp(random.normal(size=(50, K))).repeat(200, axis=0)
    return mixed(levels * random.normal(size=levels.shape), random)


def tones(seed):
    """Steady sources of one spectrum, which only their flat shape tells apart."""
    random = np.random.default_rng(seed)
    return mixed(np.sin(np.cumsum(random.normal(1, 0.2, (20_000, K)), axis=0)), random)


def one_pass(model, samples):
    return model.start(samples.shape[1]).partial_fit(samples)


def median_error(model, cases):
    return np.median([angle_error(one_pass(model, x).components_, a) for x, a in cases])


def restarts(model, samples, pieces):
    ages = [
        model.partial_fit(x).state_["temporal"]["age"].item()
        for x in np.array_split(samples, pieces)
    ]
    return int((np.diff(ages) < 0).sum())


def test_auto_follows_the_sample_rate_and_the_size():
    def kind(inputs, **settings):
        return OnlineICA(**settings).start(inputs).pipeline_.stages[-1].kind

    assert kind(32, sample_rate=250) == kind(40, sample_rate=250, n_components=8) == "temporal"
    assert (
        kind(33, sample_rate=250) == kind(4) == kind(4, sample_rate=250, method="gradient") == "ica"
    )
    for settings, cause in (
        ({"method": "temporal"}, "needs sample_rate"),
        ({"method": "temporal", "sample_rate": 250}, "up to 32 sources"),
        ({"method": "sobi"}, "method must be one of"),
        ({"whiten": False}, "whiten must be one of"),
    ):
        with pytest.raises(ValueError, match=cause):
            kind(33, **settings)


@pytest.mark.parametrize("dtype", ["f64", "f32", "fixed"])
def test_c_equals_the_reference_through_a_shock_and_a_restart(dtype):
    samples = np.random.default_rng(0).laplace(size=(5500, 2))
    samples[2000] *= 1000
    samples[3000:] = samples[3000:] @ [[30, 10], [-20, 30]]
    model = assert_twins(OnlineICA(dtype=dtype, sample_rate=250), samples)
    assert 0 < model.state_["temporal"]["age"] / model.pipeline_.format.signal_unit < 2500 / 64


@pytest.mark.parametrize("case", [rhythms, swells, tones])
def test_each_cue_alone_separates_in_one_pass(model, case):
    assert median_error(model.set_params(full_scale=200), map(case, SEEDS)) < 0.04
    assert model.converged_


def test_sparse_spike_trains_are_separated(model):
    cases = []
    for random in map(np.random.default_rng, SEEDS):
        sources = random.laplace(size=(15_000, 4)) * [0.03, 0.03, 1, 1]
        for source, interval in zip(sources.T, (220, 107), strict=False):
            beats = np.cumsum(random.normal(interval, 2, 14_500 // interval)).astype(int)
            source[beats[:, None] + np.arange(5)] += [-1, 3, 6, -4, -1]
        cases.append(mixed(sources, random))
    model.set_params(max_iter=200)
    assert max(angle_error(model.fit(x).components_, a) for x, a in cases) < 0.03


def test_real_hearts_are_separated_far_better_than_by_fastica(model, data):
    leads = read(data / "fecg" / "r01.edf").data[:, 1:]
    leads = sosfilt(butter(2, [1, 100], "band", fs=1000, output="sos"), leads, axis=0)[2000::4]
    cases = []
    for random in map(np.random.default_rng, SEEDS):
        starts = random.integers(len(leads) - 7500, size=K)
        cases.append(mixed(np.column_stack([leads[s : s + 7500, s % 4] for s in starts]), random))
    theirs = [angle_error(FastICA(random_state=0).fit(x).components_, a) for x, a in cases]
    assert median_error(model.set_params(full_scale=500), cases) < 0.7 * np.median(theirs)


def test_fit_beats_one_pass_and_a_device_can_go_on_from_it(model):
    cases = [laplace_mixture(K, 4000, seed) for seed in SEEDS]
    once = median_error(model.set_params(full_scale=200), cases)
    model.set_params(max_iter=200)
    assert np.median([angle_error(model.fit(x).components_, a) for x, a in cases]) < 0.9 * once

    samples, mixing = laplace_mixture(K, 40_000, seed=0)
    fitted = model.fit(samples[:10_000]).to_bytes()
    assert model.fit(samples[:10_000]).to_bytes() == fitted
    assert 1 < model.n_iter_ < 10
    assert model.transform(samples).std(axis=0) == pytest.approx(1, abs=0.05)
    before = model.components_ @ mixing
    assert restarts(model, samples[10_000:], 30) == 0
    assert abs(model.components_ @ mixing - before).max() < 0.1
    assert angle_error(model.components_, mixing) < 0.02


@pytest.mark.parametrize("settings", [{}, {"n_components": K}])
def test_a_quiet_tail_does_not_erase_a_fit(model, settings):
    samples, mixing = rhythms(0)
    if settings:
        spread = np.random.default_rng(2).normal(size=(K + 2, K))
        samples, mixing = samples @ spread.T, spread @ mixing
    hiss = 1e-3 * np.random.default_rng(1).normal(size=(10_000, samples.shape[1]))
    model.set_params(max_iter=200, **settings).fit(np.concatenate([samples, hiss]))
    assert angle_error(model.components_, mixing) < 0.05


def test_the_error_bar_is_about_the_error(model):
    for n in (5000, 50_000):
        samples, mixing = rhythms(0, n)
        one_pass(model.set_params(full_scale=200), samples)
        assert 0.5 < model.uncertainty_.mean() / angle_error(model.components_, mixing) < 2


@pytest.mark.parametrize("pole", [0, 0.9])
@pytest.mark.parametrize("n", [200, 100_000])
def test_like_gaussian_sources_never_converge(model, pole, n):
    samples = lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=(n, K)), axis=0)
    assert not one_pass(model.set_params(full_scale=200), samples).converged_
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_iter=200).fit(samples)


def error_ratio(model, spoil):
    """The median error after spoil(samples), over that of a fresh start on the samples."""
    cases = [counts(N, seed) for seed in SEEDS[:3]]
    spoiled = [(spoil(x).astype(np.int32), mixing) for x, mixing in cases]
    fresh = median_error(model, cases)
    return median_error(model, spoiled) / fresh


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("before", [0, N])
def test_recovers_by_itself(model, fault, before):
    def spoil(x):
        return np.concatenate([x[:before][::-1], FAULTS[fault](np.tile(x, (3, 1))), x])

    assert error_ratio(model, spoil) < 2


def test_a_lead_that_stops_humming_gives_its_component_back(model):
    def spoil(x):
        hum = 1e5 * np.sin(1.257 * np.arange(len(x)))
        return np.concatenate([x[::-1] + np.outer(hum, FIRST), x])

    assert error_ratio(model, spoil) < 2


@pytest.mark.parametrize(("paused", "seconds"), [(1, 15), (3, 6)])
def test_sources_may_pause(model, paused, seconds):
    random = np.random.default_rng(0)
    sources, mixing = random.laplace(size=(N + 8000, K)), random.normal(size=(K, K))
    sources[N : N + seconds * 250, :paused] = 0
    samples = random.normal(sources @ mixing.T, 1e-3)
    before = one_pass(model.set_params(full_scale=200), samples[:N]).components_ @ mixing
    assert restarts(model, samples[N:], 30) == 0
    assert abs(model.components_ @ mixing - before).max() < 0.25 * abs(before).max()
    assert angle_error(model.components_, mixing) < 0.04


@pytest.mark.parametrize("gains", [(1, 100), (100, 1)])
def test_a_lasting_change_of_gain_is_followed(model, gains):
    assert error_ratio(model, lambda x: np.concatenate([gains[0] * x[::-1], gains[1] * x])) < 2
    assert model.transform(gains[1] * counts(N, SEEDS[2])[0]).std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("highpass", [None, 1])
@pytest.mark.parametrize("rows", [[0], [1], [2], [898, 10_386, 11_509, 13_179]])
def test_glitches_cost_little(model, rows, highpass):
    def spoil(x):
        x = x.copy()
        x[rows] += (1000 * x.std(axis=0)).astype(np.int32)
        return x

    assert error_ratio(model.set_params(sample_rate=128, highpass=highpass), spoil) < 1.2


@pytest.mark.parametrize("highpass", [None, 0.5])
def test_a_new_dc_level_leaves_what_was_learned(model, highpass):
    samples, mixing = counts(60_000, seed=0)
    one_pass(model.set_params(sample_rate=1000, highpass=highpass), samples[:50_000])
    before = model.components_ @ mixing
    model.partial_fit(samples[50_000:] + 500_000 * np.arange(-4, 4))
    assert abs(model.components_ @ mixing - before).max() < 0.15 * abs(before).max()
    assert model.converged_


@pytest.mark.parametrize("kind", ["zero", "duplicate", "average"])
def test_healthy_sources_are_separated_at_lower_rank(model, kind):
    random = np.random.default_rng(0)
    mixing = random.normal(size=(K, K - 1))
    mixing[0] = {"zero": 0, "duplicate": mixing[1], "average": -mixing[1:].sum(axis=0)}[kind]
    samples = random.laplace(size=(200_000, K - 1)) @ mixing.T + 5
    assert restarts(model.set_params(full_scale=200), samples, 50) == 0
    assert angle_error(model.components_, mixing) < 0.04
    assert model.converged_


@pytest.mark.parametrize("gain", [3, 2**19])
def test_any_size_of_counts_is_learned(model, gain):
    random = np.random.default_rng(0)
    mixing = gain * np.linalg.qr(random.normal(size=(K, K)))[0]
    samples = np.rint(random.laplace(size=(N, K)) @ mixing.T).astype(np.int32)
    assert median_error(model, [(samples, mixing)]) < 0.03


@pytest.mark.parametrize("same_covariance", [False, True])
@pytest.mark.parametrize("before", [8000, 100_000])
def test_a_replaced_mixture_is_learned_within_8000_samples(model, before, same_covariance):
    cases = []
    for seed in SEEDS:
        samples, old = laplace_mixture(K, before + 8000, seed)
        new = np.random.default_rng([seed, 1]).normal(size=(K, K))
        new = old @ np.linalg.qr(new)[0] if same_covariance else new
        samples[before:] = samples[before:] @ (new @ np.linalg.inv(old)).T
        cases.append((samples, new))
    assert median_error(model.set_params(full_scale=200), cases) < 0.06


def test_a_turning_mixture_is_tracked(model):
    random = np.random.default_rng(0)
    mixing, axes = random.normal(size=(2, K, K))
    turn = expm(1e-3 * (axes - axes.T) / np.linalg.norm(axes - axes.T, 2))
    model.set_params(full_scale=200)
    for _ in range(2000):  # two radians in all
        mixing = mixing @ turn
        model.partial_fit(random.laplace(size=(100, K)) @ mixing.T)
    assert angle_error(model.components_, mixing) < 0.1


def test_a_change_withdraws_convergence(model):
    samples, _ = laplace_mixture(K, 22_000, seed=0)
    model.set_params(full_scale=1000)
    assert not model.partial_fit(samples[:500]).converged_
    assert model.partial_fit(samples[500:10_000]).converged_
    assert not model.partial_fit(10 * samples[10_000:11_000, ::-1]).converged_
    assert model.partial_fit(10 * samples[11_000:, ::-1]).converged_


def test_blinks_clenches_and_calm_cause_no_restart(model, data):
    samples = read(data / "eeg" / "openbci-v6.txt").data[:, :8]
    assert restarts(model.set_params(highpass=1, notch=60, full_scale=187_500), samples, 90) == 0


@pytest.mark.parametrize("rows", [1, 2, K - 1])
@pytest.mark.parametrize("max_iter", [1, 200])
def test_fewer_samples_than_channels(model, rows, max_iter):
    samples, _ = counts(rows, seed=0)
    with pytest.warns(ConvergenceWarning):
        assert np.isfinite(
            model.set_params(max_iter=max_iter).fit(samples).transform(samples)
        ).all()
