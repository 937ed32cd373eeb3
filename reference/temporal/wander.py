"""Error bars and tracking for the temporal learner, from the path that its outputs have taken.

An estimate is a sum of the steps that noise has made it take, each fading with the memory, so the
same sum of their squares is its variance. Steps are summed over an *epoch* first, since neighbours
are alike. Noise turns the outputs a new way in each epoch, and a moving mixture the same way.
"""

import numpy as np

from lobekit.reference.formats import Format, Values, clip, signed_div
from lobekit.reference.stage import Field, State

UNIT = 64  # times are signals, in units of so many samples
SCALE_BITS = 6  # variances are kept so much larger, or they would vanish in fixed point
SCALE = 2**SCALE_BITS

EPOCH = 1 / 6  # of the age, until it reaches the span
SPAN = 1024  # samples of white outputs, and up to five times as many of smooth ones
SHORTEST = 256  # samples: the epochs of a younger learner agree because it is still converging
CHANCE = 0.1  # the agreement between epochs that noise reaches, beside what few outputs add
HASTE = 40  # of the memory, 1 / (1 + HASTE excess^2) is kept for an excess over that
TRUSTED = 0.06  # radians: the mean error under which outputs count as converged
OLDEST = 1536


def fields(f: Format, k: int) -> list[Field]:
    return [
        *((name, f.real, (k, k)) for name in ("moved", "moved_before")),
        ("variance", f.real, (k,)),
        *((name, f.real, ()) for name in ("age", "epoch", "news", "agreement")),
    ]


def chance(k: int) -> float:
    return CHANCE + 0.8 / k


def span(f: Format, state: State) -> Values:
    k, news = len(state["variance"]), state["news"]
    return f.div(f.signal(max(SPAN, 64 * k) / UNIT), news)


def grow_older(f: Format, state: State, time: Values) -> None:
    state["age"] = min(f.wide(state["age"]) + time, f.signal(OLDEST))
    state["epoch"] += time


def ends_epoch(f: Format, state: State) -> bool:
    """Whether each output closes an epoch at its turn in this round."""
    return bool(state["epoch"] > min(f.mul(f.wide(state["age"]), f.signal(EPOCH)), span(f, state)))


def close_epoch(f: Format, state: State, i: int) -> Values:
    """Returns the share of output i's memory that still describes the mixture."""
    now, before = clip(f.wide(state["moved"][i]), f.signal(1)), f.wide(state["moved_before"][i])
    state["moved_before"][i], state["moved"][i] = now, 0
    square, epoch = f.dot(now, now, SCALE_BITS), f.wide(state["epoch"])
    kept = f.ratio(state["memory"][i], state["memory"][i] + epoch)
    variance = f.scale(f.scale(f.wide(state["variance"][i]), kept), kept)
    state["variance"][i] = min(variance + square, f.signal(SCALE))

    usual = f.shift(square, -1) + f.dot(before, before, SCALE_BITS - 1)
    if usual > 0:
        alike = signed_div(f, f.dot(now, before, SCALE_BITS), usual)
        state["agreement"] += f.scale(alike - f.wide(state["agreement"]), f.rate(0.5 / len(now)))
    excess = f.wide(state["agreement"]) - f.signal(chance(len(now)))
    if excess <= 0 or epoch < f.signal(SHORTEST / UNIT):
        return f.signal(1)
    return f.div(f.signal(1), f.signal(1) + f.mul(f.mul(excess, excess), f.signal(HASTE)))


def error(f: Format, state: State) -> Values:
    """Half the root of the variance, which is what mixtures with known sources bear out."""
    return np.array([f.shift(f.sqrt(v), -SCALE_BITS // 2 - 1) for v in state["variance"]])
