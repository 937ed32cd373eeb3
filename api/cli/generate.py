"""`lobekit generate`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import lobekit
from lobekit.cli import options
from lobekit.cli.options import argument, option

EXAMPLES = (
    "generate eeg.npz --target cortex-m4 --name eeg --out build/eeg",
    "generate --inputs 8 --dtype fixed --rate 250 --highpass 1 --name blank",
)


def command(
    model: Annotated[
        Path | None, argument("MODEL", "A model that `fit` wrote; or give --inputs.")
    ] = None,
    out: Annotated[
        Path | None, option("--out", "-o", metavar="DIR", help="Default: build/NAME.")
    ] = None,
    name: Annotated[
        str | None, option("--name", metavar="NAME", help="The C prefix. Default: MODEL's name.")
    ] = None,
    target: Annotated[
        str,
        option(
            metavar="CORE",
            help="portable (the default), host, aarch64, rv32imac, rv32imafc, "
            "or cortex-m0, -m3, -m4, -m7, -m33, -m55.",
        ),
    ] = "portable",
    ecosystem: Annotated[
        str | None,
        option(metavar="NAME", help="Only one of arduino, cmake, esp-idf, platformio, zephyr."),
    ] = None,
    overwrite: Annotated[
        bool, option("--overwrite", help="Replace files that were edited or added by hand.")
    ] = False,
    exclude: options.Exclude = None,
    inputs: Annotated[
        int | None,
        option(metavar="N", help="A blank model of N channels, set by the options below."),
    ] = None,
    algorithm: options.Algorithm = None,
    components: options.Components = None,
    dtype: options.Dtype = None,
    rate: Annotated[float | None, option(metavar="HZ", help="The sample rate.")] = None,
    highpass: options.Highpass = None,
    lowpass: options.Lowpass = None,
    notch: options.Notch = None,
    full_scale: Annotated[
        float | None, option(metavar="X", help="Fixed point: the input at the ADC's rail.")
    ] = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """Write a folder of C that starts where the model is."""
    from lobekit.cli import terminal
    from lobekit.cli.origins import check_unnamed
    from lobekit.codegen.manifest import MODEL_FILE, Manifest
    from lobekit.firmware.board import CORES
    from lobekit.picking import Picks

    if model is None and inputs is None:
        raise ValueError("give a MODEL, or --inputs for a blank one")
    learner = options.estimator(
        algorithm,
        settings,
        model,
        n_components=components,
        dtype=dtype,
        sample_rate=rate,
        highpass=highpass,
        lowpass=lowpass,
        notch=notch,
        full_scale=full_scale,
    )
    Picks(exclude).impose(learner)
    name = _default_name(model) if name is None else name
    if out is None:
        out = Path("build", name)
        if (origin := getattr(learner, "origin_", None)) and not overwrite:
            check_unnamed(out / MODEL_FILE, origin)
    lobekit.generate(
        learner, out, name, target, n_inputs=inputs, ecosystem=ecosystem, overwrite=overwrite
    )
    made = Manifest.read(out)
    if json:
        return terminal.print_json({"folder": out, **asdict(made)})
    print(f"Wrote {out}: {made.inputs} inputs, {made.outputs} outputs, {made.dtype}, for {target}")
    print(f"  Compile {out / 'src' / name}.c and include {name}.h; README.md has an example.")
    steps = ("verify", "profile", "firmware") if target in CORES else ("verify",)
    terminal.suggest(*((step, out) for step in steps))


def _default_name(model: Path | None) -> str:
    """The model file's name, if that makes a C prefix."""
    from lobekit.codegen.project import check_name

    name = "_".join(re.findall(r"[A-Za-z0-9]+", model.stem if model else ""))
    try:
        check_name(name)
    except ValueError:
        return "model"
    return name
