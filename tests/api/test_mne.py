import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from cleaning_trials import fall, within

import lobekit
from lobekit import CCIPCA, AutoCleaner, Infomax, OnlineICA, to_mne
from lobekit.picking import like_channel
from lobekit.plot import scalp

NAMES = ["Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4", "Pz", "O1"]
GOOD = [name for name in NAMES if name != "F4"]
FILTERS = {"highpass": 1, "lowpass": 40}
EVENTS = np.arange(800, 19_000, 200)
P300 = 31e-6 * np.exp(-(((np.arange(128) / 160 - 0.43) / 0.09) ** 2))


@pytest.fixture(scope="module")
def raw(data):
    """Real EEG with a bad channel, a trigger channel, and an evoked response added."""
    raw = mne.io.read_raw_edf(data / "eeg/eegmmidb-S001R04.edf", preload=True, verbose=False)
    raw.rename_channels(lambda name: name.strip(".")).crop(1, 124).pick([*NAMES, "Oz"])
    raw.set_montage(scalp.MONTAGE).set_channel_types({"Oz": "stim"}, on_unit_change="ignore")
    raw.info["bads"] = ["F4"]
    for event in EVENTS:
        rows = slice(event, event + len(P300))
        raw[:10, rows] = raw[:10, rows][0] + np.outer(
            np.r_[0.1, 0.1, 0.3, 0.3, 0.6, 0.6, 0.9, 0.9, 1, 0.6], P300
        )
    return raw


@pytest.fixture(scope="module")
def model(raw):
    model = OnlineICA(**FILTERS).fit(raw)
    model.exclude = like_channel(model, raw, "Fp1")
    return model


def evoked(raw):
    return raw.get_data("Pz")[0, EVENTS[:, None] + np.arange(len(P300))].mean(axis=0)


def test_fit_takes_the_rate_and_the_good_channels(model):
    assert (model.sample_rate, model.channels_, model.units_) == (160, GOOD, ["V"] * 9)


def test_components_are_an_array(model, raw):
    components = model.excluding(None)
    np.testing.assert_array_equal(
        components.transform(raw), components.transform(raw.get_data(GOOD).T)
    )


@pytest.mark.parametrize("how", ["clean", "transform", "AutoCleaner", "filtered AutoCleaner"])
def test_cleaning_gives_a_raw_with_its_evoked_response_whole(model, raw, how):
    given = raw.get_data()
    if "Auto" in how:
        cleaned = AutoCleaner(**FILTERS if "filtered" in how else {}).fit_transform(raw)
    else:
        cleaned = getattr(model, how)(raw)
    np.testing.assert_array_equal(raw.get_data(), given)
    np.testing.assert_array_equal(cleaned.get_data(["F4", "Oz"]), raw.get_data(["F4", "Oz"]))
    assert cleaned.first_samp == raw.first_samp and cleaned.annotations == raw.annotations
    with_blinks, without = (within(r.get_data("Fp1")[0], 160, 1, 8) for r in (raw, cleaned))
    blinks = with_blinks > 200e-6
    assert fall(with_blinks[blinks], without[blinks]) > 6
    before, after = evoked(raw), evoked(cleaned)
    assert abs(after.argmax() - before.argmax()) <= 2
    assert after.max() == pytest.approx(before.max(), rel=0.1)


def test_channels_are_found_by_name(model, raw):
    turned = raw.copy().reorder_channels(raw.ch_names[::-1])
    expected = model.clean(raw).get_data(NAMES)
    np.testing.assert_allclose(model.clean(turned).get_data(NAMES), expected)
    applied = to_mne(model, turned.info).apply(turned, verbose=False)
    np.testing.assert_allclose(applied.get_data(NAMES), expected, atol=1e-12)


def test_a_model_that_learned_microvolts_takes_volts(raw):
    microvolts = 1e6 * raw.get_data(GOOD).T
    model = AutoCleaner(160).fit(microvolts)
    model.units_ = ["uV"] * 9
    cleaned = 1e6 * model.transform(raw).get_data(GOOD).T
    np.testing.assert_allclose(cleaned, model.transform(microvolts), atol=0.01)


def test_bad_spans_are_not_learned_from(raw):
    marked = raw.copy().set_annotations(mne.Annotations(20, 10, "BAD_cable"))
    assert CCIPCA(max_iter=1).fit(marked).n_samples_seen_ == len(raw) - 1600


def test_a_recording_that_does_not_fit_is_refused(model, raw):
    with pytest.raises(ValueError, match="lacks the model's channels Pz"):
        model.clean(raw.copy().drop_channels("Pz"))
    with pytest.raises(ValueError, match="250 Hz, but the recording's is 160"):
        AutoCleaner(250).fit(raw)
    with pytest.raises(ValueError, match="no fixed components"):
        to_mne(AutoCleaner().fit(raw), raw.info)


def test_mne_finds_draws_and_saves_the_components(model, raw, tmp_path):
    ica = to_mne(model, raw.info)
    assert ica.find_bads_eog(raw, "Fp1", threshold=2, verbose=False)[0][:1] == model.exclude
    np.testing.assert_allclose(ica.get_components(), model.mixing_, rtol=1e-6)
    plt.close(ica.plot_components(show=False))
    ica.save(tmp_path / "blinks-ica.fif", verbose=False)
    assert mne.preprocessing.read_ica(tmp_path / "blinks-ica.fif").exclude == model.exclude


def test_mne_applies_a_reduced_model_as_we_do(raw):
    model = Infomax(4, exclude=[1]).fit(raw)
    applied = to_mne(model, raw.info).apply(raw.copy(), verbose=False)
    np.testing.assert_allclose(applied.get_data(), model.clean(raw).get_data(), atol=1e-12)


def test_standard_names_give_scalp_maps(model):
    figure = lobekit.plot.mixing(model)
    assert [axes.get_title() for axes in figure.axes[:9]] == [f"component {i}" for i in range(9)]
    plt.close(figure)
    found = scalp.sites(["Fc5.", "EEG FP1-REF", "ECG", "cz..", "TP9"])
    assert found == {"FC5": 0, "Fp1": 1, "Cz": 3, "TP9": 4}
    assert not scalp.sites(["ch0", "ch1", "ch2", "ch3", "Cz"])
