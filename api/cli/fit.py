"""`lobekit fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from lobekit.cli import options
from lobekit.cli.options import option

EXAMPLES = (
    "fit eeg.edf --channels 0-7 --highpass 1 --lowpass 40 --notch 50 -o eeg.npz",
    "fit ecg.csv --algorithm lca --dtype fixed --highpass 10 --lowpass 100",
    "fit tuesday.edf --resume eeg.npz -o eeg.npz",
)


def command(
    file: options.File,
    out: Annotated[
        Path | None, option("--out", "-o", metavar="MODEL", help="Default: FILE's name, as .npz.")
    ] = None,
    algorithm: options.Algorithm = None,
    components: options.Components = None,
    dtype: options.Dtype = None,
    highpass: options.Highpass = None,
    lowpass: options.Lowpass = None,
    notch: options.Notch = None,
    full_scale: options.FullScale = None,
    settings: options.Settings = None,
    exclude: options.Exclude = None,
    exclude_like: options.ExcludeLike = None,
    exclude_beat: options.ExcludeBeat = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    resume: Annotated[
        Path | None, option(metavar="MODEL", help="Train this model further.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Learn from a recording, and save the model."""
    import numpy as np

    from lobekit.cli import report, terminal, training
    from lobekit.cli.origins import check_unnamed, origin_of
    from lobekit.io.model_file import check_replaceable
    from lobekit.picking import Picks
    from lobekit.summary import summarize

    exclusion = Picks(exclude, exclude_like, exclude_beat)
    model = options.estimator(
        algorithm,
        settings,
        resume,
        n_components=components,
        dtype=dtype,
        highpass=highpass,
        lowpass=lowpass,
        notch=notch,
        full_scale=full_scale,
    )
    named, out = out is not None, out or Path(f"{file.stem}.npz")
    terminal.check_output(out, file)
    check_replaceable(out)
    origin = origin_of(file, resume)
    if not (named or (resume and resume.resolve() == out.resolve())):
        check_unnamed(out, origin)
    recording, recent = training.learn(model, file, channels, rate)
    model.origin_ = origin
    exclusion.impose(model, recent)
    model.save(out)

    found = summarize(model, recent) if hasattr(model, "n_components_") else []
    if json:
        return terminal.print_json(
            {
                "model": out,
                "estimator": type(model).__name__,
                "dtype": model.dtype,
                **terminal.describe_input(recording),
                "full_scale": np.array(model.full_scale_).tolist(),
                "saturations": model.saturations_,
                "converged": model.converged_,
                "exclude": getattr(model, "exclude", None),
                "components": [asdict(component) for component in found],
                **model._status(),
            }
        )
    terminal.print_input(recording)
    print()
    for name, value in model._status().items():
        print(f"{name.replace('_', ' ')}: {'none' if value in (None, []) else value}")
    if found:
        report.print_components(model, found)
    if found and len(recent) < recording.samples:
        print(f"(over the last {len(recent):,} samples)")
    print()
    report.print_verdict(model)
    print(f"Saved {out}, which gives {report.describe_outputs(model)}")
    choice = ["--channels", channels] if channels else []
    choice += ["--rate", f"{rate:.10g}"] if rate else []
    generate = [("generate", out, "--target", "cortex-m4")] if model.dtype != "f64" else []
    terminal.suggest(("plot", out, file, *choice), *generate)
