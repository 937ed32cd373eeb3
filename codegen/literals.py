"""Python values as C text."""

import json
import textwrap
from typing import Any

import numpy as np

_C_TYPES = {"float32": "float", "float64": "double"}


def c_type(dtype: Any) -> str:
    name = np.dtype(dtype).name
    return _C_TYPES.get(name, f"{name}_t")


def literal(value: Any) -> str:
    """The shortest text that reads back as exactly this number."""
    if isinstance(value, np.float32):
        return f"{value!s}f"
    if isinstance(value, float):
        return repr(float(value))
    return "INT32_MIN" if value == -(2**31) else str(int(value))


def floats(values: Any) -> str:
    """One float, or an initialiser if they differ."""
    texts = [literal(value) for value in np.array(values, np.float32, ndmin=1)]
    return texts[0] if len(set(texts)) == 1 else "{" + ", ".join(texts) + "}"


def initialiser(values: Any, indent: int = 0) -> str:
    """A braced initialiser for an array of any depth, starting at the given indent."""
    values = np.asarray(values)
    if values.ndim == 0:
        return literal(values[()])
    if values.ndim == 1:
        text = "{" + ", ".join(map(literal, values)) + "}"
        return ("\n" + " " * (indent + 1)).join(textwrap.wrap(text, 98 - indent))
    rows = "".join(f"{' ' * (indent + 4)}{initialiser(row, indent + 4)},\n" for row in values)
    return "{\n" + rows + " " * indent + "}"


def comment(text: str) -> str:
    """A user's text, quoted so that it cannot end a comment, form a trigraph or break a line."""
    quoted = json.dumps(text)
    return quoted.replace("*", "\\u002a").replace("?", "\\u003f")
