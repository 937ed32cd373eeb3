"""What a generated folder costs on its core."""

from dataclasses import dataclass
from math import isfinite
from os import PathLike

from numpy.typing import ArrayLike

from lobekit.firmware.board import CORES, load_board
from lobekit.firmware.profiler import Program, harness_bytes, measure
from lobekit.folder import Folder, enough_samples, typical_samples

STEPS = 1000
_INTERFACE = ["apply", "process", "reset", "freeze", "resume", "restart_filters", "converged"]
_INTERFACE += ["saturations", "save", "load"]


@dataclass(frozen=True)
class Profile:
    """Costs of one call to the step function. Cycles are estimated for M0, M3 and M4 only."""

    name: str
    core: str
    compiler: str
    emulator: str
    steps: int
    mean_instructions: float
    worst_instructions: int
    mean_cycles: float | None
    worst_cycles: int | None
    flash_bytes: int
    ram_bytes: int
    stack_bytes: int
    clock_hz: float
    highest_rate_hz: float

    def __str__(self) -> str:
        cycles, basis = "not estimated", "instruction count, at one cycle each"
        if self.mean_cycles is not None:
            cycles = f"{self.mean_cycles:,.0f} mean, {self.worst_cycles:,} worst (estimated)"
            basis = "cycles, with no wait states"
        return (
            f"{self.name} on {self.core}, built by {self.compiler}, "
            f"{self.steps:,} steps emulated by {self.emulator}\n"
            f"instructions  {self.mean_instructions:,.0f} mean, {self.worst_instructions:,} worst\n"
            f"cycles        {cycles}\n"
            f"flash         {self.flash_bytes:,} bytes\n"
            f"RAM           {self.ram_bytes:,} bytes of state\n"
            f"stack         {self.stack_bytes:,} bytes at the peak\n"
            f"highest rate  {self.highest_rate_hz:,.0f} Hz at {self.clock_hz / 1e6:g} MHz, "
            f"from the worst step's {basis}"
        )


def profile(
    folder: str | PathLike[str],
    samples: ArrayLike | None = None,
    *,
    clock_hz: float | None = None,
    core: str | None = None,
    compiler: str | None = None,
    steps: int | None = None,
) -> Profile:
    """Run a generated folder on an emulated core, and measure each step.

    It takes the first `steps` rows of `samples`, or makes up signals like the model's own.
    `steps` defaults to 1000, or to four of the model's windows if that is more.
    `core` defaults to the folder's target, and `clock_hz` to that of the core's usual board.
    """
    source = Folder(folder)
    code, manifest, model = source.code, source.manifest, source.model
    steps = enough_samples(model, STEPS) if steps is None else steps
    core = core or manifest.target
    if core not in CORES:
        raise ValueError(f"cannot profile on {core}: choose a core from {', '.join(CORES)}")
    clock_hz = load_board(core).clock_hz if clock_hz is None else clock_hz
    if not (isfinite(clock_hz) and clock_hz > 0):
        raise ValueError(f"the clock must be a positive number of hertz, got {clock_hz}")
    if steps < 1:
        raise ValueError(f"steps must be at least 1, got {steps}")
    inputs = model.quantize(typical_samples(model, steps) if samples is None else samples)[:steps]
    if not len(inputs):
        raise ValueError("there are no samples to profile")

    # Made-up samples would make the filters ring, and the model would rest from learning meanwhile.
    flags = ["-DRESTART_FILTERS"] if samples is None else []
    outputs = (manifest.outputs, manifest.output_type)
    program = Program(manifest.name, code.sources, [code.src], *outputs, _INTERFACE, flags)
    cost = measure(program, core, inputs, compiler)
    worst = int((cost.instructions if cost.cycles is None else cost.cycles).max())
    return Profile(
        name=manifest.name,
        core=core,
        compiler=cost.compiler,
        emulator=cost.emulator,
        steps=len(inputs),
        mean_instructions=float(cost.instructions.mean()),
        worst_instructions=int(cost.instructions.max()),
        mean_cycles=None if cost.cycles is None else float(cost.cycles.mean()),
        worst_cycles=None if cost.cycles is None else worst,
        flash_bytes=cost.image_bytes - harness_bytes(program, core, manifest.inputs, compiler),
        ram_bytes=cost.state_bytes,
        stack_bytes=cost.stack_bytes,
        clock_hz=clock_hz,
        highest_rate_hz=clock_hz / worst,
    )
