"""Plans a generated folder, without harming what a user has put there."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lobekit.codegen import manifest
from lobekit.codegen.manifest import Manifest
from lobekit.codegen.render import TEMPLATES, Renderer
from lobekit.codegen.rules import rules
from lobekit.codegen.self_test import SelfTest
from lobekit.codegen.targets import find_target
from lobekit.reference import checkpoint
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

MAX_NAME = 32
# A header of one of these names would hide the standard one from every file in the build.
_STANDARD_HEADERS = re.compile(
    r"std(int|def|lib|io|bool|arg)|string|math|float|limits|assert|ctype|errno|time|signal"
    r"|inttypes|complex|features|arduino"
)
_KEYWORDS = re.compile(
    r"auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if"
    r"|inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch"
    r"|typedef|union|unsigned|void|volatile|while"
)


def ecosystems() -> list[str]:
    return sorted(path.name for path in (TEMPLATES / "ecosystems").glob("*"))


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > MAX_NAME:
        raise ValueError(
            f"the name must be a C identifier of up to {MAX_NAME} letters, digits and single "
            f"inner underscores, starting with a letter; got {name!r}"
        )
    if _KEYWORDS.fullmatch(name):
        raise ValueError(f"the name must be a C identifier, and {name!r} is a keyword")
    if _STANDARD_HEADERS.fullmatch(name.lower()):
        raise ValueError(f"the name {name!r} would hide the standard header {name}.h")


def plan_project(
    folder: Path,
    pipeline: Pipeline,
    state: State,
    *,
    name: str,
    target: str,
    ecosystem: str | None,
    model_file: bytes,
    channels: list[str] | None,
    units: list[str] | None,
    input_unit: Any,
    sample_rate: float | None,
    overwrite: bool,
) -> tuple[dict[str, bytes], list[Path]]:
    """The files to write and those to remove. `state` is None for a blank model."""
    check_name(name)
    if pipeline.dtype == "f64":
        raise ValueError('f64 is the yardstick on the host; generate from dtype="f32" or "fixed"')
    if ecosystem not in (None, "all", *ecosystems()):
        raise ValueError(f"ecosystem must be all or one of {', '.join(ecosystems())}")
    chosen = ecosystems() if ecosystem in (None, "all") else [ecosystem]
    renderer = Renderer(
        pipeline,
        name,
        find_target(target),
        state,
        channels=channels,
        units=units,
        input_unit=input_unit,
        sample_rate=sample_rate,
        ecosystems=chosen,
        rules=rules(pipeline),
        self_test=SelfTest(pipeline, state),
    )
    texts = {f"src/{file}": text for file, text in renderer.sources().items()}
    for part in ("project", *(f"ecosystems/{each}" for each in chosen)):
        texts |= renderer.folder(part)
    files = {path: text.encode() for path, text in texts.items()}
    files[manifest.MODEL_FILE] = model_file

    description = Manifest(
        name=name,
        target=target,
        dtype=pipeline.dtype,
        inputs=pipeline.inputs,
        outputs=pipeline.outputs,
        input_type=pipeline.input_type.name,
        output_type=pipeline.output_type.name,
        checkpoint_bytes=checkpoint.size(pipeline),
        fingerprint=pipeline.fingerprint,
        rules=rules(pipeline),
        channels=channels,
        files={path: _digest(files[path]) for path in sorted(files)},
    )
    stale = _stale_files(folder, files, overwrite)
    return {manifest.FILE_NAME: description.to_json().encode()} | files, stale


def _stale_files(folder: Path, files: Mapping[str, bytes], overwrite: bool) -> list[Path]:
    """Only what an earlier run wrote, and nobody has changed since, may be replaced or removed."""
    earlier = Manifest.read(folder).files if (folder / manifest.FILE_NAME).exists() else {}
    found = {
        path: _digest((folder / path).read_bytes())
        for path in {*files, *earlier}
        if (folder / path).is_file()
    }
    untouched = {path for path, digest in found.items() if earlier.get(path) == digest}
    theirs = [
        p for p in files if p in found and p not in untouched and found[p] != _digest(files[p])
    ]
    if theirs and not overwrite:
        raise FileExistsError(
            f"{', '.join(theirs)} in {folder} {'was' if len(theirs) == 1 else 'were'} edited or "
            "added by hand; choose another folder, or pass --overwrite (overwrite=True)"
        )
    stale = [folder / path for path in untouched - files.keys()]
    return [path for path in stale if path.resolve().is_relative_to(folder.resolve())]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
