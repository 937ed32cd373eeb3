"""`lobekit plot`."""

from pathlib import Path
from typing import Annotated, Literal

import lobekit
from lobekit.cli import options
from lobekit.cli.options import argument, option

EXAMPLES = (
    "plot eeg.npz eeg.edf --start 75 --duration 10",
    "plot eeg.npz eeg.edf --view cleaning --exclude 0 -o blinks.pdf",
    "plot eeg.npz --view mixing --show",
)

View = Literal[
    "signals", "cleaning", "spectra", "mixing", "convergence", "lobes", "filters", "hits"
]


def command(
    saved: options.Model,
    file: Annotated[Path | None, argument("FILE", options.RECORDING)] = None,
    view: Annotated[View | None, option(help="Default: signals, or mixing with no FILE.")] = None,
    out: Annotated[
        Path | None,
        option("--out", "-o", metavar="FILE", help="PNG, SVG or PDF. Default: MODEL-VIEW.png."),
    ] = None,
    start: Annotated[
        float | None, option(metavar="S", help="In seconds. Default: the recording's last part.")
    ] = None,
    duration: Annotated[float | None, option(metavar="S", help="In seconds.")] = None,
    exclude: options.Exclude = None,
    exclude_like: options.ExcludeLike = None,
    exclude_beat: options.ExcludeBeat = None,
    show: Annotated[bool, option("--show", help="Open a window too.")] = False,
    channels: options.Channels = None,
    rate: options.Rate = None,
) -> None:
    """Draw what a model found."""
    import matplotlib.pyplot as plt

    from lobekit.cli import drawing, terminal
    from lobekit.cli.excerpt import recent_rows
    from lobekit.cli.matching import open_for
    from lobekit.cli.origins import check_unnamed, origin_of
    from lobekit.picking import Picks

    exclusion = Picks(exclude, exclude_like, exclude_beat)
    model = lobekit.load(saved)
    if model._view and view not in (None, model._view):
        raise ValueError(f"{type(model).__name__} has no components to view; leave out --view")
    view = view or model._view or ("cleaning" if exclusion else "signals" if file else "mixing")
    origin = None
    if out is None:
        out, origin = Path(f"{saved.stem}-{view}.png"), origin_of(model.origin_ or saved, file)
        check_unnamed(out, origin)
    terminal.check_output(out, *filter(None, [saved, file]))
    if view == "mixing" or (view == "filters" and not file):
        figure = getattr(lobekit.plot, view)(model)
    elif file:
        recording = open_for(model, file, channels, rate)
        exclusion.impose(model, recent_rows(recording) if exclusion.needs_samples else None)
        figure = drawing.draw(model, recording, view, start, duration)
    else:
        raise ValueError(f"the {view} view needs a recording: give FILE after MODEL")
    drawing.save(figure, out, origin)
    print(f"Wrote {out}")
    if show:
        plt.show()
    plt.close(figure)
