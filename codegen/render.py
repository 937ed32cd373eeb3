"""Renders templates for one pipeline, name and target."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2

from lobekit import c_runtime
from lobekit.codegen import constants, literals
from lobekit.codegen.targets import Target
from lobekit.reference import checkpoint
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import State

TEMPLATES = Path(__file__).parent / "templates"
RUNTIME = Path(c_runtime.__file__).parent
LICENCE = "/* SPDX-License-Identifier: MIT-0 */\n"


class _PrefixingLoader(jinja2.FileSystemLoader):
    """Sources say lk_ and LK_. Renaming them before rendering leaves users' text alone."""

    def __init__(self, name: str) -> None:
        super().__init__([TEMPLATES, RUNTIME])
        self.prefixes = {"lk_": f"{name}_", "LK_": f"{name.upper()}_"}

    def get_source(self, environment: jinja2.Environment, template: str) -> Any:
        source, *rest = super().get_source(environment, template)
        return re.sub(r"\b(lk_|LK_)", lambda found: self.prefixes[found[0]], source), *rest


def _constants(module: str) -> Any:
    """A reference module, so that its template takes constants from it."""
    return import_module(f"lobekit.reference.{module}")


@cache
def environment(name: str) -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=_PrefixingLoader(name),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {
        "c_type": literals.c_type,
        "literal": literals.literal,
        "initialiser": literals.initialiser,
        "floats": literals.floats,
        "comment": literals.comment,
    }
    jinja.globals |= {"reference": _constants, "checkpoint": checkpoint, "name": name}
    return jinja


class Renderer:
    """Templates see `pipeline`, `f`, `target`, `state`, `extra` and the helpers below."""

    def __init__(
        self, pipeline: Pipeline, name: str, target: Target, state: State = None, **extra: Any
    ) -> None:
        f = pipeline.format
        self.pipeline, self.name, self.target = pipeline, name, target
        cached = [stage for stage in pipeline.stages if self.kernel(f"{stage.kind}_cache")]
        self.context = {
            "pipeline": pipeline,
            "f": f,
            "target": target,
            "state": state,
            "kernel": self.kernel,
            "calls": self.calls,
            "cached": cached,
            "deferring": [stage for stage in cached if stage.defers],
            "channels": None,
            "input_unit": 1.0,
            "sample_rate": None,
            "rules": 0,
            **constants.helpers(f, name),
            **extra,
        }

    def calls(self, hook: str) -> list[str]:
        """A call of this hook for each stage that has it."""
        return [f"{self.name}_{s.name}_{hook}(s)" for s in self.pipeline.stages if s.has(hook)]

    def kernel(self, name: str) -> str | None:
        """The target's best template for an inner loop, in this format or for any."""
        kind = "fixed" if self.pipeline.format.fixed else "float"
        for family in (*self.target.kernels, "portable"):
            for file in (f"{name}.{kind}.j2", f"{name}.j2"):
                if (TEMPLATES / "kernels" / family / file).exists():
                    return f"kernels/{family}/{file}"
        return None

    def render(self, template: str) -> str:
        text = environment(self.name).get_template(template).render(self.context)
        return re.sub(r"\n{3,}", "\n\n", text)

    def folder(self, folder: str) -> dict[str, str]:
        """Each template below a folder, by its path there, with NAME replaced."""
        root = TEMPLATES / folder
        paths = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.j2"))
        return {
            path.removesuffix(".j2").replace("NAME", self.name): self.render(f"{folder}/{path}")
            for path in paths
        }

    def sources(self) -> dict[str, str]:
        """The model's header and source, with the runtime headers that they include."""
        f, name = self.pipeline.format, self.name
        runtime = {"bits": "bits", "crc": "crc", "math": "fixed" if f.fixed else "float"}
        runtime |= {} if f.fixed else {"precision": f.name}
        runtime |= {header: header for header in self.target.headers}
        return {
            f"{name}.h": self.render("model.h.j2"),
            f"{name}.c": self.render("model.c.j2"),
        } | {
            f"{name}_{role}.h": LICENCE + self.render(f"{file}.h") for role, file in runtime.items()
        }
