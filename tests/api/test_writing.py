import csv

import mne
import numpy as np
import pandas as pd
import pyedflib
import pytest
from scipy.io import wavfile

from lobekit import open_output, read
from lobekit.io import source

VALUES = np.random.default_rng(0).normal(size=(1001, 3)) * [1, 50, 1e-2] + [0, 4000, 0]
NAMES, UNITS = ["Fz", "EXG Channel 1", "acc"], ["uV", "mV", ""]
ERRORS = {".csv": 0, ".tsv": 0, ".npy": 0, ".wav": 1e-6, ".edf": 1e-5, ".bdf": 1e-7}


def write(path, values=VALUES, names=NAMES, rate=250, units=UNITS, **options):
    with open_output(path, names, rate, units, **options) as output:
        for block in np.array_split(values, 7):
            output.write(block)
    return path


@pytest.mark.parametrize("rate", [250, 256, 12.8, 44100])
@pytest.mark.parametrize("suffix", ERRORS)
def test_what_is_written_reads_back(tmp_path, suffix, rate, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_VALUES", 1000)
    found = read(write(tmp_path / f"out{suffix}", rate=rate))
    assert (found.channels, found.units, found.sample_rate) == (NAMES, UNITS, rate)
    scale = np.ptp(VALUES, axis=0) + (suffix == ".wav") * abs(VALUES.mean(axis=0))
    assert (abs(found.data - VALUES) <= ERRORS[suffix] * scale).all()
    assert [path.name for path in tmp_path.iterdir()] == [f"out{suffix}"]


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_other_programs_read_it(tmp_path):
    np.testing.assert_array_equal(np.load(write(tmp_path / "x.npy")), VALUES)
    np.testing.assert_allclose(pd.read_csv(write(tmp_path / "x.csv"), index_col=0), VALUES)
    quiet = VALUES / 5000
    np.testing.assert_allclose(wavfile.read(write(tmp_path / "x.wav", quiet))[1], quiet, rtol=1e-6)
    raw = mne.io.read_raw(write(tmp_path / "x.edf"), verbose="error")
    assert (raw.ch_names, raw.info["sfreq"], raw.n_times) == (NAMES, 250, 1250)
    np.testing.assert_allclose(raw.get_data()[0, :1001] * 1e6, VALUES[:, 0], atol=1e-4)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_a_loud_wav_file_is_scaled_so_that_no_player_clips(tmp_path):
    played = wavfile.read(write(tmp_path / "x.wav"))[1]
    assert 0.5 < abs(played).max() <= 1
    np.testing.assert_allclose(played * 8192, VALUES, rtol=1e-6)


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
@pytest.mark.parametrize(
    ("rate", "width", "size"),
    [(250, 3, 1e-5), (12.8, 3, 1e-12), (1000 / 3, 2, 1e9), (2048, 64, 1), (256.031, 8, 1e-7)],
)
def test_edf_follows_the_specification_at_any_size(tmp_path, suffix, rate, width, size):
    values = np.random.default_rng(0).normal(size=(3000, width)) * size
    names = [f"E{i}" for i in range(width)]
    path = write(tmp_path / f"x{suffix}", values, names, rate, ["V"] * width)
    with pyedflib.EdfReader(str(path)) as file:
        theirs = np.array([file.readSignal(i) for i in range(width)])
        seconds, rates = file.datarecord_duration, [file.getSampleFrequency(0)]
        assert (path.stat().st_size - 256 * (width + 1)) / file.datarecords_in_file <= 61_440
    raw, ours = mne.io.read_raw(path, verbose="error"), read(path)
    assert seconds % 1 == 0 or rate in (2048, 256.031)
    assert [*rates, raw.info["sfreq"], ours.sample_rate] == pytest.approx([rate] * 3, rel=1e-8)
    for found in (theirs.T[:3000], raw.get_data().T[:3000], ours.data):
        np.testing.assert_allclose(found, values, atol=1e-4 * size, rtol=0)


@pytest.mark.parametrize("suffix", ERRORS)
def test_an_output_replaces_only_its_own_kind(tmp_path, suffix):
    path = write(tmp_path / f"x{suffix}")
    assert len(read(write(path, VALUES[:500])).data) == 500
    path.write_bytes(model := b"PK\x03\x04 a model")
    with pytest.raises(ValueError, match="holds a model"), open_output(path, NAMES, 250):
        pytest.fail("the refusal must come before the work")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], model)


@pytest.mark.parametrize("rate", [None, 250])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".npy"])
@pytest.mark.parametrize(
    "names",
    [
        ["=1+1", "@SUM(A1)", "-x"],
        ['say "hi"', "two\nlines", "a,b;=c\td"],
        ["# */", "{{ x }}", "%µ"],
        ["1", "2", "3"],
        ["850", "760.5", "nan"],
        ["time", "status", "index"],
    ],
)
def test_names_stay_text(tmp_path, names, suffix, rate):
    path = write(tmp_path / f"x{suffix}", names=names, rate=rate, units=None)
    found = read(path, channels=names)
    assert found.channels == names
    np.testing.assert_array_equal(found.data, VALUES)
    if suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            assert not any(cell[0] in "=+-@" for cell in next(csv.reader(file)))


@pytest.mark.parametrize("suffix", ERRORS)
def test_an_interruption_leaves_the_old_file(tmp_path, suffix):
    old = (path := write(tmp_path / f"x{suffix}", VALUES[:500])).read_bytes()
    with pytest.raises(KeyboardInterrupt), open_output(path, NAMES, 250) as output:
        output.write(VALUES)
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_an_input_is_never_replaced(tmp_path):
    path = write(tmp_path / "x.csv")
    (alias := tmp_path / "alias.csv").hardlink_to(path)
    with pytest.raises(ValueError, match="is an input"):
        write(alias, inputs=[path])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("x.xlsx", {}, "must end in"),
        ("no/x.csv", {}, "does not exist"),
        ("x.wav", {"rate": None}, "needs a sample rate"),
        ("x.edf", {"rate": None}, "needs a sample rate"),
        ("x.edf", {"rate": 1e9}, "cannot hold"),
        ("x.edf", {"names": ["a", "b", "c" * 17]}, "16 ASCII"),
        ("x.edf", {"values": VALUES * 1e120}, "range"),
        ("x.wav", {"values": VALUES * 1e300}, "too large"),
        ("x.csv", {"values": VALUES[:, :2]}, "block must be"),
        ("x.csv", {"values": VALUES[:0]}, "no samples"),
        ("x.npy", {"values": np.r_[VALUES, [[0, np.nan, 0]]]}, "sample 1001"),
    ],
)
def test_refusals_leave_nothing(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        write(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".txt", ".dat", ".log", ".tab", ".asc"])
def test_every_ending_for_text_is_written(tmp_path, suffix):
    np.testing.assert_array_equal(read(write(tmp_path / f"x{suffix}")).data, VALUES)
