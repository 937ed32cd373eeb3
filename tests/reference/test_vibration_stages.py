"""The stages of VibrationMonitor, each without the others."""

import numpy as np
import pytest
from scipy.signal import lfilter
from zoo import DEVICE_FORMATS

from lobekit import VibrationMonitor
from lobekit.codegen.host import compiled
from lobekit.reference.bands import Bands
from lobekit.reference.formats import FORMATS
from lobekit.reference.modes import DISTANCE, LOBE, Modes
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.threshold import Threshold

RATE = 12_000


def levels(samples, dtype):
    return VibrationMonitor(RATE, dtype=dtype).start(1).levels(samples[:, None])[:, 0]


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_a_tone_has_its_own_mean_square_in_its_own_band(dtype):
    edges = RATE * Bands(1, RATE, 16).edges
    pitches = (edges[1:] + edges[:-1]) / 2
    tones = np.rint(8e6 * np.sin(2 * np.pi * pitches[:, None] * np.arange(RATE) / RATE))
    found = levels(tones.ravel(), dtype) - 10 * np.log10(8e6**2 / 2)
    assert abs(found.diagonal()).max() < 1.5
    apart = abs(np.subtract.outer(range(16), range(16)))
    assert found[apart >= 1].max() < -3 and found[apart >= 3].max() < -17


def test_a_few_counts_on_a_large_offset_lose_nothing():
    counts = np.rint(np.random.default_rng(0).normal(8e6, 4, 4 * RATE))
    for dtype in DEVICE_FORMATS:
        np.testing.assert_allclose(levels(counts, dtype), levels(counts, "f64"), atol=0.6)


@pytest.mark.parametrize(
    ("length", "count"), [(16, 1), (16, 2), (24, 3), (200, 25), (1000, 2), (1000, 16), (1000, 125)]
)
def test_no_input_takes_a_resonator_past_four_times_its_own_peak(length, count):
    bands = Bands(1, length, count)
    fade = np.clip((np.arange(length) - 1) / bands.fade, 0, 1)
    drive = fade[:, None] * (np.eye(length) - np.eye(length, k=-2))
    for gain, pitch in bands.coefficients(FORMATS["f64"]).T:
        weights = lfilter([gain], [1, -pitch, 1 - 2 * gain], drive, axis=0)
        assert abs(weights).sum(axis=1).max() < 4


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_modes_and_threshold_work_on_any_features(dtype):
    random, unit = np.random.default_rng(0), FORMATS[dtype].signal_unit
    modes = Modes(10, 4, 600, 1, 0.5, gives="place")
    pipeline = Pipeline(
        dtype, (modes, Threshold(modes.outputs, 0.05, 0, modes.gate, gives="limit"))
    )
    labels = random.integers(2, size=1600)
    features = random.normal(0, 10, (2, 10))[labels] + random.normal(size=(1600, 10))
    features[-100:, 3] += 10
    features = (features * unit).astype(pipeline.input_type)

    ours, theirs = (
        r.run(pipeline.blank(), features, True, True) for r in (compiled(pipeline), pipeline)
    )
    assert ours.tobytes() == theirs.tobytes()
    novel = ours["place"][:, DISTANCE] > ours["limit"][:, 0]
    assert 0.005 < novel[600:-100].mean() < 0.05 and novel[-100:].all()
    assert len(set(zip(labels[600:], ours["place"][600:, LOBE], strict=True))) == 2


def test_the_threshold_keeps_the_sums_of_its_histogram_in_any_order():
    pipeline = Pipeline("f32", (Threshold(1, 0.01, 0, 8),))
    scores = np.random.default_rng(0).exponential(size=(800, 1)).astype(np.float32)
    for order in scores, np.sort(scores, axis=0), np.sort(scores, axis=0)[::-1]:
        pipeline.run(state := pipeline.blank(), order)
        tail = state["threshold"]
        above = np.cumsum(tail["counts"][::-1])
        above = above[above <= 100]
        assert (tail["depth"], tail["excess"]) == (len(above), above.sum())
