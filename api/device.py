"""Firmware for a generated folder, and talking to a device that runs it."""

import copy
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lobekit.codegen.manifest import MODEL_FILE
from lobekit.estimators.estimator import Estimator
from lobekit.firmware.application import BAUD, Firmware, build_application, write_formats
from lobekit.firmware.board import BOARDS, CORES, Board, load_board
from lobekit.firmware.emulator import choose_emulator, emulator_command
from lobekit.firmware.link import Kind, Link
from lobekit.firmware.model_code import ModelCode
from lobekit.firmware.ports import DeviceError, EmulatedPort, Port, SerialPort
from lobekit.io.model_file import load
from lobekit.reference import checkpoint

PROTOCOL = 1
_OFFSET = struct.Struct("<I")


@dataclass(frozen=True)
class Status:
    """The device counts from its start, and the host from connecting."""

    samples: int
    rejected_samples: int
    saturations: int
    converged: bool
    damaged_to_device: int
    damaged_to_host: int
    retries: int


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


_REPORT = struct.Struct(f"<{len(_Report._fields)}I")


class Device:
    """A device that runs the firmware of `model`, which gives the units and channels."""

    def __init__(self, port: Port, model: Estimator, timeout: float = 5) -> None:
        self.model, self._link = model, Link(port, timeout)
        pipeline, report = model.pipeline_, self._report()
        if report.fingerprint != pipeline.fingerprint:
            raise DeviceError(
                f"model mismatch: {port.name} runs {_summary(report)}, but the folder has "
                f"{_summary(pipeline)}; flash this folder's firmware"
            )
        self._link.payload_bytes = report.payload_bytes
        self._samples = report.samples
        self._seen_offset = model.n_samples_seen_  # from the device's count to the estimator's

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
            reply = self._link.request(Kind.SAMPLES, block.tobytes())
            self._samples += len(block)
            outputs[first : first + per_frame] = self._rows(reply)
            if progress:
                progress(len(block))
        self._check_count()
        return outputs

    def listen(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """The index and outputs of each sample from the device's sensor. Gaps are losses."""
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
        data = b""
        while len(data) < checkpoint.size(self.model.pipeline_):
            data += self._link.request(Kind.FETCH, _OFFSET.pack(len(data)))
        learned = copy.deepcopy(self.model).load_bytes(data)
        learned.n_samples_seen_ = self._seen_offset + self._report().samples
        return learned

    def push(self, model: Estimator | bytes) -> None:
        """Give the device a model's state, or a checkpoint. If it refuses, nothing changes."""
        data = model if isinstance(model, bytes) else model.to_bytes()
        checkpoint.decode(self.model.pipeline_, data)  # says better than the device what is wrong
        part = self._link.payload_bytes - _OFFSET.size
        for offset in [*range(0, len(data), part), len(data)]:
            self._link.request(Kind.RESTORE, _OFFSET.pack(offset) + data[offset : offset + part])
        self._seen_offset = getattr(model, "n_samples_seen_", 0) - self._report().samples

    def freeze(self) -> None:
        self._link.request(Kind.FREEZE)

    def resume(self) -> None:
        self._link.request(Kind.RESUME)

    def reset(self, blank: bool = False) -> None:
        """Go back to the state that was generated, or to a blank one."""
        self._link.request(Kind.RESET, bytes([blank]))
        self._seen_offset = (0 if blank else self.model.n_samples_seen_) - self._report().samples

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
        )

    def _check_count(self) -> None:
        """A device that restarts goes on answering, but from its generated state."""
        sent, self._samples = self._samples % 2**32, self._report().samples
        if self._samples != sent:
            raise DeviceError(
                f"{self._link.port.name} has counted {self._samples} samples, not {sent}: it "
                "restarted and lost what it had learned, or another program is using it"
            )

    def _report(self) -> _Report:
        reply = self._link.request(Kind.STATUS)
        if len(reply) != _REPORT.size or _REPORT.unpack(reply)[0] != PROTOCOL:
            raise DeviceError(f"{self._link.port.name} speaks another protocol; flash it again")
        return _Report(*_REPORT.unpack(reply))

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
) -> Firmware:
    """Build the streaming application as ELF, BIN and HEX, by default in the folder's `build/`.

    `board` follows the folder's target unless given. `sensor` is a C file with `read_sensor`.
    """
    code = ModelCode(folder)
    chosen = _board(code, board)
    elf = Path(out_dir or Path(folder) / "build") / f"{code.manifest.name}-{chosen.name}.elf"
    sensor = Path(sensor) if sensor else None
    image = build_application(code, chosen, elf, compiler=compiler, sensor=sensor, baud=baud)
    return write_formats(image)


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
    """The device on a serial port, or an emulated board, that runs this folder's model."""
    if (port is None) == (emulate is None):
        raise ValueError("give either a serial port or a board to emulate")
    code, model = ModelCode(folder), load(Path(folder) / MODEL_FILE)
    with ExitStack() as stack:
        line: Port
        if port is not None:
            line = SerialPort(port, baud)
        else:
            board = _board(code, emulate)
            emulator = choose_emulator(board)
            elf = Path(stack.enter_context(tempfile.TemporaryDirectory()), "firmware.elf")
            image = build_application(code, board, elf, compiler=compiler, uart=emulator == "qemu")
            line = EmulatedPort(f"the emulated {board.name}", emulator_command(image, emulator))
        stack.enter_context(closing(line))
        yield Device(line, model, timeout)


def _board(code: ModelCode, board: str | Path | None) -> Board:
    target = code.manifest.target
    if not board and target not in CORES:
        raise ValueError(f"the target {target} implies no board: choose from {', '.join(BOARDS)}")
    return load_board(board or target)


def _summary(model: Any) -> str:
    return f"model {model.fingerprint:08X}, of {model.inputs} inputs and {model.outputs} outputs"
