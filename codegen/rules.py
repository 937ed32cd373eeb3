"""One number for a model's learning rules, so that a retuned release cannot pass for an old one."""

import re
import zlib

from lobekit.codegen.render import Renderer
from lobekit.codegen.targets import TARGETS
from lobekit.reference.pipeline import Pipeline


def rules(pipeline: Pipeline) -> int:
    """The CRC-32 of the stages as portable C, constants included, less comments and layout."""
    code = Renderer(pipeline, "model", TARGETS["portable"]).render("stages.c.j2")
    return zlib.crc32(re.sub(r"/\*.*?\*/|\s+", "", code, flags=re.S).encode())
