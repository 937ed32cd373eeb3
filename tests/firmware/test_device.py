import json
import os
import select
import struct
import zlib
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest
import serial

from lobekit import LCA, generate, load, read
from lobekit.cli import main
from lobekit.device import Device, build_firmware, connect
from lobekit.firmware import framing, ports, tools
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


def emulated(folder, sensor=None, board="mps2-an385"):
    board = load_board(board)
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


@pytest.mark.parametrize("board", [board for board in BOARDS if not load_board(board).renode])
def test_every_board_streams_and_hands_back_what_it_learned(project, needs, mixture, board):
    family = load_board(board).core.architecture
    needs(family.gcc[0], family.qemu[0])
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
    model = LCA(max_iter=1, dtype=dtype, sample_rate=recording.sample_rate, highpass=10).fit(
        samples[:500]
    )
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
            device.push(LCA(max_iter=1).fit(mixture))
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


@pytest.mark.parametrize(
    ("dtype", "board"), [("fixed", "microbit"), ("f32", "nrf52840-dk"), ("fixed", "nucleo-f411re")]
)
def test_a_board_saves_resets_and_resumes_a_recording(data, arm, needs, tmp_path, dtype, board):
    needs("renode" if load_board(board).renode else "qemu-system-arm")
    samples = read(data / "eeg/openbci-v6.txt").data[:650]
    model = LCA(max_iter=1, dtype=dtype, sample_rate=250, highpass=1, notch=60).fit(samples[:500])
    with connect(generate(model, tmp_path), emulate=board, timeout=30) as device:
        assert not device.status().resumed
        for part in np.split(samples[500:], 3):  # the third save reuses the first slot
            assert device.stream_raw(part).tobytes() == model.stream_raw(part).tobytes()
            device.save()
            device.stream(part[:5])
            device.reboot()
            assert (device.status().resumed, device.status().samples) == (True, 0)
        assert device.pull().to_bytes() == model.to_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_leaving_saves_what_changed_and_only_that(project, arm, mixture):
    model, folder = project()
    with emulated(folder, board="microbit") as port, terminal(port) as path:
        with connect(folder, path) as device:
            device.stream(mixture[:50])
        with connect(folder, path) as device:
            device.pull()
        with connect(folder, path) as device:
            assert device.status().saves == 1
            device.reboot()
            assert device.pull().to_bytes() == model.partial_fit(mixture[:50]).to_bytes()


def test_a_sensor_saves_by_itself(project, arm, tmp_path):
    model, folder = project()
    (sensor := tmp_path / "sensor.c").write_text(SENSOR)
    board, elf = load_board("microbit"), tmp_path / "app.elf"
    image = build_application(ModelCode(folder), board, elf, sensor=sensor, sample_rate=1)
    with closing(EmulatedPort("the board", emulator_command(image, "qemu"))) as port:
        device = Device(port, model)
        list(islice(device.listen(), 300))
        assert device.status().saves == 2  # after one minute and three


def test_newly_flashed_firmware_passes_over_the_last_ones_store(project, arm, mixture, tmp_path):
    model, folder = project()
    board, saved = load_board("microbit"), model.to_bytes()
    slot = saved.ljust(-(-(len(saved) + 8) // 256) * 256 - 4, b"\0")
    seal = zlib.crc32(slot) ^ zlib.crc32((folder / "src/m.c").read_bytes())
    for resumed in (True, False):
        firmware = build_firmware(folder, board)
        flash = firmware.bin.read_bytes().ljust(board.program_bytes, b"\xff")
        firmware.bin.write_bytes(flash + slot + struct.pack("<I", seal))
        command = emulator_command(SimpleNamespace(board=board, elf=firmware.bin), "qemu")
        with closing(EmulatedPort("the board", command)) as port:
            assert Device(port, model).status().resumed == resumed
        generate(model.partial_fit(mixture), folder, "m")


def test_channels_in_another_order_are_refused(arm, tmp_path, mixture):
    model, swapped = LCA(max_iter=1).fit(mixture), LCA(max_iter=1).fit(mixture[:, ::-1])
    model.channels_, swapped.channels_ = ["Fz", "Cz", "Pz"], ["Pz", "Cz", "Fz"]
    with emulated(generate(model, tmp_path)) as port:
        device = Device(port, model)
        with pytest.raises(ValueError, match="another order"):
            device.push(swapped)
        assert device.pull().to_bytes() == model.to_bytes()
        with pytest.raises(DeviceError, match="another order"):
            Device(port, swapped)


def test_a_device_with_other_rules_says_so_and_hands_back_its_state(project, arm):
    model, folder = project()
    manifest = json.loads((folder / "lobekit.json").read_text())
    (folder / "lobekit.json").write_text(json.dumps(manifest | {"rules": manifest["rules"] ^ 1}))
    with emulated(folder) as port, pytest.warns(UserWarning, match="another lobekit.*--pull"):
        assert Device(port, model).pull().to_bytes() == model.to_bytes()


class Version1:
    """Answers status and fetch as the firmware of lobekit 0.1 does."""

    name, bytes_per_second = "the old board", 1e6

    def __init__(self, saved):
        self.saved, self.replies = saved, b""

    def write(self, frame):
        body = framing.decode(frame[1:-1])
        at, fingerprint = int.from_bytes(body[4:], "little"), self.saved[8:12]
        status = struct.pack("<I4s9I", 1, fingerprint, 3, 3, 256, 0, 7, 0, 0, 0, 1)
        payload = {Kind.STATUS: status, Kind.FETCH: self.saved[at : at + 256]}[body[0]]
        self.replies += framing.encode(bytes([body[0] | 0x80]) + body[1:4] + payload)

    def read(self):
        replies, self.replies = self.replies, b""
        return replies


@pytest.mark.parametrize("name", ["ica-filtered.fixed", "lca-filtered.f32"])
def test_a_version_1_device_hands_back_what_it_learned(name, mixture):
    path = Path(__file__).parents[1] / f"fixtures/v1/{name}.npz"
    port, model = Version1(np.load(path)["checkpoint"].tobytes()), load(path)
    with pytest.warns(UserWarning, match="another lobekit"):
        device = Device(port, load(path).reset())
    assert device.pull().to_bytes() == model.to_bytes()
    with pytest.raises(DeviceError, match="flash"):
        device.push(model)
    with pytest.raises(DeviceError, match="mismatch"):
        Device(port, LCA(max_iter=1).fit(mixture))


@pytest.mark.parametrize(("vendor", "dtr"), [(0x1A86, False), (0x1366, True)])
def test_opening_leaves_the_reset_lines_off_unless_a_probe_needs_dtr(monkeypatch, vendor, dtr):
    lines = []
    monkeypatch.setattr(ports, "comports", lambda: [SimpleNamespace(device="COM3", vid=vendor)])
    monkeypatch.setattr(serial.Serial, "open", lambda port: lines.append((port.dtr, port.rts)))
    ports.SerialPort("COM3", 115_200)
    assert lines == [(dtr, False)]


def test_the_stream_command_replaces_no_file_that_it_should_not(
    project, arm, mixture, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    _, folder = project()
    np.savetxt("rec.csv", mixture[:20], delimiter=",")
    np.savez("data.npz", mixture)
    Path("rec-outputs.csv").write_text("from another recording")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    words = ["stream", "rec.csv", "--emulate", "mps2-an385"]
    for pull in ("data.npz", "rec-outputs.csv", str(folder / "model.npz")):
        assert main([*words, "--pull", pull]) == 1
        assert "choose another name" in capsys.readouterr().err
    assert main(words) == 0
    assert len(read("rec-outputs-2.csv").data) == 20
    assert {path: path.read_bytes() for path in before} == before


def test_the_stream_command_restarts_the_filters_at_a_pause(project, arm, mixture, tmp_path):
    model, folder = project(sample_rate=250, highpass=1)
    times = np.arange(200) / 250 + 60 * (np.arange(200) >= 120)
    file, out = tmp_path / "rec.csv", tmp_path / "out.npy"
    table = np.column_stack([times, mixture[:200]])
    np.savetxt(file, table, delimiter=",", header="time,a,b,c", comments="")
    words = [str(file), "--folder", str(folder), "--emulate", "mps2-an385", "-o", str(out)]
    assert main(["stream", *words]) == 0
    before, after = model.stream(mixture[:120]), model.restart_filters().stream(mixture[120:200])
    assert np.array_equal(np.load(out), np.vstack([before, after]))


def test_a_slow_device_is_not_drowned_in_repeats(monkeypatch):
    """It takes a second over each frame, repeats included."""
    now, queue = [0.0], []

    def write(frame):
        body = framing.decode(frame[1:-1])
        done = max(now[0], queue[-1][0] if queue else 0) + 1
        queue.append((done, framing.encode(bytes([body[0] | 0x80]) + body[1:4])))

    def receive():
        now[0] += 0.05
        return queue.pop(0)[1] if queue and queue[0][0] <= now[0] else b""

    monkeypatch.setattr("lobekit.firmware.link.monotonic", lambda: now[0])
    port = SimpleNamespace(name="slow", bytes_per_second=1e6, write=write, read=receive)
    link = Link(port, timeout=10)
    for _ in range(100):
        link.request(Kind.STATUS)
    assert now[0] < 150
