import re
from itertools import chain, groupby

import numpy as np
import pytest

from lobekit import open_recording, read
from lobekit.io import text as format_csv

pytestmark = pytest.mark.filterwarnings("ignore:.*no known unit")

VALUES = np.random.default_rng(0).normal(size=(60, 3)).round(4) * 100
VALUES = VALUES.round(2)
ROWS = "".join(f"{i / 250:.3f},{a},{b},{c}\n" for i, (a, b, c) in enumerate(VALUES))
HEADER = "time,Fz,Cz,Pz\n"
CLEAN = HEADER + ROWS


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read(path, **options)

    return load


def with_first_column(name, stamps):
    noise = np.random.default_rng(1).normal(size=len(stamps))
    return f"{name},x\n" + "".join(f"{t},{x:.4f}\n" for t, x in zip(stamps, noise, strict=True))


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " ,\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n \n"),
    "comments": '# a "logger, v2\n' + CLEAN.replace("\n0.1", "\n# event, 3\n0.1"),
    "title": "Run 7 of 2024,,,\nGain,24\n2024\n\n" + CLEAN,
    "settings like samples": "1,2,3,4\n" + CLEAN,
    "header in a comment": "# " + CLEAN,
    "units row": HEADER + "s,µV,µV,µV\n" + ROWS,
    "dashes for units": HEADER + "s,-,-,-\n" + ROWS,
    "units in names": "time [s],Fz (uV),Cz (uV),Pz(uV)\n" + ROWS,
    "footer": CLEAN + "End of recording\n",
    "totals": "".join(f"N,{x}\n" for x in CLEAN.splitlines()) + "Total,7.1,1,2,3\n",
    "header again": CLEAN.replace("\n0.120", f"\n{HEADER}0.120"),
    "row numbers": "".join(f"{i or ''},{x}\n" for i, x in enumerate(CLEAN.splitlines())),
    "unheaded row numbers": HEADER + "".join(f"{i},{x}\n" for i, x in enumerate(ROWS.split(), 1)),
    "serial monitor": re.sub("(?m)^(?=.)", "12:00:01.234 -> ", CLEAN),
    "printed tuples": HEADER + re.sub("(.+)", r"(\1)", ROWS),
    "another rate": "# baud rate: 115200\n" + CLEAN,
    "unknown units": HEADER + "tick,gauss,gauss,gauss\n" + ROWS,
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": (HEADER + "s,µV,µV,°C\n" + ROWS).encode("cp1252"),
    "markers after some rows": re.sub(r"(?m)^(0\.1.0,.*)", r"\1,7", CLEAN),
    "a marker after one row": re.sub(r"(?m)^(0\.120,.*)", r"\1,blink", CLEAN),
    "events between rows": HEADER[:-1] + ",note\n" + ROWS.replace("0.120", "0.118,,,,go\n0.120", 1),
    "numbered events": HEADER[:-1] + ",marker\n" + ROWS.replace("0.120", "0.118,,,,3\n0.120", 1),
    "messages": CLEAN.replace("\n0.120", "\nLink lost, retrying\n0.119,reconnected\n0.120"),
    "labelled values": re.sub(r"(.*),(.*),(.*),(.*)", r"time:\1 Fz:\2 Cz: \3, Pz=\4", ROWS),
    "text": "".join(f'{x},"eyes; open, 2"\n' for x in CLEAN.splitlines()),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same(load, way):
    recording = load(SAVED[way])
    np.testing.assert_array_equal(recording.data, VALUES)
    assert recording.channels == ["Fz", "Cz", "Pz"]
    assert (recording.sample_rate, recording.missing) == (250, 0)
    assert recording.left_out["time"] == "time"


@pytest.mark.parametrize("above", ["", "A title\n", "# Note: one, two, three, four\n", "3,4\n"])
def test_without_a_header_time_is_known_by_its_values(load, above):
    recording = load(above + ROWS)
    np.testing.assert_array_equal(recording.data, VALUES)
    assert recording.channels == ["ch0", "ch1", "ch2"]
    assert recording.left_out == {"column 1": "time"}


@pytest.mark.parametrize(
    ("values", "role"),
    [
        ([2 * i % 256 for i in range(500)], "index"),
        ([i // 2 % 100 for i in range(500)], "index"),
        ([4 * i for i in range(500)], "time"),
        ([4 * i + i % 3 + 60_000 * (i > 400) for i in range(500)], None),
        ([*range(4500), *range(4500, 0, -9)], None),
        ([20 + i // 100 for i in range(500)], None),
        ([i // 100 % 3 for i in range(500)], "status or label"),
        ([i % 7 * 0.3 for i in range(500)], None),
        ([0] * 500, None),
    ],
)
def test_a_column_is_judged_by_its_values(load, values, role):
    assert load(with_first_column("q", values)).left_out.get("q") == role


def test_a_nameless_column_that_never_falls_is_time(load):
    text = with_first_column("q", [4 * i + i % 3 + 60_000 * (i > 400) for i in range(500)])
    with pytest.warns(UserWarning, match="no known unit; give the rate"):
        recording = load(text.partition("\n")[2])
    assert recording.left_out == {"column 1": "time"}
    assert [pause.sample for pause in recording.pauses] == [401]


@pytest.mark.parametrize("name", ["index", "time", "T", "trigger", "battery"])
def test_a_name_alone_leaves_nothing_out(load, name):
    values = np.random.default_rng(2).normal(size=300)
    assert load(with_first_column(name, values)).channels == [name, "x"]


def test_a_column_that_starts_late_is_a_signal(load):
    for early in ("", "waiting"):
        values = [early] * 4500 + list(np.random.default_rng(2).normal(size=5000))
        recording = load(with_first_column("q", values))
        assert (recording.channels, recording.missing) == (["q", "x"], 4500)
        assert recording.data[4500:, 0].tolist() == values[4500:]


def test_a_wide_table_is_not_taken_for_a_transposed_one(load):
    rows = np.random.default_rng(0).normal(size=(200, 600))
    assert load("\n".join(",".join(map(str, row)) for row in rows)).data.shape == (200, 600)


def test_a_label_that_ends_in_a_digit_is_no_time_of_day(load):
    recording = load("A0:12.25,Sensor 1:30.5\nA0:11.75,Sensor 1:31.5\n")
    assert recording.channels == ["A0", "Sensor 1"]
    assert recording.data.tolist() == [[12.25, 30.5], [11.75, 31.5]]


def test_a_header_of_numbers(load):
    np.testing.assert_array_equal(load("0,1,2,3\n" + ROWS).data, VALUES)
    assert len(load("1,2,3\n4,5,6\n").data) == 2


def test_one_column_with_decimal_commas(load):
    assert load("1,25\n-0,5\n3,07\n").data.tolist() == [[1.25], [-0.5], [3.07]]


@pytest.mark.parametrize(
    ("name", "stamps", "rate"),
    [
        ("Time (s)", [f"{i / 256:.3f}" for i in range(999)], 256),
        ("t", [i / 12.8 for i in range(99)], 12.8),
        ("time_ms", [round(i / 0.96) for i in range(999)], 960),
        ("millis", [10 * i + i % 3 for i in range(999)], 100),
        ("timestamp", [1557936053329 + 4 * i for i in range(999)], 250),
        ("when", [f"2024-03-05T12:00:{i / 50:06.3f}Z" for i in range(999)], 50),
        ("when", [f"12:00:{(i + 70) // 100:02}" for i in range(999)], 100),
        ("when", [f"23:59:{i / 10:04.1f}" for i in range(600)] + ["00:00:00.0"], 10),
        ("time", [f"{i / 250:.4g}" for i in range(5000)], 250),
        ("time", [4 * i for i in range(99)], None),
        ("counter", [i % 256 for i in range(999)], None),
    ],
)
def test_the_rate_comes_from_time_whose_unit_is_known(load, name, stamps, rate):
    recording = load(with_first_column(name, stamps))
    assert (recording.channels, recording.sample_rate) == (["x"], rate)
    assert (len(recording.data), recording.missing) == (len(stamps), 0)


@pytest.mark.parametrize("note", ["# fs = 2 kHz", "Sampling rate (Hz),2000", "%Sample Rate: 2,000"])
def test_a_stated_rate_and_its_override(load, note):
    text = f"{note}\n1.5,2\n3,1\n2,7\n"
    assert (load(text).sample_rate, len(load(text).data)) == (2000, 3)
    assert load(text, rate=5).sample_rate == 5


def test_missing_values_keep_their_place(load):
    recording = load("a,b,c\n,1.5,\n2,NaN,\n-,#DIV/0!,\n5,6,\n7")
    assert recording.data.tolist() == [[2, 1.5], [2, 1.5], [2, 1.5], [5, 6], [5, 6]]
    assert (recording.missing, recording.left_out) == (6, {"c": "empty"})


@pytest.mark.parametrize(("name", "stamp"), [("t", lambda i: i / 100), ("n", lambda i: i % 256)])
def test_lost_rows_keep_their_place(load, name, stamp):
    lines = with_first_column(name, [stamp(i) for i in range(900)]).splitlines(keepends=True)
    expected = load("".join(lines)).data
    expected[510:514] = expected[509]
    recording = load("".join(lines[:511] + lines[515:]))
    np.testing.assert_array_equal(recording.data, expected)
    assert recording.missing == 4


@pytest.mark.parametrize(("restart", "seconds"), [(0, None), (5000, 4999)])
def test_a_jump_in_time_is_a_pause(load, restart, seconds):
    text = with_first_column("t", [i % 100 / 100 + i // 100 * restart for i in range(200)])
    for recording in (load(text), load(text, rate=100)):
        assert (len(recording.data), recording.sample_rate, recording.missing) == (200, 100, 0)
        assert recording.pauses == [(100, seconds)]


def test_a_pause_of_days_is_measured_by_the_date(load):
    stamps = [f"2024-03-{5 + 2 * (i >= 50):02} 12:00:{i / 10:04.1f}" for i in range(100)]
    assert load(with_first_column("when", stamps)).pauses == [(50, 2 * 86_400)]


@pytest.mark.parametrize("chunk", [40, 700, 1 << 20])
def test_stretches_break_at_pauses_and_need_no_second_parse(tmp_path, monkeypatch, chunk):
    stamps = [i / 100 + 60 * (i >= 200) + 60 * (i >= 201) for i in range(900) if i not in (50, 51)]
    (path := tmp_path / "paused.csv").write_text(with_first_column("t", stamps))
    monkeypatch.setattr(format_csv, "_CHUNK", chunk)
    whole, stream = read(path), open_recording(path)
    path.unlink()
    parts = [
        list(run)
        for is_pause, run in groupby(stream.stretches(), lambda b: b is None)
        if not is_pause
    ]
    assert [sum(map(len, part)) for part in parts] == [200, 1, 699]
    np.testing.assert_array_equal(np.concatenate(list(chain(*parts))), whole.data)
    assert stream.pauses == whole.pauses == [(200, 60), (201, 60)]


def test_blocks_join_up_and_can_be_read_again(tmp_path, monkeypatch):
    lines = with_first_column("t", [i / 100 for i in range(3000)]).splitlines(keepends=True)
    path = tmp_path / "gaps.csv"
    path.write_text("".join(line for i, line in enumerate(lines) if i % 37 not in (20, 21, 22)))
    whole = read(path)
    monkeypatch.setattr(format_csv, "_CHUNK", 700)
    stream = open_recording(path)
    for _ in range(2):
        blocks, progress = zip(*((b, stream.progress) for b in stream.blocks()), strict=True)
        np.testing.assert_array_equal(np.concatenate(blocks), whole.data)
        assert len(blocks) > 9 and progress[0] < progress[-1] == 1
        assert (stream.samples, stream.missing) == (3000, whole.missing)


@pytest.mark.parametrize(
    ("selection", "names"),
    [("2,0", ["Pz", "Fz"]), ("1-2", ["Cz", "Pz"]), (["Pz", 0], ["Pz", "Fz"]), ("time", ["time"])],
)
def test_choosing_channels(load, selection, names):
    recording = load(CLEAN, channels=selection)
    assert recording.channels == names
    assert set(recording.left_out) == {"time", "Fz", "Cz", "Pz"} - set(names)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows of numbers"),
        (HEADER, {}, "no rows of numbers"),
        (VALUES.tobytes(), {}, "not text"),
        (HEADER + "".join(ROWS.splitlines(True)[::-1]), {}, "runs backwards; sort"),
        ("acc: 1.5,2.5,1\nacc: 0.5,1.5,3\n", {}, "'acc: 1.5'"),
        ("x:1 y:2\nu:3 v:4\n" * 20, {}, "different lines"),
        ("t,x\n0.1,1.5\n0.2,2.5x\n0.3,2.1\n", {}, "line 3: '2.5x'"),
        (CLEAN + "0.240,1,2x,3\n", {}, "line 62: '2x'"),
        (CLEAN + "0.240,1,2,3,4\n", {}, "line 62: 5 cells"),
        (CLEAN + "0.240,1,inf,3\n", {}, "sample 60 of 'Cz' is infinite"),
        (HEADER + ROWS.replace(".", ","), {}, "header names 4 columns"),
        ("a;b\n1.234;1\n987;2\n", {}, "thousands"),
        ("a,b\n1.5 mV,1\n2.5 mV,2\n", {}, "'1.5 mV'"),
        ("time,label\n0.1,3\n0.2,4\n", {}, "no signals"),
        (CLEAN, {"channels": "Oz"}, "no channel 'Oz'; the channels are 0 'Fz'"),
        (CLEAN, {"channels": "0-99999999999"}, "no channel"),
        (CLEAN, {"channels": "0,Fz"}, "twice"),
        (CLEAN, {"rate": 0}, "sample rate"),
        (("1," * 999 + "1\n") * 3, {}, "transpose"),
        ("1," * 2_000_000, {}, "line is longer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(load, text, options, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        load(text, **options)


def test_no_labelled_line_is_dropped_in_silence(load):
    lines = [f"x:{a},y:{b}\n" for a, b, _ in VALUES]
    recording = load("".join(x.upper() if i % 7 == 3 else x for i, x in enumerate(lines)))
    np.testing.assert_array_equal(recording.data, VALUES[:, :2])
    with pytest.warns(UserWarning, match="passed over battery"):
        assert len(load("".join([*lines[:30], "battery:3.7\n", *lines[30:]])).data) == 60
    with pytest.raises(ValueError, match="different lines"):
        load("".join(lines * 9 + [line.replace(":", "2:") for line in lines] * 4))


def test_a_unit_of_time_marks_a_column_that_climbs(load):
    recording = load(with_first_column("x-axis (second)", [f"{i / 4e4:.4f}" for i in range(999)]))
    assert (recording.channels, recording.sample_rate) == (["x"], 40_000)
    assert load(with_first_column("RR (ms)", VALUES[:, 0])).channels == ["RR", "x"]


def test_unpadded_and_garbled_times_of_day(load):
    stamps = ["0.0"] + [f"12:{i // 1200}:{i // 20 % 60}" for i in range(1, 2000)]
    recording = load(with_first_column("when", stamps))
    assert (len(recording.data), recording.sample_rate) == (2000, 20)


def test_bursts_far_apart_give_no_rate_until_one_is_named(load):
    stamps = [f"{1.7e9 + i // 500 * 2 + i % 500 * 2e-5:.6f}" for i in range(1500)]
    with pytest.warns(UserWarning, match="too unevenly to tell the rate"):
        recording = load(text := with_first_column("time", stamps))
    assert (recording.sample_rate, recording.pauses, len(recording.data)) == (None, [], 1500)
    assert load(text, rate=250).pauses == []
    assert [pause.sample for pause in load(text, rate=50_000).pauses] == [500, 1000]
