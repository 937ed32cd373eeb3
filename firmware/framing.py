"""Frames on the serial line, the twin of c/frame.c: SLIP around a body and its CRC-32."""

import re
import zlib

END = b"\xc0"
_ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb", b"\xdb\xdc", b"\xdb\xdd"
_BAD_ESCAPE = re.compile(b"\xdb(?![\xdc\xdd])")


def encode(body: bytes) -> bytes:
    content = body + _crc(body)
    return END + content.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


def decode(frame: bytes) -> bytes | None:
    """The body in the bytes between two delimiters, or None if they are damaged."""
    content = frame.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    body, crc = content[:-4], content[-4:]
    return body if body and crc == _crc(body) and not _BAD_ESCAPE.search(frame) else None


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")
