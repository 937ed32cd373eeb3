"""A pipeline's state as bytes, exactly as generated C saves it."""

import struct
import zlib

import numpy as np

from lobekit.reference.migration import upgrade_state
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

MAGIC = b"LOBE"
VERSION = 2
HEADER = struct.Struct("<4sIII")  # magic, version, fingerprint, bytes of state
CRC = struct.Struct("<I")


def header(pipeline: Pipeline) -> bytes:
    return HEADER.pack(MAGIC, VERSION, pipeline.fingerprint, pipeline.state_type.itemsize)


def size(pipeline: Pipeline) -> int:
    return HEADER.size + pipeline.state_type.itemsize + CRC.size


def encode(pipeline: Pipeline, state: State) -> bytes:
    body = header(pipeline) + memoryview(state.reshape(1).view(np.uint8))
    return body + CRC.pack(zlib.crc32(body))


def decode(pipeline: Pipeline, data: bytes) -> State:
    if len(data) < HEADER.size + CRC.size or data[:4] != MAGIC:
        raise ValueError("this is not a lobekit checkpoint")
    _, version, fingerprint, _ = HEADER.unpack_from(data)
    if version > VERSION:
        raise ValueError(f"the checkpoint has format {version}, from a newer lobekit; upgrade")
    if data[-CRC.size :] != CRC.pack(zlib.crc32(data[: -CRC.size])):
        raise ValueError("the checkpoint is truncated or altered: its CRC does not match")
    body = bytearray(data[HEADER.size : -CRC.size])
    if data[: HEADER.size] == header(pipeline) and len(data) == size(pipeline):
        return np.frombuffer(body, pipeline.state_type).reshape(())
    if version == 1 and (state := upgrade_state(pipeline, fingerprint, bytes(body))) is not None:
        return state
    raise ValueError(
        "the checkpoint is from a model with other sizes or settings, or another full_scale"
    )


def copy(state: State) -> State:
    """A copy of the state, padding included, which `ndarray.copy` would leave unset."""
    return state.reshape(1).view(np.uint8).copy().view(state.dtype).reshape(())
