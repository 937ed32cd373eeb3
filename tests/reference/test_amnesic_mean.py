import numpy as np
import pytest

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import FORMATS

SCHEDULES = [
    Amnesic(),
    Amnesic.constant(0),
    Amnesic.constant(2),
    Amnesic(5, 5, 4, 100),
    Amnesic(1000, 1001, 3.5, None),
]


def test_mu_has_three_sections():
    mu = Amnesic(n1=20, n2=200, c=2, r=10_000).mu
    assert [mu(n) for n in (1, 20, 110, 200, 10_200)] == [0, 0, 1, 2, 3]


def test_without_amnesia_it_is_the_mean():
    samples = np.random.default_rng(0).normal(size=(100, 3))
    np.testing.assert_allclose(Amnesic.constant(0).mean(samples), samples.mean(axis=0))


@pytest.mark.parametrize("amnesic", SCHEDULES, ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f64", 1e-11), ("f32", 1e-6), ("fixed", 2e-5)])
def test_weights_follow_equation_11(amnesic, dtype, tolerance):
    f = FORMATS[dtype]
    for n in [*range(1, 300), 1000, 1001, 1002, 10**5, 2**24]:
        expected = min((1 + amnesic.mu(n)) / n, 1)
        assert amnesic.weight(f, n) / f.rate(1) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("bad", [{"n1": 300}, {"n1": -1}, {"c": -1}, {"c": np.nan}, {"r": 0}])
def test_bad_schedules_are_refused(bad):
    with pytest.raises(ValueError, match="got"):
        Amnesic(**bad)


@pytest.mark.parametrize("amnesic", SCHEDULES, ids=str)
def test_equation_13_unrolls_the_mean(amnesic):
    for n in (1, 2, 300):
        weights = amnesic.weights(n)
        np.testing.assert_allclose(weights, amnesic.mean(np.eye(n)), atol=1e-14)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("mu", [0, 1, 2])
def test_the_error_coefficient_is_the_variance_of_the_mean(mu):
    amnesic, n = Amnesic.constant(mu), 200
    means = amnesic.mean(np.random.default_rng(mu).normal(size=(n, 20_000)))
    assert amnesic.error_coefficient(n) == pytest.approx(means.var(), rel=0.04)
    assert n * amnesic.error_coefficient(n) == pytest.approx((1 + mu) ** 2 / (1 + 2 * mu), rel=0.02)
