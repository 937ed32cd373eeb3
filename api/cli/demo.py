"""`lobekit demo`: the whole path, on signals that need no download."""

from pathlib import Path
from typing import Annotated, Any, Literal

import lobekit
from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "demo",
    "demo --out first-try",
)


def command(
    out: Annotated[
        Path, option("--out", "-o", metavar="DIR", help="Default: lobekit-demo.")
    ] = Path("lobekit-demo"),
    algorithm: Annotated[
        Literal["ica", "lca", "ccipca", "infomax"] | None, option(help="The learner. Default: ica.")
    ] = None,
    dtype: options.Dtype = None,
) -> None:
    """Mix signals, separate them, generate C and verify it."""
    import matplotlib.pyplot as plt

    from lobekit.cli import terminal
    from lobekit.cli.drawing import save
    from lobekit.cli.report import print_components, print_verdict
    from lobekit.metrics import BODY_RATE, angle_error, body_mixture
    from lobekit.summary import summarize

    model = options.estimator(algorithm, dtype=dtype)
    recording, saved, folder = out / "mixture.csv", out / "demo.npz", out / "demo"
    channels, units = [f"electrode{i}" for i in range(4)], ["uV"] * 4
    mixture, mixing = body_mixture()
    if not folder.is_dir() and (theirs := [p for p in (recording, saved) if p.exists()]):
        raise ValueError(f"{theirs[0]} is not the demo's; choose another folder with -o")
    folder.mkdir(parents=True, exist_ok=True)
    with lobekit.open_output(recording, channels, BODY_RATE, units) as output:
        output.write(mixture)
    print(f"Mixed a heartbeat, blinks, a rhythm and muscle noise into {recording}\n")

    model.set_params(sample_rate=BODY_RATE).fit(mixture)
    model.channels_, model.units_ = channels, units
    model.save(saved)
    print_components(model, summarize(model, mixture))
    print()
    print_verdict(model)
    print(f"Its components are {angle_error(model.components_, mixing):.3f} rad from the sources.")
    figure = lobekit.plot.signals(model, mixture, duration=8)
    save(figure, out / "demo.png")
    plt.close(figure)
    print(f"Saved {saved} and {out / 'demo.png'}")

    lobekit.generate(model, folder, name="demo", target="cortex-m4")
    print(f"Generated C for Cortex-M4 in {folder / 'src'}")
    _verify(folder, mixture[:2000])
    terminal.suggest(("plot", saved, recording, "--view", "convergence"), ("profile", folder))


def _verify(folder: Path, samples: Any) -> None:
    """On the emulated core or, without the tools for that, on this computer."""
    from lobekit.cli import terminal
    from lobekit.firmware.tools import MissingToolError
    from lobekit.verification import verify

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
