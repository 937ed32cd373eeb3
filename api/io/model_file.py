"""A model as one versioned file: a NumPy archive of a JSON description and the checkpoint."""

import io
import json
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

import lobekit
from lobekit.estimators.estimator import Estimator
from lobekit.io.drafts import check_kind, draft_of
from lobekit.reference import checkpoint
from lobekit.reference.migration import upgrade_pipeline
from lobekit.reference.stage import Settings

VERSION = 2
FUNCTION = "a function, which model files do not hold"  # its stage has what it needs of it
MAX_BYTES = 2**27  # several times the largest model


def encode(model: Estimator) -> bytes:
    state = model.to_bytes()
    names = getattr(model, "feature_names_in_", None)
    description = {
        "version": VERSION,
        "estimator": type(model).__name__,
        "parameters": {
            name: FUNCTION if callable(value) else value
            for name, value in model.get_params().items()
        },
        # Stored whole, so that the model goes on as it was if a default ever changes.
        "pipeline": model.pipeline_.describe(),
        "full_scale": model.full_scale_,
        "samples_seen": model.n_samples_seen_,
        "channels": model.channels_,
        "units": model.units_,
        "feature_names": names,
        "origin": model.origin_,
    }
    if hasattr(model, "n_iter_"):
        description["passes"] = model.n_iter_
    text = json.dumps(description, default=_plain, sort_keys=True).encode()
    archive = io.BytesIO()
    np.savez(
        archive,
        description=np.frombuffer(text, np.uint8),
        checkpoint=np.frombuffer(state, np.uint8),
    )
    return archive.getvalue()


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    raise ValueError(f"a model file holds no code, so it cannot hold the parameter {value!r}")


def save(model: Estimator, path: str | PathLike[str]) -> None:
    """Write to exactly this path. It replaces only a model, and only once it is whole."""
    content = encode(model)
    check_replaceable(Path(path))
    with draft_of(path) as draft:
        draft.write_bytes(content)


def check_replaceable(path: Path) -> None:
    """Refuse a name that belongs to anything but a model."""
    check_kind(path, "a model or other archive")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sorted(archive.namelist()) != ["checkpoint.npy", "description.npy"]:
                raise ValueError(f"{path} is an archive but no model; choose another name")


def load(path: str | PathLike[str]) -> Any:
    """Open a model that `save` wrote. Nothing in the file is ever run."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                text, state = (_member(archive, name) for name in ("description", "checkpoint"))
            description = json.loads(text)
            if description["version"] <= VERSION:
                return _restore(description, state)
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a lobekit model, or is damaged: {error}") from error
    raise ValueError(f"{path} has format {description['version']}, from a newer lobekit; upgrade")


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    EOFError,
    OSError,
    RuntimeError,
)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(f"{name}.npy")
    if entry.file_size > MAX_BYTES:
        raise ValueError(f"its {name} is larger than {MAX_BYTES} bytes")
    member = io.BytesIO(archive.read(entry))  # read whole, which checks its CRC
    np.lib.format.read_magic(member)
    np.lib.format.read_array_header_1_0(member)
    return member.read()


def _restore(description: dict[str, Any], state: bytes) -> Estimator:
    kind = getattr(lobekit, description["estimator"])
    if not issubclass(kind, Estimator):
        raise TypeError(f"{description['estimator']} is no estimator")
    model: Estimator = kind(**description["parameters"])
    if description["feature_names"] is not None:
        model.feature_names_in_ = np.array(description["feature_names"], dtype=object)
    restore = upgrade_pipeline if description["version"] == 1 else Settings.restore
    pipeline = restore(description["pipeline"])
    model._adopt(pipeline, None, description["full_scale"])
    model.state_ = checkpoint.decode(model.pipeline_, state)
    if "passes" in description:
        model.__dict__["n_iter_"] = description["passes"]
    model.n_samples_seen_ = description["samples_seen"]
    model.channels_, model.units_ = description["channels"], description["units"]
    model.origin_ = description.get("origin")
    return model
