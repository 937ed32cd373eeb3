import numpy as np
import pytest
from scipy.special import expit
from twins import assert_twins

import lobekit
from lobekit import Infomax, information
from lobekit.metrics import angle_error, laplace_mixture

WORKING = {
    "logistic": {},
    "extended": {"transfer": "extended"},
    "penalty": {"noise": "poisson"},
    "saturating": {"noise": "poisson", "transfer": "logistic"},
    "blocks": {"block_size": 32},
}


def errors(model, sub_gaussian=False):
    cases = [laplace_mixture(10, 20_000, seed, sub_gaussian) for seed in range(200, 205)]
    return [angle_error(model.fit(X).components_, A) for X, A in cases]


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize("name", WORKING)
def test_one_pass_at_ten_sources(name, dtype):
    model = Infomax(dtype=dtype, max_iter=1, **WORKING[name])
    assert max(errors(model)) <= 0.06


@pytest.mark.parametrize("transfer", ["gaussian", "subgaussian"])
def test_lookalike_transfer_functions_fail_but_stay_bounded(transfer):
    model = Infomax(transfer=transfer, max_iter=1)
    assert min(errors(model)) > 0.7
    assert 0.5 < model.transform(laplace_mixture(10, 20_000, 204)[0]).std() < 2


def test_only_extended_infomax_finds_flat_sources():
    assert max(errors(Infomax(transfer="extended", max_iter=1), sub_gaussian=True)) <= 0.06
    assert min(errors(Infomax(max_iter=1), sub_gaussian=True)) > 0.3


def test_any_noise_function_learns_and_is_saved(tmp_path):
    model = Infomax(noise=lambda u: 1 + u**2 + np.maximum(u, 0), max_iter=1)
    assert max(errors(model)) <= 0.06

    model.save(tmp_path / "model.npz")
    loaded, more = lobekit.load(tmp_path / "model.npz"), laplace_mixture(10, 100, 0)[0]
    assert np.array_equal(loaded.stream(more), model.stream(more))
    assert loaded.scale_ == model.scale_
    with pytest.raises(ValueError, match="model files do not hold"):
        loaded.fit(more)


@pytest.mark.parametrize("transfer", ["logistic", "gaussian", "subgaussian"])
def test_the_two_objectives_are_equivalent(transfer):
    """Eq. 3 equals eq. 22 when h = 1 / f'^2. The slope here comes from f itself."""
    random, f = np.random.default_rng(0), information.TRANSFERS[transfer]
    W, X = 0.3 * random.normal(size=(3, 3)), random.normal(size=(200, 3))
    noisy = information.noisy_information(W, X, lambda u: (2e-5 / (f(u + 1e-5) - f(u - 1e-5))) ** 2)
    assert information.nonlinear_information(W, X, transfer) == pytest.approx(noisy, abs=1e-6)
    h = information.equivalent_noise(transfer)
    assert information.noisy_information(W, X, h) == pytest.approx(noisy, abs=1e-6)


def test_poisson_noise_is_eq_23():
    W, X = np.array([[2.0, 0], [1, 3]]), np.array([[1.0, -1]])
    expected = np.log(6) - np.log(4 + 2)  # both outputs have size 2
    assert information.noisy_information(W, X, information.poisson_noise(4)) == pytest.approx(
        expected
    )
    slope = information.nonlinear_information(W, X, lambda u: 1 / np.sqrt(4 + abs(u)))
    assert slope == pytest.approx(expected)


def test_equivalent_models_are_one_stage():
    by_noise = Infomax(noise=lambda u: (expit(u) * expit(-u)) ** -2, penalty=0).start(3)
    assert by_noise.pipeline_ == Infomax().start(3).pipeline_


def test_learning_ends_at_the_objectives_maximum():
    samples = laplace_mixture(4, 50_000, 1)[0]
    model = Infomax(max_iter=1).fit(samples)
    W, X = model.scale_ * model.components_, samples - model.mean_
    best = information.nonlinear_information(W, X)
    nudges = [
        *np.random.default_rng(0).normal(0, 0.05, (10, 4, 4)),
        0.1 * np.eye(4),
        -0.1 * np.eye(4),
    ]
    assert all(information.nonlinear_information(W + nudge @ W, X) < best for nudge in nudges)
    assert model.converged_


def test_a_block_takes_one_step_of_the_mean_natural_gradient():
    samples = laplace_mixture(3, 6016, 2)[0]
    model = Infomax(block_size=16, dtype="f64", max_iter=1).fit(samples[:5000])
    row = 5000 + (16 - int(model.state_["infomax"]["gathered"]))
    stage, f = model.pipeline_.stages[-1], model.pipeline_.format
    before = stage.matrix(f, model.partial_fit(samples[5000:row]).state_["infomax"])
    u = model.scale_ * model.stream(samples[row : row + 15])
    assert np.array_equal(stage.matrix(f, model.state_["infomax"]), before)

    u = np.vstack([u, model.scale_ * model.stream(samples[row + 15 : row + 16])])
    step = stage.matrix(f, model.state_["infomax"]) @ np.linalg.inv(before) - np.eye(3)
    gradient = np.eye(3) - np.tanh(u / 2).T @ u / 16
    directions = (m / np.linalg.norm(m) for m in (step, gradient))
    np.testing.assert_allclose(*directions, atol=0.02)


@pytest.mark.parametrize("dtype", ["f64", "fixed"])
def test_twins_across_epochs(dtype):
    """Long enough for the rate to cool, and for a drifting mixture to warm it again."""
    samples = laplace_mixture(2, 12_600, 3)[0] @ np.linalg.inv(laplace_mixture(2, 12_600, 3)[1].T)
    angle = np.linspace(0, 0.7, len(samples))
    turning = (samples[:, 0] + 1j * samples[:, 1]) * np.exp(1j * angle)
    model = assert_twins(Infomax(dtype=dtype), np.c_[turning.real, turning.imag])
    assert model.state_["infomax"]["age"] < 6000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": "poisson", "penalty": 0}, "grow without limit"),
        ({"transfer": "linear", "penalty": 0}, "grow without limit"),
        ({"noise": "poisson", "r": 0}, "firing rate"),
        ({"noise": lambda u: u}, "must be positive"),
        ({"noise": "white"}, "noise must be"),
        ({"transfer": "tanh"}, "transfer must be"),
        ({"penalty": -1}, "penalty"),
        ({"block_size": 0}, "block_size"),
        ({"block_size": 10**6}, "block"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        Infomax(**settings).start(3)
