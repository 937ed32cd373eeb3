import io

import matplotlib.pyplot as plt
import numpy as np
import pytest

import lobekit
from lobekit.metrics import laplace_mixture
from lobekit.summary import summarize

plt.switch_backend("agg")
X, _ = laplace_mixture(4, 4000, seed=0)


@pytest.fixture
def model():
    fitted = lobekit.LCA(sample_rate=100).fit(X)
    fitted.channels_, fitted.units_ = ["a", r"$\broken{$", "_c", "d"], ["uV"] * 4
    yield fitted
    plt.close("all")


@pytest.mark.parametrize("view", ["signals", "spectra", "convergence", "lobes", "hits"])
def test_axes_are_labelled_with_units(model, view):
    figure = getattr(lobekit.plot, view)(model, X)
    figure.savefig(io.BytesIO())
    for axes in figure.axes:
        assert axes.get_title() and axes.get_xlabel()
        assert "(" in axes.get_ylabel() or "±" in axes.get_yticklabels()[0].get_text()


def test_signals_shows_the_window_asked_for(model):
    figure = lobekit.plot.signals(model, X, start=105, duration=2, origin=100)
    time, trace = figure.axes[1].lines[0].get_data()
    np.testing.assert_allclose(time, 105 + np.arange(200) / 100)
    assert np.corrcoef(trace, model.transform(X)[500:700, 0])[0, 1] > 0.9999
    with pytest.raises(ValueError, match="outside the recording"):
        lobekit.plot.signals(model, X, start=40)


def test_convergence_falls_and_leaves_the_model_alone(model):
    before = model.to_bytes()
    mean = lobekit.plot.convergence(model, X).axes[0].lines[-1].get_ydata()
    assert mean[-1] < 0.05 < 0.3 < mean[0]
    assert model.to_bytes() == before


def test_hits_are_shares_of_the_samples(model):
    heights = [bar.get_height() for bar in lobekit.plot.hits(model, X).axes[0].patches]
    assert sum(heights) == pytest.approx(100) and min(heights) > 15


def test_mosaic_has_a_tile_for_each_feature(model):
    mosaic = lobekit.plot.filters(model).axes[0].images[0].get_array()
    feature = model.mixing_[:, 1]
    np.testing.assert_allclose(mosaic[:2, 3:5].ravel(), feature / abs(feature).max(), atol=0.15)
    with pytest.raises(ValueError, match="patches of 3 by 2"):
        lobekit.plot.filters(model, shape=(3, 2))


def test_summary_describes_known_sources():
    time = np.arange(20_000) / 200
    tone = 3 * np.sqrt(2) * np.sin(2 * np.pi * 25 * time + 0.3)
    noise = np.random.default_rng(0).laplace(scale=np.sqrt(0.5), size=len(time))
    signals = np.column_stack([noise, tone])
    model = lobekit.CCIPCA(sample_rate=200).fit(signals)
    signals[-100] = 1e4
    first, second = summarize(model, signals)
    assert (first.strongest_channel, second.strongest_channel) == ("ch1", "ch0")
    assert first.variance_share == pytest.approx(0.9, abs=0.01)
    assert first.main_frequency == pytest.approx(25, abs=0.2)
    assert (first.kurtosis, second.kurtosis) == pytest.approx((-1.5, 3), abs=0.4)
