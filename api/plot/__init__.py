"""Pictures of what a model found. Each function returns a Matplotlib figure.

`X` holds samples in rows, as for `fit`. Names, units and the rate come from the model.
Times are in seconds, or in samples for a model without a rate.
"""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from lobekit.estimators.auto_cleaner import AutoCleaner
from lobekit.estimators.estimator import Estimator
from lobekit.estimators.exclusion import Exclude
from lobekit.estimators.learner import Learner
from lobekit.summary import channel_names, channel_units, spectrum

MOST_TRACES = 32
TINY = 1e-300  # divides in place of zero, for a flat channel or a blank model
INPUT, COMPONENT, FAINT = "#37474f", "#1565c0", "#ef9a9a"


def signals(
    model: Learner,
    X: ArrayLike,
    start: float | None = None,
    duration: float | None = None,
    *,
    origin: float = 0.0,
) -> Figure:
    """The filtered, centred inputs beside the components, by default over the last ten seconds.

    `origin` is the time of the first row of `X`.
    """
    inputs, components = model.condition(X), _components(model, X)
    rows, time = _window(model, len(inputs), start, duration, origin)
    figure, (left, right) = _figure(11, _stack_height(inputs, components), ncols=2, sharex=True)
    _stack(left, time, [(inputs[rows], INPUT)], channel_names(model), channel_units(model))
    count = components.shape[1]
    names = [f"component {i}" for i in range(count)]
    _stack(right, time, [(components[rows], COMPONENT)], names, ["a.u."] * count)
    left.set(title=_title("Inputs, conditioned", inputs.shape[1]), xlabel=_time_label(model))
    right.set(title=_title("Components", count), xlabel=_time_label(model))
    return figure


def cleaning(
    model: Learner | AutoCleaner,
    X: ArrayLike,
    exclude: Exclude = None,
    start: float | None = None,
    duration: float | None = None,
    *,
    origin: float = 0.0,
) -> Figure:
    """Each channel before and after cleaning. A learner removes `exclude`, or its own list."""
    if isinstance(model, AutoCleaner):
        title, after = "Artefacts removed", model.transform(X)
    elif (exclude := model.exclude if exclude is None else exclude) is not None:
        title = f"Components removed: {', '.join(map(str, exclude)) or 'none'}"
        after = model.clean(X, exclude)
    else:
        raise ValueError("say which components to remove, with exclude (--exclude)")
    before = model.condition(X)
    rows, time = _window(model, len(before), start, duration, origin)
    figure, axes = _figure(10, _stack_height(before))
    layers = [(before[rows], FAINT), (after[rows], INPUT)]
    _stack(axes, time, layers, channel_names(model), channel_units(model))
    axes.set(title=_title(title, before.shape[1]), xlabel=_time_label(model))
    figure.legend(axes.lines[:2], ["before", "after"], loc="outside upper right", ncols=2)
    return figure


def spectra(model: Learner, X: ArrayLike) -> Figure:
    """Power spectra of the inputs, as recorded, and of the components."""
    figure, panels = _figure(11, 4.5, ncols=2, sharex=True)
    units = set(channel_units(model))
    unit = (units.pop() if len(units) == 1 else "") or "input unit"
    per = "Hz" if model.sample_rate else "(cycle/sample)"
    components = _components(model, X)
    sides = [
        ("Inputs, as recorded", np.asarray(X, dtype=float), channel_names(model), unit),
        ("Components", components, [str(i) for i in range(components.shape[1])], "a.u."),
    ]
    for axes, (title, data, names, unit) in zip(panels, sides, strict=True):
        frequencies, power = spectrum(data[:, :10], model.sample_rate)
        lines = axes.semilogy(frequencies, power, linewidth=0.9)
        axes.legend(lines, map(_literal, names[:10]), fontsize="small", ncols=2)
        axes.set(
            title=_title(title, len(names), 10),
            xlabel=f"frequency ({'Hz' if model.sample_rate else 'cycles/sample'})",
            ylabel=_literal(f"power density ({unit}²/{per})"),
            xlim=(0, frequencies[-1]),
        )
    return figure


def mixing(model: Learner) -> Figure:
    """How strongly each component appears in each channel.

    With MNE installed, channels that are named for standard electrode sites give scalp maps.
    """
    weights = model.mixing_ / np.abs(model.mixing_).max(axis=0).clip(TINY)
    if model.channels_ and find_spec("mne"):
        from lobekit.plot import scalp

        if sites := scalp.sites(model.channels_):
            return scalp.maps(weights, sites)
    channels, count = weights.shape
    figure, axes = _figure(min(4 + 0.4 * count, 12), min(2 + 0.3 * channels, 10))
    image = axes.imshow(weights, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    axes.set(title="Mixing weights", xlabel="component", ylabel="channel")
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
    if channels <= MOST_TRACES:
        axes.set_yticks(range(channels), map(_literal, channel_names(model)))
    figure.colorbar(image, label="weight / component's largest")
    return figure


def convergence(model: Learner, X: ArrayLike) -> Figure:
    """Learn `X` afresh, and show how far each component is from where it ends."""
    data = np.asarray(X)
    learner = clone(model.excluding(None))
    if model.dtype == "fixed":
        learner.set_params(full_scale=model.full_scale_)
    chunks = np.array_split(data, min(200, len(data)))
    history = np.array([learner.partial_fit(chunk).components_.copy() for chunk in chunks])
    # In the final components' own coordinates the angle does not depend on the channels' scales.
    gains = history @ learner.mixing_
    gains /= np.linalg.norm(gains, axis=2, keepdims=True).clip(TINY)
    angles = np.arccos(abs((gains[:-1] * gains[-1]).sum(axis=2)).clip(max=1))
    time = np.cumsum([len(chunk) for chunk in chunks[:-1]]) / (model.sample_rate or 1)
    figure, axes = _figure(8, 4.5)
    each = axes.semilogy(time, angles, color=COMPONENT, alpha=0.35, linewidth=0.8)
    mean = axes.semilogy(time, angles.mean(axis=1), color="black")
    axes.legend([each[0], mean[0]], ["each component", "mean"])
    axes.set(title="Convergence", xlabel=_time_label(model), ylim=(1e-3, 2))
    axes.set(ylabel="angle to the final component (rad)")
    return figure


def lobes(model: Learner, X: ArrayLike, channels: tuple[int, int] = (0, 1)) -> Figure:
    """Two channels against each other, coloured by the strongest component, with its direction."""
    if model.n_features_in_ < 2:
        raise ValueError("a plot of lobes needs at least two channels")
    inputs = model.condition(X)
    every = slice(None, None, math.ceil(len(inputs) / 10_000))
    points, winners = inputs[every][:, channels], _winners(model, X)[every]
    colours = plt.get_cmap("tab10")
    figure, axes = _figure(6.5, 6)
    axes.scatter(*points.T, s=3, color=colours(winners % 10), alpha=0.35, linewidths=0)
    reach = np.percentile(np.abs(points), 99.9, axis=0).clip(TINY)
    directions = _features(model)[:, list(channels)]
    tips = directions / np.linalg.norm(directions / reach, axis=1, keepdims=True).clip(TINY)
    for index, tip in enumerate(tips):
        colour = colours(index % 10)
        axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 2})
        axes.text(*(1.07 * tip), str(index), color=colour, weight="bold", ha="center", va="center")
    names, units = channel_names(model), channel_units(model)
    x, y = (_literal(f"{names[i]} ({units[i] or 'input units'})") for i in channels)
    axes.set(title="Lobes", xlabel=x, ylabel=y)
    axes.set(xlim=(-1.2 * reach[0], 1.2 * reach[0]), ylim=(-1.2 * reach[1], 1.2 * reach[1]))
    return figure


def filters(
    model: Learner, X: ArrayLike | None = None, shape: tuple[int, int] | None = None
) -> Figure:
    """The features of a model of image patches as a mosaic; given `X`, the most hit come first."""
    count, inputs = model.components_.shape
    height, width = shape or (math.isqrt(inputs),) * 2
    if height * width != inputs:
        raise ValueError(f"{inputs} inputs are not patches of {height} by {width} pixels")
    order = np.arange(count) if X is None else np.argsort(-_hits(model, X), kind="stable")
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    tiles = np.full((rows * columns, height + 1, width + 1), np.nan)
    for tile, feature in zip(tiles, _features(model)[order], strict=False):
        tile[:-1, :-1] = feature.reshape(height, width) / (np.abs(feature).max() or 1)
    mosaic = tiles.reshape(rows, columns, height + 1, -1).swapaxes(1, 2)
    figure, axes = _figure(8, 7.2)
    image = axes.imshow(mosaic.reshape(rows * (height + 1), -1), cmap="gray", vmin=-1, vmax=1)
    ordering = "" if X is None else ", most hit first"
    axes.set_title(f"{count} features of {height} × {width} pixels{ordering}")
    axes.set_axis_off()
    figure.colorbar(image, label="weight / feature's largest", shrink=0.6)
    return figure


def hits(model: Learner, X: ArrayLike) -> Figure:
    """The share of samples for which each component responds most strongly."""
    counts = _hits(model, X)
    figure, axes = _figure(8, 4)
    axes.bar(range(len(counts)), 100 * counts / counts.sum(), color=COMPONENT)
    axes.axhline(100 / len(counts), color=INPUT, linestyle="--", label="equal shares")
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
    axes.set(title="Hits", xlabel="component", ylabel="samples won (%)")
    axes.legend()
    return figure


def _components(model: Learner, X: ArrayLike) -> NDArray:
    return np.asarray(model.excluding(None).transform(X))


def _features(model: Learner) -> NDArray:
    """(c, d): each component's direction in white space, taken back to the input's.

    `mixing_` would do for orthogonal components, but the inverse of overlapping lobes is noise.
    """
    if not hasattr(model, "whitening_"):
        return model.components_
    colouring = np.linalg.pinv(model.whitening_)
    return model.components_ @ colouring @ colouring.T


def _winners(model: Learner, X: ArrayLike) -> NDArray:
    if hasattr(model, "predict"):
        return model.excluding(None).predict(X)
    return np.abs(_components(model, X)).argmax(axis=1)


def _hits(model: Learner, X: ArrayLike) -> NDArray:
    return np.bincount(_winners(model, X), minlength=len(model.components_))


def _figure(width: float, height: float, **layout: Any) -> tuple[Figure, Any]:
    return plt.subplots(figsize=(width, height), layout="constrained", **layout)


def _window(
    model: Estimator, length: int, start: float | None, duration: float | None, origin: float
) -> tuple[slice, NDArray]:
    """The rows to draw, and their times."""
    rate = model.sample_rate or 1
    count = max(2, round((duration or default_duration(model)) * rate))
    first = max(0, length - count) if start is None else round((start - origin) * rate)
    if not 0 <= first < length:
        raise ValueError(f"the start, {start:g}, is outside the recording")
    last = min(first + count, length)
    return slice(first, last), origin + np.arange(first, last) / rate


def default_duration(model: Estimator) -> float:
    """Ten seconds, or 2,000 samples for a model without a rate."""
    return 10 if model.sample_rate else 2000


def _stack(
    axes: Axes,
    time: NDArray,
    layers: Sequence[tuple[NDArray, str]],
    names: Sequence[str],
    units: Sequence[str],
) -> None:
    """One row a channel, each scaled to the first layer's peak, which its label gives."""
    labels = []
    for row, (name, unit) in enumerate(zip(names[:MOST_TRACES], units, strict=False)):
        first = layers[0][0][:, row]
        centre = np.median(first)
        peak = np.abs(first - centre).max()
        for data, colour in layers:
            trace = (data[:, row] - centre) / (2 * peak or 1)
            axes.plot(time, trace - row, color=colour, linewidth=0.7)
        labels.append(_literal(f"{name}\n±{float(f'{peak:.2g}'):g} {unit}".strip()))
    axes.set_yticks(-np.arange(len(labels)), labels, fontsize="small")
    axes.set_ylim(0.4 - len(labels), 0.6)
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)


def _stack_height(*sides: NDArray) -> float:
    traces = min(max(side.shape[1] for side in sides), MOST_TRACES)
    return max(1.2 + 0.45 * traces, min(1.2 + 0.9 * traces, 6))


def _title(title: str, count: int, most: int = MOST_TRACES) -> str:
    return title if count <= most else f"{title} (first {most} of {count})"


def _time_label(model: Estimator) -> str:
    return "time (s)" if model.sample_rate else "time (samples)"


def _literal(text: str) -> str:
    """Keep Matplotlib from reading a channel's name as mathematics."""
    return text.replace("$", r"\$")
