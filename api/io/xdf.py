"""Lab Streaming Layer's files, through pyxdf, which holds a whole file in memory."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyxdf

from lobekit.io.source import TIME, Column, Source, array_reader, library_errors
from lobekit.io.survey import survey


def open_source(path: Path) -> Source:
    """The stream that holds the most numbers, followed by a column that names each other one."""
    with library_errors("pyxdf"):
        streams = pyxdf.load_xdf(str(path), synchronize_clocks=False, dejitter_timestamps=False)[0]
    main = max(streams, key=lambda stream: getattr(stream["time_series"], "size", 0), default=None)
    if main is None or not getattr(main["time_series"], "size", 0):
        raise ValueError("none of its streams holds numbers")
    values, info = main["time_series"], main["info"]
    rate = float(info["nominal_srate"][0]) or None
    labels = [(_field(c, "label"), _field(c, "unit")) for c in _channels(info)]
    labels = labels if len(labels) == values.shape[1] else [("", "")] * values.shape[1]
    columns = [Column(*label, rate) for label in labels] + [Column("time stamps", "s", rate, TIME)]
    source = survey(columns, array_reader([*values.T, main["time_stamps"]]))
    others = [_field(stream["info"], "name") for stream in streams if stream is not main]
    return replace(source, unread=dict.fromkeys(others, "another stream"))


def _channels(info: dict[str, Any]) -> list[Any]:
    with suppress(LookupError, TypeError):
        return list(info["desc"][0]["channels"][0]["channel"])
    return []


def _field(element: dict[str, Any] | None, tag: str) -> str:
    return ((element or {}).get(tag) or [""])[0] or ""
