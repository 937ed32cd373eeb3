"""PhysioNet's records, a .hea header and its signal files, through wfdb."""

from pathlib import Path

import numpy as np
import wfdb

from lobekit.io.source import Blocks, Column, Source, block_rows, library_errors


def open_source(path: Path) -> Source:
    with library_errors("wfdb"):
        frames = wfdb.read_header(path).n_frames  # a header need not state them
        first = wfdb.read_record(path, layout="expanded", stop=1 if frames else None)
    columns = [
        Column(signal.name or "", signal.units or "", first.metadata.fs * samples)
        for signal, samples in zip(
            first.metadata.signals, first.signals.samples_per_frame, strict=True
        )
    ]

    def blocks(places: list[int]) -> Blocks:
        step = block_rows(len(columns))
        for start in range(0, frames or 1, step):
            stop = min(start + step, frames) if frames else None
            with library_errors("wfdb"):
                part = wfdb.read_record(
                    path, layout="expanded", start=start, stop=stop, channels=places
                )
            yield np.array(part.signals.values).T, stop / frames if stop else 1

    return Source(columns, blocks)
