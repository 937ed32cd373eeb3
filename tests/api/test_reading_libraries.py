"""Formats that other libraries read."""

import struct
import sys

import mne
import numpy as np
import pytest
import scipy.io

from lobekit import read
from lobekit.io import source

NOISE = np.random.default_rng(0).normal(size=(1000, 3))
NAMES = ["Fz", "Cz", "Pz"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_VALUES", 900)


def raw(first_sample=0):
    info = mne.create_info(NAMES, 250, "eeg")
    return mne.io.RawArray(NOISE.T * 1e-5, info, first_sample, verbose="error")


@pytest.mark.parametrize("name", ["x.set", "x.vhdr", "x.eeg"])
def test_eeglab_and_brainvision(tmp_path, name):
    raw().export(tmp_path / name.replace(".eeg", ".vhdr"), verbose="error")
    found = read(tmp_path / name, channels="Pz,Fz")
    assert (found.sample_rate, found.units, found.pauses) == (250, ["V", "V"], [])
    np.testing.assert_allclose(found.data, NOISE[:, [2, 0]] * 1e-5, rtol=1e-6)


@pytest.mark.parametrize("name", ["x_raw.fif", "x.fif.gz"])
def test_fif_with_a_joint_and_a_trigger(tmp_path, name):
    joined = mne.concatenate_raws([raw(77), raw()])
    joined.set_channel_types({"Cz": "stim"}, verbose="error").save(tmp_path / name, verbose="error")
    found = read(tmp_path / name)
    assert (found.left_out, found.pauses) == ({"Cz": "status or label"}, [(1000, None)])
    np.testing.assert_allclose(found.data, np.tile(NOISE[:, ::2], (2, 1)) * 1e-5, rtol=1e-6)


@pytest.mark.parametrize("name", ["x.hea", "x.dat"])
def test_wfdb(tmp_path, name):
    counts = (NOISE * 1000).astype("<i2")
    counts[5, 0] = -32768  # a missing sample
    counts.tofile(tmp_path / "x.dat")
    lines = ["x 2 360 1000", "x.dat 16x2 200/mV 12 0 0 0 0 II", "x.dat 16 100/mmHg 12 0 0 0 0 ABP"]
    (tmp_path / "x.hea").write_text("\n".join(lines))
    found = read(tmp_path / name, channels="II")
    assert (found.sample_rate, found.units, found.missing) == (720, ["mV"], 1)
    assert found.left_out == {"ABP": "sampled at 360 Hz"}
    np.testing.assert_array_equal(found.data[11:, 0], counts[:, :2].ravel()[11:] / 200)


def test_xdf(tmp_path):
    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    def stream(number, name, times, rows, rate):
        labels = "".join(f"<channel><label>{x}</label><unit>uV</unit></channel>" for x in NAMES)
        header = (
            f"<info><name>{name}</name><channel_count>{rows.shape[1]}</channel_count>"
            f"<nominal_srate>{rate}</nominal_srate><channel_format>double64</channel_format>"
            f"<desc><channels>{labels}</channels></desc></info>"
        )
        samples = b"".join(b"\x08" + row.tobytes() for row in np.column_stack([times, rows]))
        start = struct.pack("<I", number)
        return chunk(2, start + header.encode()) + chunk(
            3, start + struct.pack("<BI", 4, len(rows)) + samples
        )

    n = np.arange(1000)
    streams = stream(1, "Motion", n[:9], NOISE[:9, :1], 1) + stream(
        2, "EEG", n / 250 + 20 * (n >= 600), NOISE, 250
    )
    (path := tmp_path / "x.xdf").write_bytes(
        b"XDF:" + chunk(1, b"<info><version>1.0</version></info>") + streams
    )
    found = read(path)
    np.testing.assert_array_equal(found.data, NOISE)
    assert (found.channels, found.sample_rate, found.pauses) == (NAMES, 250, [(600, 20)])
    assert found.left_out["Motion"] == "another stream"


@pytest.mark.parametrize(
    ("variables", "names", "rate"),
    [
        ({"data": NOISE}, "ch0 ch1 ch2", None),
        (
            {"EEG": {"data": NOISE.T, "srate": 250, "name": "x"}, "gains": [1, 2]},
            "ch0 ch1 ch2",
            250,
        ),
        ({"t": np.arange(1000) / 500, "x": NOISE[:, 0], "yz": NOISE[:, 1:]}, "x yz0 yz1", 500),
    ],
)
def test_matlab(tmp_path, variables, names, rate):
    scipy.io.savemat(tmp_path / "x.mat", variables)
    found = read(tmp_path / "x.mat")
    np.testing.assert_array_equal(found.data, NOISE)
    assert (found.channels, found.sample_rate) == (names.split(), rate)


@pytest.mark.parametrize("suffix", [".fif", ".set", ".vhdr", ".xdf", ".hea", ".mat"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    (path := tmp_path / f"x{suffix}").write_bytes(NOISE.tobytes())
    with pytest.raises(ValueError, match=f"x{suffix}: .* cannot read it"):
        read(path)


@pytest.mark.parametrize(
    ("suffix", "library", "extra"),
    [(".fif", "mne", "mne"), (".xdf", "pyxdf", "xdf"), (".hea", "wfdb", "wfdb")],
)
def test_a_missing_library_comes_with_its_install_command(
    tmp_path, monkeypatch, suffix, library, extra
):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"lobekit.io.{extra}", raising=False)
    (path := tmp_path / f"x{suffix}").touch()
    with pytest.raises(ValueError, match=rf'pip install "lobekit\[{extra}\]"'):
        read(path)
