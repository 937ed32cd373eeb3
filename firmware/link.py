"""Requests and replies over a line that may damage them, as docs/reference/serial.md defines."""

import struct
from collections import deque
from enum import IntEnum
from time import monotonic
from typing import NamedTuple

from . import framing
from .ports import POLL_SECONDS, DeviceError, Port

_HEADER = struct.Struct("<BBH")
_REPLY = 0x80
_SEQUENCES = 2**16
_RETRY_SECONDS = 0.25
_LONGEST_FRAME = 2**20
_KEPT_READINGS = 2**15
_REFUSALS = {
    1: "it does not know the request",
    2: "the length is wrong",
    3: "the checkpoint is damaged or from another model",
    4: "its firmware takes samples from a sensor",
    5: "a sample is not finite",
    6: "its flash could not be written",
}


class Kind(IntEnum):
    STATUS = 1
    SAMPLES = 2
    FREEZE = 3
    RESUME = 4
    RESET = 5
    FETCH = 6
    RESTORE = 7
    SAVE = 8
    REBOOT = 9
    RESTART_FILTERS = 10
    READING = 0xFE
    DAMAGE = 0xFF


class Message(NamedTuple):
    kind: int
    result: int
    sequence: int
    payload: bytes

    def encode(self) -> bytes:
        return framing.encode(_HEADER.pack(self.kind, self.result, self.sequence) + self.payload)


class Link:
    """One request at a time, sent again until its reply comes or `timeout` seconds pass."""

    def __init__(self, port: Port, timeout: float) -> None:
        self.port, self.timeout = port, timeout
        self.payload_bytes = 256  # the most in one message, which the device may raise
        self.damaged_frames = self.retries = 0
        self._readings: deque[Message] = deque(maxlen=_KEPT_READINGS)
        self._sequence = self._bytes_heard = 0
        self._unfinished = b""
        self._patience = _RETRY_SECONDS

    def request(self, kind: Kind, payload: bytes = b"", extra_seconds: float = 0) -> bytes:
        self._sequence = (self._sequence + 1) % _SEQUENCES
        self._bytes_heard = 0
        frame = Message(kind, 0, self._sequence, payload).encode()
        on_the_line = (len(frame) + 2 * self.payload_bytes) / self.port.bytes_per_second
        deadline = monotonic() + on_the_line + self.timeout + extra_seconds
        while True:
            self._write(frame)
            until = min(deadline, monotonic() + on_the_line + self._patience)
            if reply := self._await_reply(kind, until):
                break
            if monotonic() >= until:  # a slow device would drown in repeats, and get slower
                self._patience = min(2 * self._patience, max(_RETRY_SECONDS, self.timeout / 3))
            self._check_time(deadline)
            self.retries += 1
        self._patience = max(_RETRY_SECONDS, 0.9 * self._patience)
        if reply.result:
            reason = _REFUSALS.get(reply.result, f"error {reply.result}")
            raise DeviceError(f"{self.port.name} refused {kind.name.lower()}: {reason}")
        return reply.payload

    def reading(self) -> Message:
        """The oldest unread message from the device's sensor."""
        self._bytes_heard = 0
        deadline = monotonic() + self.timeout
        while not self._readings:
            self._check_time(deadline)
            self._receive()
        return self._readings.popleft()

    def _await_reply(self, kind: Kind, until: float) -> Message | None:
        while monotonic() < until:
            for message in self._receive():
                if message is None or message.kind == Kind.DAMAGE:
                    # Soon but not at once: one fault can split a frame and be reported twice.
                    until = min(until, monotonic() + POLL_SECONDS / 2)
                elif (message.kind, message.sequence) == (kind | _REPLY, self._sequence):
                    return message
        return None

    def _receive(self) -> list[Message | None]:
        """The messages that have just ended, with None for each damaged one."""
        try:
            data = self.port.read()
        except OSError as error:
            raise DeviceError(f"lost {self.port.name}: {error}") from None
        self._bytes_heard += len(data)
        *frames, self._unfinished = (self._unfinished[-_LONGEST_FRAME:] + data).split(framing.END)
        messages = [_parse(frame) for frame in frames if frame]
        self.damaged_frames += messages.count(None)
        self._readings.extend(m for m in messages if m and m.kind == Kind.READING)
        return messages

    def _write(self, frame: bytes) -> None:
        try:
            self.port.write(frame)
        except OSError as error:
            raise DeviceError(f"lost {self.port.name}: {error}") from None

    def _check_time(self, deadline: float) -> None:
        if monotonic() < deadline:
            return
        heard = (
            f"sent {self._bytes_heard} bytes but no valid answer: check the baud rate and the line"
            if self._bytes_heard
            else "is silent: check the port and the cable"
        )
        raise DeviceError(
            f"timed out after {self.timeout:g} s; {self.port.name} {heard}, "
            "and that it runs the image from `lobekit firmware`"
        )


def _parse(frame: bytes) -> Message | None:
    body = framing.decode(frame)
    if body is None or len(body) < _HEADER.size:
        return None
    kind, result, sequence = _HEADER.unpack_from(body)
    return Message(kind, result, sequence, body[_HEADER.size :])
