"""Takes an MNE `Raw` in, and gives one back. MNE is never imported here: it is optional."""

import sys
from collections.abc import Iterator
from math import isclose
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

VOLTS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "µV": 1e-6, "μV": 1e-6, "nV": 1e-9}
ELECTRIC = {"eeg", "ecog", "seeg", "dbs"}
BRAIN = ELECTRIC | {"csd", "mag", "grad"}


def is_raw(X: Any) -> bool:
    return "mne.io" in sys.modules and isinstance(X, sys.modules["mne.io"].BaseRaw)


def first_samples(model: Any, raw: Any) -> Array:
    """The good channels' samples, whose rate and names the model takes for its own."""
    if model.sample_rate is None:
        model.sample_rate = raw.info["sfreq"]
    _check_rate(model, raw.info)
    names = good_channels(raw.info)
    model.feature_names_in_ = np.array(names, object)
    return _rows(raw, names)


def fit(model: Any, raw: Any) -> None:
    """Learn afresh from all that is not annotated as bad."""
    rows = first_samples(model, raw)
    blocks = list(stretches(raw, rows, skip_bad=True))
    model._fit_afresh(lambda: blocks, np.concatenate([b for b in blocks if b is not None]))
    note_units(model, raw)


def note_units(model: Any, raw: Any) -> None:
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    model.units_ = ["V" if kinds[name] in ELECTRIC else "" for name in model.channels_]


def samples(model: Any, raw: Any) -> Array:
    """The fitted model's own channels, in the units that it learned."""
    _check_rate(model, raw.info)
    return _rows(raw, channels(model, raw.info)) / volts(model)


def replaced(model: Any, raw: Any, cleaned: Array) -> Any:
    """A copy of `raw` with new samples in the model's channels."""
    result = raw.copy().load_data()
    indices = [raw.ch_names.index(name) for name in channels(model, raw.info)]
    result[indices, :] = (cleaned * volts(model)).T
    return result


def without(model: Any, raw: Any, components: Any) -> Any:
    """The data as given, unfiltered, less these components."""
    given, chosen = samples(model, raw), sorted(set(components))
    sources = (given - model.mean_) @ model.components_[chosen].T
    return replaced(model, raw, given - sources @ model.mixing_[:, chosen].T)


def stretches(raw: Any, rows: Array, skip_bad: bool = False) -> Iterator[Array | None]:
    """The rows, with None wherever recordings were joined or a bad span is left out."""
    notes, good, cuts = raw.annotations, np.ones(len(rows), bool), {0, len(rows)}
    for onset, duration, text in zip(notes.onset, notes.duration, notes.description, strict=True):
        times = onset - raw.first_time + np.array([0, duration])
        start, stop = raw.time_as_index(times, use_rounding=True).clip(0, len(rows))
        if text.lower().startswith(("edge", "bad") if skip_bad else "edge"):
            good[start:stop] = not skip_bad
            cuts |= {start, stop}
    if not good.any():
        raise ValueError("all of the recording is annotated as bad")
    starts = sorted(cuts)[:-1]
    kept = [b for s, b in zip(starts, np.split(rows, starts[1:]), strict=True) if good[s]]
    yield kept[0]
    for block in kept[1:]:
        yield from (None, block)


def good_channels(info: Any) -> list[str]:
    """Those that record the brain or, if none does, all but triggers; less those marked bad."""
    kinds = dict(zip(info.ch_names, info.get_channel_types(), strict=True))
    wanted = BRAIN & set(kinds.values()) or set(kinds.values()) - {"stim"}
    names = [name for name, kind in kinds.items() if kind in wanted and name not in info["bads"]]
    if not names:
        raise ValueError("the recording has no good channel")
    return names


def channels(model: Any, info: Any) -> list[str]:
    """The names in `info` of the model's inputs."""
    names = model.channels_ or good_channels(info)
    if missing := [name for name in names if name not in info.ch_names]:
        raise ValueError(f"the recording lacks the model's channels {', '.join(missing)}")
    if len(names) != model.n_features_in_:
        raise ValueError(
            f"the model takes {model.n_features_in_} channels, but {len(names)} here are good"
        )
    return list(names)


def volts(model: Any) -> Array:
    """What one unit of each of the model's inputs is in MNE's units."""
    return np.array([VOLTS.get(unit, 1) for unit in model.units_ or [""] * model.n_features_in_])


def _rows(raw: Any, names: list[str]) -> Array:
    return np.ascontiguousarray(raw.get_data([raw.ch_names.index(name) for name in names]).T)


def _check_rate(model: Any, info: Any) -> None:
    if model.sample_rate and not isclose(model.sample_rate, info["sfreq"], rel_tol=1e-3):
        raise ValueError(
            f"sample_rate is {model.sample_rate:g} Hz, but the recording's is {info['sfreq']:g} Hz"
        )
