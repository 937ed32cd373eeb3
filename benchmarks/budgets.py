"""What eight filtered channels of OnlineICA cost on each emulated core.

python benchmarks/budgets.py
"""

import tempfile
from itertools import product

from lobekit import OnlineICA, generate
from lobekit.metrics import laplace_mixture
from lobekit.profiling import STEPS, Profile, profile

TRAINING = 2000


def eight_channels(dtype: str, core: str, steps: int = STEPS, method: str = "gradient") -> Profile:
    samples = laplace_mixture(8, TRAINING + steps, seed=0)[0]
    model = OnlineICA(dtype=dtype, sample_rate=250, highpass=1, notch=50, method=method)
    model.fit(samples[:TRAINING])
    with tempfile.TemporaryDirectory() as folder:
        return profile(generate(model, folder, target=f"cortex-{core}"), samples[TRAINING:])


def main() -> None:
    print(
        "| Method | Core | Format | Instructions | worst | Cycles | worst | State | Flash | Stack |"
    )
    print("|---|---|---|--:|--:|--:|--:|--:|--:|--:|")
    cases = [(core, "fixed") for core in ("m0", "m3", "m4", "m33", "m55")]
    cases += [("m4", "f32"), ("m33", "f32")]
    for method, (core, dtype) in product(("temporal", "gradient"), cases):
        cost = eight_channels(dtype, core, method=method)
        figures = [cost.mean_instructions, cost.worst_instructions, cost.mean_cycles]
        figures += [cost.worst_cycles, cost.ram_bytes, cost.flash_bytes, cost.stack_bytes]
        cells = " | ".join("" if figure is None else f"{figure:,.0f}" for figure in figures)
        print(f"| {method} | {core.upper()} | {dtype} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
