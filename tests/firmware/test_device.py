import os
import select
from contextlib import closing, contextmanager
from itertools import islice
from threading import Event, Thread

import numpy as np
import pytest

from lobekit import LCA, generate, load, read
from lobekit.device import Device, build_firmware, connect
from lobekit.firmware import tools
from lobekit.firmware.application import build_application
from lobekit.firmware.board import BOARDS, load_board
from lobekit.firmware.emulator import emulator_command
from lobekit.firmware.link import Kind, Link
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.ports import DeviceError, EmulatedPort

SENSOR = """
#include "m.h"
int read_sensor(m_input *x)
{
    static int n;
    for (int i = 0; i < M_INPUTS; i++)
        x[i] = (m_input)(n * (7 + 4 * i) % 31 - 15);
    return n < 300 ? ++n : 0;
}
"""


def emulated(folder, sensor=None):
    board = load_board("mps2-an385")
    image = build_application(ModelCode(folder), board, folder / "app.elf", sensor=sensor)
    return closing(EmulatedPort("the board", emulator_command(image, "qemu")))


class Noisy:
    """A port that drops, alters or adds about one byte in `every`, in both directions."""

    def __init__(self, port, every):
        self.port, self.every, self.rng = port, every, np.random.default_rng(0)
        self.name, self.bytes_per_second = port.name, port.bytes_per_second

    def damage(self, data):
        data = bytearray(data)
        for at in np.flatnonzero(self.rng.random(len(data)) < 1 / self.every)[::-1]:
            faults = [[], [data[at] ^ 4], [data[at], 0xC0], [0xDB, data[at]], [data[at]] * 2]
            data[at : at + 1] = faults[self.rng.integers(len(faults))]
        return bytes(data)

    def read(self):
        return self.damage(self.port.read())

    def write(self, data):
        self.port.write(self.damage(data))


@contextmanager
def terminal(port=None):
    """The path of a pseudo-terminal, with `port` or nothing at its other end."""
    ours, theirs = os.openpty()
    done = Event()

    def to_device():
        while not done.is_set():
            if select.select([ours], [], [], 0.05)[0]:
                port.write(os.read(ours, 4096))

    def to_host():
        while not done.is_set():
            os.write(ours, port.read())

    threads = [Thread(target=relay) for relay in (to_device, to_host) if port]
    for thread in threads:
        thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        done.set()
        for thread in threads:
            thread.join()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("board", BOARDS)
def test_every_board_streams_and_hands_back_what_it_learned(project, arm, mixture, board):
    model, folder = project(dtype="fixed", target=load_board(board).core.name)
    done = []
    with connect(folder, emulate=board) as device:
        outputs, learned = device.stream(mixture[500:700], done.append), device.pull()
    assert np.array_equal(outputs, model.stream(mixture[500:700]))
    assert (sum(done), learned.n_samples_seen_) == (200, 700)
    assert learned.partial_fit(mixture).to_bytes() == model.partial_fit(mixture).to_bytes()


@pytest.mark.parametrize(("dtype", "board"), [("fixed", "microbit"), ("f32", "netduinoplus2")])
def test_a_real_recording_goes_through_the_uart_unchanged(data, arm, tmp_path, dtype, board):
    recording = read(data / "fecg/r01.edf")
    samples = recording.data[:2500]
    model = LCA(dtype=dtype, sample_rate=recording.sample_rate, highpass=10).fit(samples[:500])
    with connect(generate(model, tmp_path), emulate=board) as device:
        assert device.stream_raw(samples).tobytes() == model.stream_raw(samples).tobytes()
        assert device.pull().to_bytes() == model.to_bytes()


def test_freeze_reset_and_restore(project, arm, mixture):
    model, folder = project(n_components=12)  # a checkpoint of several frames
    generated = model.to_bytes()
    with connect(folder, emulate="microbit") as device:
        device.freeze()
        assert np.array_equal(device.stream(mixture[:30]), model.freeze().stream(mixture[:30]))
        device.resume()
        assert np.array_equal(device.stream(mixture[:30]), model.resume().stream(mixture[:30]))
        device.reset()
        assert device.pull().to_bytes() == generated
        device.push(model)
        assert device.pull().to_bytes() == model.to_bytes()
        with pytest.raises(ValueError, match="other sizes or settings"):
            device.push(LCA().fit(mixture))
        with pytest.raises(ValueError, match="row 50"):
            device.stream(np.insert(mixture, 50, np.nan, axis=0))
        assert device.pull().to_bytes() == model.to_bytes()
        device.reset(blank=True)
        assert device.pull().to_bytes() == model.reset().to_bytes()


def test_a_noisy_line_gives_the_same_bits_and_is_counted(project, arm, mixture):
    model, folder = project()
    with emulated(folder) as port:
        device = Device(Noisy(port, every=700), load(folder / "model.npz"), timeout=30)
        assert np.array_equal(device.stream(mixture), model.stream(mixture))
        assert device.pull().to_bytes() == model.to_bytes()
        status = device.status()
    assert status.samples == len(mixture)
    assert min(status.damaged_to_device, status.damaged_to_host, status.retries) > 0


def test_a_restart_in_mid_stream_is_noticed(project, arm, mixture):
    model, folder = project()
    with emulated(folder) as before, emulated(folder) as after:
        line = Noisy(before, every=np.inf)
        with pytest.raises(DeviceError, match="restarted"):
            Device(line, model).stream(mixture[:99], lambda _: setattr(line, "port", after))


def test_the_device_refuses_bad_requests_and_keeps_its_state(project, arm):
    model, folder = project()
    with emulated(folder) as port:
        link = Link(port, timeout=10)
        link.request(Kind.RESTORE, bytes(4) + b"not a checkpoint, but long enough")
        for kind, payload, reason in [
            (Kind.RESTORE, len(model.to_bytes()).to_bytes(4, "little"), "damaged"),
            (Kind.RESTORE, b"\xff" * 8, "length"),
            (Kind.FETCH, b"\xff" * 4, "length"),
            (Kind.SAMPLES, bytes(13), "length"),
            (Kind.SAMPLES, b"\xff" * 12, "not finite"),
        ]:
            with pytest.raises(DeviceError, match=reason):
                link.request(kind, payload)
        assert Device(port, model).pull().to_bytes() == model.to_bytes()


def test_a_sensor_is_one_function(project, arm, tmp_path):
    model, folder = project(sample_rate=250, highpass=1)
    (tmp_path / "sensor.c").write_text(SENSOR)
    samples = np.arange(300)[:, None] * [7, 11, 15] % 31 - 15
    with emulated(folder, tmp_path / "sensor.c") as port:
        device = Device(port, model)
        indices, outputs = zip(*islice(device.listen(), 300), strict=True)
        assert indices == tuple(range(300))
        assert np.array_equal(outputs, model.restart_filters().stream(samples))
        assert device.pull().to_bytes() == model.to_bytes()
        with pytest.raises(DeviceError, match="sensor"):
            device.stream(samples)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_serial_port_reaches_the_right_model_only(project, arm, mixture):
    model, folder = project()
    with emulated(folder) as port, terminal(port) as path:
        for part in np.split(mixture[:100], 2):
            with connect(folder, path) as device:
                assert np.array_equal(device.stream(part), model.stream(part))
        with pytest.raises(DeviceError, match="mismatch"), connect(project("b", mu=1)[1], path):
            pass


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_absent_silent_and_foreign_devices_are_told_apart(project, tmp_path):
    _, folder = project()
    with terminal() as silent:
        ports = {silent: "is silent", "loop://": "no valid answer", tmp_path / "x": "cannot open"}
        for port, message in ports.items():
            with pytest.raises(DeviceError, match=message), connect(folder, str(port), timeout=0.3):
                pass


def test_the_arm_extra_alone_builds_and_streams(project, needs, monkeypatch, mixture):
    needs("ziglang", "unicorn")
    model, folder = project(target="cortex-m4")
    monkeypatch.setattr(tools, "available", lambda tool: tool in ("ziglang", "unicorn"))
    assert build_firmware(folder, "netduinoplus2").compiler == "zig"
    with connect(folder, emulate="netduinoplus2") as device:
        assert np.array_equal(device.stream(mixture), model.stream(mixture))
