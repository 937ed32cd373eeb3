"""CCIPCA and Infomax, with default settings, through what a sealed device may meet."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from lobekit import CCIPCA, Infomax
from lobekit.metrics import angle_error

N, FULL_SCALE, SEEDS = 20_000, 30_000.0, range(300, 305)


@dataclass(frozen=True)
class Trial:
    learner: type
    inputs: int
    sources: int
    dtype: str = "f32"

    def signal(self, seed, n, sources=None, gaussian=False):
        """Samples and their mixing matrix, which depends on the seed alone."""
        shape = (self.inputs, sources or self.sources)
        mixing = np.random.default_rng(seed).normal(size=shape)
        random = np.random.default_rng([seed, n, gaussian])
        draw = random.normal if gaussian else lambda size: random.laplace(0, 0.5**0.5, size)
        noise = 0.02 * (self.inputs > self.sources) * random.normal(size=(n, self.inputs))
        return draw(size=(n, shape[1])) @ mixing.T + noise, mixing

    def model(self, *parts):
        model = self.learner(self.sources, dtype=self.dtype, full_scale=FULL_SCALE)
        for part in parts:
            model.partial_fit(part)
            assert np.isfinite(model.components_).all()
        return model

    def error(self, model, mixing):
        if self.learner is CCIPCA:
            return subspace_angles(model.components_.T, mixing).max()
        return angle_error(model.components_, mixing)

    def median_error(self, story, n=N):
        """After learning from the parts that `story` makes of a seed and n healthy samples."""
        cases = [(seed, *self.signal(seed, n)) for seed in SEEDS]
        return np.median([self.error(self.model(*story(s, X)), A) for s, X, A in cases])

    @cache  # noqa: B019 (frozen, tiny and few)
    def fresh(self):
        return self.median_error(lambda seed, X: [X])


KINDS = {"ccipca": (CCIPCA, 16, 4), "infomax": (Infomax, 6, 6), "reduced": (Infomax, 16, 4)}


@pytest.fixture(params=[(k, f) for k in KINDS for f in ("f32", "fixed")], ids="-".join)
def trial(request):
    return Trial(*KINDS[request.param[0]], request.param[1])


FAULTS = {
    "zero": lambda X, level: np.c_[0 * X[:, 0], X[:, 1:]],
    "flat": lambda X, level: np.c_[0 * X[:, 0] + 3 * level, X[:, 1:]],
    "railed": lambda X, level: np.c_[0 * X[:, 0] + FULL_SCALE * level, X[:, 1:]],
    "duplicated": lambda X, level: np.c_[X[:, 1], X[:, 1:]],
    "average-referenced": lambda X, level: X - X.mean(axis=1, keepdims=True),
}


def test_silence_at_the_start(trial):
    assert trial.median_error(lambda seed, X: [0 * X, X]) < 2 * trial.fresh()


def test_a_million_silent_samples(trial):
    (before, _), (after, mixing) = trial.signal(300, N + 1), trial.signal(300, N)
    model = trial.model(before, *[np.zeros((100_000, trial.inputs), np.float32)] * 10, after)
    assert trial.error(model, mixing) < 2 * trial.error(trial.model(after), mixing)


@pytest.mark.parametrize("fault", FAULTS)
def test_healthy_sources_are_found_despite_a_bad_channel(trial, fault):
    errors, sources = [], min(trial.sources, trial.inputs - 1)
    for seed in SEEDS:
        samples, mixing = trial.signal(seed, N, sources)
        model = trial.model(FAULTS[fault](samples, 1))
        errors.append(trial.error(model, FAULTS[fault](mixing.T, 0).T))
    assert np.median(errors) < 2 * trial.fresh()


@pytest.mark.parametrize("fault", FAULTS)
def test_recovers_when_a_channel_comes_back(trial, fault):
    def story(seed, healthy):
        before = trial.signal(seed, 3 * N + 1)[0]
        return [before[:N], FAULTS[fault](before[N:], 1), healthy]

    assert trial.median_error(story, n=3 * N) < 2 * trial.fresh()


def test_gaussian_input_first(trial):
    def story(seed, healthy):
        return [trial.signal(seed, 3 * N, gaussian=True)[0], healthy]

    assert trial.median_error(story) < 2 * trial.fresh()


def test_fewer_samples_than_channels(trial):
    samples = trial.signal(300, 3)[0]
    model = trial.model(samples)
    assert np.isfinite(model.inverse_transform(model.transform(samples))).all()
    assert not model.converged_


def test_glitches(trial):
    def story(seed, samples):
        samples, random = samples.copy(), np.random.default_rng(seed)
        samples[900::6000] += 1000 * samples.std() * random.normal(size=(4, trial.inputs))
        samples[4000::6000, 1] += 1000 * samples[:800].std()
        return [samples]

    assert trial.median_error(story) < 1.2 * trial.fresh()


@pytest.mark.parametrize("gains", [(1, 100), (100, 1)])
def test_a_lasting_change_of_gain_is_followed(trial, gains):
    def story(seed, samples):  # the mixture changes too, so that standing still fails
        return [gains[0] * trial.signal(seed + 50, N)[0], gains[1] * samples]

    assert trial.median_error(story, n=2 * N) < 2 * trial.fresh()


def test_alternating_full_scale(trial):
    rails = FULL_SCALE * (-1) ** np.arange(5000)[:, None] * np.ones(trial.inputs)
    assert trial.median_error(lambda seed, X: [X[::-1], rails, X], n=2 * N) < 2 * trial.fresh()
    assert trial.model(rails).saturations_ == rails.size * (trial.dtype == "fixed")


@pytest.mark.parametrize("kind", KINDS)
def test_a_few_counts_do_not_stall_fixed_point(kind):
    def story(seed, samples):
        return [np.rint(2 * samples).astype(int)]

    fixed, exact = (Trial(*KINDS[kind], f).median_error(story) for f in ("fixed", "f32"))
    assert fixed < 2 * exact


def test_nan_names_its_row_and_changes_nothing(trial):
    samples = trial.signal(300, 1000)[0]
    model = trial.model(samples)
    before, samples[7, 1] = model.to_bytes(), np.nan
    with pytest.raises(ValueError, match="row 7"):
        model.partial_fit(samples)
    assert model.to_bytes() == before


@pytest.mark.parametrize("age", [2**16, 2**24, 2**31, 2**32])
def test_counters_pass_their_limits(trial, age):
    samples, mixing = trial.signal(300, 2 * N)
    model = trial.model(samples[:N])
    for name in {"ccipca", "reducer", "infomax"} & set(model.state_.dtype.names):
        model.state_[name]["age"] = age - 100
    assert trial.error(model.partial_fit(samples[N:]), mixing) < 2 * trial.fresh()
    assert model.converged_


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize(("period", "width"), [(900, 1), (400, 30), (20, 1)])
def test_spikes_that_recur_are_signal(period, width, dtype):
    samples = np.random.default_rng(0).normal(size=(60_000, 6))
    spiking = np.arange(len(samples)) % period >= period - width
    samples[spiking, 2] += 300 * np.random.default_rng(1).choice([-1, 1], spiking.sum())
    model = CCIPCA(2, dtype=dtype, max_iter=1).fit(samples)
    assert model.explained_variance_[0] == pytest.approx(samples[:, 2].var(), rel=0.2)
    assert model.converged_
