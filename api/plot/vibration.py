"""A picture of what a vibration monitor makes of a recording."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lobekit.estimators.vibration import VibrationMonitor
from lobekit.plot import _literal
from lobekit.summary import channel_names

MOST_AXES = 6
FULL_COLOUR = 8  # spreads
MODE_COLOURS = ["C0", "C2", "C4", "C9", "C5", "C8", "C7", "C6"]  # red is kept for novel windows


def draw(model: VibrationMonitor, X: ArrayLike, origin: float = 0.0) -> Figure:
    """Each window's novelty, above the deviation of each band on each axis."""
    novelty, nearest, deviations = model.novelty(X), model.predict(X), model.deviations(X)
    if not len(novelty):
        raise ValueError(f"there is less than one window of {model.window:g} s to draw")
    times = origin + np.arange(len(novelty) + 1) * model.window_seconds_
    middles, novel = (times[1:] + times[:-1]) / 2, novelty > model.threshold_
    names, edges = channel_names(model)[:MOST_AXES], model.band_edges_
    figure, (top, *maps) = plt.subplots(
        1 + len(names),
        sharex=True,
        figsize=(10, 3 + 1.1 * len(names)),
        height_ratios=[2] + [1] * len(names),
        layout="constrained",
    )

    for mode in np.unique(nearest[~novel]):
        own, colour = (nearest == mode) & ~novel, MODE_COLOURS[mode % len(MODE_COLOURS)]
        top.plot(middles[own], novelty[own], ".", color=colour, markersize=3, label=f"mode {mode}")
    top.plot(middles[novel], novelty[novel], ".", color="C3", markersize=3, label="novel")
    top.axhline(model.threshold_, color="0.3", linewidth=0.8, label="threshold")
    top.set(title=f"{novel.sum():,} of {len(novel):,} windows are novel", ylabel="novelty")
    top.set_yscale("symlog", linthresh=1, linscale=0.5)
    top.set_ylim(0, 1.5 * max(novelty.max(), model.threshold_))
    top.yaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside lower center", ncols=6, frameon=False, markerscale=3)

    for axes, name, bands in zip(maps, names, deviations.transpose(1, 2, 0), strict=False):
        mesh = axes.pcolormesh(
            times, edges, bands, cmap="RdBu_r", vmin=-FULL_COLOUR, vmax=FULL_COLOUR, rasterized=True
        )
        axes.set(ylabel=_literal(f"{name} (Hz)"))
        if edges[-1] > 100 * edges[0]:
            axes.set_yscale("log")
    maps[-1].set(xlabel="time (s)")
    figure.colorbar(mesh, ax=maps, extend="both", label="deviation from the nearest mode (spreads)")
    return figure
