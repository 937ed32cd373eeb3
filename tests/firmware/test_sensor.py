"""A sensor that the application cannot keep up with."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lobekit import LCA, VibrationMonitor, generate
from lobekit.device import Device, build_firmware
from lobekit.firmware.application import build_application
from lobekit.firmware.board import C_DIR, load_board
from lobekit.firmware.emulator import emulator_command
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.pace import Pace
from lobekit.firmware.ports import EmulatedPort
from lobekit.firmware.tools import run

IDLE_SENSOR = '#include "model.h"\nint read_sensor(model_input *x) { (void)x; return 0; }\n'
RAMP = "static int n; *x = (model_input)(n * n % 31); return n < 640 && ++n;"

# It holds only its latest sample, at 250 Hz, and its 20th read takes 25 periods.
STALLING_SENSOR = """
#include <timer.h>
#include "m.h"
int read_sensor(m_input *x)
{
    static uint32_t last, reads;
    if (reads == 20) {
        for (reads++; timer_now() / PERIOD < last + 25;) {}
    }
    if (timer_now() / PERIOD == last)
        return 0;
    last = timer_now() / PERIOD;
    reads++;
    for (int i = 0; i < M_INPUTS; i++)
        x[i] = (m_input)(last % (5 + i));
    return 1;
}
"""


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    """sensor.c, expecting a sample every 1000 ticks. Gives the true and the counted indices."""
    folder = tmp_path_factory.mktemp("sensor")
    code = ModelCode(generate(LCA(1, dtype="fixed"), folder, "m"))
    sources = [Path(__file__).with_name("slow_reader.c"), code.bind("sensor.c", folder)]
    flags = [*code.flags, f"-I{C_DIR}", "-DSAMPLE_MILLIHERTZ=100000"]
    run(["cc", *flags, *sources, "-o", folder / "reader"], "building")

    def indices(queue, period, work, stall):
        printed = run([folder / "reader", *map(str, (queue, period, work, stall))], "reading")
        return np.array(printed.split(), int).reshape(-1, 2).T

    return indices


@pytest.mark.parametrize("period", [990, 1000, 1010])  # the two clocks differ
@pytest.mark.parametrize(("queue", "work", "stall"), [(1, 300, 0), (1, 950, 0), (64, 300, 50_000)])
def test_nothing_is_counted_when_nothing_is_lost(simulate, queue, period, work, stall):
    true, counted = simulate(queue, period, work, stall)
    assert true.tolist() == counted.tolist() == list(range(len(true)))


@pytest.mark.parametrize(
    ("queue", "work", "stall"), [(1, 300, 50_500), (1, 1290, 0), (1, 3700, 0), (16, 300, 50_500)]
)
def test_lost_samples_leave_their_gap(simulate, queue, work, stall):
    true, counted = simulate(queue, 1000, work, stall)
    assert true[-1] > len(true) + 30
    assert abs(true[-1] - counted[-1]) <= 1
    if queue == 1:  # a sample that comes between two reads looks queued, and puts the gap off
        assert np.mean(true == counted) > 0.95


def test_a_queue_that_overflows_for_ever_is_noticed(simulate):
    true, counted = simulate(16, 1000, 2000, 0)
    assert 0 <= true[-1] - counted[-1] <= 1000 < counted[-1] - len(counted)  # ten seconds behind


@pytest.mark.parametrize(("board", "period"), [("microbit", 4000), ("mps2-an385", 100_000)])
def test_the_host_sees_the_gap_and_the_count(project, arm, tmp_path, board, period):
    model, folder = project(sample_rate=250, n_components=3)
    (tmp_path / "sensor.c").write_text(STALLING_SENSOR.replace("PERIOD", str(period)))
    code, elf = ModelCode(folder), tmp_path / "app.elf"
    image = build_application(
        code, load_board(board), elf, sensor=tmp_path / "sensor.c", sample_rate=250
    )
    command = [*emulator_command(image, "qemu"), "-icount", "shift=6"]  # time by instructions
    with closing(EmulatedPort(board, command)) as port:
        device = Device(port, model, timeout=60)
        indices = [index for index, _ in islice(device.listen(), 40)]
        assert 23 <= max(np.diff(indices)) <= 26
        assert device.status().lost_samples >= indices[-1] - indices[0] - 39


def test_a_rate_beyond_the_line_or_the_core_is_refused(arm, tmp_path):
    (sensor := tmp_path / "sensor.c").write_text(IDLE_SENSOR)
    folder = generate(LCA(8, dtype="fixed", sample_rate=250), tmp_path / "m", target="cortex-m0")
    with pytest.raises(ValueError, match=r"keep up with 250 Hz, only with about [12]\d\d Hz"):
        build_firmware(folder, sensor=sensor)
    assert not (folder / "build").exists()
    assert build_firmware(folder, sensor=sensor, baud=1_000_000).hex.exists()


def test_a_sensor_needs_a_rate_to_be_checked(arm, tmp_path):
    (sensor := tmp_path / "sensor.c").write_text(IDLE_SENSOR)
    folder = generate(LCA(2, dtype="fixed"), tmp_path / "m", target="cortex-m4")
    with pytest.warns(UserWarning, match="no sample rate"):
        build_firmware(folder, sensor=sensor)
    with pytest.raises(ValueError, match="keep up with 1000 Hz"):
        build_firmware(folder, sensor=sensor, sensor_rate=1000)


def test_one_slow_step_may_take_two_periods():
    assert Pace(1e6, 10**9, 0, 1, 100, 4000).highest_rate == pytest.approx(500, rel=1e-3)


def test_a_windowed_model_sends_only_its_answers_and_so_outruns_its_line(arm, tmp_path):
    (sensor := tmp_path / "sensor.c").write_text(IDLE_SENSOR.replace("(void)x; return 0;", RAMP))
    model = VibrationMonitor(sample_rate=500, window=0.128).start(1)
    firmware = build_firmware(generate(model, tmp_path / "m"), "mps2-an386", sensor=sensor)
    image = SimpleNamespace(board=load_board("mps2-an386"), elf=firmware.elf)
    expected = model.restart_filters().stream(np.arange(640.0)[:, None] ** 2 % 31)
    with closing(EmulatedPort("the board", emulator_command(image, "qemu"))) as port:
        indices, outputs = zip(*islice(Device(port, model, timeout=60).listen(), 10), strict=True)
    assert indices == tuple(range(63, 640, 64))
    assert np.array_equal(outputs, expected[63::64])
