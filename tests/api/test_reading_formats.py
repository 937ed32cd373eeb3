import tracemalloc

import edfio
import mne
import numpy as np
import pytest
from scipy.io import wavfile

from lobekit import open_output, open_recording, read
from lobekit.io import source

NOISE = np.random.default_rng(0).normal(size=(1000, 3))


@pytest.mark.parametrize(
    ("name", "shape", "rate", "unit", "first", "missing"),
    [
        ("fecg/a01.csv", (60000, 4), 1000, "uV", "AECG1", 18),
        ("fecg/r01.edf", (300000, 5), 1000, "uV", "Direct_1", 0),
        ("eeg/openbci-v6.txt", (22490, 8), 250, "uV", "EXG Channel 0", 0),
        ("eeg/eye-state.csv", (14980, 14), None, "", "AF3", 0),
        ("fan/low-normal.csv", (24000, 3), None, "", "ch0", 0),
        ("formats/openbci-old-layout.txt", (1994, 8), 250, "uV", "EXG Channel 0", 0),
        ("formats/mne_duplicate_channel_labels.edf", (2500, 3), 250, "uV", "EEG F1-Ref", 0),
    ],
)
def test_real_recordings(data, name, shape, rate, unit, first, missing):
    found = read(data / name)
    assert (found.data.shape, found.sample_rate, found.missing) == (shape, rate, missing)
    assert (set(found.units), found.channels[0]) == ({unit}, first)
    assert len(set(found.channels)) == shape[1]


@pytest.mark.parametrize(
    "name", ["eeglab_test.bdf", "mne_test.bdf", "mne_test.edf", "mne_test_bdf_stim_channel.bdf"]
)
def test_edf_agrees_with_mne(data, name, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_VALUES", 10_000)
    found = read(data / "formats" / name)
    raw = mne.io.read_raw(data / "formats" / name, verbose="error").pick("eeg")
    assert (found.channels, found.sample_rate) == (raw.ch_names, raw.info["sfreq"])
    assert list(found.left_out) == ["Status"]
    np.testing.assert_allclose(found.data, raw.get_data().T * 1e6, atol=1e-6)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_wav_agrees_with_scipy(data):
    paths = list(data.glob("formats/*.wav"))
    assert paths
    for path in paths:
        rate, samples = wavfile.read(path)
        if samples.dtype.kind != "f":
            half = 2.0 ** (8 * samples.itemsize - 1)
            samples = samples / half - (samples.dtype.kind == "u")
        assert read(path).sample_rate == rate
        np.testing.assert_array_equal(read(path).data.squeeze(), samples)


def test_mixed_rates_need_a_choice(data):
    path = data / "formats/mne_test_uneven_samp.edf"
    with pytest.raises(ValueError, match="--channels"):
        read(path)
    found = read(path, channels=1)
    assert (found.sample_rate, found.left_out) == (12.8, {"3Hz +5/-5 V": "sampled at 100 Hz"})


def test_edf_with_a_pause(tmp_path):
    signal = edfio.EdfSignal(NOISE[:, 0], 100, label="a")
    data = edfio.Edf([signal], annotations=[]).to_bytes().replace(b"EDF+C", b"EDF+D")
    (path := tmp_path / "paused.edf").write_bytes(data)
    assert len(read(path).data) == 1000
    path.write_bytes(data.replace(b"+5\x14\x14", b"+7\x14\x14"))
    assert read(path).pauses == [(500, 2), (600, None)]
    assert len(read(path, rate=100).data) == 1000


def test_npy_layouts(tmp_path):
    path = tmp_path / "x.npy"
    table = np.column_stack([np.arange(1000), NOISE])
    for array in (NOISE, np.asfortranarray(NOISE), NOISE.astype(">f8"), table):
        np.save(path, array)
        np.testing.assert_array_equal(read(path).data, NOISE)
    np.save(path, NOISE[:, 0])
    assert read(path).data.shape == (1000, 1)
    np.save(path, np.rec.fromarrays([*table.T, ["up"] * 1000], names="i,x,y,z,pose"))
    assert (read(path).channels, read(path).left_out) == (
        list("xyz"),
        {"i": "index", "pose": "text"},
    )


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (NOISE.T, "transpose"),
        (NOISE[None], "shape"),
        (NOISE * 1j, "real numbers"),
        (NOISE.astype(object), "objects"),
        (NOISE[:0], "no samples"),
    ],
)
def test_npy_refusals(tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "x.npy")


def write_noise(path, repeats=1):
    with open_output(path, list("xyz"), 100) as output:
        output.write(np.tile(NOISE, (repeats, 1)))
    return path


@pytest.mark.parametrize("suffix", [".edf", ".wav"])
def test_a_file_cut_short_is_read_with_a_warning(tmp_path, suffix):
    path = write_noise(tmp_path / f"x{suffix}")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.warns(UserWarning, match="reading"):
        assert 900 <= len(read(path).data) < 1000


@pytest.mark.parametrize(
    ("at", "field", "message"),
    [(252, b"9999", "too short"), (256 + 216 * 3, b"99999999", "within"), (244, b"-1  ", "rate")],
)
def test_edf_headers_past_the_limits(tmp_path, at, field, message):
    path = write_noise(tmp_path / "x.edf")
    data = path.read_bytes()
    path.write_bytes(data[:at] + field + data[at + len(field) :])
    with pytest.raises(ValueError, match=message):
        read(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".csv", ".edf", ".bdf", ".wav", ".npy"])
def test_damaged_headers_are_read_or_refused_in_little_memory(tmp_path, suffix):
    path = write_noise(tmp_path / f"x{suffix}")
    whole = path.read_bytes()[: 1500 if suffix == ".csv" else None]
    rng = np.random.default_rng(0)
    tracemalloc.start()
    for _ in range(150):
        data = bytearray(whole[: rng.choice([len(whole), rng.integers(1200)], p=[0.8, 0.2])])
        at = rng.integers(1024 if "df" in suffix else 128)
        data[at : at + 4] = rng.choice(
            [b"9999", b"\xff\xff\xff\x7f", b"0   ", b'-1,"', rng.bytes(4)]
        )
        path.write_bytes(data)
        try:
            assert np.isfinite(read(path).data).all()
        except ValueError as error:
            assert str(error).startswith(str(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("suffix", [".edf", ".bdf", ".wav", ".npy"])
def test_memory_does_not_grow_with_length(tmp_path, suffix, monkeypatch):
    path = write_noise(tmp_path / f"x{suffix}", repeats=300)
    monkeypatch.setattr(source, "BLOCK_VALUES", 10_000)
    tracemalloc.start()
    samples = sum(len(block) for block in open_recording(path).blocks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert samples == 300_000
    assert peak < 300 * NOISE.nbytes / 4
