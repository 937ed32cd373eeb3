"""What `fit` does with a whole recording, whichever learner it feeds."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from zoo import DEVICE_FORMATS, LEARNERS

import lobekit
from lobekit import cli, picking
from lobekit.cli import excerpt
from lobekit.estimators import passes, survey
from lobekit.metrics import angle_error, laplace_mixture

X, MIXING = laplace_mixture(4, 6000, seed=0)
SEPARATORS = ["OnlineICA", "LCA", "Infomax"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_it_is_deterministic_and_one_pass_is_a_devices(learner):
    kind = getattr(lobekit, learner)
    assert kind().fit(X).to_bytes() == kind().fit(X).to_bytes()
    once = kind(max_iter=1).fit(X)
    assert (once.n_iter_, once.to_bytes()) == (1, kind().partial_fit(X).to_bytes())
    for seed in (7, np.random.RandomState(7)):
        assert kind(random_state=seed).fit(X).converged_


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("learner", SEPARATORS)
def test_a_device_goes_on_from_its_result(learner, dtype):
    model = getattr(lobekit, learner)(dtype=dtype).fit(X[:4000] + 100)
    fitted = model.components_
    live = model.stream(X[4000:] + 100)
    assert angle_error(model.components_, MIXING) < 0.07
    assert abs(live - (X[4000:] @ fitted.T)).mean() < 0.1


@pytest.mark.parametrize("learner", SEPARATORS)
def test_gaussian_rows_give_a_warning(learner):
    with pytest.warns(ConvergenceWarning, match=f"{learner} has not converged"):
        getattr(lobekit, learner)().fit(np.random.default_rng(0).normal(size=(6000, 4)))


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("learner", SEPARATORS)
def test_the_command_gives_the_same_from_a_recording_too_long_to_hold(
    learner, dtype, tmp_path, monkeypatch
):
    for module, name in [(survey, "PIECE"), (passes, "PIECE"), (excerpt, "MOST")]:
        monkeypatch.setattr(module, f"{name}_VALUES", 4096)
    monkeypatch.chdir(tmp_path)
    np.save("long.npy", X)
    algorithm = learner.lower().removeprefix("online")
    command = f"fit long.npy --algorithm {algorithm} --dtype {dtype} --rate 250 --highpass 1"
    assert cli.main(command.split()) == 0
    model = getattr(lobekit, learner)(dtype=dtype, sample_rate=250, highpass=1).fit(X)
    assert lobekit.load("long.npz").to_bytes() == model.to_bytes()
    assert angle_error(model.components_, MIXING) < 0.07


@pytest.mark.parametrize(("parameter", "value"), [("max_iter", 0), ("max_iter", 1.5), ("tol", -1)])
def test_a_bad_setting_is_named(parameter, value):
    with pytest.raises(ValueError, match=parameter):
        lobekit.LCA(**{parameter: value}).fit(X)


def test_glitches_do_not_decide_which_component_is_like_a_channel(data):
    samples = lobekit.read(data / "eeg/eye-state.csv").data[:, :14]
    model = lobekit.OnlineICA(sample_rate=128, highpass=1, lowpass=40).fit(samples)
    signals = model.signals(samples[1000:10_000])  # between the glitches
    likeness = abs(np.corrcoef(signals["components"].T, signals["channels"][:, 0])[-1, :-1])
    assert picking.like_channel(model, samples, 0) == [likeness.argmax()]


@pytest.mark.parametrize("max_iter", [1, 200])
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_a_duplicated_channel_is_not_likened_to_an_empty_component(dtype, max_iter):
    for seed in range(5):
        sources = np.random.default_rng(seed).laplace(size=(20_000, 3))
        samples = (sources @ (np.eye(3) + 0.3))[:, [0, 0, 1, 2]]
        model = lobekit.OnlineICA(dtype=dtype, max_iter=max_iter).fit(samples)
        cleaned = model.clean(samples, picking.like_channel(model, samples, 0))
        assert abs(np.corrcoef(cleaned[:, 0], sources[:, 0])[0, 1]) < 0.2


@pytest.mark.parametrize("max_iter", [1, 200])
def test_the_filters_restart_at_a_pause(max_iter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    after = np.arange(len(X)) >= 3000
    table = np.column_stack([np.arange(len(X)) / 250 + 700 * after, X + 5000 * after[:, None]])
    np.savetxt("paused.csv", table, "%.4f", ",", header="time,a,b,c,d", comments="")
    assert cli.main(f"fit paused.csv --highpass 1 --set max_iter={max_iter}".split()) == 0
    assert cli.main(["apply", "paused.npz", "paused.csv", "-o", "out.npy"]) == 0
    assert angle_error(lobekit.load("paused.npz").components_, MIXING) < 0.07
    assert abs(np.load("out.npy")).max() < 15


@pytest.mark.parametrize("rate", [None, 250])
@pytest.mark.parametrize(("leads", "rows"), [([1], 2000), ([0, 1, 2, 3], 20_000)])
@pytest.mark.parametrize("learner", SEPARATORS)
def test_leads_that_come_off_for_a_while_spoil_nothing(learner, leads, rows, rate):
    fault = np.resize(X, (rows, 4))
    fault[:, leads] = 8
    model = getattr(lobekit, learner)(sample_rate=rate).fit(np.r_[X[:3001], fault, X[3001:]])
    assert angle_error(model.components_, MIXING) < 0.07
    assert model.n_samples_seen_ == len(X) + rows
