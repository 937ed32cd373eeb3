import json
from functools import partial

import cleaning_trials as trials
import numpy as np
import pytest
from cleaning_trials import CAP_RATE as RATE
from scipy.signal import resample_poly
from twins import assert_twins
from zoo import DEVICE_FORMATS

import lobekit
from lobekit import AutoCleaner, cli

each_format = pytest.mark.parametrize("dtype", DEVICE_FORMATS)


def clean(x, rate, **settings):
    return AutoCleaner(rate, **settings).fit_transform(x)


def error(cleaned, truth):
    return trials.power_ratio(cleaned - truth, truth)


@pytest.fixture(scope="module")
def calm(data):
    return trials.calm_eeg(data, 4)


@pytest.fixture(scope="module")
def openbci(data):
    return lobekit.read(data / "eeg/openbci-v6.txt").data


@pytest.fixture(scope="module")
def made_up():
    """Twenty seconds of related channels, with a burst in the 15th."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20 * RATE, 8)) @ rng.normal(scale=10, size=(8, 8))
    x[15 * RATE : 16 * RATE] += np.outer(np.sin(np.arange(RATE) / 5), rng.normal(scale=500, size=8))
    return x


@each_format
def test_added_artefacts_fall_and_calm_signal_stays(calm, dtype):
    cleaner = partial(clean, dtype=dtype)
    scores = [trials.on_added_artefacts(cleaner, calm, RATE, seed) for seed in range(9)]
    blink, jaw, motion, harm = np.nanmedian([[*s.values()] for s in scores], axis=0)
    assert blink > 5.2 and jaw > 8.7 and motion > 16 and harm < 2
    assert error(cleaner(calm, RATE), calm) < 0.02


def test_wearers_lose_their_blinks_and_keep_their_alpha(data):
    scores = [trials.on_wearer(clean, trials.wearer(data, number)) for number in range(20)]
    blinks, alpha = np.transpose([[*s.values()] for s in scores])
    assert np.median(blinks) > 24.5 and blinks.min() > 6 and np.median(alpha) > 97


@each_format
def test_raw_input_keeps_its_drift_and_hum_and_loses_its_artefacts(openbci, dtype):
    cleaned = clean(openbci, 250, dtype=dtype)
    resting = slice(30 * 250, 70 * 250)
    assert abs(cleaned - openbci)[resting].mean() < 1
    assert trials.on_clenches(openbci, cleaned)["hard"] > 10
    blinks = slice(int(79.5 * 250), 81 * 250)
    assert (
        trials.fall(*(trials.within(x[:, :2], 250, 1, 10)[blinks] for x in (openbci, cleaned))) > 8
    )


@pytest.mark.parametrize(("rate", "channels"), [(128, 2), (1000, 30)])
def test_other_rates_and_sizes(data, rate, channels):
    sites = tuple(f"{row}{n}" for n in range(1, 7) for row in ("F", "Fc", "C", "Cp", "P"))
    truth = trials.calm_eeg(data, 4, sites[-channels:])[: 70 * RATE]
    added = sum(trials.artefacts(len(truth), channels, RATE, seed=2).values())
    truth, added = (resample_poly(x, rate, RATE) for x in (truth, added))
    assert trials.fall(added, clean(truth + added, rate) - truth) > 6
    assert error(clean(truth, rate), truth) < 0.02


def test_closing_the_eyes_is_no_artefact(calm):
    x, closed = calm.copy(), slice(60 * RATE, 70 * RATE)
    alpha = 100 * np.sin(2 * np.pi * 10 * np.arange(10 * RATE) / RATE)
    x[closed] += np.outer(alpha, [0.1, 0.3, 0.3, 0.3, 0.6, 0.6, 1, 1])
    assert error(clean(x, RATE)[closed], x[closed]) < 0.03


@each_format
@pytest.mark.parametrize("fault", ["noise", "flat", "rail"])
def test_a_bad_electrode_is_flagged_and_spreads_nowhere(calm, fault, dtype):
    x, start, stop = calm[: 60 * RATE].copy(), 40 * RATE, 50 * RATE
    noise = np.random.default_rng(0).normal(scale=300, size=stop - start)
    x[start:stop, 2] = {"noise": noise, "flat": 0, "rail": 187_500}[fault]
    model = AutoCleaner(RATE, dtype=dtype, full_scale=187_500)
    flags = [model.partial_fit(second).bad_channels_ for second in np.split(x, 60)]
    assert set(np.nonzero(flags)[1]) == {2}
    assert set(range(40, 50)) <= set(np.nonzero(flags)[0]) <= set(range(40, 52))
    cleaned = model.fit_transform(x)[start:stop]
    others = np.delete(cleaned.std(axis=0) / calm[start:stop].std(axis=0), 2)
    assert abs(others - 1).max() < 0.1
    assert fault != "noise" or cleaned[:, 2].std() < 50


def test_filters_do_not_hide_a_jump_to_the_rail(made_up):
    x = made_up[: 11 * RATE].copy()
    x[10 * RATE :, 5] = 187_500
    assert np.flatnonzero(AutoCleaner(RATE, highpass=1).fit(x).bad_channels_).tolist() == [5]


@pytest.mark.parametrize("trouble", ["dead channel", "average reference", "few counts"])
def test_it_still_cleans_with(calm, trouble):
    def cleaner(x, rate):
        if trouble == "few counts":
            return 5 * clean(np.rint(x / 5).astype(int) + 8_000_000, rate, dtype="fixed") - 4e7
        extra = 0 * x[:, 0] if trouble == "dead channel" else -x[:, :7].sum(axis=1)
        return np.c_[clean(np.c_[extra, x[:, :7]], rate)[:, 1:]]

    truth = calm if trouble == "few counts" else calm[:, :7]
    scores = trials.on_added_artefacts(cleaner, truth, RATE, seed=1)
    assert scores["motion"] > 12 and scores["jaw"] > 6 and scores["harm"] < 2


@pytest.mark.parametrize("gain", [0.001, 1000])
def test_a_new_level_becomes_usual(made_up, gain):
    x = np.r_[np.tile(made_up[: 10 * RATE], (3, 1)), made_up]
    cleaned = clean(np.r_[made_up / gain, x], RATE)[-len(made_up) :]
    burst, before = slice(15 * RATE, 16 * RATE), slice(14 * RATE)
    assert error(cleaned[before], made_up[before]) < 0.01
    assert trials.fall(made_up[burst], cleaned[burst]) > 15


@pytest.mark.parametrize("silent", [slice(1), slice(None)], ids=["one channel", "all"])
@pytest.mark.parametrize("seconds", [0.2, 0.4, 3])
def test_a_silent_start_does_not_become_usual(made_up, silent, seconds):
    x, later = made_up.copy(), slice(6 * RATE, 14 * RATE)
    x[: int(seconds * RATE), silent] = 0
    assert error(clean(x, RATE)[later], x[later]) < 0.01


def test_a_glitch_leaves_no_trace(made_up):
    x = made_up[: 14 * RATE].copy()
    x[10 * RATE, 3] = 700_000
    assert abs(clean(x, RATE)).max() < 2 * abs(made_up[: 14 * RATE]).max()


def test_stream_is_fit_transform_but_late(made_up):
    model = AutoCleaner(RATE)
    live = np.concatenate([model.stream(block) for block in np.array_split(made_up, 97)])
    whole = AutoCleaner(RATE)
    assert model.delay_ == RATE // 8 and model.converged_
    np.testing.assert_array_equal(live[model.delay_ :], whole.fit_transform(made_up)[: -RATE // 8])
    assert whole.to_bytes() == model.to_bytes()


@pytest.mark.parametrize("rows", [1, 5, 14 * RATE])
def test_calm_rows_come_back_exactly(made_up, rows):
    x = made_up[:rows].astype(np.float32)
    np.testing.assert_array_equal(AutoCleaner(RATE).fit(made_up).transform(x), x)


def test_transform_starts_from_what_was_learned_and_changes_nothing(made_up):
    model = AutoCleaner(RATE).fit(made_up)
    before, short = model.to_bytes(), made_up[15 * RATE - 20 : 16 * RATE]
    assert trials.fall(short, model.transform(short)) > 10
    assert model.to_bytes() == before


def test_it_says_how_much_it_removes(made_up):
    model = AutoCleaner(RATE)
    assert model.partial_fit(made_up[: 14 * RATE]).removing_ < 0.01
    assert 0.7 < model.partial_fit(made_up[14 * RATE : 16 * RATE]).removing_ <= 1


@each_format
def test_twins_agree_as_electrodes_fail_and_learning_starts_over(made_up, dtype):
    x = np.tile(made_up[:, :3], (2, 1))[:3200]
    x[200:300, 0], x[500:600, 1], x[900:] = 7, 30 * x[500:600, 1], 50 * x[900:]
    model = assert_twins(AutoCleaner(100, dtype=dtype), x)
    assert model.state_["auto_cleaner"]["age"] < 400


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_twins_agree_on_more_channels_than_a_vector_holds(dtype):
    x = np.random.default_rng(0).normal(size=(500, 11))
    x[200:, 9], x[400:420, :3] = 1, 30 * x[400:420, :3]
    assert assert_twins(AutoCleaner(100, dtype=dtype), x).bad_channels_[9]


@pytest.mark.parametrize(
    ("rate", "channels", "message"),
    [(None, 4, "needs sample_rate"), (50, 4, "100 to 5000 samples"), (250, 300, "256 channels")],
)
def test_limits_are_named(rate, channels, message):
    with pytest.raises(ValueError, match=message):
        AutoCleaner(rate).fit(np.zeros((10, channels)))


def test_the_command_writes_aligned_channels_and_names_bad_ones(made_up, tmp_path, capsys):
    x, names = made_up.astype(np.float32), list("abcdefgh")
    x[5 * RATE : 10 * RATE, 3] = 0
    given, out = tmp_path / "eeg.csv", tmp_path / "clean.csv"
    with lobekit.open_output(given, names, RATE, ["uV"] * 8) as output:
        output.write(x)
    assert cli.main(["clean", str(given), "-o", str(out), "--json"]) == 0
    report, written = json.loads(capsys.readouterr().out), lobekit.read(out)
    assert report["bad_seconds"] == {"d": 6} and 0.02 < report["removed"] < 0.3
    assert (written.channels, written.units, written.sample_rate) == (names, ["uV"] * 8, RATE)
    np.testing.assert_allclose(written.data, clean(x, RATE), atol=1e-3)
