"""Byte streams to a device: a serial port, or an emulator's standard input and output."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Protocol

import serial
from serial.tools.list_ports import comports

from .tools import Command

POLL_SECONDS = 0.05
# The probes of SEGGER (on Nordic's kits), Raspberry Pi and Microchip pass nothing without DTR.
_VENDORS_THAT_NEED_DTR = (0x1366, 0x2E8A, 0x03EB)


class DeviceError(RuntimeError):
    """A device is absent, silent or not the one expected, or it refused a request."""


class Port(Protocol):
    name: str
    bytes_per_second: float

    def read(self) -> bytes:
        """What has arrived, after waiting at most POLL_SECONDS for something to."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class SerialPort:
    """A port by its name, or by one of pyserial's URLs.

    DTR and RTS stay off where they can, since many boards wire them to their reset pin.
    """

    def __init__(self, name: str, baud: int) -> None:
        self.name, self.bytes_per_second = name, baud / 10
        try:
            self._serial = serial.serial_for_url(
                name, baud, timeout=POLL_SECONDS, write_timeout=30, do_not_open=True
            )
            self._serial.dtr, self._serial.rts = _needs_dtr(name), False
            self._serial.open()
        except OSError as error:
            raise DeviceError(f"cannot open {name}: {error}") from None

    def read(self) -> bytes:
        return self._serial.read(self._serial.in_waiting or 1)

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def close(self) -> None:
        self._serial.close()


def _needs_dtr(name: str) -> bool:
    paths = (name, str(Path(name).resolve()))
    return any(port.device in paths and port.vid in _VENDORS_THAT_NEED_DTR for port in comports())


class EmulatedPort:
    """Starts an emulator, and stops it on closing."""

    bytes_per_second = 11520.0

    def __init__(self, name: str, command: Command) -> None:
        self.name = name
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._complaints
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._arrived: SimpleQueue[bytes] = SimpleQueue()
        # A thread, since Windows cannot wait on a pipe with a time-out.
        self._reader = Thread(target=self._collect, daemon=True)
        self._reader.start()

    def _collect(self) -> None:
        while data := os.read(self._output.fileno(), 4096):
            self._arrived.put(data)

    def read(self) -> bytes:
        with suppress(Empty):
            return self._arrived.get(timeout=POLL_SECONDS)
        if self._process.poll() is not None:
            self._complaints.seek(0)
            complaints = self._complaints.read().decode(errors="replace").strip()
            raise OSError(f"the emulator stopped. {complaints}")
        return b""

    def write(self, data: bytes) -> None:
        with suppress(BrokenPipeError):  # the next read says why
            self._input.write(data)
            self._input.flush()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join()
        for stream in (self._input, self._output, self._complaints):
            with suppress(BrokenPipeError):
                stream.close()
