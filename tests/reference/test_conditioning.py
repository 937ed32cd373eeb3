import numpy as np
import pytest
from scipy import signal

from lobekit.codegen.host import compiled
from lobekit.reference.conditioning import conditioning
from lobekit.reference.filter import HIGHEST, LOWEST, NOTCH_Q, Filter
from lobekit.reference.formats import FORMATS
from lobekit.reference.pipeline import Pipeline

RAIL = 2**23


def condition(dtype, counts, run=compiled, **settings):
    pipeline = Pipeline(dtype, tuple(conditioning(1, dtype == "fixed", **settings)))
    samples = counts[:, None].astype(pipeline.input_type)
    return run(pipeline).run(pipeline.blank(), samples)[:, 0] / pipeline.output_unit(1)


def ideal(response, frequency, rate, counts):
    if response == "notch":
        b, a = signal.iirnotch(frequency, NOTCH_Q, rate)
    else:
        b, a = signal.butter(2, frequency, response, fs=rate)
    return signal.lfilter(b, a, counts - counts[0]) + (response != "highpass") * counts[0]


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize(
    ("response", "frequency"),
    [("highpass", 0.5), ("lowpass", 0.5), ("lowpass", 100), ("notch", 50)],
)
@pytest.mark.parametrize("level", [3, 10**4])
def test_filters_match_scipy_to_a_count_above_a_large_dc(dtype, response, frequency, level):
    counts = np.rint(np.random.default_rng(1).normal(5e6, level, 100_000))
    ours = condition(dtype, counts, sample_rate=1000, centre=False, **{response: frequency})
    assert abs(ours - ideal(response, frequency, 1000, counts)).max() < 1


def test_a_fixed_highpass_dies_away_without_a_limit_cycle():
    counts = np.r_[-RAIL, np.full(50_000, RAIL - 1)]
    tail = condition("fixed", counts, sample_rate=1000, highpass=0.5)[-10_000:]
    assert abs(tail).max() <= 0.25


@pytest.mark.parametrize("response", HIGHEST)
@pytest.mark.parametrize("frequency", [1e-3, 0.05, 0.25, 0.4, 0.44, None])
def test_no_input_can_overflow_a_fixed_filter(response, frequency):
    """A state's largest value is the input's times the sum of its impulse response's sizes."""
    stage = Filter(1, response, frequency or HIGHEST[response], 1)
    pipeline = Pipeline("f64", (stage,))
    state, impulse = pipeline.blank(), np.zeros((int(60 / stage.frequency) + 1000, 1, 1))
    impulse[1], gains, run = 1, np.zeros(2), compiled(pipeline).run
    for sample in impulse:
        run(state, sample)
        gains += abs(state[response]["lag"][0]), abs(state[response]["band"][0])
    room = 32 if response == "notch" else 16
    assert gains[0] + 2 < room  # lag takes a step of up to twice the input before it moves
    assert gains[1] < room


@pytest.mark.parametrize("dtype", FORMATS)
def test_centring_finds_the_mean_through_a_glitch(dtype):
    counts = np.rint(np.random.default_rng(2).laplace(10**5, 100, 20_000))
    counts[10_000] = RAIL - 1
    assert abs(condition(dtype, counts)[10_001:].mean()) < 5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"highpass": 1}, "needs sample_rate"),
        ({"sample_rate": 0}, "positive"),
        ({"sample_rate": 100, "notch": 50}, "notch must lie between"),
        ({"sample_rate": 100, "highpass": 50 * LOWEST}, "highpass must lie between"),
        ({"sample_rate": 100, "highpass": 20, "lowpass": 10}, "below lowpass"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        conditioning(2, False, **settings)
