"""One learning step on emulated Cortex-M cores, beside CMSIS-DSP and plain C.

python benchmarks/cortex_m.py [--only TEXT] [--sizes 4 8] [--quick]

Needs LOBEKIT_DATA, arm-none-eabi-gcc, newlib, clang, lld, qemu-system-arm and the `arm` extra.
"""

import argparse
import pkgutil
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import peers
from cmsis_source import cmsis_folder
from numpy.typing import NDArray
from peers import Case

from lobekit.codegen.render import Renderer
from lobekit.codegen.targets import find_target
from lobekit.firmware.profiler import Measurement, Program, measure
from lobekit.firmware.tools import run

TIMED = 256
REPEATED = 64  # copies of one sample after the timed ones, which make a learner move visibly

Build = tuple[str, Sequence[str]]
GENERATED: list[Build] = [("gcc", ["-O2"]), ("gcc", ["-O3"]), ("clang", ["-O3"])]
# Fusing is off because a fused multiply-add takes longer on Cortex-M4 than its two halves.
_FASTEST = ["-O3", "-ffast-math", "-ffp-contract=off"]
# A whole-program build: the library is in the step's translation unit, and may or must be inlined.
CMSIS: list[Build] = [
    (compiler, [*_FASTEST, f"-DARM_DSP_ATTRIBUTE={inline}", *unroll])
    for inline in ("inline __attribute__((always_inline))", "inline")
    for unroll in (["-DARM_MATH_LOOPUNROLL"], [])
    for compiler in ("gcc", "clang")
]


def trained(case: Case, k: int) -> tuple[Any, NDArray]:
    """A mature model, and the rows that follow those it has learned from."""
    samples = case.samples(k)
    middle = len(samples) // 4
    model = case.model().partial_fit(np.vstack([*[samples] * case.passes, samples[:middle]]))
    timed = samples[middle : middle + TIMED]
    return model, np.vstack([timed, *[2 * timed[0]] * REPEATED])


def write(files: dict[str, str], folder: Path, model: Any) -> Program:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    pipeline = model.pipeline_
    return Program("lk", [folder / "lk.c"], [folder], pipeline.outputs, pipeline.output_type.name)


def own_program(model: Any, target: str, folder: Path) -> Program:
    files = Renderer(model.pipeline_, "lk", find_target(target), model.state_).sources()
    return write(files, folder, model)


def peer_program(case: Case, model: Any, folder: Path) -> Program:
    renderer = Renderer(model.pipeline_, "lk", find_target("portable"), model.state_)
    files, source, cmsis = renderer.sources(), case.peer_source(renderer), cmsis_folder()
    for function in sorted(set(re.findall(r"\b(arm_\w+)\(", source))):
        source += "".join(f'#include "{path}"\n' for path in cmsis.glob(f"Source/*/{function}.c"))
    program = write(files | {"lk.c": source}, folder, model)
    include = [folder, peers.FOLDER, cmsis / "Include", cmsis / "PrivateInclude"]
    return replace(program, include=include, flags=["-idirafter", newlib_headers()])


@cache
def newlib_headers() -> str:
    """clang has no C library of its own for bare metal."""
    listing = run(["arm-none-eabi-gcc", "-M", "-include", "math.h", "-xc", "-"], "finding newlib")
    return next(str(Path(word).parent) for word in listing.split() if word.endswith("/math.h"))


def costs(result: Measurement) -> NDArray:
    """Each timed step's estimated cycles or, on a core with no timings, its instructions."""
    return (result.instructions if result.cycles is None else result.cycles)[:TIMED]


def best(case: Case, program: Program, builds: list[Build], inputs: NDArray) -> Measurement:
    results = []
    for compiler, flags in builds:
        built = replace(program, flags=[*program.flags, *flags])
        results.append(measure(built, f"cortex-{case.core}", inputs, compiler))
    return min(results, key=lambda result: costs(result).mean())


def check_peer(outputs: NDArray, learning: NDArray, frozen: NDArray) -> None:
    """The peer rounds differently, but must follow the learner and not the frozen model."""
    error, movement = (np.linalg.norm(a - learning.astype(float)) for a in (outputs, frozen))
    if not error < movement / 4:
        raise RuntimeError(f"the peer is off by {error:g}, where learning moved by {movement:g}")


def compare(case: Case, k: int, scratch: Path, quick: bool) -> list[str]:
    model, rows = trained(case, k)
    inputs, checkpoint = model.quantize(rows), model.to_bytes()
    learning = model.stream_raw(rows)
    frozen = model.load_bytes(checkpoint).freeze().stream_raw(rows)
    model.load_bytes(checkpoint)

    own, cmsis = (GENERATED[:1], CMSIS[:2]) if quick else (GENERATED, CMSIS)
    tuned, plain = (
        best(case, own_program(model, target, scratch / target), own, inputs)
        for target in (f"cortex-{case.core}", "portable")
    )
    peer = best(case, peer_program(case, model, scratch / "peer"), cmsis, inputs)
    for result in (tuned, plain):
        np.testing.assert_array_equal(result.outputs, learning)
    check_peer(case.peer_outputs(model, peer.outputs), learning, frozen)

    means = [costs(result).mean() for result in (tuned, plain, peer)]
    unit = "instructions" if tuned.cycles is None else "cycles"
    return [
        f"{case}, {unit}",
        str(k),
        *(f"{mean:,.0f}" for mean in means),
        f"{means[2] / means[0]:.2f}",
        f"{peer.instructions[:TIMED].mean() / tuned.instructions[:TIMED].mean():.2f}",
    ]


def all_cases() -> list[Case]:
    names = (module.name for module in pkgutil.iter_modules(peers.__path__))
    return [case for name in names for case in import_module(f"peers.{name}").CASES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help='cases that contain this, such as "f32, M4"')
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--quick", action="store_true", help="try few builds: not for publishing")
    options = parser.parse_args()
    print("| Step | k | lobekit | Plain C | CMSIS-DSP | CMSIS-DSP / lobekit | in instructions |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for case in (case for case in all_cases() if options.only in str(case)):
        for k in options.sizes or case.sizes:
            with tempfile.TemporaryDirectory() as scratch:
                cells = compare(case, k, Path(scratch), options.quick)
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
