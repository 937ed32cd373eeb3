"""How the reference's constants reach C. Templates call these by name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jinja2 import pass_context
from jinja2.runtime import Context

from lobekit.codegen.literals import literal
from lobekit.reference.formats import Format


def helpers(f: Format, model: str) -> dict[str, Callable[..., str]]:
    prefix = model.upper()

    def plain(store: Callable[[float], Any], macro: str) -> Callable[[float], str]:
        """For a number of the equations, such as 1/2. Anything tuned gets a name."""

        def write(value: float) -> str:
            if not f.fixed or not value:
                return literal(store(value))
            if value == 1:
                return f"{prefix}_ONE" if macro == "SIGNAL" else "INT32_MAX"
            if store(value) != value * 2 * store(0.5) or np.float32(value) != value:
                raise ValueError(f"{value} is not exact, so give it a name")
            return f"{prefix}_{macro}({float(value)!r})".replace(".0)", ")")

        return write

    def defining(store: Callable[[float], Any], scaled: bool) -> Callable[..., str]:
        """A #define for each named attribute of `owner`, and for each keyword."""

        @pass_context
        def write(context: Context, owner: Any = None, *names: str, **values: float) -> str:
            return "\n".join(
                f"#define {prefix}_{context['ID']}_{name.upper()} {literal(store(value))}"
                + (f" /* {value:.4g} */" if scaled and value else "")
                for name, value in ({n: getattr(owner, n) for n in names} | values).items()
            )

        return write

    def product(function: str, write: Callable[[float], str]) -> Callable[..., str]:
        """`term` times a value that is one at some sizes. `name` is its macro, if it has one."""
        return lambda term, value, name=None: (
            term if value == 1 else f"{model}_{function}({term}, {name or write(value)})"
        )

    signal, rate = plain(f.signal, "SIGNAL"), plain(f.rate, "RATE")
    return {
        "signal": signal,
        "rate": rate,
        "signals": defining(f.signal, f.fixed),
        "shorts": defining(f.short, f.fixed),
        "rates": defining(f.rate, f.fixed),
        "counts": defining(int, False),
        "mul": product("mul", signal),
        "scale": product("scale", rate),
    }
