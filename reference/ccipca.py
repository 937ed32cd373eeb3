"""Candid covariance-free incremental PCA: Weng et al. (2004), sections 2.3 and 2.9."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import (
    RATE_BITS,
    SIGNAL_BITS,
    Format,
    Values,
    ceil_log2,
    clip,
    round_shift,
)
from lobekit.reference.lanes import lane_sum
from lobekit.reference.stage import COUNT_LIMIT, Field, Stage, State, Verdict, grow_older

VECTOR_BITS = 30  # fixed point: unit vectors are Q30
LEVEL_BITS = 5  # levelled values are clipped here, at 32 to 64 standard deviations
TURN_BITS = SIGNAL_BITS + RATE_BITS - VECTOR_BITS - LEVEL_BITS
LEAST_VARIANCE = 2.0**-10  # of a levelled variance, so that it can be divided by
NEARLY_UNIT, VANISHED = 1 / 256, 1 / 64  # a squared length this near to one, or to zero
LEAK_BITS = 3  # no gain is higher than the total's over 2**this w
FLOAT_GAINS = (2.0**-68, 2.0**56)
FIXED_GAINS = (-11, 19)  # as shifts

# This guard is not watchdog.py's, which judges white samples against a level of one. Here the usual
# level must be learned, and a change can show in the residual alone.
GLITCH_BITS = 10  # a sample with 2**this times the usual power is a glitch
STRAY_BITS = 3  # one with 2**this times the usual residual power has left the subspace
QUIET_BITS = 8
STRAIN_GLITCH, STRAIN_STRAY, STRAIN_QUIET, STRAIN_USUAL = 32, 8, 1, -2
PATIENCE = 16_384  # the strain at which learning reopens
DOUBT = PATIENCE // 32
SPIKE_MEMORY, SPIKE_COUNT = 4096, 8  # glitches that come more often, so many times, are signal
DOUBT_BITS = 3  # beyond DOUBT, the usual levels are learned 2**this times more slowly
MATURE_AGE = 2000


@dataclass(frozen=True)
class Ccipca(Stage):
    """Projects onto the k leading eigenvectors, each learned from the residual of those before.

    The paper's v is kept as a unit vector and a variance. A variance is that of the projection
    times a gain, which holds it between 1/4 and 1 whatever the input's level. The total variance
    and the residual's follow the k others, kept in the same way.
    """

    components: int
    amnesic: Amnesic = Amnesic(n1=0, n2=60, c=3, r=100_000)  # noqa: RUF009 (frozen)
    orthogonalise: bool = True

    kind = "ccipca"

    def __post_init__(self) -> None:
        if self.components > self.inputs:
            raise ValueError(f"{self.inputs} inputs cannot give {self.components} dimensions")

    @property
    def outputs(self) -> int:
        return self.components

    @property
    def root_bits(self) -> int:
        """A vector is at most 2**root_bits times as long as its largest element."""
        return max((ceil_log2(self.inputs) + 1) // 2, 1)

    @property
    def warm_up(self) -> int:
        """The samples that later stages wait for."""
        return 0

    def headroom(self, f: Format) -> int:
        """Fixed point: the guard bits given up so that a sample's length fits 31 bits."""
        return max(self.root_bits - 2, 0) if f.fixed else 0

    def fields(self, f: Format) -> list[Field]:
        k = self.components
        return [
            ("vectors", f.real, (k, self.inputs)),
            *[(name, f.real, (k + 2,)) for name in ("variances", "carries", "gains")],
            ("age", np.uint32, ()),
            ("turn", np.uint32, ()),
            ("strain", np.int32, ()),
            ("spikes", np.uint32, ()),
            ("spiking", np.uint32, ()),
        ]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        return project(f, state["vectors"], x, self.headroom(f))

    def learn(self, f: Format, state: State, x: Values, y: Values) -> Verdict:
        residual = f.shift(x, -self.headroom(f))
        if not residual.any():
            return Verdict.TRUST
        w = self.amnesic.weight(f, min(grow_older(state) + 1, COUNT_LIMIT))
        recurring = bool(state["spikes"] > SPIKE_COUNT * SPIKE_MEMORY)
        surprise = _watch(f, state, self.components, residual, w, GLITCH_BITS, recurring)
        glitch = surprise > 0 and not recurring
        onset = surprise > 0 and not state["spiking"]
        spikes = int(state["spikes"]) + (SPIKE_MEMORY if onset else -1)
        state["spikes"] = min(max(spikes, 0), (SPIKE_COUNT + 1) * SPIKE_MEMORY)
        state["spiking"] = surprise > 0

        if glitch:
            strain = STRAIN_GLITCH
        elif self._learn_vectors(f, state, residual, w):
            strain = STRAIN_STRAY
        else:
            strain = STRAIN_QUIET if surprise < 0 else STRAIN_USUAL

        state["strain"] = max(int(state["strain"]) + strain, 0)
        if state["strain"] > PATIENCE:
            return Verdict.CHANGED
        return Verdict.TRUST if not glitch and state["age"] > self.warm_up else Verdict.HOLD

    def _learn_vectors(self, f: Format, state: State, residual: Values, w: Values) -> bool:
        """Returns whether the vectors miss far more of this sample than they usually do."""
        turn = int(state["turn"]) % self.components
        state["turn"] = turn + 1
        for i in range(self.components):
            if not state["variances"][i]:
                if i == turn:  # or a seed within the others' span would pass for a component
                    self._seed(f, state, i, residual)
                break
            residual = self._pull(f, state, i, residual, w)
        if state["variances"][turn]:
            self.maintain(f, state, turn, w)
        if self.components == self.inputs or not residual.any():
            return False
        return _watch(f, state, self.components + 1, residual, w, STRAY_BITS) > 0

    def maintain(self, f: Format, state: State, i: int, w: Values) -> None:
        """Look after one vector, each in turn."""
        # Each step leaks about w of the input into the residuals. Nothing weaker can be resolved,
        # so it must not be levelled up, where it would throw its vector about and drown an output.
        total = state["gains"][self.components]
        finest = total + RATE_BITS - (int(w) | 1).bit_length() if f.fixed else total / w
        _relevel(f, state, i, _regain(f, finest, -LEAK_BITS))
        if self.orthogonalise:
            # Left to themselves the vectors overlap, and strong components leak into weak ones.
            vector = f.wide(state["vectors"][i])
            for earlier in f.wide(state["vectors"][:i]):
                vector = vector + times(f, earlier, -project(f, earlier, vector))
            _store(f, state, i, vector)

    def reopen(self, f: Format, state: State) -> None:
        state["age"] = state["strain"] = 0

    def converged(self, f: Format, state: State) -> bool:
        return bool(state["age"] > MATURE_AGE)

    def unit(self, f: Format, input_unit: float) -> float:
        return input_unit / 2 ** self.headroom(f)

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        return self.as_matrix(f, state["vectors"])

    def as_matrix(self, f: Format, vectors: Values) -> NDArray[np.float64]:
        return vectors.astype(np.float64) / (
            2 ** (VECTOR_BITS + self.headroom(f)) if f.fixed else 1
        )

    def variances(self, f: Format, state: State) -> NDArray[np.float64]:
        """The variance along each vector, then the total, in stored inputs squared."""
        gains = state["gains"].astype(np.float64)
        gains = 2**gains / f.signal_unit if f.fixed else np.where(gains > 0, gains, 1)
        return (state["variances"] / f.signal_unit * (2 ** self.headroom(f) / gains) ** 2)[:-1]

    def adopt(self, f: Format, state: State, vectors: Values, variances: Values, n: int) -> None:
        """Take over the exact answer for n samples: k vectors, and all d variances in order."""
        k = self.components
        kept = np.r_[variances[:k], variances.sum(), variances[k:].sum()] / 4 ** self.headroom(f)
        low, high = np.subtract(FIXED_GAINS, SIGNAL_BITS) if f.fixed else np.log2(FLOAT_GAINS)
        bits = np.clip(-np.frexp(np.sqrt(kept))[1], low, high)
        levelled = np.maximum(kept * 4.0**bits, LEAST_VARIANCE) * (kept > 0)
        state["gains"] = bits + SIGNAL_BITS if f.fixed else 2.0**bits
        state["variances"] = levelled * f.signal_unit
        state["vectors"] = np.rint(vectors * 2**VECTOR_BITS) if f.fixed else vectors
        state["age"] = np.clip(n, MATURE_AGE + 1, COUNT_LIMIT)

    def _seed(self, f: Format, state: State, i: int, residual: Values) -> None:
        """Step 1."""
        if residual.any():
            _start(f, state, i, residual)
            levelled = level(f, residual, state["gains"][i])
            square = max(_square(f, levelled), f.signal(1 / 4))
            direction = f.mul(levelled, inverse_root(f, square))
            _store(f, state, i, direction << (VECTOR_BITS - SIGNAL_BITS) if f.fixed else direction)

    def _pull(self, f: Format, state: State, i: int, residual: Values, w: Values) -> Values:
        """Steps 2a and 2c: v <- (1 - w) v + w y residual. Returns the next vector's residual."""
        vector, gain = f.wide(state["vectors"][i]), state["gains"][i]
        y = project(f, vector, residual)
        residual = residual + times(f, vector, -y)

        # Along the old direction that gives the new variance, and across it a turn.
        y = level(f, y, gain)
        variance = _average(f, state, i, f.mul(y, y), w)
        rate = f.mul(min(f.div(w, variance), f.rate(0.5)), f.shift(y, -LEVEL_BITS))
        _store(f, state, i, vector + self._turn(f, residual, gain, rate))
        return residual

    def _turn(self, f: Format, residual: Values, gain: Values, rate: Values) -> Values:
        """32 rate gain residual, halved until it is no longer than one. Clipping would bend it."""
        peak = abs(residual).max()
        while (levelled := level(f, peak, gain)) >= f.signal(2**LEVEL_BITS):
            gain = _regain(f, gain, -1)
        while f.scale(levelled, abs(rate)) > f.signal(2.0 ** -(LEVEL_BITS + self.root_bits)):
            rate = f.shift(rate, -1)
        if f.fixed:
            return round_shift(f.shift(residual, int(gain)) * rate, TURN_BITS)
        return residual * (f.shift(rate, LEVEL_BITS) * gain)


def project(f: Format, vectors: Values, x: Values, shift: int = 0) -> Values:
    """The products of one or several unit vectors with x, of x's kind, over 2**shift."""
    terms = f.wide(vectors) * x
    return round_shift(terms.sum(-1), VECTOR_BITS + shift) if f.fixed else lane_sum(terms)


def _square(f: Format, x: Values, shift: int = 0) -> Values:
    """|x|^2 as a signal. In fixed point, x has `shift` more fractional bits than a signal."""
    return f.dot(x, x, -2 * shift) if f.fixed else lane_sum(x * x)


def times(f: Format, vector: Values, a: Values) -> Values:
    """A unit vector times a, of a's kind."""
    return round_shift(vector * a, VECTOR_BITS) if f.fixed else vector * a


def level(f: Format, x: Values, gain: Values) -> Values:
    """x times its gain, as a clipped signal."""
    if not f.fixed:
        return clip(x * gain, f.real(2**LEVEL_BITS))
    return clip(f.shift(x, int(gain)), 2 ** (LEVEL_BITS + SIGNAL_BITS))


def inverse_root(f: Format, signal: Values) -> Values:
    return f.div(f.signal(1), f.sqrt(signal))


def _store(f: Format, state: State, i: int, vector: Values) -> None:
    """Keep the vector at unit length. If nothing is left of it, the next sample seeds it."""
    square = _square(f, vector, VECTOR_BITS - SIGNAL_BITS)
    if abs(square - f.signal(1)) < f.signal(NEARLY_UNIT):
        factor = f.signal(1.5) - f.shift(square, -1)  # one Newton step
    elif square > f.signal(VANISHED):
        factor = inverse_root(f, square)
    else:
        factor = state["variances"][i] = f.signal(0)
    state["vectors"][i] = f.mul(vector, factor)


def _start(f: Format, state: State, i: int, x: Values) -> None:
    """Choose a gain that brings x's largest element to about one."""
    peak = abs(x).max()
    if f.fixed:
        state["gains"][i] = SIGNAL_BITS - int(peak).bit_length()
    else:
        state["gains"][i] = 1 / max(peak, f.real(1 / FLOAT_GAINS[1]))
    state["variances"][i], state["carries"][i] = f.signal(0.5), 0


def _average(f: Format, state: State, i: int, square: Values, w: Values) -> Values:
    variance, carry = f.wide(state["variances"][i]), f.wide(state["carries"][i])
    variance, state["carries"][i] = f.accumulate(variance, carry, square - variance, w)
    state["variances"][i] = variance = max(variance, f.signal(LEAST_VARIANCE))
    return variance


def _watch(
    f: Format, state: State, i: int, x: Values, w: Values, loud_bits: int, trusting: bool = False
) -> int:
    """Learn x's variance as entry i. Returns 1 if x is unusually loud, -1 if quiet, or 0."""
    if not state["variances"][i]:
        _start(f, state, i, x)
    levelled = level(f, x, state["gains"][i])
    power, usual = _square(f, levelled), f.wide(state["variances"][i])
    loud = f.shift(power, -loud_bits) > usual
    # Under strain the usual level must stay put, or a lasting change would soon look usual.
    w = f.shift(w, -DOUBT_BITS) if state["strain"] > DOUBT else w
    _average(f, state, i, f.shift(usual, 2) if loud and not trusting else power, w)
    _relevel(f, state, i)
    return 1 if loud else -int(power < f.shift(usual, -QUIET_BITS))


def _regain(f: Format, gain: Values, doublings: int) -> Values:
    return gain + doublings if f.fixed else f.shift(gain, doublings)


def _relevel(f: Format, state: State, i: int, highest: Values = None) -> None:
    """Bring a variance back between 1/4 and 1, as far as its gain can go."""
    variances, gains = state["variances"], state["gains"]
    low, high = FIXED_GAINS if f.fixed else FLOAT_GAINS
    high = high if highest is None else min(high, highest)
    while variances[i] < f.signal(0.25) and gains[i] < high:
        variances[i] = f.shift(variances[i], 2)
        gains[i] = _regain(f, gains[i], 1)
    while (variances[i] >= f.signal(1) or gains[i] > _regain(f, high, 1)) and gains[i] > low:
        variances[i] = max(f.shift(variances[i], -2), f.signal(LEAST_VARIANCE))
        gains[i] = _regain(f, gains[i], -1)
