import shutil

import matplotlib.pyplot as plt
import numpy as np
import pytest
from abdomen import abdomen, beat_times, heart
from scipy.signal import resample_poly
from twins import assert_twins

import lobekit
from lobekit import FoetalMonitor
from lobekit.cli import main
from lobekit.plot.foetal import draw
from lobekit.profiling import profile

DTYPES = ["f32", "fixed"]
BEAT, HEART_RATE, MATERNAL_RATE, QUALITY = range(4)


def monitor(dtype="f32", sample_rate=1000, **settings):
    return FoetalMonitor(sample_rate, dtype=dtype, **{"full_scale": 4096} | settings)


def f1(found, true, sample_rate=1000, first=15, last=58):
    found, true = (b[(b > first * sample_rate) & (b < last * sample_rate)] for b in (found, true))
    matched = (abs(found[:, None] - true) <= 0.05 * sample_rate).any(axis=0).sum()
    return 2 * matched / (len(found) + len(true))


def reports(samples, dtype="f32"):
    """The rows of a monitor at 1 kHz that are due: 250 a second."""
    return monitor(dtype).stream(samples)[3::4]


@pytest.fixture(scope="module")
def a01(data):
    return lobekit.read(data / "fecg/a01.csv").data, np.loadtxt(data / "fecg/a01.fqrs.txt")


# Finding the baby


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_challenge_records(dtype, data):
    import wfdb

    scores = []
    for header in sorted(data.glob("fecg/set-a/*.hea")):
        beats = wfdb.read_annotations(header.with_suffix(".fqrs")).sample
        scores.append(f1(monitor(dtype).detect(lobekit.read(header).data), beats))
    assert len(scores) == 35
    assert np.mean(scores) >= 0.95


@pytest.mark.parametrize("dtype", DTYPES)
def test_five_minutes_of_labour(dtype, data):
    samples = lobekit.read(data / "fecg/r01.edf", channels="1-4").data
    beats = np.loadtxt(data / "fecg/r01.fqrs.txt")
    assert f1(monitor(dtype).detect(samples), beats, last=298) > 0.98


@pytest.mark.parametrize(("sample_rate", "leads"), [(250, 2), (360, 8), (500, 3), (1024, 5)])
def test_other_sample_rates_and_leads(sample_rate, leads):
    samples, beats = abdomen(sample_rate=sample_rate, leads=leads)
    model = monitor(sample_rate=sample_rate)
    assert f1(model.detect(samples), beats, sample_rate) > 0.98
    assert model.heart_rate_ == pytest.approx(140, abs=4)
    assert model.maternal_rate_ == pytest.approx(78, abs=4)
    assert model.quality_ > 0.9
    assert model.converged_


def test_a_real_recording_at_the_lowest_sample_rate(a01):
    slow = resample_poly(a01[0], 1, 4, axis=0, padtype="line")
    assert f1(4 * monitor(sample_rate=250).detect(slow), a01[1]) > 0.98


@pytest.mark.parametrize(
    ("mother", "baby"), [(50, 70), (60, 150), (71, 140), (85, 230), (135, 165)]
)
def test_slow_and_fast_hearts(mother, baby):
    samples, beats = abdomen(mother, baby)
    assert f1(monitor().detect(samples), beats) > 0.98


def test_a_deceleration_is_followed():
    samples, beats = abdomen(70, lambda t: 145 - 55 * np.exp(-(((t - 35) / 6) ** 2)))
    model = monitor()
    found = model.detect(samples[:38_000])
    assert model.heart_rate_ == pytest.approx(90, abs=5)
    assert f1(np.r_[found, model.detect(samples[38_000:])], beats) > 0.98


@pytest.mark.parametrize("mains", [50, 60])
def test_mains_hum(mains, a01):
    phases = 2 * np.pi * (mains + 0.05) * np.arange(60_000)[:, None] / 1000 + [0, 0.3, 0.5, 2]
    hum = 200 * np.sin(phases) + 20 * np.sin(3 * phases)
    assert f1(monitor().detect(a01[0] + hum), a01[1]) > 0.98


def test_any_unit_and_offset(a01):
    samples, beats = a01
    for scaled in samples * 1e-9, samples * 1e9, samples * [1, 1e-6, 1e3, 1] + [0, 0, 0, 3e4]:
        assert f1(monitor().detect(scaled), beats) > 0.98
    for counts in samples / 2 + 5e6, samples * 6e4:
        found = monitor("fixed", full_scale=None).detect(np.rint(counts).astype(np.int32))
        assert f1(found, beats) > 0.98


@pytest.mark.parametrize("trouble", ["flat", "copy", "noise"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_useless_lead(trouble, dtype):
    samples, beats = abdomen()
    noise = np.random.default_rng(1).normal(0, 500, len(samples))
    samples[:, 0] = {"flat": 100, "copy": samples[:, 1], "noise": noise}[trouble]
    assert f1(monitor(dtype).detect(samples), beats) > 0.98


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_missing_value_repeats_the_one_before(dtype):
    samples, _ = abdomen(seconds=25)
    filled = samples.copy()
    for first, last, lead in (0, 3, 0), (9990, 10_020, 1), (15_000, 15_001, 3):
        samples[first:last, lead] = np.nan
        filled[first:last, lead] = filled[first - 1 if first else last, lead]
    model, whole = monitor(dtype), monitor(dtype)
    found = np.concatenate([model.detect(chunk) for chunk in np.split(samples, 25)])
    assert len(found) > 20
    np.testing.assert_array_equal(found, whole.detect(filled))
    assert model.to_bytes() == whole.to_bytes() == monitor(dtype).fit(samples).to_bytes()


# Saying nothing


@pytest.mark.parametrize("noise", [0.1, 1, 5])
@pytest.mark.parametrize("mother", [45, 60, 75, 100, 120, 140, 170])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_mother_alone_has_her_rate_and_no_foetal_one(dtype, mother, noise):
    rows = reports(abdomen(mother, None, noise=noise, seed=mother)[0], dtype)
    assert not rows[:, [BEAT, HEART_RATE]].any()
    assert rows[:, QUALITY].max() < 0.5
    np.testing.assert_allclose(rows[-10_000:, MATERNAL_RATE], mother, rtol=0.06)


@pytest.mark.parametrize("every", [2, 3, 5])
def test_a_mothers_ectopic_beats_are_no_baby(every):
    rng, t = np.random.default_rng(every), np.arange(60_000) / 1000
    beats, ectopic = beat_times(60, 100, rng), np.s_[1::every]
    samples = heart(t, np.delete(beats, ectopic), 4, rng, size=150) + rng.normal(size=(len(t), 4))
    samples += heart(t, beats[ectopic] - 0.15, 4, rng, size=200, stretch=1.5)
    assert not reports(samples)[:, HEART_RATE].any()


@pytest.mark.parametrize("baby", [100, 125, 140])
def test_a_mother_who_overtakes_her_baby_is_never_taken_for_it(baby):
    rates = reports(abdomen(lambda t: 70 + t, baby, seconds=100)[0])[:, HEART_RATE]
    assert rates.any()
    assert not rates[-2500:].any()
    np.testing.assert_allclose(rates[rates > 0], baby, atol=5)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_slow_third_rhythm_does_not_make_the_mother_the_baby(dtype, data):
    samples = lobekit.read(data / "fecg/set-a/a29.hea").data  # she is under 105, the baby over
    for start in range(0, 1000, 50):
        rates = reports(samples[start:], dtype)[:, HEART_RATE]
        assert np.count_nonzero((rates > 0) & (rates < 105)) < 2 * 250


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_rate_goes_when_the_baby_does(dtype):
    samples = abdomen(seconds=90)[0]
    samples[30_000:] = abdomen(baby=None, seconds=90)[0][30_000:]
    rates = reports(samples, dtype)[:, HEART_RATE]
    assert rates[20 * 250 : 30 * 250].all()
    assert not rates[38 * 250 :].any()


def no_hearts(rows):
    rng, t = np.random.default_rng(0), np.arange(rows)[:, None] / 1000
    return {
        "flat": np.full((rows, 4), 4096.0),
        "noise": rng.normal(0, 300, (rows, 4)),
        "crackle": rng.standard_t(1.5, (rows, 4)).clip(-4000, 4000),
        "hum": 2000 * np.sin(2 * np.pi * 50.02 * t + [0, 1, 2, 3]),
    }


@pytest.mark.parametrize("kind", no_hearts(1))
@pytest.mark.parametrize("dtype", DTYPES)
def test_no_heart_gives_no_rate(dtype, kind):
    model = monitor(dtype)
    assert not model.stream(no_hearts(300_000)[kind])[:, [BEAT, HEART_RATE]].any()
    assert np.isnan([model.heart_rate_, model.maternal_rate_]).all()
    assert not model.converged_


@pytest.mark.parametrize("kind", no_hearts(1))
@pytest.mark.parametrize("dtype", DTYPES)
def test_leads_come_off_and_go_back_on(dtype, kind):
    samples = abdomen(seconds=100)[0]
    samples[30_000:60_000] = no_hearts(30_000)[kind]
    rates, maternal_rates = reports(samples, dtype)[:, [HEART_RATE, MATERNAL_RATE]].T
    assert rates[20 * 250 : 30 * 250].all()
    assert not rates[36 * 250 : 60 * 250].any()
    assert not maternal_rates[45 * 250 : 60 * 250].any()
    np.testing.assert_allclose(rates[85 * 250 :], 140, atol=5)


# The interface


def test_beats_are_under_two_seconds_late_and_final():
    samples = abdomen(seconds=25)[0]
    model, found = monitor(), []
    for end in range(50, len(samples) + 1, 50):
        beats = model.detect(samples[end - 50 : end])
        assert (end - beats <= 2000).all()
        found += list(beats)
    assert len(found) > 20
    assert found == list(monitor().detect(samples))


def test_the_delay_is_under_two_seconds_at_every_sample_rate():
    for sample_rate in range(250, 1025):
        assert monitor(sample_rate=sample_rate).start(8).delay_ < 2 * sample_rate


@pytest.mark.parametrize("dtype", DTYPES)
def test_four_leads_take_under_24_kb(dtype):
    assert len(monitor(dtype).start(4).to_bytes()) < 24_000


@pytest.mark.parametrize("dtype", DTYPES)
def test_twins_agree_while_they_follow_both_hearts(dtype):
    samples = abdomen(110, 170, seconds=14, sample_rate=250, leads=2)[0]
    samples[3300] *= 20
    assert assert_twins(monitor(dtype, 250), samples).converged_


def test_no_step_is_much_longer_than_the_rest(tmp_path, require):
    require(shutil.which("arm-none-eabi-gcc"), "needs arm-none-eabi-gcc")
    samples = abdomen(seconds=21)[0]
    code = lobekit.generate(monitor().fit(samples[:20_000]), tmp_path, target="cortex-m4")
    cost = profile(code, samples[20_000:], steps=1000)
    assert cost.worst_cycles < 1.5 * cost.mean_cycles


@pytest.mark.parametrize("sample_rate", [750, 1000])
def test_twins_agree_while_the_stages_take_turns(sample_rate):
    assert_twins(monitor("fixed", sample_rate), abdomen(seconds=3, sample_rate=sample_rate)[0])


def test_a_saved_monitor_goes_on_where_it_was(tmp_path):
    samples = abdomen(seconds=30)[0]
    model = monitor().fit(samples[:20_001])
    model.save(tmp_path / "monitor.npz")
    found = lobekit.load(tmp_path / "monitor.npz").detect(samples[20_001:])
    assert found.min() > 18_000
    np.testing.assert_array_equal(found, model.detect(samples[20_001:]))


@pytest.mark.parametrize(
    ("settings", "leads", "message"),
    [
        ({}, 4, "needs a sample_rate of 250 to 1,024 Hz, got None"),
        ({"sample_rate": 200}, 4, "got 200"),
        ({"sample_rate": 2000}, 4, "got 2000"),
        ({"sample_rate": 500}, 1, "takes 2 to 8 leads"),
        ({"sample_rate": 500}, 9, "takes 2 to 8 leads"),
        ({"sample_rate": 500, "notch": 100}, 4, "50 or 60 Hz, got 100"),
        ({"sample_rate": 500, "lowpass": 10}, 4, "must lie below lowpass"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, leads, message):
    with pytest.raises(ValueError, match=message):
        FoetalMonitor(**settings).detect(np.zeros((100, leads)))


def test_the_picture_shows_both_rates_and_changes_nothing():
    samples = abdomen(seconds=30)[0]
    model = monitor().start(4)
    blank, figure = model.to_bytes(), draw(model, samples)
    baby, mother = (line.get_ydata()[-1] for line in figure.axes[2].lines)
    assert (baby, mother) == pytest.approx((140, 78), abs=4)
    assert model.to_bytes() == blank
    plt.close(figure)


def test_the_command_line(a01, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = str(data / "fecg/a01.csv")
    assert main(["fit", file, "--algorithm", "foetal", "-o", "fhr.npz"]) == 0
    assert main(["apply", "fhr.npz", file, "-o", "beats.csv"]) == 0
    assert main(["plot", "fhr.npz", file, "-o", "fhr.png"]) == 0
    table = np.genfromtxt("beats.csv", delimiter=",", names=True)
    assert f1(table["sample"], a01[1]) > 0.98
    np.testing.assert_allclose(table["time"], table["sample"] / 1000)
    assert np.median(table["heart_rate"]) == pytest.approx(152, abs=8)
    assert (tmp_path / "fhr.png").read_bytes().startswith(b"\x89PNG")
