"""FIF, EEGLAB and BrainVision files, through MNE. It gives every value in SI units."""

from pathlib import Path

import mne
from mne.io.constants import FIFF

from lobekit.io.source import STATUS, Blocks, Column, Pause, Source, block_rows, library_errors

_UNITS = {FIFF.FIFF_UNIT_V: "V", FIFF.FIFF_UNIT_T: "T", FIFF.FIFF_UNIT_T_M: "T/m"}
_NO_SIGNALS = ("stim", "syst", "ias", "exci", "chpi")
# How EEGLAB, MNE and BrainVision mark a place where two stretches were joined.
_JOINTS = ("boundary", "BAD boundary", "New Segment/")


def open_source(path: Path) -> Source:
    with library_errors("MNE"):
        raw = mne.io.read_raw(path, verbose="error")
    rate, length = float(raw.info["sfreq"]), int(raw.n_times)
    columns = [
        Column(
            c["ch_name"], _UNITS.get(c["unit"], ""), rate, STATUS if kind in _NO_SIGNALS else None
        )
        for c, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    ]
    onsets = [mark["onset"] for mark in raw.annotations if mark["description"] in _JOINTS]
    joints = {
        int(onset * rate + 0.75) - raw.first_samp for onset in onsets
    }  # EEGLAB's are at halves

    def blocks(places: list[int]) -> Blocks:
        step = block_rows(len(columns))
        for start in range(0, length, step):
            stop = min(start + step, length)
            with library_errors("MNE"):
                block = raw.get_data(places, start, stop, verbose="error").T
            yield block, stop / length

    return Source(
        columns, blocks, [Pause(int(n), None) for n in sorted(joints) if 0 < n < length], rate
    )
