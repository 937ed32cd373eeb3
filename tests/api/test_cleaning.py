import pickle
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import pytest
from twins import STRICT, assert_twins

from lobekit import LCA, Infomax, OnlineICA, generate, load, picking

FORMATS = ["f32", "fixed"]


def mixture(samples=20_000, sources=4, channels=4, seed=0):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(channels, sources)) + 2 * np.eye(channels, sources)
    signals = rng.laplace(size=(samples, sources))
    return signals, mixing, signals @ mixing.T + 0.01 * rng.normal(size=(samples, channels))


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def carrying(model, X, source):
    return int(abs(source @ model.excluding(None).transform(X)).argmax())


@pytest.mark.parametrize("dtype", ["f64", *FORMATS])
@pytest.mark.parametrize(("channels", "components"), [(1, 1), (5, 5), (5, 2)])
def test_c_is_the_reference_bit_for_bit(dtype, channels, components):
    X = mixture(1500, channels, channels)[2]
    X[900] *= 100
    model = assert_twins(OnlineICA(components, exclude=[components - 1], dtype=dtype), X)
    assert model.state_["cleaner"]["mixing"].all()


@pytest.mark.parametrize("learner", [LCA, Infomax])
def test_the_other_learners_clean_too(learner):
    sources, mixing, X = mixture()
    assert_twins(learner(exclude=[1], dtype="fixed"), X[:600])
    unwanted = [carrying(learner(dtype="fixed").fit(X), X, sources[:, 0])]
    cleaned = learner(exclude=unwanted, dtype="fixed").fit_transform(X)
    assert error(cleaned, sources[:, 1:] @ mixing[:, 1:].T) < 0.07


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("trouble", ["flat channel", "silence", "glitches", "gain up", "gain down"])
def test_cleaning_recovers_from_trouble(dtype, trouble):
    X = mixture(40_000)[2]
    if trouble == "flat channel":
        X[:, 3] = 7
    elif trouble == "silence":
        X[10_000:20_000] = 0
    elif trouble == "glitches":
        X[5000:30_000:5000] *= 1000
    else:
        X[20_000:] *= 100 if trouble == "gain up" else 0.01
    # With every component excluded, whatever is left is the mixing matrix's error.
    left = OnlineICA(exclude=range(4), dtype=dtype, full_scale=4096).stream(X)
    assert left[35_000:].std() < 0.01 * X[35_000:].std(axis=0).max()
    assert abs(left).max() < 3 * abs(X).max()


@pytest.mark.parametrize("dtype", FORMATS)
def test_twins_at_the_rails_and_after_a_change_of_gain(dtype):
    X = mixture(6000, 3, 3)[2] * np.repeat([3, 1e7], [1500, 4500])[:, None]
    X = X.clip(-(2**23), 2**23 - 1).astype(np.int32)
    assert_twins(OnlineICA(exclude=[0, 2], dtype=dtype, sample_rate=100, highpass=1), X)


@pytest.mark.parametrize("dtype", FORMATS)
def test_excluding_nothing_gives_the_conditioned_input(dtype):
    X = mixture()[2] + 300
    model = OnlineICA(exclude=[], dtype=dtype, sample_rate=250, highpass=1, notch=50).fit(X)
    np.testing.assert_array_equal(model.transform(X), model.condition(X))
    np.testing.assert_array_equal(model.restart_filters().stream(X), model.condition(X))


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_source_is_taken_out_live_and_afterwards(dtype, scale):
    sources, mixing, X = mixture()
    X, wanted = X * scale, sources[:, 1:] @ mixing[:, 1:].T * scale
    fitted = OnlineICA(dtype=dtype, max_iter=1).fit(X)
    unwanted = [carrying(fitted, X, sources[:, 0])]
    live = OnlineICA(exclude=unwanted, dtype=dtype, full_scale=fitted.full_scale_)
    assert error(live.stream(X)[10_000:], wanted[10_000:]) < 0.03
    assert error(fitted.clean(X, unwanted), wanted) < 0.03
    # Cleaning leaves learning alone, and its own mixing matrix is the true inverse.
    np.testing.assert_array_equal(live.components_, fitted.components_)
    exact = fitted.condition(X) - fitted.transform(X)[:, unwanted] @ fitted.mixing_.T[unwanted]
    assert error(fitted.clean(X, unwanted), exact) < 1e-3
    assert error(live.transform(X), exact) < 5e-3


@pytest.mark.parametrize("dtype", FORMATS)
def test_with_fewer_components_than_channels(dtype):
    X = mixture(sources=6, channels=6)[2]
    model = OnlineICA(3, exclude=[1], dtype=dtype).fit(X)
    components, channels = model.excluding(None).transform(X), model.condition(X)
    mixing = np.linalg.lstsq(components, channels)[0]
    assert error(model.transform(X), channels - components[:, [1]] @ mixing[[1]]) < 0.05


def test_a_signal_of_a_few_counts():
    X = mixture()[2]
    model = OnlineICA(exclude=range(4), dtype="fixed")
    left = model.stream(np.rint(X * 2).astype(np.int32))
    assert left[10_000:].std() < 0.15


def test_the_list_can_change_and_is_stored(tmp_path):
    X = pd.DataFrame(mixture()[2], columns=list("abcd"))
    model = OnlineICA().fit(X)
    components, checkpoint = model.transform(X), model.to_bytes()
    model.exclude = [2, 0]
    cleaned = model.transform(X)
    assert list(model.get_feature_names_out()) == list("abcd")
    model.save(tmp_path / "model")
    for other in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert other.exclude == [2, 0]
        np.testing.assert_array_equal(other.transform(X), cleaned)
    assert model.excluding([1]).load_bytes(model.to_bytes()).exclude == [0, 2]
    assert model.excluding([1]).reset().exclude == []
    np.testing.assert_array_equal(model.set_params(exclude=None).transform(X), components)
    assert model.to_bytes() == checkpoint


@pytest.mark.parametrize("exclude", [[4], [-1], [0.5], [True], ["Fz"], "0", 1])
def test_a_bad_list_changes_nothing(exclude):
    X = mixture(500)[2]
    with pytest.raises(ValueError, match="exclude"):
        OnlineICA(exclude=exclude).fit(X)
    model = OnlineICA(exclude=[1]).fit(X)
    before = model.to_bytes()
    with pytest.raises(ValueError, match="exclude"):
        model.exclude = exclude
    assert (model.exclude, model.to_bytes()) == ([1], before)


def test_cleaning_needs_whitening():
    with pytest.raises(ValueError, match="whitens"):
        LCA(whiten=False, exclude=[]).fit(mixture(50)[2])


def test_a_model_that_does_not_clean_has_none_of_the_code(tmp_path):
    generate(OnlineICA(), tmp_path, name="eeg", n_inputs=3)
    assert not any("clean" in path.read_text() for path in tmp_path.glob("src/eeg.[ch]"))


CHANGING_THE_LIST = r"""
#include <stdio.h>
#include "eeg.h"
int main(int argc, char **argv)
{
    static eeg_state s;
    eeg_input x[EEG_INPUTS];
    eeg_output y[EEG_OUTPUTS];
    const int bad[] = {0, EEG_COMPONENTS};
    FILE *in = fopen(argv[argc - 2], "rb"), *out = fopen(argv[argc - 1], "wb");
    eeg_reset(&s);
    if (eeg_strongest_in(&s, 0) != -1)
        return 1;
    eeg_init(&s);
    for (int n = 0; fread(x, sizeof x, 1, in); n++) {
        const int strongest = eeg_strongest_in(&s, 1);
        if (n == 100 && eeg_exclude(&s, &strongest, 1) != EEG_OK)
            return 2;
        if (n == 200 && eeg_exclude(&s, NULL, 0) != EEG_OK)
            return 3;
        if (eeg_exclude(&s, bad, 2) != EEG_BAD_COMPONENT || eeg_strongest_in(&s, 4) != -1)
            return 4;
        eeg_step(&s, x, y);
        fwrite(y, sizeof y, 1, out);
    }
    return fclose(in) | fclose(out);
}
"""


@pytest.mark.parametrize("dtype", FORMATS)
def test_c_changes_the_list_as_python_does(tmp_path, dtype):
    X = mixture()[2]
    model = OnlineICA(exclude=[0, 3], dtype=dtype).fit(X)
    source = generate(model, tmp_path / "eeg", name="eeg") / "src"
    (tmp_path / "main.c").write_text(CHANGING_THE_LIST)
    model.quantize(X[:300]).tofile(tmp_path / "in")
    checks = ["-std=c99", "-fsanitize=undefined", "-fno-sanitize-recover", *STRICT]
    build = ["cc", *checks, "-I", source, "main.c", source / "eeg.c", "-o", "main"]
    for command in (build, [tmp_path / "main", "in", "out"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    lists = [[0, 3], picking.like_channel(model, X, 1), []]
    expected = [
        model.set_params(exclude=exclude).stream_raw(part)
        for exclude, part in zip(lists, np.split(X[:300], 3), strict=True)
    ]
    assert (tmp_path / "out").read_bytes() == np.concatenate(expected).tobytes()


def test_picking_by_likeness_to_a_channel():
    sources, _, _ = mixture()
    X = pd.DataFrame(sources @ (np.eye(4) + 0.3), columns=["Fp1", "Cz", "Pz", "Oz"])
    model = OnlineICA().fit(X)
    assert picking.like_channel(model, X, "Pz") == [carrying(model, X, sources[:, 2])]
    with pytest.raises(ValueError, match="no channel 'EOG'; the model's are 'Fp1'"):
        picking.like_channel(model, X, "EOG")


def test_picking_by_beat_rate():
    rng, rate = np.random.default_rng(0), 250
    sources = rng.laplace(size=(60 * rate, 4)) * [0.03, 0.03, 1, 1]
    for source, bpm in zip(sources.T, (68, 140), strict=False):
        beats = np.cumsum(rng.normal(1, 0.02, bpm - 2) * 60 * rate / bpm).astype(int)
        source[beats[:, None] + np.arange(5)] += [-1, 3, 6, -4, -1]
    X = sources @ rng.normal(size=(4, 4))
    model = OnlineICA(sample_rate=rate).fit(X)
    # Twice the slow rate and half the fast one both fall in the other's range.
    assert picking.beating_at(model, X, 50, 100) == [carrying(model, X, sources[:, 0])]
    assert picking.beating_at(model, X, 110, 180) == [carrying(model, X, sources[:, 1])]
    assert picking.beating_at(model, X, 200, 300) == []
    assert picking.beat_rate(sources[:, 1], rate)[0] == pytest.approx(140, abs=2)
    with pytest.raises(ValueError, match="sample_rate"):
        picking.beating_at(OnlineICA().fit(X), X, 50, 100)


def blinking(rows, seed, eyes=1.0):
    """Six channels at 250 Hz: what the eyes put into them, and all the rest."""
    mixing = np.random.default_rng(seed).normal(size=(6, 6))
    sources = np.random.default_rng([seed, rows]).laplace(size=(rows, 6))
    return eyes * 3 * np.outer(sources[:, 0], mixing[:, 0]), sources[:, 1:] @ mixing[:, 1:].T


def cleaning_the_eyes(learner, dtype, seed):
    eyes, rest = blinking(30_000, seed)
    model = learner(dtype=dtype, full_scale=2000).partial_fit(eyes + rest)
    model.exclude = [carrying(model, eyes + rest, eyes[:, abs(eyes[0]).argmax()])]
    return model


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("learner", [OnlineICA, LCA])
def test_an_exclusion_follows_its_source_through_a_restart(learner, dtype):
    renumbered, left = 0, []
    for seed in range(6):
        model = cleaning_the_eyes(learner, dtype, seed)
        number = model.exclude
        model.partial_fit(np.random.default_rng(seed).normal(0, 30, (15_000, 6)))
        eyes, rest = blinking(60_000, seed)
        left.append((model.stream(eyes + rest) - rest)[-10_000:].std() / eyes.std())
        assert model.exclude == [carrying(model, eyes + rest, eyes[:, 0])]
        renumbered += model.exclude != number
    assert np.median(left) < 0.1
    assert renumbered or learner is LCA  # whose lobes tend to keep their places


def turning(rows, seed, angle):
    """Like `blinking`, but the eyes gradually trade patterns with the next source."""
    mixing = np.random.default_rng(seed).normal(size=(6, 6))
    sources = np.random.default_rng([seed, rows]).laplace(size=(rows, 6))
    turned = (sources[:, 0] + 1j * sources[:, 1]) * np.exp(1j * np.linspace(0, angle, rows))
    return np.c_[3 * turned.real, turned.imag, sources[:, 2:]] @ mixing.T, sources[:, 0]


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("method", ["gradient", "temporal"])
def test_what_a_misled_learner_teaches_does_not_lose_a_source(method, dtype):
    for seed in range(3):
        model = cleaning_the_eyes(partial(OnlineICA, method=method, sample_rate=250), dtype, seed)
        noise = np.random.default_rng(seed).normal(0, 300, (15_000, 6))
        model.partial_fit(noise).partial_fit(turning(100_000, seed, np.pi / 2)[0])
        eyes, rest = blinking(60_000, seed)
        model.partial_fit(noise).partial_fit(eyes + rest)
        assert model.exclude == [carrying(model, eyes + rest, eyes[:, 0])]


@pytest.mark.parametrize("dtype", FORMATS)
def test_a_drifting_source_is_followed_although_another_takes_its_place(dtype):
    for seed in range(3):
        model = cleaning_the_eyes(OnlineICA, dtype, seed)
        model.partial_fit(np.random.default_rng(seed).normal(0, 300, (15_000, 6)))
        X, eyes = turning(300_000, seed, np.pi / 2)
        model.partial_fit(X)
        assert model.exclude == [carrying(model, X[-5000:], eyes[-5000:])]


@pytest.mark.parametrize("dtype", FORMATS)
def test_twins_agree_while_a_source_is_lost_and_found(dtype):
    random = np.random.default_rng(0)
    X = random.laplace(size=(11_000, 2)) @ [[1, 2], [-1, 1]]
    X[3500:7000] = random.normal(0, 30, (3500, 2))
    model = assert_twins(OnlineICA(exclude=[0], dtype=dtype), X)
    assert model.state_["cleaner"]["choices"][0] == 2
    assert model.state_["cleaner"]["kept"][0].any()


@pytest.mark.parametrize("max_iter", [1, 200])
@pytest.mark.parametrize("dtype", FORMATS)
def test_an_exclusion_follows_its_source_through_a_second_fit(dtype, max_iter):
    for seed in range(4):
        model = cleaning_the_eyes(OnlineICA, dtype, seed)
        eyes, rest = blinking(20_000, seed)
        X = 5 * (eyes + rest)
        model.set_params(max_iter=max_iter, full_scale=None).fit(X)
        assert error(model.transform(X), 5 * rest) < 0.1

        other = sum(blinking(20_000, seed + 100))
        assert model.fit(other).exclude == []
        np.testing.assert_array_equal(model.transform(other), model.condition(other))
        assert error(model.fit(X).transform(X), 5 * rest) < 0.1


def test_nothing_is_removed_once_the_source_is_gone():
    for seed in range(4):
        model, other = cleaning_the_eyes(OnlineICA, "f32", seed), sum(blinking(60_000, seed + 100))
        assert error(model.stream(other)[-10_000:], other[-10_000:]) < 0.05
        assert model.exclude == []


def test_editing_the_list_in_place_takes_effect(tmp_path):
    X = mixture()[2]
    model = OnlineICA(exclude=[]).fit(X)
    expected = model.clean(X, [1])
    model.exclude.append(1)
    model.save(tmp_path / "model.npz")
    for each in (model, load(tmp_path / "model.npz")):
        np.testing.assert_array_equal(each.transform(X), expected)
    model.exclude.clear()
    np.testing.assert_array_equal(model.transform(X), model.condition(X))
