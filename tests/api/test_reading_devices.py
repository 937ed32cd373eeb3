"""Made-up numbers in the layouts that devices and programs write."""

import json
from pathlib import Path

import mne
import numpy as np
import pytest

from lobekit import open_recording, read
from lobekit.cli import terminal

FILES = Path(__file__).parents[1] / "fixtures" / "devices"
EXG = [f"EXG Channel {i}" for i in range(16)]
MUSE = ["RAW_TP9", "RAW_AF7", "RAW_AF8", "RAW_TP10"]
NOISE = np.random.default_rng(0).normal(500, 50, (300, 40)).round(3)


@pytest.mark.parametrize(
    ("name", "rows", "rate", "channels", "first"),
    [
        ("arduino_plotter.txt", 100, None, "a b c", 465),
        ("arduino_two_line_kinds.txt", 98, 10, "I1 I2", -0.61),
        ("axis_at_rest.csv", 4400, None, "x y z", 94),
        ("brainflow_columns.csv", 120, 250, EXG[:8], 908.6),
        ("brainflow_index_restart.csv", 503, 250, "ch0 ch1", 912.7),
        ("brainflow_rate.csv", 800, 250, "ch0", 865),
        ("delsys.csv", 200, 2000, ["EMG 1", "EMG 1#2"], -0.0212),
        ("emotiv_old.csv", 300, 128, "AF3 T7 Pz", 4127.5),
        ("emotiv_slow_columns.csv", 128, 32, "MOT.AccX MOT.AccY MOT.AccZ", 0.002),
        ("excel_unicode.txt", 100, 100, "x y", 18.4),
        ("glove_index.csv", 100, None, "thumb index middle ring pinky", 500),
        ("labview.lvm", 100, 1000, "ax ay az", 0.0437),
        ("lsl_burst_stamps.csv", 540, 300, "C3 C4", -8.8),
        ("mindmonitor_events_as_samples.csv", 100, 256, MUSE, 772.2),
        ("mindmonitor_no_events.csv", 100, 256, MUSE, 792.6),
        ("muselsl_pause.csv", 600, 256, "TP9 AF7", -26.3),
        ("opensignals.txt", 200, 1000, "A1 A2", 484),
        ("ragged_marker.csv", 300, 256, "TP9 AF7 AF8", -56.8),
        ("rigol.csv", 100, 1e5, "CH1 CH2", -1.32),
        ("rising_temperature.csv", 4400, None, "a b c", 44),
        ("tektronix.csv", 100, 1e5, "CH", -0.067),
        ("unicorn.csv", 100, 250, ["EEG 1", "EEG 2", "EEG 3"], 3.3),
    ],
)
def test_each_layout(name, rows, rate, channels, first):
    found = read(FILES / name)
    assert found.channels == (channels.split() if isinstance(channels, str) else channels)
    assert (len(found.data), found.sample_rate, found.missing) == (rows, rate, 0)
    assert found.data[0, 0] == first
    pauses = [(sample, round(seconds)) for sample, seconds in found.pauses]
    assert pauses == ([(200, 9), (400, 700)] if "pause" in name else [])


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("edf_nul_padded", "C3 C4 Cz"),
        ("edf_decimal_comma", "C3 C4 Cz"),
        ("emotiv_labels", "AF3 T7 Pz"),
    ],
)
def test_edf_as_devices_write_it(name, channels):
    found = read(FILES / f"{name}.edf")
    raw = mne.io.read_raw(FILES / f"{name}.edf", verbose="error")
    assert found.channels == channels.split()
    picks = [[name.strip("\0") for name in raw.ch_names].index(c) for c in found.channels]
    scale = 1 if "nul" in name else 1e6  # MNE does not know the padded unit
    np.testing.assert_allclose(found.data, raw.get_data(picks).T * scale, atol=1e-9)


def test_slower_columns_can_be_chosen():
    power = read(FILES / "emotiv_slow_columns.csv", channels="POW.AF3.Theta")
    assert (power.data.shape, power.sample_rate, power.missing) == ((32, 1), 8, 0)
    motion = read(FILES / "delsys.csv", channels="ACC X")
    assert (motion.data.shape, motion.sample_rate, motion.units) == ((10, 1), 100, ["G"])


def test_what_cannot_be_known_is_said():
    with pytest.warns(UserWarning, match="no known unit"):
        assert read(FILES / "edge_impulse.csv").sample_rate is None
    with pytest.raises(ValueError, match="not text"):
        read(FILES / "binary.dat")


def table(*columns, form="%.6f", delimiter="\t", end="\n"):
    return "".join(delimiter.join(form % x for x in row) + end for row in np.column_stack(columns))


def read_text(tmp_path, text):
    (path := tmp_path / "x.txt").write_text(text)
    return read(path)


@pytest.mark.parametrize(
    ("width", "count", "rate", "stride"),
    [(24, 8, 250, 1), (24, 8, 1000, 1), (32, 16, 125, 2), (15, 4, 200, 1), (8, 4, 256, 1)],
)
def test_brainflow_boards(tmp_path, width, count, rate, stride):
    n = np.arange(300)
    text = table(n * stride % 256, NOISE[:, : width - 3], 1.7e9 + n / (rate + 1), 0 * n)
    found = read_text(tmp_path, text)
    np.testing.assert_array_equal(found.data, NOISE[:, :count])
    assert (found.channels, set(found.units)) == (EXG[:count], {"uV"})
    assert found.sample_rate == pytest.approx(1001 if rate == 1000 else rate, abs=0.01)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "Session 4\n\n" + text,
        lambda text: text.replace("\t", ";").replace(".", ","),
        lambda text: ",".join(map(str, range(24))) + "\n" + text.replace("\t", ","),
    ],
)
def test_a_layout_is_known_however_it_is_saved_again(tmp_path, resave):
    path = FILES / "brainflow_columns.csv"
    found = read_text(tmp_path, resave(path.read_text()))
    np.testing.assert_array_equal(found.data, read(path).data)
    assert (found.channels, found.sample_rate) == (EXG[:8], 250)


def test_mind_monitor_with_every_column(tmp_path):
    sites = ["TP9", "AF7", "AF8", "TP10"]
    names = [f"{kind}_{site}" for kind in ("Delta", "Theta", "RAW", "HSI") for site in sites]
    lines = [
        f"TimeStamp,{','.join(names)},Elements",
        f"2025-07-01 14:56:05.000{',' * 17}/connected",
    ]
    for n, row in enumerate(table(NOISE[:, :16], delimiter=",").split()):
        row = "-Infinity" + row[row.index(",") :] if n == 7 else row
        lines.append(f"2025-07-01 14:56:{6 + n // 12 * 12 / 256:06.3f},{row}")
    found = read_text(tmp_path, "\n".join(lines))
    np.testing.assert_array_equal(found.data, NOISE[:, 8:12])
    assert (found.channels, found.sample_rate, found.pauses) == (MUSE, 256, [])


def test_emotiv_pro(tmp_path):
    n = np.arange(300)
    head = "title:x, sampling rate:eeg_128;mot_32, samples:300\nTimestamp,EEG.Counter,"
    head += "EEG.Interpolated,EEG.AF3,EEG.FC5,EEG.RawCq,CQ.AF3,EQ.AF3\n"
    found = read_text(
        tmp_path, head + table(1.7e9 + n / 128, n % 128, 0 * n, NOISE[:, :5], delimiter=",")
    )
    assert (found.channels, found.sample_rate) == (["EEG.AF3", "EEG.FC5"], 128)


@pytest.mark.parametrize("delimiter", "\t,")
def test_opensignals_with_two_devices(tmp_path, delimiter):
    device = {"sampling rate": 100, "column": ["nSeq", "DI", "CH1"]}
    head = (
        f"# OpenSignals Text File Format. Version 1\n# {json.dumps({'a': device, 'b': device})}\n"
    )
    n, counts = np.arange(300), NOISE.round()
    rows = table(n, 0 * n, counts[:, 0], n, 0 * n, counts[:, 1], form="%d", end="\t\n")
    found = read_text(tmp_path, head + "# EndOfHeader\n" + rows.replace("\t", delimiter))
    np.testing.assert_array_equal(found.data, counts[:, :2])
    assert (found.channels, found.sample_rate) == (["CH1", "CH1#2"], 100)


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("has_time", [False, True])
def test_labview_segments(tmp_path, decimal, has_time):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nTime\t09:51:39.197\n***End_of_Header***\t\n"
    for start in (0, 150):
        text += "\t\nChannels\t2\t\t\nSamples\t150\t150\t\nY_Unit_Label\tNewtons\tg\t\n"
        text += f"X0\t{start}\t0\t\n"
        text += "Delta_X\t0.000391\t0.000391\t\n***End_of_Header***\t\t\t\n"
        text += "X_Value\tForce (Trigger)\tResponse\tComment\n"
        for n in range(start, start + 150):
            text += f"{n / 2560:.6f}" * has_time + f"\t{NOISE[n, 0]:.6f}\t{NOISE[n, 1]:.6f}\n"
    found = read_text(tmp_path, text.replace(".", decimal))
    np.testing.assert_array_equal(found.data, NOISE[:, :2])
    assert (found.units, found.sample_rate) == (["Newtons", "g"], 2560)


def test_rigol_with_row_numbers(tmp_path):
    head = "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-5.999998e-02,2.000000e-07\n"
    found = read_text(
        tmp_path, head + table(range(300), NOISE[:, :2], form="%g", delimiter=",", end=",\n")
    )
    assert (found.channels, found.sample_rate, len(found.data)) == (["CH1", "CH2"], 5e6, 300)


def test_pauses_reach_the_command_line(capsys):
    recording = open_recording(FILES / "muselsl_pause.csv")
    parts = terminal.tracked(recording, "Reading", 150, pauses=True)
    assert [None if p is None else len(p) for p in parts] == [150, 50, None] * 2 + [150, 50]
    assert [len(block) for block in terminal.tracked(recording, "Reading")] == [600]
    assert terminal.describe_input(recording)["pauses"][1]["sample"] == 400
    terminal.print_input(recording)
    assert "9 s before sample 200; 700 s before sample 400" in capsys.readouterr().out


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("count", [4, 8, 16])
def test_the_old_openbci_gui(tmp_path, count, decimal):
    rows = table(NOISE[:, : count + 3], form="%.3f", delimiter=", ").replace(".", decimal)
    lines = [f"{n % 256}, {x}, 03:10:{n / 200:06.3f}\n" for n, x in enumerate(rows.splitlines())]
    found = read_text(tmp_path, "%OpenBCI Raw EEG Data\n%Sample Rate = 200.0 Hz\n" + "".join(lines))
    np.testing.assert_array_equal(found.data, NOISE[:, :count])
    assert (found.channels, found.sample_rate) == (EXG[:count], 200)


def test_openbci_card_with_motion_on_some_rows(tmp_path):
    rows = table(np.arange(300) % 256, NOISE[:, :16], delimiter=",").split()
    lines = [row + ",0.01,0.92,0.43" * (n % 10 == 8) for n, row in enumerate(rows)]
    found = read_text(tmp_path, "%OBCI SD Convert\n" + "\n".join(lines))
    np.testing.assert_array_equal(found.data, NOISE[:, :16])


@pytest.mark.parametrize("order", [1, -1])
def test_unicorn_with_no_header(tmp_path, order):
    n, signals = np.arange(300), (NOISE[:, :8], NOISE[:, 8:14] / 500)
    found = read_text(tmp_path, table(*signals, *[0 * n + 86.667, n + 1][::order], 0 * n + 1))
    np.testing.assert_array_equal(found.data, NOISE[:, :8])
    assert found.sample_rate == 250
    other = read_text(tmp_path, table(*signals, *[0 * n + 86.667, 0 * n + 7][::order], 0 * n + 1))
    assert len(other.channels) == 17


def test_columns_with_a_slower_clock_of_their_own(tmp_path):
    head = "Acc Sampling frequency: 100\nEMG Sampling frequency: 1000\nX[s],Acc,X[s],EMG\n"
    slow = [f"{n / 100},{NOISE[n, 1]}" for n in range(30)] + [","] * 270
    found = read_text(
        tmp_path, head + "".join(f"{slow[n]},{n / 1000},{NOISE[n, 0]}\n" for n in range(300))
    )
    assert (found.channels, found.sample_rate, found.missing) == (["EMG"], 1000, 0)
    motion = read(tmp_path / "x.txt", channels="Acc")
    assert (motion.data[:, 0].tolist(), motion.sample_rate) == (NOISE[:30, 1].tolist(), 100)


def test_settings_above_an_oscilloscope_header(tmp_path):
    head = "Model,X,\nHorizontal Units,s,\nHorizontal Scale,4e-05,\nVertical Units,V,V\n"
    head += "Vertical Offset,0,0\nTIME,CH1,CH2\n"
    found = read_text(tmp_path, head + table(np.arange(300) / 1e5, NOISE[:, :2], delimiter=","))
    assert (found.channels, found.sample_rate, len(found.data)) == (["CH1", "CH2"], 1e5, 300)


def test_emotiv_labels_are_not_given_to_columns_that_were_moved(tmp_path):
    rows = [line.split(",") for line in (FILES / "emotiv_old.csv").read_text().splitlines()]
    with pytest.raises(ValueError, match="--channels"):
        read_text(tmp_path, "".join(",".join(row[::-1]) + "\n" for row in rows))
