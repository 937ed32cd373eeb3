"""The examples that do a whole job on real recordings."""

import cocktail_party
import numpy as np

from lobekit import OnlineICA, picking, read
from lobekit.metrics import beat_f1
from lobekit.verification import verify


def assert_ends_in_a_plot_and_c(out, plot, name):
    assert (out / plot).read_bytes().startswith(b"\x89PNG")
    assert verify(out / name, samples=200).ok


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
