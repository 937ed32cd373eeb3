"""Learns the modes of a feature vector without labels, as lobes with a centre and a spread."""

from dataclasses import dataclass
from math import pi, sqrt
from typing import Any

import numpy as np

from lobekit.reference.formats import Format, Values, ceil_log2, clip
from lobekit.reference.stage import Field, Stage, State, Verdict

# A lobe's hits
ESTABLISHED = 16  # from here it counts as normal
MATURE = 64  # from here the lesson may end in its mode
MOST_HITS = 2**16
PRIOR_HITS = 8  # what its first spread and component count for

# Distances: mean squares of deviations, in spreads
GATE = 15  # standard deviations of a normal distance, beyond which a window is of another mode
MISFIT = 1.75  # a lobe whose recent windows lie further off no longer describes them
FAR = 1025  # further than any

# In spreads
MEAN_MAGNITUDE = sqrt(2 / pi)  # of Gaussian noise
LARGEST_DEVIATION = 32
LARGEST_NOISE = 4  # the most that one window counts for in a spread
FIRST_COMPONENT = 0.5  # in every feature: at first a mode is taken to swell and fade as a whole
LARGEST_COMPONENT = 8
REACH = 3  # how far a lobe extends along its component

MOST_CROWDING = 512
EVICTION = 8  # crowding from one evicted lobe; each window that finds a lobe takes one away
DOUBLING = 32  # crowding that doubles a new lobe's spread

FINAL_STEPS = 2  # of a window, after its last slice: one ranks the lobes, and one gives the result
LONGEST_LESSON = 2**30
MOST_LOBES = 64
DISTANCE, LOBE, LEARNING, DEVIATIONS = range(4)  # where each lies in the signal


@dataclass(frozen=True)
class Modes(Stage):
    """Places each window's features among the lobes, and learns from it during a lesson.

    A lobe is a Gaussian of one factor: x = centre + spread * (along * component + noise). The
    component holds what the features do together, as when a machine's load varies. It gives the
    distance to the nearest established lobe, that lobe or -1, whether it is learning, and each
    feature's deviation. Later stages learn only from windows that fit an established lobe.

    So that no step is long, it takes in one slice of the features at each step near a window's
    end, and moves the winner by one slice in each of the next window's first steps. A window must
    have time for both. Features lie within 512 of each other, and `least_spread` is at least 1/2.
    """

    lobes: int
    lesson: int  # the windows that it learns from when it starts blank
    first_spread: float
    least_spread: float
    length: int = 1
    slices: int = 1

    kind = "modes"

    def __post_init__(self) -> None:
        if not 2 <= self.lobes <= MOST_LOBES:
            raise ValueError(f"there must be 2 to {MOST_LOBES} lobes, got {self.lobes}")
        _check_lesson(self.lesson)

    @property
    def outputs(self) -> int:
        return DEVIATIONS + self.inputs

    @property
    def window(self) -> int:
        return self.length

    @property
    def gate(self) -> float:
        return 1 + GATE * sqrt(2 / self.inputs)

    def headroom(self, f: Format) -> int:
        """Sums over the features are divided by 2**this."""
        return ceil_log2(self.inputs) if f.fixed else 0

    def fields(self, f: Format) -> list[Field]:
        each = (self.lobes,)
        return [
            *((name, np.int32, ()) for name in ("phase", "begun", "windows_left", "crowding")),
            *((name, np.int32, ()) for name in ("winner", "heir", "slices_left")),
            *((name, np.int32, ()) for name in ("nearest", "runner_up", "nearest_young", "spare")),
            ("features", f.real, (self.inputs,)),
            *((name, np.int32, each) for name in ("hits", "neighbour")),
            *((name, f.real, each) for name in ("gap", "misfit", "distance", "along", "power")),
            ("sums", f.real, (self.lobes, 2)),
            *((name, f.real, (*each, self.inputs)) for name in ("centre", "scale", "component")),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        if state["slices_left"]:
            self._learn_slice(f, state)
        phase = int(state["phase"])
        state["phase"] = (phase + 1) % self.length
        final = FINAL_STEPS if self.length > 1 else 0
        if 0 <= (step := phase + final + self.slices - self.length) < self.slices:
            self._add_pairs(f, state, x, step)
        if phase == self.length - max(final, 1):
            for used in np.flatnonzero(state["hits"]):
                self._measure(f, state, used)
            state["sums"] = 0
            _rank(state)
        if state["phase"]:
            return None

        y, lobe = f.wide(np.zeros(self.outputs)), int(state["nearest"])
        y[:DEVIATIONS] = f.signal(FAR), lobe, not self.converged(f, state)
        if lobe >= 0:
            explained = f.mul(f.wide(state["component"][lobe]), f.wide(state["along"][lobe]))
            y[DISTANCE] = state["distance"][lobe]
            y[DEVIATIONS:] = _standardised(f, state, lobe, x) - explained
        return y

    def _slice(self, number: int) -> slice:
        size = self.inputs // self.slices
        return slice(number * size, (number + 1) * size)

    def _pairs_before(self, step: int) -> int:
        """Of a slice and a lobe. The pace triples, as the stage before has ever less to do."""
        return self.lobes * step * (step + self.slices) // (2 * self.slices)

    def _add_pairs(self, f: Format, state: State, x: Values, step: int) -> None:
        state["features"][self._slice(step)], shift = x[self._slice(step)], -self.headroom(f)
        for pair in range(self._pairs_before(step), self._pairs_before(step + 1)):
            part, lobe = self._slice(pair // self.lobes), pair % self.lobes
            if state["hits"][lobe]:
                z = clip(_standardised(f, state, lobe, x)[part], f.signal(LARGEST_DEVIATION))
                a = f.wide(state["component"][lobe, part])
                state["sums"][lobe] += [f.dot(z, z, shift), f.dot(z, a, shift)]

    def _measure(self, f: Format, state: State, lobe: Any) -> None:
        """The least of |z - along * a|^2 + along^2 within reach, for each feature."""
        zz, za = f.wide(state["sums"][lobe])
        aa = f.wide(state["power"][lobe]) + f.signal(2.0 ** -self.headroom(f))
        along = min(f.div(abs(za), aa), f.signal(REACH))
        rest = zz - f.mul(abs(za) + (abs(za) - f.mul(aa, along)), along)
        state["along"][lobe] = -along if za < 0 else along
        state["distance"][lobe] = f.mul(rest, f.signal(2 ** self.headroom(f) / self.inputs))

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        if self.converged(f, state):
            return Verdict.HOLD
        distance, misfit, gate = state["distance"], state["misfit"], f.signal(self.gate)
        lobe, fits = int(y[LOBE]), False
        if y[DISTANCE] < gate:
            misfit[lobe] += f.shift(distance[lobe] - misfit[lobe], -3)
            fits = min(distance[lobe], misfit[lobe]) < f.signal(MISFIT)
        if not fits:
            lobe = int(state["nearest_young"])
        state["heir"] = -1
        if lobe >= 0 and distance[lobe] < gate:
            _count_hit(f, state, lobe)
        else:
            lobe = _vacate(f, state)
            state["hits"][lobe], misfit[lobe] = 1, 0
        state["winner"], state["slices_left"], state["power"][lobe] = lobe, self.slices, 0

        # The lesson's last window repeats until the mode that it is in has been learned.
        left, young = self._windows_left(state), 1 < state["hits"][lobe] < MATURE
        state["begun"], state["windows_left"] = 1, 1 if left == 1 and young else left - 1
        return Verdict.TRUST if fits else Verdict.HOLD

    def _learn_slice(self, f: Format, state: State) -> None:
        state["slices_left"] -= 1
        lobe, part = int(state["winner"]), self._slice(int(state["slices_left"]))
        if state["heir"] >= 0:
            _merge(f, state, lobe, int(state["heir"]), part)
        (self._start if state["hits"][lobe] == 1 else self._update)(f, state, lobe, part)
        a = f.wide(state["component"][lobe, part])
        state["power"][lobe] += f.dot(a, a, -self.headroom(f))

    def _start(self, f: Format, state: State, lobe: int, part: slice) -> None:
        """Where lobes are evicted before they are established, new ones start wider."""
        share = f.div(f.wide(DOUBLING), f.wide(DOUBLING + state["crowding"]))
        state["centre"][lobe, part] = state["features"][part]
        state["scale"][lobe, part] = f.mul(share, f.signal(1 / self.first_spread))
        state["component"][lobe, part] = f.signal(FIRST_COMPONENT)

    def _update(self, f: Format, state: State, lobe: int, part: slice) -> None:
        """The centre is a plain mean. The rest are amnesic, and so forget their first values."""
        hits, along = state["hits"][lobe], f.wide(state["along"][lobe])
        plain = f.ratio(f.wide(1), f.wide(hits))
        weight = f.ratio(f.wide(2), f.wide(hits + PRIOR_HITS))
        pull = f.mul(weight, f.signal(1 / MEAN_MAGNITUDE))
        centre, scale, a = (f.wide(state[n][lobe, part]) for n in ("centre", "scale", "component"))

        offset = state["features"][part] - centre
        z = clip(f.mul(offset, scale), f.signal(LARGEST_DEVIATION))
        noise = np.minimum(abs(z - f.mul(a, along)), f.signal(LARGEST_NOISE))
        scale -= f.mul(scale, f.scale(noise - f.signal(MEAN_MAGNITUDE), pull))
        a += f.scale(f.mul(z, along) - a, weight)
        state["centre"][lobe, part] = centre + f.scale(offset, plain)
        state["scale"][lobe, part] = np.minimum(scale, f.signal(1 / self.least_spread))
        state["component"][lobe, part] = clip(a, f.signal(LARGEST_COMPONENT))

    def accept(self, f: Format, state: State, windows: int) -> None:
        """Make the next so many windows a lesson. Old lobes take only those that fit well."""
        _check_lesson(windows)
        state["begun"], state["windows_left"], state["misfit"] = 1, windows, f.signal(self.gate)

    def _windows_left(self, state: State) -> int:
        return int(state["windows_left"]) if state["begun"] else self.lesson

    def converged(self, f: Format, state: State) -> bool:
        return not self._windows_left(state)

    def restart(self, f: Format, state: State) -> None:
        state["phase"], state["sums"] = 0, 0

    def unit(self, f: Format, input_unit: Any) -> Any:
        units = np.full(self.outputs, f.signal_unit)
        units[[LOBE, LEARNING]] = 1
        return units


def _standardised(f: Format, state: State, lobe: Any, x: Values) -> Values:
    return f.mul(x - state["centre"][lobe], f.wide(state["scale"][lobe]))


def _rank(state: State) -> None:
    """The two nearest established lobes and the nearest younger one, each -1 if there is none.

    The spare lobe is a free one, or else the least used, or else the most like its neighbour.
    """
    hits, order = state["hits"], np.argsort(state["distance"], kind="stable")
    state["nearest"], state["runner_up"] = [*order[hits[order] >= ESTABLISHED], -1, -1][:2]
    state["nearest_young"] = next((j for j in order if 0 < hits[j] < ESTABLISHED), -1)
    state["spare"] = np.argmin(hits if hits.min() < ESTABLISHED else state["gap"])


def _count_hit(f: Format, state: State, lobe: int) -> None:
    """Notes, too, which established lobe would have been the next best."""
    state["hits"][lobe] = min(state["hits"][lobe] + 1, MOST_HITS)
    neighbour = state["runner_up" if lobe == state["nearest"] else "nearest"]
    state["neighbour"][lobe] = neighbour
    state["gap"][lobe] = state["distance"][neighbour] if neighbour >= 0 else f.signal(FAR)
    state["crowding"] = max(state["crowding"] - 1, 0)


def _vacate(f: Format, state: State) -> int:
    """Gives up the spare lobe. An established one is merged into its neighbour."""
    hits, neighbour, lobe = state["hits"], state["neighbour"], int(state["spare"])
    if hits[lobe] >= ESTABLISHED:
        state["heir"] = heir = neighbour[lobe]
        hits[heir] = min(hits[heir] + hits[lobe], MOST_HITS)
        state["gap"][heir], neighbour[neighbour == lobe] = f.signal(FAR), heir
    elif hits[lobe]:
        state["crowding"] = min(state["crowding"] + EVICTION, MOST_CROWDING)
    return lobe


def _merge(f: Format, state: State, lobe: int, heir: int, part: slice) -> None:
    """Moves the heir halfway to the lobe, and adds that much to the larger of their spreads."""
    centres, scales = (f.wide(state[name][[lobe, heir], part]) for name in ("centre", "scale"))
    half, scale = f.shift(centres[0] - centres[1], -1), scales.min(axis=0)
    widening = f.signal(1) + f.mul(abs(half), scale)
    state["centre"][heir, part] += half
    state["scale"][heir, part] = list(map(f.div, scale, widening, strict=True))


def _check_lesson(windows: int) -> None:
    if not (isinstance(windows, int | np.integer) and 0 <= windows <= LONGEST_LESSON):
        raise ValueError(
            f"the windows to learn from must be a whole number from 0 to {LONGEST_LESSON:,}, "
            f"got {windows!r}"
        )
