"""Infomax by the natural gradient, W += rate (I - score(u) u') W, for white input."""

from dataclasses import dataclass
from functools import cache, partial
from math import pi

import numpy as np

from lobekit.reference import tracking
from lobekit.reference.formats import RATE_BITS, SIGNAL_BITS, Format, Values, clip
from lobekit.reference.stage import Field, State, Verdict
from lobekit.reference.unmixer import COLUMN_BITS, Unmixer

REACH = 8  # a score's table runs from -REACH to REACH standard deviations, and is level beyond
KNOT_BITS = 3
KNOTS = 2 * REACH * 2**KNOT_BITS + 1
SCORE_LIMIT = 32
MAX_BLOCK = 1024

COOLING = 4  # the rate is this over a count of samples
SHAPE_BITS = 10  # an output's shape is judged over 2**this samples
GAUSSIAN_SHAPE = 2 / pi  # E|u|^2 / E u^2; less for a peaked source, more for a flat one
SHAPE_MARGIN = 0.04
ALIVE = 1 / 16  # the least power of an output that has a shape
EPOCH = 4096  # samples over which the gradient's drift is summed
DRIFT_BITS = 9
CUT_BITS, DEEPEST_CUT = 3, 7 / 8  # epochs are long, so a lag cuts the age 2**CUT_BITS times as much
LONGEST_STEP = 0.5  # of a block, as a sum of squares
LEAST_NOISE = 0.25  # a quarter of a pair's gradient's variance, for independent samples
FIRST_NOISE = 2  # what is assumed until epochs have shown it
MOST_DRIFT = 512  # keeps the sum of two in range
DOUBT = 0.03  # of a curvature
TRUSTED = 0.15  # radians
GAIN_BITS = 3  # white input needs no gain above 2**this


@dataclass(frozen=True)
class Infomax(Unmixer):
    """The score is a table, so one stage serves every transfer function and every noise.

    With a `flat_score` it is extended infomax: outputs flatter than a Gaussian use that instead.
    """

    score: tuple[float, ...]
    flat_score: tuple[float, ...] | None = None
    block: int = 1
    scale: float = 1  # the paper's u for an output of one; the tables already allow for it

    kind = "infomax"

    def __post_init__(self) -> None:
        if not 1 <= self.block <= MAX_BLOCK:
            raise ValueError(f"a block holds 1 to {MAX_BLOCK} samples, got {self.block}")
        for table in (self.score, self.flat_score or self.score):
            if len(table) != KNOTS or not np.abs(table).max() <= SCORE_LIMIT:
                raise ValueError(f"a score is {KNOTS} values within {SCORE_LIMIT} of zero")

    @property
    def start(self) -> int:
        """The count that gives the first rate: about 0.15 / k, and at most 0.4 for a block."""
        return max(27 * self.inputs + 20, 10 * self.block)

    @property
    def hold(self) -> int:
        """The samples for which the rate stays high. Cooling sooner freezes W at a saddle."""
        k = self.inputs
        return max(max(600, 24 * k) * k + 400, 100 * self.block)

    @property
    def oldest(self) -> int:
        """The age at which cooling stops, so that a drifting mixture is still followed."""
        return self.hold + max(45_000, 150 * self.start)

    @property
    def sensitivities(self) -> tuple[float, float]:
        """How the curvature grows with the shape of a peaked output, and of a flat one."""
        return _sensitivity(self.score, False), _sensitivity(self.flat_score or self.score, True)

    @property
    def drift_to_noise(self) -> float:
        """From the detector's squared drifts to the variance of one pair's gradient, over four."""
        probed = tracking.probed(self.inputs)
        stored = 2 ** (tracking.BOOST_BITS + 1) * EPOCH / (4 * 2**DRIFT_BITS) ** 2
        return 1 / (4 * stored * max(probed * (probed - 1), 2))

    def fields(self, f: Format) -> list[Field]:
        k = self.inputs
        fields = super().fields(f) + [(name, f.real, (k,)) for name in ("sizes", "powers")]
        fields += [*tracking.fields(f, k), ("assumed", f.real, ())]
        if self.block > 1:
            fields += [("gradient", f.real, (k, k)), ("gathered", np.uint32, ())]
        return fields + [(name, np.uint32, ()) for name in ("age", "tick", "started")]

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        if not state["started"]:
            self._begin(f, state)
            return Verdict.HOLD
        u, power, loud = self.tame(f, y)
        u = clip(u, f.signal(REACH))
        flat = self._judge(f, state, u)
        score = _look_up(f, self.score, u)
        if self.flat_score:
            score = np.where(flat, _look_up(f, self.flat_score, u), score)
        self._follow(f, state, score, u)

        count = self.start + max(int(state["age"]) - self.hold, 0)
        rate = f.ratio(f.wide(COOLING * self.block), f.wide(count))
        if self.block == 1:
            # 1 + power / 4 bounds the outputs' RMS, so no sample can take a large step.
            reach = f.mul(f.scale(f.signal(1) + f.shift(power, -2), rate), f.signal(self.inputs))
            rate = f.div(rate, f.signal(1) + f.mul(reach, abs(score).max()))
            self.update(f, state, rate, [(f.mul(-rate, score), u)])
            self._tend(f, state, x, loud)
        elif self._gather(f, state, score, u):
            self._apply(f, state, rate)
            for _ in range(self.inputs):
                self._tend(f, state, x, loud)
        return Verdict.TRUST

    def reopen(self, f: Format, state: State) -> None:
        state["age"] = 0

    def uncertainty(self, f: Format, state: State) -> Values:
        """Each pair of outputs wanders by rate noise / curvature, in squared radians."""
        k, powers = self.inputs, f.wide(state["powers"])
        if state["age"] <= self.hold:
            return f.wide([f.signal(1)] * k)
        seen = f.scale(f.wide(state["same"]) + state["other"], f.rate(self.drift_to_noise))
        rate = f.ratio(f.wide(COOLING), f.wide(self.start + int(state["age"]) - self.hold))
        noise = f.scale(max(seen + state["assumed"], f.signal(LEAST_NOISE)), rate)
        alive = np.flatnonzero(powers > f.signal(ALIVE)).tolist()
        curvatures, errors = {i: self._curvature(f, state, i) for i in alive}, f.wide([0] * k)
        for i in alive:
            pairs = (curvatures[i] + curvatures[j] for j in alive if j != i)
            terms = [f.div(noise, pair) if pair > noise else f.signal(1) for pair in pairs]
            errors[i] = f.sqrt(min(f.sum(f.wide([0, *terms])), f.signal(1)))
        return errors

    def _curvature(self, f: Format, state: State, i: int) -> Values:
        """E score'(u) - 1, judged from the output's shape, less what chance could give."""
        size, (peaked, flat) = f.wide(state["sizes"][i]), self.sensitivities
        excess = f.div(f.mul(size, size), state["powers"][i]) - f.signal(GAUSSIAN_SHAPE)
        return f.mul(excess, f.signal(flat if excess > 0 else peaked)) - f.signal(DOUBT)

    def converged(self, f: Format, state: State) -> bool:
        return bool(self.uncertainty(f, state).max() < f.signal(TRUSTED))

    def adopt(self, f: Format, state: State, matrix: Values, u: Values, noise: float) -> None:
        """Take over the W that is best for a recording, given its outputs in rows."""
        self.set_matrix(f, state, matrix)
        state["sizes"][: len(u)] = abs(u).mean(axis=1) * f.signal_unit
        state["powers"][: len(u)] = np.linalg.norm(matrix[: len(u)], axis=1) ** 2 * f.signal_unit
        state["same"] = state["other"] = f.signal(min(noise / self.drift_to_noise / 8, MOST_DRIFT))
        # A batch of n samples leaves about the error that 2 n leave when they come one by one.
        state["age"] = min(self.hold + max(2 * u.shape[1] - self.start, 1), self.oldest)
        state["started"] = 1

    def _begin(self, f: Format, state: State) -> None:
        """W = I, with outputs taken to be Gaussian."""
        np.fill_diagonal(state["columns"], 2**COLUMN_BITS if f.fixed else 1)
        state["gains"] = self.level_bits - SIGNAL_BITS if f.fixed else 1
        state["sizes"], state["powers"] = f.signal(GAUSSIAN_SHAPE**0.5), f.signal(1)
        state["assumed"] = f.signal(FIRST_NOISE)
        state["started"] = 1

    def _judge(self, f: Format, state: State, u: Values) -> Values:
        """Which outputs are flat. Age counts only while some output is clearly not Gaussian."""
        sizes, powers = f.wide(state["sizes"]), f.wide(state["powers"])
        state["sizes"] = sizes = sizes + f.shift(abs(u) - sizes, -SHAPE_BITS)
        state["powers"] = powers = powers + f.shift(f.mul(u, u) - powers, -SHAPE_BITS)
        excess = f.mul(sizes, sizes) - f.scale(powers, f.rate(GAUSSIAN_SHAPE))
        alive = powers > f.signal(ALIVE)
        shaped = (alive & (abs(excess) > f.scale(powers, f.rate(SHAPE_MARGIN)))).any()
        age = min(int(state["age"]), self.oldest)
        state["age"] = age + 1 if shaped else age - (age >> SHAPE_BITS)
        return excess > 0

    def _follow(self, f: Format, state: State, score: Values, u: Values) -> None:
        """Grow younger if the gradient keeps pointing the same way: W lags the sources."""
        probed = len(state["drift"])
        quarters = f.shift(u[:probed], -2)
        others = clip(f.sum(quarters) - quarters, f.signal(REACH / 2))
        state["drift"] += f.shift(f.mul(score[:probed], others), -DRIFT_BITS)
        state["tick"] = (int(state["tick"]) + 1) % EPOCH
        if not state["tick"]:
            state["assumed"] -= f.shift(f.wide(state["assumed"]), -tracking.SMOOTHING_BITS)
            cooled = max(int(state["age"]) - self.hold, 0)
            lag = min(f.shift(tracking.lag(f, state), CUT_BITS), f.signal(DEEPEST_CUT))
            state["age"] -= int(f.mul(f.wide(cooled), lag))

    def _gather(self, f: Format, state: State, score: Values, u: Values) -> bool:
        """Add this sample to the block's mean of score u'. Returns whether the block is full."""
        state["gradient"] += f.mul(f.scale(score, f.rate(1 / self.block))[:, None], u)
        state["gathered"] = (int(state["gathered"]) + 1) % self.block
        return not state["gathered"]

    def _apply(self, f: Format, state: State, rate: Values) -> None:
        """The block's step, halved until it is too short to make W singular."""
        gradient = f.wide(np.eye(self.inputs) * f.signal(1)) - state["gradient"]
        while self._length(f, f.scale(gradient, rate)) > f.signal(LONGEST_STEP):
            rate = f.shift(rate, -1)
        step, columns = f.mul(rate, gradient), f.wide(state["columns"])
        sums = np.array([f.sum(step * column, axis=1) for column in columns])
        state["columns"] = columns + (sums >> RATE_BITS if f.fixed else sums)
        state["gradient"] = 0

    def _length(self, f: Format, step: Values) -> Values:
        """The sum of squares, with each row's counted up to one."""
        return f.sum(f.wide([min(f.dot(row, row), f.signal(1)) for row in step]))

    def _tend(self, f: Format, state: State, x: Values, loud: int) -> None:
        """Where no signal reaches, as behind a dead channel, W would grow without limit."""
        self.maintain(f, state, x, loud)
        j = int(state["turn"]) - 1
        highest = GAIN_BITS + self.level_bits - SIGNAL_BITS if f.fixed else 2**GAIN_BITS
        if state["gains"][j] > highest:
            self.restrain(f, state, j)


@cache
def _sensitivity(table: tuple[float, ...], flat: bool) -> float:
    """The curvature over the excess shape, for a uniform or a Laplace output."""
    u = np.linspace(-REACH, REACH, KNOTS)
    mean = partial(np.average, weights=abs(u) < 3**0.5 if flat else np.exp(-(2**0.5) * abs(u)))
    curvature = mean(np.gradient(table, u)) * mean(u * u) - mean(table * u)
    return round(float(curvature / (mean(abs(u)) ** 2 / mean(u * u) - GAUSSIAN_SHAPE)), 2)


@cache
def knots(f: Format, table: tuple[float, ...]) -> Values:
    """A table in the format, with its last value twice so that every knot has a next."""
    return f.wide([f.signal(value) for value in (*table, table[-1])])


def _look_up(f: Format, table: tuple[float, ...], u: Values) -> Values:
    values, place = knots(f, table), f.shift(u + f.signal(REACH), KNOT_BITS)
    index = place >> SIGNAL_BITS if f.fixed else place.astype(int)
    part = place - f.wide(index) * f.signal(1)
    return values[index] + f.mul(values[index + 1] - values[index], part)
