"""The gradient learner in one pass. benchmarks/gradient.py measures more seeds and sizes."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.signal import lfilter
from sklearn.decomposition import FastICA
from twins import assert_twins

from lobekit import OnlineICA, read
from lobekit.metrics import angle_error, beat_f1, laplace_mixture
from lobekit.reference.watchdog import is_alert, is_spiky

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SEEDS = range(700, 709)


@pytest.fixture(params=["f32", "fixed"])
def model(request):
    return OnlineICA(dtype=request.param, backend="c", method="gradient", max_iter=1)


def fastica():
    return FastICA(random_state=0, whiten_solver="eigh")


def median_error(model, cases):
    return np.median([angle_error(model.fit(x).components_, a) for x, a in cases])


@pytest.mark.parametrize("dtype", ["f64", "f32", "fixed"])
@pytest.mark.parametrize(("k", "n"), [(1, 600), (8, 2000), (35, 2200)])
def test_c_equals_the_reference(dtype, k, n):
    samples, _ = laplace_mixture(k, n, seed=k, sub_gaussian=True)
    assert assert_twins(OnlineICA(dtype=dtype), samples).state_["ica"]["step"] > 0


def test_c_equals_the_reference_through_every_alarm(model):
    random = np.random.default_rng(0)

    def laplace(n):
        return random.laplace(size=(n, 2))

    parts = [
        random.normal(size=(1000, 2)),
        laplace(1500) ** 3 / 20,  # sparse
        np.full((2, 2), 900.0),  # a glitch
        laplace(2600) + 300,  # a DC step
        laplace(3500)[:, :1] * [60, 60],  # loud, and dependent
        laplace(1500) / 500,  # a pause
        random.uniform(-1, 1, size=(2000, 2)),
    ]
    assert np.isfinite(assert_twins(model, np.concatenate(parts)).components_).all()


def test_c_equals_the_reference_on_smooth_and_on_spiky_sources(model):
    random = np.random.default_rng(0)
    smooth = lfilter([1], [1, -0.9], random.laplace(size=(1500, 2)) ** 3, axis=0)
    assert assert_twins(model, smooth).state_["ica"]["lag"] > model.start(
        2
    ).pipeline_.format.signal(1)
    spiky = random.normal(size=(3000, 2))
    spiky[700::100] *= 300
    assert is_spiky(assert_twins(model, spiky).state_["ica"])


def test_c_equals_the_reference_when_the_contrast_fades(model):
    samples = np.random.default_rng(0).laplace(size=(4700, 2))
    samples[4000:] = samples[4000:] @ [[0.707, 0.707], [-0.707, 0.707]]
    forgetful, steady = assert_twins(model, samples), assert_twins(model, samples[:4000])
    assert forgetful.state_["ica"]["memory"] < steady.state_["ica"]["memory"]


@pytest.mark.parametrize(
    ("k", "sub_gaussian", "factor"), [(8, False, 1), (25, False, 1), (8, True, 1.1)]
)
def test_one_pass_matches_fastica(model, k, sub_gaussian, factor):
    cases = [laplace_mixture(k, 1000 * k, seed, sub_gaussian) for seed in SEEDS]
    assert median_error(model, cases) <= factor * median_error(fastica(), cases)


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (1e6, 0), (1, 1000)])
def test_scale_and_dc_do_not_matter(model, gain, offset):
    plain = [laplace_mixture(8, 8000, seed) for seed in SEEDS]
    altered = [(gain * x + offset * x.std(axis=0), a) for x, a in plain]
    assert median_error(model, altered) <= 1.1 * median_error(model, plain)


@pytest.mark.parametrize("same_covariance", [False, True])
@pytest.mark.parametrize("before", [8000, 100_000])
def test_a_replaced_mixture_is_learned_within_8000_samples(model, before, same_covariance):
    cases = []
    for seed in SEEDS:
        samples, old = laplace_mixture(8, before + 8000, seed)
        new = np.random.default_rng([seed, 1]).normal(size=(8, 8))
        new = old @ np.linalg.qr(new)[0] if same_covariance else new
        samples[before:] = samples[before:] @ (new @ np.linalg.inv(old)).T
        cases.append((samples, new))
    assert median_error(model, cases) < 0.06


@pytest.mark.parametrize(
    ("k", "before", "after"), [(8, 2000, 8000), (2, 20_000, 4000), (3, 20_000, 4000)]
)
def test_an_early_or_small_mixture_that_is_turned_is_followed(model, k, before, after):
    cases = []
    for seed in SEEDS:
        samples, old = laplace_mixture(k, before + after, seed)
        new = old @ np.linalg.qr(np.random.default_rng([seed, 1]).normal(size=(k, k)))[0]
        samples[before:] = samples[before:] @ (new @ np.linalg.inv(old)).T
        cases.append((samples, new))
    assert median_error(model, cases) < 0.06


def test_rare_spikes_far_above_the_sensors_noise_are_separated(model):
    cases = []
    for random in map(np.random.default_rng, range(700, 721)):  # a quarter stay on a saddle
        spikes = random.laplace(size=(60_000, 4)) * (random.random((60_000, 4)) < 0.005)
        mixing = random.normal(size=(4, 4))
        cases.append((spikes @ mixing.T + random.normal(0, 1 / 300, spikes.shape), mixing))
    assert median_error(model, cases) < 0.03


def test_a_turning_mixture_is_tracked(model):
    random = np.random.default_rng(0)
    mixing, axes = random.normal(size=(2, 8, 8))
    turn = expm(1e-3 * (axes - axes.T) / np.linalg.norm(axes - axes.T, 2))
    model.set_params(full_scale=200)
    for _ in range(2000):  # two radians in all
        mixing = mixing @ turn
        model.partial_fit(random.laplace(size=(100, 8)) @ mixing.T)
    assert angle_error(model.components_, mixing) < 0.1


def test_order_and_sign_hold_from_convergence_on(model):
    random = np.random.default_rng(0)
    mixing, arrangements = random.normal(size=(8, 8)), set()
    model.set_params(full_scale=200)
    for size in [250] * 40 + [50_000] * 40:
        if model.partial_fit(random.laplace(size=(size, 8)) @ mixing.T).converged_:
            gains = model.components_ @ mixing
            arrangements.add(np.rint(gains / abs(gains).max(axis=1)[:, None]).astype(int).tobytes())
    assert len(arrangements) == 1
    assert angle_error(model.components_, mixing) <= 0.02


def test_converged_says_whether_to_trust_the_outputs(model):
    samples, mixing = laplace_mixture(8, 20_000, seed=0)
    model.set_params(full_scale=1000)
    assert not model.partial_fit(samples[:500]).converged_
    assert model.partial_fit(samples[500:10_000]).converged_
    assert not model.partial_fit(10 * samples[10_000:11_000, ::-1]).converged_
    assert model.partial_fit(10 * samples[11_000:, ::-1]).converged_
    assert not model.fit(np.random.default_rng(0).normal(size=(100_000, 8)) @ mixing.T).converged_


@pytest.mark.parametrize("pole", [0, 0.7])
def test_error_bars_match_the_errors_as_they_fall(model, pole):
    bars, errors = [], []
    for seed in SEEDS:
        samples, mixing = laplace_mixture(4, 24_000, seed)
        model.set_params(full_scale=100).start(4)
        for part in np.split(lfilter([1], [1, -pole], samples, axis=0), 6):
            bars.append(model.partial_fit(part).uncertainty_.mean())
            errors.append(angle_error(model.components_, mixing))
            assert model.converged_ == (bars[-1] < 1 / 8)
    assert 0.8 < np.median(np.divide(bars, errors)) < 2
    assert np.corrcoef(np.log(bars), np.log(errors))[0, 1] > 0.6


@pytest.mark.parametrize(("file", "first_lead"), [("a01.csv", 0), ("r01.edf", 1)])
def test_live_outputs_carry_the_foetal_heartbeat(model, data, file, first_lead):
    path = data / "fecg" / file
    samples, beats = read(path).data[:, first_lead:], np.loadtxt(path.with_suffix(".fqrs.txt"), int)
    model.set_params(sample_rate=1000, highpass=10, lowpass=100, full_scale=4 * abs(samples).max())
    live = model.stream(samples)
    batch = fastica().fit_transform(model.condition(samples).astype(float))
    ours, theirs = (max(beat_f1(y, beats) for y in outputs.T) for outputs in (live, batch))
    assert ours >= theirs - 0.02
    assert model.converged_


def test_mixed_speech_is_separated(model, data):
    clips = [read(path).data[:, 0] for path in sorted((data / "audio").glob("*.wav"))]
    cases = []
    for random in map(np.random.default_rng, SEEDS):
        voices = [
            np.concatenate([clips[first + i] for i in random.permutation(3)]) for first in (0, 3)
        ]
        sources = np.column_stack([voice[: min(map(len, voices))] for voice in voices])
        mixing = random.normal(size=(2, 2))
        cases.append((sources / sources.std(axis=0) @ mixing.T, mixing))
    assert median_error(model, cases) <= 1.5 * median_error(fastica(), cases)


@pytest.mark.parametrize("lowpass", [None, 40])
def test_blinks_clenches_and_calm_raise_no_alarm(model, data, lowpass):
    samples = read(data / "eeg" / "openbci-v6.txt").data[:, :8]
    model.set_params(sample_rate=250, highpass=1, lowpass=lowpass, notch=60, full_scale=187_500)
    ages, calm = [], []
    for second in np.array_split(samples, 90):
        state = model.partial_fit(second).state_["ica"]
        ages.append(int(state["age"]))
        calm.append(not is_alert(model.pipeline_.format, state))
    assert ages == sorted(ages)
    assert all(calm[60:80])  # the last ten seconds are one long artefact


@pytest.mark.parametrize("kind", ["binary", "cauchy"])
def test_extreme_but_steady_sources_raise_no_alarm(model, kind):
    random = np.random.default_rng(0)
    sources = random.standard_cauchy((200_000, 4))
    mixing = random.normal(size=(4, 4))
    model.fit((np.sign(sources) if kind == "binary" else sources) @ mixing.T)
    assert model.state_["ica"]["age"] > 100_000
    assert angle_error(model.components_, mixing) < 0.02


def test_the_live_eye_component_is_the_batch_one_despite_glitches(model, data):
    samples = read(data / "eeg" / "eye-state.csv").data[:, :14]
    model.set_params(sample_rate=128, highpass=1, lowpass=40, full_scale=800_000)
    live = model.stream(samples)[5000:10_000]
    glitches = np.array([898, 10_386, 11_509, 13_179])
    samples[glitches] = samples[glitches - 1]  # batch ICA cannot bear them
    filtered = model.condition(samples).astype(float)
    batch = fastica().fit_transform(filtered)[5000:10_000]
    eyes = batch[:, abs(np.corrcoef(batch.T, filtered[5000:10_000, 0])[-1, :-1]).argmax()]
    likeness = abs(np.corrcoef(live.T, eyes)[-1, :-1])
    assert likeness.max() > 0.9
    # Most of the others are too near Gaussian to be told apart, and their error bars say so.
    assert model.uncertainty_[likeness.argmax()] < 0.5 < np.median(model.uncertainty_)
