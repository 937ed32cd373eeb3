"""Firmware for a generated folder, and talking to a device that runs it."""

import copy
import struct
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lobekit.codegen.manifest import Manifest
from lobekit.codegen.rules import rules
from lobekit.estimators.estimator import Estimator
from lobekit.firmware.application import (
    BAUD,
    Firmware,
    build_application,
    channels_digest,
    check_baud,
    write_formats,
)
from lobekit.firmware.board import BOARDS, CORES, Board, load_board
from lobekit.firmware.emulator import choose_emulator, emulator_command
from lobekit.firmware.link import Kind, Link
from lobekit.firmware.pace import Pace
from lobekit.firmware.ports import DeviceError, EmulatedPort, Port, SerialPort
from lobekit.firmware.renode_port import RenodePort
from lobekit.firmware.tools import MissingToolError
from lobekit.folder import Folder
from lobekit.profiling import profile
from lobekit.reference import checkpoint

PROTOCOL = 2
_ERASE_SECONDS = 10  # allowed for a save, beyond the time-out
_OFFSET = struct.Struct("<I")


@dataclass(frozen=True)
class Status:
    """The device counts from its start, and the host from connecting.

    `lost_samples` came from the sensor while the device was busy. `resumed` says whether the
    device started from a state in its flash.
    """

    samples: int
    rejected_samples: int
    saturations: int
    converged: bool
    damaged_to_device: int
    damaged_to_host: int
    retries: int
    lost_samples: int
    has_store: bool
    resumed: bool
    saves: int


class _Report(NamedTuple):
    protocol: int
    fingerprint: int
    inputs: int
    outputs: int
    payload_bytes: int
    has_sensor: int
    samples: int
    rejected_samples: int
    damaged_frames: int
    saturations: int
    converged: int
    rules: int = 0  # version 1 reports none of these
    channels: int = 0
    lost_samples: int = 0
    has_store: int = 0
    resumed: int = 0
    saves: int = 0


_REPORTS = {1: struct.Struct("<11I"), PROTOCOL: struct.Struct(f"<{len(_Report._fields)}I")}


class Device:
    """A device that runs the firmware of `model`, which gives the units and channels."""

    def __init__(self, port: Port, model: Estimator, timeout: float = 5) -> None:
        self.model, self._link = model, Link(port, timeout)
        report = self._report()
        self._link.payload_bytes = report.payload_bytes
        self._is_version_1, self._has_store = not report.rules, bool(report.has_store)
        self._check_model(report)
        self._samples, self._unsaved = report.samples, False
        self._seen_offset = model.n_samples_seen_  # from the device's count to the estimator's
        if report.rules != rules(model.pipeline_):
            warnings.warn(
                f"{port.name} learns by the rules of another lobekit, so its outputs can differ "
                "from Python's. To keep what it has learned and go on by today's rules, run "
                "`lobekit stream --pull learned.npz`, then `lobekit generate learned.npz` and "
                "`lobekit firmware`, and flash it",
                stacklevel=2,
            )

    def _check_model(self, report: _Report) -> None:
        pipeline, name = self.model.pipeline_, self._link.port.name
        if report.fingerprint != pipeline.fingerprint and not self._migrates():
            raise DeviceError(
                f"model mismatch: {name} runs {_summary(report)}, but the folder has "
                f"{_summary(pipeline)}; use the folder that it was built from, or flash this one's"
            )
        ours = channels_digest(self.model.channels_)
        if ours and report.channels and ours != report.channels:
            raise DeviceError(
                f"model mismatch: {name} takes other channels than the folder, or takes them in "
                "another order; use the folder that it was built from, or flash this one's"
            )

    def _migrates(self) -> bool:
        """Version 1 had other fingerprints, so there it is the checkpoint that tells."""
        with suppress(ValueError):
            return self._is_version_1 and bool(copy.deepcopy(self.model).load_bytes(self._fetch()))
        return False

    def stream(self, X: ArrayLike, progress: Callable[[int], object] | None = None) -> NDArray[Any]:
        """Have the device learn from X, and return its live outputs, as `model.stream` would.

        `progress` is called with each number of rows newly done.
        """
        return self.model._quantizer.restore(self.stream_raw(X, progress))

    def stream_raw(
        self, X: ArrayLike, progress: Callable[[int], object] | None = None
    ) -> NDArray[Any]:
        """`stream`, with the outputs as the C function gives them."""
        pipeline, rows = self.model.pipeline_, self.model.quantize(X)
        pipeline.check(rows)  # before the device learns from any of them
        outputs = np.empty((len(rows), pipeline.outputs), pipeline.output_type)
        per_frame = self._link.payload_bytes // max(rows[:1].nbytes, outputs[:1].nbytes, 1)
        for first in range(0, len(rows), per_frame):
            block = rows[first : first + per_frame]
            reply = self._change(Kind.SAMPLES, block.tobytes())
            self._samples += len(block)
            outputs[first : first + per_frame] = self._rows(reply)
            if progress:
                progress(len(block))
        self._check_count()
        return outputs

    def listen(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """The index and outputs of each sample from the device's sensor. Gaps are losses.

        A model that answers once a window sends only its answers; `status` counts its losses.
        """
        if not self._report().has_sensor:
            raise DeviceError("this firmware was built without a sensor")
        index = 0
        while True:
            reading = self._link.reading()
            index += (reading.sequence - index) % 2**16
            if not reading.result:
                yield index, self.model._quantizer.restore(self._rows(reading.payload))[0]

    def pull(self) -> Estimator:
        """A copy of the model with the device's state, which can be trained further or saved."""
        learned = copy.deepcopy(self.model).load_bytes(self._fetch())
        learned.n_samples_seen_ = self._seen_offset + self._report().samples
        return learned

    def push(self, model: Estimator | bytes) -> None:
        """Give the device a model's state, or a checkpoint. If it refuses, nothing changes."""
        if self._is_version_1:
            raise DeviceError(
                f"{self._link.port.name} takes only the checkpoints of lobekit 0.1; generate from "
                "the model that you want it to have, and flash that"
            )
        if not isinstance(model, bytes):
            _check_order(model, self.model)
        data = model if isinstance(model, bytes) else model.to_bytes()
        # This says better than the device what is wrong, and migrates an old checkpoint.
        data = copy.deepcopy(self.model).load_bytes(data).to_bytes()
        part = self._link.payload_bytes - _OFFSET.size
        for offset in [*range(0, len(data), part), len(data)]:
            self._change(Kind.RESTORE, _OFFSET.pack(offset) + data[offset : offset + part])
        self._seen_offset = getattr(model, "n_samples_seen_", 0) - self._report().samples

    def freeze(self) -> None:
        self._change(Kind.FREEZE)

    def resume(self) -> None:
        self._change(Kind.RESUME)

    def restart_filters(self) -> None:
        """Say that the next row follows a gap, so that the filters do not ring."""
        self._change(Kind.RESTART_FILTERS)

    def reset(self, blank: bool = False) -> None:
        """Go back to the state that was generated, or to a blank one."""
        self._change(Kind.RESET, bytes([blank]))
        self._seen_offset = (0 if blank else self.model.n_samples_seen_) - self._report().samples

    def save(self) -> None:
        """Have the device keep its state in flash, from which it starts after a reset."""
        if not self._has_store:
            raise DeviceError(f"{self._link.port.name} has no flash store; use pull")
        self._link.request(Kind.SAVE, extra_seconds=_ERASE_SECONDS)
        self._unsaved = False

    def reboot(self) -> None:
        """Reset the chip. It starts from what was last saved, or else from the generated state."""
        seen = self._seen_offset + self._report().samples
        self._link.request(Kind.REBOOT)
        report = self._report()
        self._samples, self._unsaved = report.samples, False
        self._seen_offset = seen if report.resumed else self.model.n_samples_seen_

    def status(self) -> Status:
        report = self._report()
        return Status(
            samples=report.samples,
            rejected_samples=report.rejected_samples,
            saturations=report.saturations,
            converged=bool(report.converged),
            damaged_to_device=report.damaged_frames,
            damaged_to_host=self._link.damaged_frames,
            retries=self._link.retries,
            lost_samples=report.lost_samples,
            has_store=self._has_store,
            resumed=bool(report.resumed),
            saves=report.saves,
        )

    def _change(self, kind: Kind, payload: bytes = b"") -> bytes:
        self._unsaved = self._has_store
        return self._link.request(kind, payload)

    def _fetch(self) -> bytes:
        data = self._link.request(Kind.FETCH, _OFFSET.pack(0))
        *_, state_bytes = checkpoint.HEADER.unpack_from(data)
        while len(data) < checkpoint.HEADER.size + state_bytes + checkpoint.CRC.size:
            data += self._link.request(Kind.FETCH, _OFFSET.pack(len(data)))
        return data

    def _check_count(self) -> None:
        """A device that restarts goes on answering, but from an earlier state."""
        sent, self._samples = self._samples % 2**32, self._report().samples
        if self._samples != sent:
            raise DeviceError(
                f"{self._link.port.name} has counted {self._samples} samples, not {sent}: it "
                "restarted and lost what it had not saved, or another program is using it"
            )

    def _report(self) -> _Report:
        reply = self._link.request(Kind.STATUS)
        layout = _REPORTS.get(int.from_bytes(reply[:4], "little"))
        if not layout or len(reply) != layout.size:
            raise DeviceError(
                f"{self._link.port.name} speaks another protocol; upgrade lobekit, or reflash"
            )
        return _Report(*layout.unpack(reply))

    def _rows(self, payload: bytes) -> NDArray[Any]:
        pipeline = self.model.pipeline_
        return np.frombuffer(payload, pipeline.output_type).reshape(-1, pipeline.outputs)


def build_firmware(
    folder: str | PathLike[str],
    board: str | Path | None = None,
    out_dir: str | PathLike[str] | None = None,
    compiler: str | None = None,
    *,
    sensor: str | PathLike[str] | None = None,
    baud: int = BAUD,
    sensor_rate: float | None = None,
) -> Firmware:
    """Build the streaming application as ELF, BIN and HEX, by default in the folder's `build/`.

    `board` follows the folder's target unless given. `sensor` is a C file with `read_sensor`, and
    `sensor_rate` its rate if the model has no `sample_rate`. A rate that the board and its line
    cannot keep up with is refused.
    """
    source = Folder(folder)
    chosen = _board(source.manifest, board)
    if advice := source.other_rules():
        warnings.warn(advice, stacklevel=2)
    check_baud(baud)
    rate = _sensor_rate(source.model, sensor_rate) if sensor else None
    if rate:
        _pace(source, chosen, baud, compiler).check(rate, chosen.name)
    elf = Path(out_dir or source.path / "build") / f"{source.manifest.name}-{chosen.name}.elf"
    sensor = Path(sensor) if sensor else None
    image = build_application(
        source.code,
        chosen,
        elf,
        compiler=compiler,
        sensor=sensor,
        sample_rate=rate,
        windowed=source.model.pipeline_.plan.output.period > 1,
        baud=baud,
    )
    return write_formats(image)


def _sensor_rate(model: Estimator, given: float | None) -> float | None:
    if given is not None and not 0 < given < inf:
        raise ValueError(f"the sensor's rate must be a positive number of hertz, got {given}")
    if given and model.sample_rate and given != model.sample_rate:
        raise ValueError(f"the model is for {model.sample_rate:g} Hz, not {given:g} Hz")
    if not (rate := given or model.sample_rate):
        warnings.warn(
            "the model has no sample rate, so lost samples cannot be foreseen or counted; give "
            "the sensor's with --rate (sensor_rate=)",
            stacklevel=3,
        )
    return rate


def _pace(source: Folder, board: Board, baud: int, compiler: str | None) -> Pace:
    pipeline = source.model.pipeline_
    output_bytes = pipeline.outputs * pipeline.output_type.itemsize
    line = (board.clock_hz, baud, output_bytes, pipeline.plan.output.period)
    try:
        cost = profile(source.path, core=board.core.name, compiler=compiler)
    except MissingToolError as error:
        warnings.warn(f"the model's own time is not checked, since {error}", stacklevel=3)
        return Pace(*line)
    mean, worst = cost.mean_cycles, cost.worst_cycles
    return Pace(*line, mean or cost.mean_instructions, worst or cost.worst_instructions)


@contextmanager
def connect(
    folder: str | PathLike[str],
    port: str | None = None,
    emulate: str | Path | None = None,
    baud: int = BAUD,
    *,
    compiler: str | None = None,
    timeout: float = 5,
) -> Iterator[Device]:
    """The device on a serial port, or an emulated board, that runs this folder's model.

    At the end, a board with a flash store saves its state if anything was done to it.
    """
    if (port is None) == (emulate is None):
        raise ValueError("give either a serial port or a board to emulate")
    source = Folder(folder)
    with ExitStack() as stack:
        line: Port
        if port is not None:
            line = SerialPort(port, baud)
        else:
            elf = Path(stack.enter_context(tempfile.TemporaryDirectory()), "firmware.elf")
            line = _emulated(source, _board(source.manifest, emulate), elf, compiler)
        stack.enter_context(closing(line))
        if advice := source.other_rules():
            warnings.warn(advice, stacklevel=3)
        device = Device(line, source.model, timeout)
        yield device
        if device._unsaved:
            device.save()


def _emulated(source: Folder, board: Board, elf: Path, compiler: str | None) -> Port:
    emulator, name = choose_emulator(board, drivers=True), f"the emulated {board.name}"
    image = build_application(
        source.code, board, elf, compiler=compiler, uart=emulator != "unicorn"
    )
    if emulator == "renode":
        return RenodePort(name, image, BAUD)
    return EmulatedPort(name, emulator_command(image, emulator))


def _board(manifest: Manifest, board: str | Path | None) -> Board:
    target = manifest.target
    if not board and target not in CORES:
        raise ValueError(f"the target {target} implies no board: choose from {', '.join(BOARDS)}")
    return load_board(board or target)


def _check_order(pushed: Estimator, running: Estimator) -> None:
    theirs, ours = _channel_names(pushed), _channel_names(running)
    if any(name != own and name in ours for name, own in zip(theirs, ours, strict=False)):
        raise ValueError(
            f"the model's channels are in another order than the device's: {', '.join(theirs)} "
            f"against {', '.join(ours)}. Fit it on the device's order, or flash its own firmware"
        )


def _channel_names(model: Estimator) -> list[str]:
    return model.channels_ or list(getattr(model, "feature_names_in_", []))


def _summary(model: Any) -> str:
    return f"model {model.fingerprint:08X}, of {model.inputs} inputs and {model.outputs} outputs"
