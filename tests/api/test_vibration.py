import json
import shutil
import subprocess
from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from machines import FAULTS, Mode, fan, join, machine
from sklearn.metrics import roc_auc_score
from twins import STRICT, assert_twins
from vibration import budget
from zoo import DEVICE_FORMATS

import lobekit
from lobekit import VibrationMonitor
from lobekit.cli import main
from lobekit.plot.vibration import draw
from lobekit.reference.alarm import LEARNING, NORMAL, NOVEL

RATE = 200


def modes(count, seed=7):
    return [Mode(RATE, 3, [seed, number]) for number in range(count)]


def run(mode, *arguments):
    return join([mode.run(*arguments)])


def statuses(outputs):
    return outputs[RATE - 1 :: RATE, 0]


def assert_meets_targets(model, normal, faulty):
    scores = [model.novelty(normal), model.novelty(faulty)]
    labels = np.repeat([0, 1], list(map(len, scores)))
    assert roc_auc_score(labels, np.concatenate(scores)) >= 0.99
    assert model.is_novel(normal).mean() <= 0.02
    assert model.is_novel(faulty).mean() >= 0.99


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_the_unbalanced_fan_is_flagged_whatever_the_order_of_its_speeds(dtype, data):
    trial = fan(data)
    shuffled = [np.random.default_rng(0).permutation(np.concatenate(trial.training))]
    for order in [*permutations(trial.training), shuffled]:
        model = VibrationMonitor(RATE, dtype=dtype, full_scale=4).fit(join(order))
        assert model.n_modes_ == 3
        assert_meets_targets(model, join(trial.normal), join(trial.faulty))


def test_a_blank_device_learns_the_fan_from_counts_and_then_flags_it(data):
    trial = fan(data)
    training, normal, faulty = (
        np.rint(join(part) * 2048).astype(int)
        for part in (trial.training, trial.normal, trial.faulty)
    )
    model = VibrationMonitor(RATE, dtype="fixed").partial_fit(training)
    assert np.mean(statuses(model.stream(faulty)) == NOVEL) >= 0.99
    assert np.mean(statuses(model.stream(normal)) == NOVEL) <= 0.02


def test_a_minute_of_one_speed_is_enough(data):
    learn, normal = np.split(lobekit.read(data / "fan/low-normal.csv").data, 2)
    faulty = lobekit.read(data / "fan/low-unbalanced.csv").data
    assert_meets_targets(VibrationMonitor(RATE).fit(learn), normal, faulty)


@pytest.mark.parametrize(
    ("rate", "axes", "count", "load", "unit", "dtype"),
    [
        (200, 3, 6, 0.5, 1e-9, "f32"),
        (200, 3, 2, 2, 1e9, "f32"),
        (1000, 2, 4, 1, 1, "fixed"),
        (12_000, 1, 2, 0.5, 1, "fixed"),
    ],
)
def test_other_machines(rate, axes, count, load, unit, dtype):
    trial = machine(rate, axes, count, seed=8, load=load, seconds=100)
    training = np.random.default_rng(0).permutation(np.concatenate(trial.training))
    model = VibrationMonitor(rate, dtype=dtype).fit(unit * join([training]))
    assert_meets_targets(model, unit * join(trial.normal), unit * join(trial.faulty))


def test_more_modes_than_lobes_stay_normal():
    trial = machine(RATE, 3, 11, seed=8, seconds=80)
    model = VibrationMonitor(RATE).fit(join(trial.training))
    assert all(model.is_novel(join([mode])).mean() <= 0.05 for mode in trial.normal)


def test_knocks_while_it_learns_do_not_blunt_it():
    (mode,) = modes(1)
    training = mode.run(400)
    training[::20, 100] += np.random.default_rng(0).normal(0, 20, (20, 3))
    model = VibrationMonitor(RATE).fit(join([training]))
    assert_meets_targets(model, run(mode, 200), join([mode.run(50, fault) for fault in FAULTS]))


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_a_fault_never_becomes_normal_however_slowly_it_grows(dtype):
    (mode,) = modes(1)
    model = VibrationMonitor(RATE, dtype=dtype, full_scale=400).partial_fit(run(mode, 700))
    faulty = run(mode, 100, "unbalance")
    before = model.novelty(faulty)
    model.partial_fit(run(mode, 3000, "unbalance", np.linspace(0, 1, 3000)))
    assert (statuses(model.stream(run(mode, 1000, "unbalance"))) == NOVEL).all()
    np.testing.assert_array_equal(model.novelty(faulty), before)


@pytest.mark.parametrize(("first", "learned"), [(300, 600), (590, 654), (600, 600)])
def test_learning_ends_by_itself_but_finishes_the_mode_that_it_is_in(first, learned):
    one, other = modes(2)
    model = VibrationMonitor(RATE)
    found = statuses(model.stream(join([one.run(first), other.run(800 - first)])))
    assert (found[:learned] == LEARNING).all()
    assert np.mean(found[learned:] == (NORMAL if first < 600 else NOVEL)) > 0.95
    assert model.converged_


def test_fit_takes_everything_as_normal_and_is_what_a_device_would_learn():
    samples = join([mode.run(400) for mode in modes(3)])
    fitted = VibrationMonitor(RATE).fit(samples)
    device = VibrationMonitor(RATE).start(3).accept_next(1200)
    for chunk in np.array_split(samples, 37):
        device.partial_fit(chunk)
    assert fitted.converged_ and device.converged_ and fitted.n_modes_ == 3
    np.testing.assert_array_equal(fitted.transform(samples), device.transform(samples))


@pytest.mark.parametrize("severity", [0.4, 3])
def test_an_accepted_mode_joins_the_old_and_other_faults_are_still_found(severity):
    (mode,) = modes(1)
    model = VibrationMonitor(RATE).fit(run(mode, 600))
    assert model.is_novel(run(mode, 100, "whine", severity)).mean() > 0.9
    model.accept(run(mode, 100, "whine", severity))
    normal = join([mode.run(200), mode.run(200, "whine", severity)])
    assert_meets_targets(model, normal, run(mode, 100, "unbalance"))


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_firmware_accepts_a_mode_as_python_does(dtype, tmp_path):
    old, new = modes(2)
    model = VibrationMonitor(RATE, dtype=dtype, full_scale=400).fit(run(old, 100))
    samples = run(new, 100)
    lobekit.generate(model, tmp_path, "m")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "m.h"
        int main(void) {
            static m_state s;
            static const float edges[M_BANDS + 1] = M_BAND_EDGES;
            m_input x[M_INPUTS];
            m_output y[M_OUTPUTS];
            m_init(&s);
            for (int n = 0; fread(x, sizeof x, 1, stdin); n++) {
                if (n == 10 * M_WINDOW)
                    m_accept(&s, 70);
                m_step(&s, x, y);
                fwrite(y, sizeof y, 1, stdout);
            }
            return edges[M_BANDS] < 90 || y[M_STATUS] > M_NORMAL;
        }""")
    subprocess.run(["cc", *STRICT, "-Isrc", "main.c", "src/m.c"], cwd=tmp_path, check=True)
    ours = subprocess.check_output(tmp_path / "a.out", input=model.quantize(samples).tobytes())
    before = model.stream_raw(samples[: 10 * RATE])
    outputs = np.vstack([before, model.accept_next(70).stream_raw(samples[10 * RATE :])])
    assert ours == outputs.tobytes()
    assert list(statuses(outputs)[[9, 10, 79, 80]]) == [NOVEL, LEARNING, LEARNING, NORMAL]


@pytest.mark.parametrize(
    ("rate", "axes", "core", "cycles"), [(200, 3, "m0", 16e6 / 4), (12_000, 1, "m4", 64e6)]
)
def test_the_worst_step_fits_its_budget(rate, axes, core, cycles, require):
    require(shutil.which("arm-none-eabi-gcc"), "needs arm-none-eabi-gcc")
    cost = budget(rate, axes, "fixed", core)
    assert cost.worst_cycles * rate <= cycles and cost.ram_bytes < 6000
    assert cost.worst_cycles < 1.5 * cost.mean_cycles


def test_it_names_the_axis_and_band():
    (mode,) = modes(1)
    model = VibrationMonitor(RATE).fit(run(mode, 200))
    faulty = run(mode, 20, "whine")
    _, _, _, axis, band, deviation = model.transform(faulty)[RATE - 1 :: RATE].T
    low, high = model.band_edges_[int(band[0]) :][:2]
    assert (axis == 2).all() and (band == band[0]).all() and low < 82 < high
    np.testing.assert_array_equal(model.deviations(faulty)[:, 2, int(band[0])], deviation)
    assert (deviation > 5).all()


def test_a_window_is_judged_alone_and_not_by_its_mean():
    (mode,) = modes(1)
    windows = np.rint(1000 * mode.run(50))
    model = VibrationMonitor(RATE, dtype="fixed").fit(join([windows]))
    tilted = windows[::-1] + np.random.default_rng(0).integers(-(2**22), 2**22, (50, 1, 3))
    np.testing.assert_array_equal(
        model.novelty(join([tilted]))[::-1], model.novelty(join([windows]))
    )


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_a_dead_sensor_is_novel(dtype):
    samples = run(modes(1)[0], 100)
    model = VibrationMonitor(RATE, dtype=dtype, full_scale=400).fit(samples)
    samples[:, 1] = 100
    assert model.is_novel(samples).all()


def test_the_false_alarm_rate_can_be_changed_afterwards_but_not_the_window():
    training, normal = np.split(
        np.random.default_rng(0).normal(size=(2600 * RATE, 3)), [600 * RATE]
    )
    model = VibrationMonitor(RATE).fit(training)
    for rate in (0.3, 0.03):
        assert rate / 10 < model.set_params(false_alarm_rate=rate).is_novel(normal).mean() < rate
    assert model.set_params(learning_windows=10**6).converged_
    with pytest.raises(ValueError, match="window changed"):
        model.set_params(window=1.01).novelty(normal)


@pytest.mark.parametrize("dtype", ["f64", *DEVICE_FORMATS])
def test_twins_agree_through_merging_and_watching(dtype):
    levels = np.repeat([1, 30, 900, 5, 1], 20 * 32)[:, None]
    samples = levels * np.random.default_rng(0).normal(size=(len(levels), 2))
    model = VibrationMonitor(32, n_lobes=2, learning_windows=81, dtype=dtype)
    assert assert_twins(model, samples).hits_.max() > 30


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"sample_rate": None}, "needs sample_rate"),
        ({"window": 0.01}, "a window must hold 16 to"),
        ({"window": 1e9}, "a window must hold 16 to"),
        ({"window": float("nan")}, "window must be a positive"),
        ({"false_alarm_rate": 0}, "false_alarm_rate must lie"),
        ({"false_alarm_rate": "1%"}, "false_alarm_rate must lie"),
        ({"n_bands": 26}, "at most 25 bands"),
        ({"n_lobes": 1}, "2 to 64 lobes"),
        ({"learning_windows": -1}, "whole number from 0"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        VibrationMonitor(RATE).set_params(**parameters).start(3)


def test_bad_recordings_change_nothing():
    samples = run(modes(1)[0], 200)
    with pytest.raises(ValueError, match="at least 16 similar windows"):
        VibrationMonitor(RATE).fit(samples[: 15 * RATE])
    with pytest.raises(ValueError, match="no normal mode"):
        VibrationMonitor(RATE).start(3).is_novel(samples)
    model = VibrationMonitor(RATE).fit(samples)
    before, samples[30_000] = model.to_bytes(), np.nan
    with pytest.raises(ValueError, match="at least 16"):
        model.accept(samples[: 15 * RATE])
    for method in (model.accept, model.novelty):
        with pytest.raises(ValueError, match="row 30000"):
            method(samples)
    assert model.to_bytes() == before
    assert [len(model.novelty(samples[:rows])) for rows in (0, 199, 200, 599)] == [0, 0, 1, 2]


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    old, new = modes(2)
    np.save("old.npy", run(old, 700))
    np.save("new.npy", run(new, 50))

    def novel_share():
        assert main(["apply", "m.npz", "new.npy", "-o", "windows.csv"]) == 0
        table = np.genfromtxt("windows.csv", delimiter=",", names=True)
        np.testing.assert_allclose(table["end"], np.arange(1, 51))
        return table["novel"].mean()

    command = "fit old.npy --algorithm vibration --rate 200 -o m.npz --json"
    assert main(command.split()) == 0
    assert json.loads(capsys.readouterr().out)["modes"] == 1
    assert lobekit.load("m.npz").hits_.sum() == 700
    assert novel_share() == 1
    assert main(["plot", "m.npz", "new.npy"]) == 0
    assert (tmp_path / "m-vibration.png").exists()
    assert main(["fit", "new.npy", "--resume", "m.npz", "-o", "m.npz"]) == 0
    assert novel_share() < 0.1


def test_the_plot_counts_the_novel_windows():
    (mode,) = modes(1)
    model = VibrationMonitor(RATE).fit(run(mode, 100))
    figure = draw(model, run(mode, 7, "whine"))
    assert figure.axes[0].get_title() == "7 of 7 windows are novel"
    plt.close(figure)
