"""The cores that C can be generated for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    kernels: tuple[str, ...] = ()  # folders of templates/kernels, best first; then "portable"
    vector_bytes: int = 16
    headers: tuple[str, ...] = ()  # of c_runtime, for those kernels


def _cortex(core: str, *kernels: str, headers: tuple[str, ...] = ()) -> Target:
    return Target(f"cortex-{core}", (*kernels, "cortex"), headers=("cortex", *headers))


TARGETS = {
    target.name: target
    for target in (
        Target("portable"),
        Target("host", ("vector",), vector_bytes=32, headers=("vector",)),
        Target("aarch64", ("vector",), headers=("vector",)),
        _cortex("m0", "packed"),
        _cortex("m3", "thumb2"),
        _cortex("m4", "dsp", "fpu"),
        _cortex("m7", "dsp", "fpu"),
        _cortex("m33", "dsp", "fpu"),
        _cortex("m55", "helium", "fpu", headers=("helium",)),
        Target("rv32imac"),
        Target("rv32imafc"),
    )
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise ValueError(f"target must be one of {', '.join(TARGETS)}, got {name!r}")
    return TARGETS[name]
