"""The cores that C can be generated for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    kernels: tuple[str, ...] = ()  # folders of templates/kernels, best first; then "portable"
    vector_bytes: int = 16


TARGETS = {
    target.name: target
    for target in (
        Target("portable"),
        Target("host", ("vector",), vector_bytes=32),
        Target("aarch64", ("vector",)),
        Target("cortex-m0"),
        Target("cortex-m3"),
        Target("cortex-m4", ("dsp",)),
        Target("cortex-m7", ("dsp",)),
        Target("cortex-m33", ("dsp",)),
        Target("cortex-m55", ("dsp",)),
    )
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise ValueError(f"target must be one of {', '.join(TARGETS)}, got {name!r}")
    return TARGETS[name]
