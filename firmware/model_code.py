"""A generated folder's C as it is on disk, and the means to build a program around it."""

import re
from os import PathLike
from pathlib import Path

from lobekit.codegen.manifest import Manifest
from lobekit.codegen.project import check_name

from .board import C_DIR

_STACK_VECTORS = 16  # a step keeps vectors on the stack, never matrices


class ModelCode:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.manifest = Manifest.read(folder)
        name = self.manifest.name
        check_name(name)
        self.src = Path(folder, "src").resolve()
        self.sources = [self.src / f"{name}.c"]
        # Programs name their own headers in <>, so a model may share a name with one of them.
        self.flags = ["-iquote", str(self.src)]
        self.stack_bytes = 768 + _STACK_VECTORS * 4 * max(
            self.manifest.inputs, self.manifest.outputs
        )

    def bind(self, program: str, scratch: Path) -> Path:
        """A copy in `scratch` of a source in c/, with the model's prefix in place of lk and LK."""
        name = self.manifest.name
        prefixes = {"lk": name, "LK": name.upper()}
        text = (C_DIR / program).read_text()
        path = scratch / program
        path.write_text(re.sub(r"\b(lk|LK)(?=[_.])", lambda found: prefixes[found[0]], text))
        return path
