"""The Intel HEX format, as flashing tools take it."""

import struct

_DATA, _END, _UPPER_ADDRESS = 0, 1, 4
_LINE_BYTES = 16  # divides every flash origin, so no line crosses a 64 KB boundary


def intel_hex(contents: bytes, origin: int) -> str:
    lines = []
    for offset in range(0, len(contents), _LINE_BYTES):
        upper, lower = divmod(origin + offset, 2**16)
        if offset == 0 or lower == 0:
            lines.append(_record(_UPPER_ADDRESS, 0, upper.to_bytes(2, "big")))
        lines.append(_record(_DATA, lower, contents[offset : offset + _LINE_BYTES]))
    return "".join([*lines, _record(_END, 0, b"")])


def _record(kind: int, address: int, data: bytes) -> str:
    body = struct.pack(">BHB", len(data), address, kind) + data
    return f":{body.hex().upper()}{-sum(body) % 256:02X}\n"
