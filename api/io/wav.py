"""WAV files, through libsndfile. Their samples lie between -1 and 1, where players clip."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from lobekit.io.source import Blocks, Column, Labels, Source, Write, block_rows
from lobekit.io.spool import spool_beside

MAX_CHANNELS = 1024  # libsndfile's limits
_MAX_COMMENT = 2000
_MAX_FLOAT = 3.4e38
_MAX_RIFF_BYTES = 2**32 - 2**16


def open_source(path: Path) -> Source:
    with _open_sound(path) as file:
        columns = [Column("", rate=float(file.samplerate))] * file.channels
        labels = Labels.from_json(file.comment, file.channels)
        if labels and labels.rate and _whole_rate(labels.rate) == file.samplerate:
            columns = labels.columns()
        scale = labels.scale if labels else 1
        if re.search(r"^data : \d+ \(should be", file.extra_info, re.MULTILINE):
            warnings.warn(f"{path} is cut short; reading {file.frames} samples", stacklevel=2)

    def blocks(places: list[int]) -> Blocks:
        with _open_sound(path) as file:
            while len(block := file.read(block_rows(file.channels), always_2d=True)):
                yield block[:, places] * scale, file.tell() / file.frames

    return Source(columns, blocks)


@contextmanager
def _open_sound(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(f"not a readable sound file: {error.error_string}") from None


def _whole_rate(rate: float) -> int:
    return max(1, round(rate))


@contextmanager
def writer(path: Path, labels: Labels) -> Iterator[Write]:
    width = len(labels.channels)
    if labels.rate is None:
        raise ValueError("WAV needs a sample rate; give --rate, or write CSV or NPY")
    if width > MAX_CHANNELS or len(labels.to_json()) > _MAX_COMMENT - 20:
        raise ValueError("WAV has no room for so many channel names; write CSV or NPY")
    with closing(spool_beside(path, width)) as spool:
        yield spool.write
        if (peak := abs(np.array(spool.ranges())).max()) > _MAX_FLOAT:
            raise ValueError("the samples are too large for WAV's 32-bit floats; write CSV or NPY")
        # A power of two changes no digit, and one for all channels keeps their balance.
        scale = 2.0 ** math.ceil(math.log2(max(peak, 1)))
        kind = "WAV" if 4 * width * spool.rows < _MAX_RIFF_BYTES else "RF64"
        rate = _whole_rate(labels.rate)
        try:
            with soundfile.SoundFile(path, "w", rate, width, "FLOAT", format=kind) as file:
                file.comment = replace(labels, scale=scale).to_json()
                for block, _ in spool.blocks():
                    file.write(np.ascontiguousarray(block / scale, np.float32))
        except soundfile.LibsndfileError as error:
            raise OSError(f"cannot write {path.name}: {error.error_string}") from None
