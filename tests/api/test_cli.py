import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pybv
import pytest
import typer

import lobekit
from lobekit import cli
from lobekit.cli import excerpt
from lobekit.cli.plot import View
from lobekit.estimators.estimator import Estimator
from lobekit.firmware.tools import MissingToolError
from lobekit.metrics import beat_f1, laplace_mixture
from lobekit.picking import like_channel

X = (50 * laplace_mixture(3, 3000, seed=0)[0]).round(2)
NAMES = ["Fz", "[bold]Cz", "Pz"]
COMMANDS = typer.main.get_command(cli.app).commands


def write(path, data=X, names=NAMES, rate=250, unit="uV"):
    with lobekit.open_output(path, names, rate, [unit] * len(names)) as output:
        output.write(data)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds eeg.csv. Gives stdout or, on failure, stderr."""
    monkeypatch.chdir(tmp_path)
    write("eeg.csv")

    def run(line, status=0):
        found = cli.main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        if status in (1, 2):
            assert re.fullmatch(r"lobekit: error: .+\n", err)
        return err if status else out

    return run


@pytest.fixture
def arm(require):
    require(shutil.which("qemu-system-arm"), "needs qemu-system-arm")


def test_a_command_loads_only_what_it_uses(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).laplace(size=(4000, 2)))
    script = """import gc, sys, lobekit.cli
assert lobekit.cli.main(["fit", "a.npy", "--rate", "250"]) == 0 and gc.isenabled()
assert not {"pandas", "scipy.stats", "scipy.signal", "matplotlib"} & set(sys.modules)
from lobekit.cli.startup import _Postponed
assert _Postponed("scipy.stats").norm.cdf(0) == 0.5"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_help_loads_nothing_heavy():
    script = "import sys, lobekit.cli as c; c.main(['fit', '--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "Examples:" in words
    assert not {"numpy", "rich", "sklearn", "matplotlib", "jinja2"} & set(words)


def test_version_and_bare_call(run):
    assert re.fullmatch(r"lobekit \d+\.\d+\S*\n", run("--version"))
    assert "Commands:" in run("")


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_parse_and_options_are_documented(name):
    command = COMMANDS[name]
    examples = re.findall(rf"lobekit {name}(.*)", command.epilog)
    assert examples
    for example in examples:
        command.make_context(name, shlex.split(example))
    page = (Path(__file__).parents[2] / "docs/reference/cli.md").read_text("utf-8")
    for option in (o for p in command.params for o in p.opts if o.startswith("--")):
        assert re.search(rf"{option}\b", page), option


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [("ica", "OnlineICA"), ("lca", "LCA"), ("ccipca", "CCIPCA"), ("infomax", "Infomax")],
)
def test_fit_and_apply_equal_python(run, algorithm, kind, dtype):
    run(f"fit eeg.csv --algorithm {algorithm} --dtype {dtype} --highpass 1")
    model = getattr(lobekit, kind)(dtype=dtype, sample_rate=250, highpass=1).fit(X)
    assert lobekit.load("eeg.npz").to_bytes() == model.to_bytes()
    run("apply eeg.npz eeg.csv -o fixed.npy")
    np.testing.assert_array_equal(lobekit.read("fixed.npy").data, model.transform(X))
    run("apply eeg.npz eeg.csv -o live.npy --learn")
    np.testing.assert_array_equal(lobekit.read("live.npy").data, model.stream(X))


def test_fit_says_what_it_read_and_what_comes_next(run):
    text = run("fit eeg.csv --channels 0-1 -o 'my model.npz'")
    assert "3,000 samples at 250 Hz" in text and "OnlineICA (f32)" in text and "converged" in text
    assert "channels: Fz, [bold]Cz (uV)" in text and "Pz (not chosen)" in text
    assert re.search(r"\d+\.\d%.* Hz +(Fz|\[bold\]Cz)", text)
    suggestions = re.findall(r"^  lobekit (.*)", text, re.M)
    assert len(suggestions) == 2
    for suggestion in suggestions:
        run(suggestion)


def test_fit_json_settings_and_resume(run):
    settings = "--set mu=2 --set whiten=False --set upkeep=none --set r=None"
    report = json.loads(run(f"fit eeg.csv --algorithm lca -c 5 {settings} --json"))
    assert (report["channels"], report["samples"], len(report["components"])) == (NAMES, 3000, 5)
    run("fit eeg.csv --resume eeg.npz")
    model = lobekit.LCA(5, mu=2, whiten=False, upkeep="none", r=None).fit(X).partial_fit(X)
    assert lobekit.load("eeg.npz").to_bytes() == model.to_bytes()


def test_fit_takes_a_share_of_the_variance(run):
    run("fit eeg.csv --algorithm ccipca --set n_components=0.9")
    model = lobekit.CCIPCA(0.9, sample_rate=250).fit(X)
    assert lobekit.load("eeg.npz").to_bytes() == model.to_bytes() and model.n_components_ < 3


def test_excluding_gives_named_channels(run):
    run("fit eeg.csv --exclude 0,2 -o cleaner.npz")
    model = lobekit.load("cleaner.npz")
    like_pz = like_channel(model, X, "Pz")
    for option, exclude in [("", [0, 2]), ("--exclude none", []), ("--exclude-like Pz", like_pz)]:
        run(f"apply cleaner.npz eeg.csv {option} -o out.csv")
        found = lobekit.read("out.csv")
        assert (found.channels, found.units, found.sample_rate) == (NAMES, ["uV"] * 3, 250)
        np.testing.assert_allclose(found.data, model.clean(X, exclude), atol=1e-3)
    run("apply cleaner.npz eeg.csv --exclude off -o out.csv")
    assert lobekit.read("out.csv").channels == ["component0", "component1", "component2"]
    run("generate cleaner.npz --exclude 1")
    assert lobekit.load("build/cleaner/model.npz").exclude == [1]


def test_apply_matches_channels_by_name(run):
    run("fit eeg.csv")
    expected = lobekit.load("eeg.npz").transform(X)
    write("shuffled.csv", X[:, [2, 2, 0, 1]], ["extra", "Pz", "Fz", "[bold]Cz"], unit="µV")
    write("renamed.csv", names=["a", "b", "c"])
    for source in ("shuffled.csv", "renamed.csv --channels a,b,c"):
        assert json.loads(run(f"apply eeg.npz {source} -o out.npy --json"))["samples"] == 3000
        np.testing.assert_array_equal(lobekit.read("out.npy").data, expected)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit", 2, "FILE"),
        ("fit eeg.csv --dtype f16", 2, "f16"),
        ("fit absent.csv", 1, "absent.csv"),
        ("fit eeg.csv -o eeg.csv", 1, "another name"),
        ("fit eeg.csv -o absent/m.npz", 1, "does not exist"),
        ("fit eeg.csv --set colour=red", 1, "colour"),
        ("fit eeg.csv --set highpass=fast", 1, "highpass"),
        ("fit eeg.csv --resume eeg.npz --notch 50", 1, "notch already"),
        ("fit own.npy", 1, "own.npz is an archive but no model"),
        ("fit bare.npy --highpass 1", 1, "--rate"),
        ("apply eeg.csv eeg.npz -o out.csv", 1, "not a lobekit model"),
        ("apply eeg.npz eeg.csv -o eeg.csv", 1, "another name"),
        ("apply eeg.npz fast.csv -o out.csv", 1, "250 Hz, but fast.csv is at 500 Hz"),
        ("apply eeg.npz fewer.csv -o out.csv", 1, "lacks the model's channel 'Pz'"),
        ("apply eeg.npz millivolts.csv -o out.csv", 1, "is in mV"),
        ("apply eeg.npz eeg.csv --channels 0 -o out.csv", 1, "takes 3 channels"),
        ("apply eeg.npz eeg.csv --exclude 7 -o out.csv", 1, "components are 0 to 2"),
        ("apply eeg.npz eeg.csv --exclude blinks -o out.csv", 1, "such as 0,3"),
        ("apply eeg.npz eeg.csv --exclude-beat 50-100 -o out.csv", 1, "no component beats"),
        ("plot eeg.npz eeg.csv --view cleaning", 1, "--exclude"),
        ("plot eeg.npz --view spectra", 1, "needs a recording"),
        ("plot eeg.npz eeg.csv --start 99", 1, "past the end"),
        ("generate", 1, "--inputs"),
        ("generate eeg.npz --target z80", 1, "cortex-m4"),
        ("verify .", 1, "not a generated folder"),
        ("stream eeg.csv --emulate microbit", 1, "--folder"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(run, line, status, message):
    run("fit eeg.csv")
    write("fast.csv", rate=500)
    write("fewer.csv", X[:, :2], NAMES[:2])
    write("millivolts.csv", unit="mV")
    np.save("bare.npy", X)
    np.save("own.npy", X)
    np.savez("own.npz", X)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(line, status)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_apply_warns_of_clipping(run, capsys):
    run("fit eeg.csv --dtype fixed")
    write("loud.csv", 10 * X)
    assert cli.main(["apply", "eeg.npz", "loud.csv", "-o", "out.npy"]) == 0
    clipped = np.count_nonzero(abs(10 * X) >= lobekit.load("eeg.npz").full_scale_)
    assert capsys.readouterr().err.startswith(f"lobekit: warning: {clipped} values were clipped")


def test_a_name_that_stdout_cannot_encode(run, monkeypatch):
    write("greek.csv", names=["α", "b", "c"])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    run("fit greek.csv")
    sys.stdout.seek(0)
    assert r"\u03b1" in sys.stdout.read()


@pytest.mark.parametrize("data", [X[:3], 0 * X], ids=["three rows", "flat"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_fit_on_next_to_nothing(run, data):
    np.save("little.npy", data)
    assert "has not converged" in run("fit little.npy --dtype fixed")


def test_ctrl_c_leaves_no_file(run, monkeypatch):
    run("fit eeg.csv")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Estimator, "stream", interrupt)
    run("apply eeg.npz eeg.csv -o out.csv", status=130)
    assert sorted(path.name for path in Path().iterdir()) == ["eeg.csv", "eeg.npz"]


@pytest.mark.parametrize("count", [1, 10, 25, 200])
@pytest.mark.parametrize("stop", [None, 3, 50, 500])
def test_excerpt(count, stop):
    rows = np.arange(100)[:, None]
    found, first = excerpt.last_rows(np.split(rows, 10), count, stop)
    np.testing.assert_array_equal(found, rows[:stop][-count:])
    assert first == found[0, 0]


def test_plot_writes_every_view(run):
    write("four.csv", laplace_mixture(4, 2000, seed=0)[0], list("abcd"))
    run("fit four.csv --highpass 1")
    for view in View.__args__:
        exclude = "--exclude 0" if view == "cleaning" else ""
        run(f"plot four.npz four.csv --view {view} --start 2 --duration 3 {exclude}")
        assert Path(f"four-{view}.png").read_bytes().startswith(b"\x89PNG")


def test_generate_blank_and_verify_names_the_first_difference(run):
    made = json.loads(run("generate --inputs 3 -c 2 --dtype fixed --name blank --json"))
    assert (made["inputs"], made["outputs"], made["dtype"]) == (3, 2, "fixed")
    assert json.loads(run("verify build/blank --samples 50 --json"))["ok"]

    run("fit eeg.csv")
    run("generate eeg.npz --out first")
    run("fit eeg.csv --resume eeg.npz")
    run("generate eeg.npz --out second")
    shutil.copytree("second/src", "first/src", dirs_exist_ok=True)
    assert "sample 0" in run("verify first --input eeg.csv --samples 50", status=1)
    assert "--overwrite" in run("generate eeg.npz --out first --target host", status=1)


def test_profile_firmware_and_stream(run, arm):
    run("fit eeg.csv --dtype fixed --highpass 1")
    run("generate eeg.npz --target cortex-m4")
    cost = json.loads(run("profile build/eeg --clock 64 --input eeg.csv --samples 20 --json"))
    assert cost["highest_rate_hz"] == 64e6 / cost["worst_cycles"] and cost["steps"] == 20
    assert Path(json.loads(run("firmware build/eeg --json"))["hex"]).read_text().startswith(":")

    write("short.csv", X[:300])
    run("stream short.csv --emulate mps2-an386 -o live.npy --pull learned.npz")
    model = lobekit.load("eeg.npz")
    np.testing.assert_array_equal(lobekit.read("live.npy").data, model.stream(X[:300]))
    assert lobekit.load("learned.npz").to_bytes() == model.to_bytes()


def test_demo_without_a_compiler_says_so(run, monkeypatch):
    def missing(*_):
        raise MissingToolError("this needs gcc")

    monkeypatch.setattr("lobekit.verification.verify", missing)
    text = run("demo")
    assert "Not verified on host" in text and "Bit-exact" not in text
    assert float(re.search(r"([\d.]+) rad", text)[1]) < 0.05


def test_from_a_foetal_recording_to_cortex_m4(run, data, arm):
    shutil.copy(data / "fecg/a01.csv", ".")
    run("fit a01.csv --algorithm lca --dtype fixed --highpass 10 --lowpass 100 -o fecg.npz")
    run("generate fecg.npz --target cortex-m4 --name fecg --out build/fecg")
    # The NumPy reference needs most of a minute for the whole recording.
    option, count = ("", 60_000) if os.environ.get("CI") else ("--samples 2000", 2000)
    report = run(f"verify build/fecg --board mps2-an386 --input a01.csv --json {option}")
    assert json.loads(report)["samples"] == count
    run("apply fecg.npz a01.csv -o components.npy")
    beats = np.loadtxt(data / "fecg/a01.fqrs.txt", dtype=int)
    assert max(beat_f1(output, beats) for output in lobekit.read("components.npy").data.T) >= 0.95


@pytest.mark.parametrize(
    ("first", "second", "kept", "cause"),
    [
        (None, "fit a.csv -o b.csv", "b.csv", "holds text"),
        (None, "fit a.csv -o arrays.npz", "arrays.npz", "no model"),
        ("fit a.csv", "fit a.csv --resume b.npz", "a.npz", "other input"),
        ("fit a.csv", "fit s2/a.csv", "a.npz", "other input"),
        ("plot b.npz a.csv", "plot b.npz b.csv", "b-signals.png", "other input"),
        (None, "plot b.npz -o b.csv", "b.csv", "csv"),
        ("generate b.npz", "generate s2/b.npz", "build/b/model.npz", "other input"),
    ],
)
def test_no_file_is_lost(first, second, kept, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("s2").mkdir()
    np.savez("arrays.npz", x=np.eye(2))
    for seed, name in enumerate(["a.csv", "b.csv", "s2/a.csv"]):
        samples = np.random.default_rng(seed).laplace(size=(500, 2))
        np.savetxt(name, samples, delimiter=",", header="x,y", comments="")
    for command in filter(None, ["fit b.csv", "fit s2/a.csv -o s2/b.npz", first, first]):
        assert cli.main(command.split()) == 0
    before = Path(kept).read_bytes()
    assert cli.main(second.split()) == 1
    assert cause in capsys.readouterr().err
    assert Path(kept).read_bytes() == before


def test_recordings_with_equal_headers_are_told_apart(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, folder in enumerate(["monday", "tuesday"]):
        data = 1e-5 * np.random.default_rng(seed).laplace(size=(2, 500))
        pybv.write_brainvision(
            data=data, sfreq=250, ch_names=["a", "b"], fname_base="eeg", folder_out=folder
        )
    assert Path("monday/eeg.vhdr").read_bytes() == Path("tuesday/eeg.vhdr").read_bytes()
    assert cli.main(["fit", "monday/eeg.vhdr"]) == cli.main(["fit", "monday/eeg.eeg"]) == 0
    assert cli.main(["fit", "tuesday/eeg.vhdr"]) == 1
    assert "other input" in capsys.readouterr().err
