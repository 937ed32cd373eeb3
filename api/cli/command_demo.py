"""`lobekit demo`: the whole path, on signals that need no download."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from lobekit import plot
from lobekit.cli import terminal
from lobekit.cli.command_fit import print_components, print_verdict
from lobekit.cli.command_plot import save
from lobekit.estimators.estimator import Array, Estimator
from lobekit.firmware.tools import MissingToolError
from lobekit.io.export import generate
from lobekit.io.writing import open_output
from lobekit.metrics import angle_error
from lobekit.summary import summarize
from lobekit.verification import verify

RATE, SECONDS = 250, 80
MIXING = np.array([[9, 20, 12, -6], [14, -12, 16, 9], [-10, 9, 7, 18], [16, 8, -14, 11]])


def sources() -> Array:
    """A heartbeat, blinks, bursts of an 11 Hz rhythm and muscle noise, each of unit variance."""
    random, time = np.random.default_rng(0), np.arange(RATE * SECONDS) / RATE

    def pulses(gap: float, jitter: float, width: float) -> Array:
        gaps = gap + random.uniform(-jitter, jitter, round(SECONDS / gap) + 5)
        return np.exp(-(((time[:, None] - np.cumsum(gaps)) / width) ** 2)).sum(axis=1)

    signals = np.column_stack(
        [
            np.gradient(pulses(0.8, 0.04, 0.016)),
            pulses(2.3, 1, 0.1),
            pulses(1.9, 0.8, 0.3) * np.sin(2 * np.pi * 11 * time),
            pulses(2.9, 1.2, 0.35) * random.normal(size=len(time)),
        ]
    )
    signals = signals / signals.std(axis=0) + 0.05 * random.normal(size=signals.shape)
    return signals / signals.std(axis=0)


def run(out: Path, model: Estimator) -> None:
    recording, saved, folder = out / "mixture.csv", out / "demo.npz", out / "demo"
    channels, units = [f"electrode{i}" for i in range(4)], ["uV"] * 4
    mixture = (sources() @ MIXING.T).round(2)
    out.mkdir(parents=True, exist_ok=True)
    with open_output(recording, channels, RATE, units) as output:
        output.write(mixture)
    print(f"Mixed a heartbeat, blinks, a rhythm and muscle noise into {recording}\n")

    model.set_params(sample_rate=RATE).fit(mixture)
    model.channels_, model.units_ = channels, units
    model.save(saved)
    print_components(model, summarize(model, mixture))
    print()
    print_verdict(model)
    print(f"Its components are {angle_error(model.components_, MIXING):.3f} rad from the sources.")
    figure = plot.signals(model, mixture, duration=8)
    save(figure, out / "demo.png")
    plt.close(figure)
    print(f"Saved {saved} and {out / 'demo.png'}")

    generate(model, folder, name="demo", target="cortex-m4")
    print(f"Generated C for Cortex-M4 in {folder / 'src'}")
    _verify(folder, mixture[:2000])
    terminal.suggest(("plot", saved, recording, "--view", "convergence"), ("profile", folder))


def _verify(folder: Path, samples: Array) -> None:
    """On the emulated core or, without the tools for that, on this computer."""
    for board in ("mps2-an386", "host"):
        try:
            with terminal.progress_bar("Verifying"):
                report = verify(folder, board, samples)
        except MissingToolError as error:
            print(f"Not verified on {board}, as {error}")
            continue
        if not report.ok:
            raise RuntimeError(str(report))
        return print(report)
