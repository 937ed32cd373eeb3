"""The picture of a FoetalMonitor."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from lobekit.estimators.foetal import FoetalMonitor
from lobekit.reference.beat_finder import BEAT
from lobekit.reference.hearts import GOOD
from lobekit.summary import channel_names, channel_units

CLOSE_UP = 5.0  # seconds
TRACE, MOTHER, BABY = "#37474f", "#c62828", "#1565c0"


def draw(model: FoetalMonitor, X: ArrayLike, origin: float = 0.0) -> Figure:
    """Both rates and the quality over a recording, below a close-up of its last beats.

    A copy of the model learns from `X` as it goes. `origin` is the time of the first row.
    """
    signals, named = model._replay(X), model.pipeline_.plan.named
    rate = model.sample_rate or 1

    def timed(name: str) -> tuple[NDArray, NDArray]:
        """A signal's values, at the times that they describe."""
        signal = named[name]
        first = signal.period - 1 + sum(each.stage.pause for each in signal.lineage)
        rows = np.arange(first, len(signals[name]), signal.period)
        rows = rows[rows >= signal.delay]
        return origin + (rows - signal.delay) / rate, signals[name][rows]

    time, report = timed("report")
    if not len(time):
        raise ValueError("the recording is shorter than the two seconds by which beats are late")
    beats = signals["report"][:, BEAT].nonzero()[0] - model.delay_
    lead = _clearest_lead(
        signals["residual"], beats + named["residual"].delay, named["residual"].period
    )
    figure, (before, after, rates, quality) = plt.subplots(
        4, figsize=(10, 8), height_ratios=[2, 2, 3, 1], layout="constrained"
    )

    name, unit = (
        text[lead].replace("$", r"\$") for text in (channel_names(model), channel_units(model))
    )
    for axes, trace, heart, colour, title in (
        (before, "channels", "mother", MOTHER, f"{name}, filtered, with the mother's beats"),
        (after, "residual", "report", BABY, "The same without the mother, with the baby's beats"),
    ):
        times, values = timed(trace)
        shown = (times > time[-1] - CLOSE_UP) & (times <= time[-1])
        axes.plot(times[shown], values[shown, lead], color=TRACE, linewidth=0.7)
        axes.set(xlim=(time[-1] - CLOSE_UP, time[-1]), ylabel=unit, title=title)
        times, values = timed(heart)
        for beat in times[(values[:, BEAT] > 0) & (times > time[-1] - CLOSE_UP)]:
            axes.axvline(beat, color=colour, alpha=0.2, linewidth=6, zorder=0)

    _, baby, mother, grade = report.T
    for values, colour, label in (baby, BABY, "baby"), (mother, MOTHER, "mother"):
        rates.plot(time, np.where(values > 0, values, np.nan), color=colour, label=label)
    rates.set(ylabel="beats a minute", ylim=(40, max(200, baby.max() + 10)), title="Heart rates")
    rates.legend(loc="upper right", ncols=2)
    rates.grid(axis="y", alpha=0.3)
    quality.sharex(rates)
    quality.plot(time, grade, color=BABY)
    quality.axhline(GOOD, color=TRACE, linestyle=":", linewidth=0.8)
    quality.set(xlabel="time (s)", ylabel="quality", ylim=(-0.05, 1.05))
    quality.margins(x=0)
    rates.margins(x=0)
    return figure


def _clearest_lead(residual: NDArray, beats: NDArray, period: int) -> int:
    """The lead in which the baby's beats stand out most."""
    power = residual**2
    near = np.clip(beats[:, None] + np.arange(-4 * period, 4 * period), 0, len(power) - 1)
    total = power.sum(axis=0)
    return int(np.argmax(power[near].sum(axis=(0, 1)) / np.where(total > 0, total, 1)))
