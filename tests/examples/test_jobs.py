"""The examples that do a whole job on real recordings."""

import blinks
import cocktail_party
import numpy as np
import pytest

from lobekit import OnlineICA, load, picking, read
from lobekit.metrics import beat_f1
from lobekit.verification import verify


def assert_ends_in_a_plot_and_c(out, plot, name):
    assert (out / plot).read_bytes().startswith(b"\x89PNG")
    assert verify(out / name, samples=200).ok


@pytest.fixture(scope="module")
def blink_job(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("blinks")
    return out, *map(np.array, blinks.run(data / "eeg/openbci-v6.txt", out).values())


def test_blinks_are_removed_and_alpha_is_kept(blink_job):
    out, blank, mne_before, trained, mne_whole = blink_job
    assert min(blank[3], trained[3]) >= mne_whole[3]
    # These guard what is reached. The aim is the next test's.
    assert blank[0] > mne_before[0] and min(blank[1:3]) > 10
    assert (trained[:3] > mne_whole[:3] - 1.5).all()
    assert len(load(out / "eeg/model.npz").exclude) == 1
    assert_ends_in_a_plot_and_c(out, "blinks.png", "eeg")


@pytest.mark.xfail(strict=True, reason="about 1 dB short: see docs/guide/cleaning.md")
def test_blinks_are_suppressed_as_well_as_by_batch_ica(blink_job):
    *_, trained, mne_whole = blink_job
    assert trained[:3].mean() >= mne_whole[:3].mean()


def test_the_foetus_is_picked_in_another_recording(data):
    samples = read(data / "fecg/r01.edf", channels="1-4").data
    model = OnlineICA(sample_rate=1000, highpass=10, lowpass=100).fit(samples)
    beats = np.loadtxt(data / "fecg/r01.fqrs.txt", dtype=int)
    best = np.argmax([beat_f1(component, beats) for component in model.transform(samples).T])
    assert picking.beating_at(model, samples, 110, 180)[0] == best


def test_cocktail_party(data, tmp_path):
    first, second = (sorted(data.glob(f"audio/*{speaker}*")) for speaker in ("aew", "axb"))
    scores = cocktail_party.run(first, second, tmp_path)
    assert max(scores["microphone"]) < 5 < 20 < min(scores["separated"])
    one, other = (read(tmp_path / f"separated{n}.wav") for n in (1, 2))
    assert one.sample_rate == 16_000
    assert abs(np.corrcoef(one.data[-64_000:, 0], other.data[-64_000:, 0])[0, 1]) < 0.1
    assert_ends_in_a_plot_and_c(tmp_path, "cocktail_party.png", "voices")
