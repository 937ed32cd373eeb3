"""MATLAB's files, through SciPy, which holds a whole file in memory."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from lobekit.io.source import Column, Source, array_reader, check_shape, library_errors
from lobekit.io.survey import survey

_RATE = re.compile(r"(?i)(.*\.)?(fs|sr|srate|sfreq|rate|fsample|sampl\w*(rate|freq\w*))")


def open_source(path: Path) -> Source:
    """The arrays that are longest, side by side. An array's longer side is time."""
    with library_errors("SciPy"):
        if matlab.matfile_version(path)[0] == 2:
            raise ValueError("it is of version 7.3; in MATLAB, save it again with -v7")
        arrays = dict(_arrays(matlab.loadmat(path, simplify_cells=True), ""))
    rate = next((x.item() for n, x in arrays.items() if x.size == 1 and _RATE.fullmatch(n)), None)
    arrays = {name: array for name, array in arrays.items() if array.size > 1}
    if not arrays or max(arrays.values(), key=np.size).ndim > 2:
        raise ValueError("it must hold vectors or a matrix of real numbers, with a row a sample")
    length = max(max(arrays.values(), key=np.size).shape)
    columns, values, unread = [], list[np.ndarray](), {}
    for name, array in arrays.items():
        if array.ndim > 2 or max(array.shape) != length:
            unread[name] = f"of shape {array.shape}"
            continue
        signals = np.atleast_2d(array.T if len(array) == length else array)
        check_shape(len(values) + len(signals))
        names = [f"{name}{i}" for i in range(len(signals))] if array.ndim == 2 else [name]
        columns += [Column(label, rate=rate) for label in names]
        values += list(signals)
    if len(arrays) - len(unread) == 1 < len(columns):
        columns = [Column("", rate=rate)] * len(columns)
    return replace(survey(columns, array_reader(values)), unread=unread)


def _arrays(struct: dict[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif not isinstance(value, list) and np.asarray(value).dtype.kind in "biuf":
            yield prefix + name, np.asarray(value)
