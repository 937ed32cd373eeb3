"""One learning step on emulated Cortex-M cores, beside CMSIS-DSP and plain C.

python benchmarks/cortex_m.py [--only TEXT] [--sizes 4 8]

Needs arm-none-eabi-gcc, newlib, clang, lld, qemu-system-arm and the `arm` extra.
"""

import argparse
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from cmsis_source import cmsis_folder

from lobekit import LCA, OnlineICA
from lobekit.codegen.host import compiled
from lobekit.codegen.render import Renderer, environment
from lobekit.codegen.targets import find_target
from lobekit.estimators.estimator import Array, Estimator
from lobekit.firmware.profiler import Program, measure
from lobekit.firmware.tools import run
from lobekit.metrics import laplace_mixture
from lobekit.reference.checkpoint import copy

PEERS = Path(__file__).parent / "peers"
TIMED = 192
REPEATED = 64  # copies of one sample after the timed ones, which make a learner move visibly

Build = tuple[str, Sequence[str]]
GENERATED: list[Build] = [("gcc", ["-O2"]), ("gcc", ["-O3"]), ("clang", ["-O3"])]
# Fusing is off because a fused multiply-add takes longer on Cortex-M4 than its two halves.
_FASTEST = ["-O3", "-ffast-math", "-ffp-contract=off"]
CMSIS: list[Build] = [
    (compiler, [*_FASTEST, *unroll])
    for compiler in ("gcc", "clang")
    for unroll in ([], ["-DARM_MATH_LOOPUNROLL"])
]


@dataclass(frozen=True)
class Case:
    algorithm: str
    dtype: str
    core: str
    unit: str
    sizes: Sequence[int] = (4, 8, 16, 32, 64)

    def __str__(self) -> str:
        return f"{self.algorithm} {self.dtype}, {self.core.upper()}, {self.unit}"


CASES = [
    *(Case("LCA", "fixed", core, "instructions") for core in ("m0", "m3", "m4", "m33", "m55")),
    Case("LCA", "f32", "m4", "cycles"),
    *(Case("OnlineICA", dtype, "m4", "cycles", (4, 8, 16)) for dtype in ("fixed", "f32")),
]


class PeerRenderer(Renderer):
    """Puts CMSIS-DSP in the place of the unmixer's kernel."""

    def peer(self, name: str) -> Any:
        return environment(self.name).from_string((PEERS / f"{name}.j2").read_text())

    def kernel(self, name: str) -> Any:
        return self.peer(name) if name == "unmixer" else super().kernel(name)


def trained(case: Case, k: int) -> tuple[Estimator, Array]:
    """A mature model, and the inputs to step it through."""
    samples, mixing = laplace_mixture(k, 1500 * k + TIMED, seed=0)
    model: Estimator = OnlineICA(dtype=case.dtype)
    if case.algorithm == "LCA":
        model = LCA(whiten=False, dtype=case.dtype, full_scale=32)
        samples = samples @ np.linalg.inv(mixing).T @ np.linalg.qr(mixing)[0]
    model.fit(samples[:-TIMED])
    return model, model.quantize(np.vstack([samples[-TIMED:], *[2 * samples[0]] * REPEATED]))


def write(files: dict[str, str], folder: Path, model: Estimator) -> Program:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    pipeline = model.pipeline_
    sources = sorted(folder.glob("*.c"))
    return Program("lk", sources, [folder], pipeline.outputs, pipeline.output_type.name)


def peer_program(case: Case, model: Estimator, folder: Path) -> Program:
    renderer = PeerRenderer(model.pipeline_, "lk", find_target("portable"), model.state_)
    files, cmsis = renderer.sources(), cmsis_folder()
    if case.algorithm == "LCA":
        files["lk.c"] = renderer.peer("lca").render(renderer.context)
    called = sorted(set(re.findall(r"\b(arm_\w+)\(", files["lk.c"])))
    library = [next(cmsis.glob(f"Source/*/{function}.c")) for function in called]
    files["library.c"] = "".join(f'#include "{path}"\n' for path in library)
    program = write(files, folder, model)
    include = [folder, PEERS, cmsis / "Include", cmsis / "PrivateInclude"]
    return replace(program, include=include, flags=["-idirafter", newlib_headers()])


@cache
def newlib_headers() -> str:
    """clang has no C library of its own for bare metal."""
    listing = run(["arm-none-eabi-gcc", "-M", "-include", "math.h", "-xc", "-"], "finding newlib")
    return next(str(Path(word).parent) for word in listing.split() if word.endswith("/math.h"))


def best(case: Case, program: Program, builds: list[Build], inputs: Array) -> tuple[float, Array]:
    """The lowest mean cost among `builds`, with that build's outputs."""
    results = []
    for compiler, flags in builds:
        built = replace(program, flags=[*program.flags, *flags])
        result = measure(built, f"cortex-{case.core}", inputs, compiler)
        results.append((getattr(result, case.unit)[:TIMED].mean(), result.outputs))
    return min(results, key=lambda result: result[0])


def check_peer(outputs: Array, learning: Array, frozen: Array) -> None:
    """The peer rounds differently, but must follow the learner and not the frozen model."""
    error, movement = (np.linalg.norm(a - learning.astype(float)) for a in (outputs, frozen))
    if not error < movement / 4:
        raise RuntimeError(f"the peer is off by {error:g}, where learning moved by {movement:g}")


def compare(case: Case, k: int, scratch: Path) -> str:
    model, inputs = trained(case, k)
    pipeline, state = model.pipeline_, model.state_
    learning, frozen = (compiled(pipeline).run(copy(state), inputs, on) for on in (True, False))
    costs = []
    for target in (f"cortex-{case.core}", "portable"):
        files = Renderer(pipeline, "lk", find_target(target), state).sources()
        cost, outputs = best(case, write(files, scratch / target, model), GENERATED, inputs)
        np.testing.assert_array_equal(outputs, learning)
        costs.append(cost)
    peer, outputs = best(case, peer_program(case, model, scratch / "peer"), CMSIS, inputs)
    if (case.algorithm, case.dtype) == ("LCA", "fixed"):  # 16-bit outputs, in Q(-1)
        unit = pipeline.stages[-1].unit(pipeline.format, 1)
        outputs = (np.ascontiguousarray(outputs).view("<i2")[:, :k] + 0.5) * 2 * unit
    check_peer(outputs, learning, frozen)
    tuned, plain = costs
    return f"| {case} | {k} | {tuned:,.0f} | {plain:,.0f} | {peer:,.0f} | {peer / tuned:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help='cases that contain this, such as "f32, M4"')
    parser.add_argument("--sizes", type=int, nargs="+")
    options = parser.parse_args()
    print("| Step | c = k | lobekit | Plain C | CMSIS-DSP | CMSIS-DSP / lobekit |")
    print("|---|--:|--:|--:|--:|--:|")
    for case in (case for case in CASES if options.only in str(case)):
        for k in options.sizes or case.sizes:
            with tempfile.TemporaryDirectory() as scratch:
                print(compare(case, k, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
