"""One-pass ICA: whitening and an approximate Newton step, in one rank-two update.

docs/reference/online-ica.md derives the equations.
"""

from dataclasses import dataclass

import numpy as np

from lobekit.reference import watchdog
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import Format, Values, clip, saturate
from lobekit.reference.stage import Field, State
from lobekit.reference.whitener import AMNESIA, Whitener

# Each output's score, and its contrast: zero if it is Gaussian, 0.65 if Laplace, -0.17 if uniform.
GAUSSIAN_SLOPE = 0.68  # the mean slope of clip(u) for a standard normal u
SHARPENING, SHARPEST, BLUNTEST = 12, 14, 1.125  # the bluntest still clips a binary source
STEEPEST_LINE = 1.25  # bounds the score, and so every rate in fixed point
WEAK, CLEAR, STRONG = 1 / 8, 3 / 16, 9 / 16  # contrasts
SPARSE, SPARSE_SLOPE = 1.25, 0.25  # a spike at zero inflates the contrast far beyond the true slope
FADED = 5 / 8  # of the best mean contrast
FAINT, EVIDENT = 1 / 28, 1 / 16  # contrasts that chance often, and hardly ever, reaches

# The schedule. Times are signals, in units of so many samples.
UNIT = 4096
GAIN = 1.1  # the step falls as GAIN / maturity; one is efficient, and less is worse than more
SMOOTH_BOOST = 1.7  # smooth signals have samples to spare, and shallow saddles to leave
SMOOTH_LAG, HURRY_BITS = 0.25, 4
SLOWEST_AGEING = 1 / 64
LONGEST_MEMORY = 2**20 / UNIT
EPOCH_BITS = 3  # drift is judged eight times within the memory
SYMMETRY = 3 / 7  # the share of the Newton step that whitening takes


@dataclass(frozen=True)
class Ica(Whitener):
    """W <- W + mu [a (I - u u') - (1 - a) p u' + a u p'] W, for scores p of unit slope."""

    kind = "ica"

    @property
    def amnesic(self) -> Amnesic:
        return Amnesic.constant(AMNESIA)  # the step size sets the floor

    @property
    def youth(self) -> float:
        """The head start that finds sources soonest. This and the next four are per stride."""
        return (10 * self.inputs + 16) / UNIT

    @property
    def memory(self) -> float:
        """The greatest maturity."""
        return min(3000 * max(self.inputs, 8), 2**17) / UNIT

    @property
    def adulthood(self) -> float:
        """The maturity at which outputs count as converged."""
        return min(100 * max(self.inputs, 8) / UNIT, self.memory / 2)

    @property
    def fit_window(self) -> float:
        """The time over which scores are fitted."""
        return (400 + 75 * self.inputs) / UNIT

    @property
    def search(self) -> float:
        """The time after which the step falls at full speed, whatever has been found."""
        return 180 * self.inputs * (self.inputs + 20) / UNIT

    @property
    def first_window(self) -> float:
        """Long enough that no tamed sample makes the fit overshoot."""
        return (64 + 16 * self.inputs) / UNIT

    @property
    def probed(self) -> int:
        """The outputs whose drift is watched; few enough that their sum fits a signal."""
        return min(self.inputs, 32)

    @property
    def chance(self) -> float:
        """The agreement between drifts that noise seldom reaches."""
        return 0.56 + 0.3 / self.probed

    def fields(self, f: Format) -> list[Field]:
        scores = ("sharpness", "median", "line", "slope", "newton")
        schedule = ("step", "fit_rate", "maturity", "window", "haste")
        following = ("epoch", "same", "other")
        fading = ("best", "strongest", "spread", "best_spread")
        return [
            *super().fields(f),
            *((name, f.real, (self.inputs,)) for name in scores),
            *((name, f.real, (self.probed,)) for name in ("drift", "last_drift")),
            *((name, f.real, ()) for name in schedule + following + fading),
            *((name, np.uint32, ()) for name in ("taught", "adult")),
        ]

    def adapt(self, f: Format, state: State, u: Values, power: Values, w: Values) -> None:
        p = self._score(f, state, u)
        state["spread"] += f.scale(abs(power - f.signal(1)) - state["spread"], state["fit_rate"])
        mu = f.wide(state["step"])
        w = max(w, f.scale(mu, f.rate(2 * SYMMETRY)))
        while f.scale(power, mu) > f.signal(0.25 / self.inputs):
            mu = f.shift(mu, -1)
        push = f.mul(f.mul(mu, f.signal(4 * (1 - SYMMETRY))), p)
        # Large steps lengthen W to second order, so they need less of whitening's growth.
        heat = f.mul(f.scale(power, mu), f.signal(self.inputs / 4))
        swell = f.shift(w, -1) - f.mul(f.shift(mu, 2), heat)
        pull = f.mul(f.mul(mu, f.signal(4 * SYMMETRY)), u)

        # The scores' part of the diagonal is taken out again: scale is whitening's business.
        grow = swell + clip(f.mul(f.shift(push, -2), u), f.rate(0.25))
        left = f.mul(-self.shrink(f, w, power), u) - push
        self.update(f, state, grow, [(left, u), (pull, p)])

        # The step off the diagonal, applied to a vector of ones.
        u, p, left, pull = (v[: self.probed] for v in (u, p, left, pull))
        state["drift"] += f.scale(f.sum(u) - u, left) + f.scale(f.sum(p) - p, pull)
        state["taught"] = 1

    def _score(self, f: Format, state: State, u: Values) -> Values:
        """A quarter of p: a clipped ramp less its linear part. Also fits it to this sample."""
        rate, sharpness = f.wide(state["fit_rate"]), f.wide(state["sharpness"])
        ramp = f.mul(sharpness, u) - state["median"]
        clipped = clip(ramp, f.signal(1))
        bend = clipped - f.mul(state["line"], u)
        slope = np.where(clipped == ramp, sharpness, f.signal(0))
        state["median"] += f.scale(clipped, rate)
        state["line"] += f.scale(bend, f.mul(rate, u))
        state["slope"] += f.scale(slope - state["slope"], rate)
        return f.mul(bend, state["newton"])

    def review(self, f: Format, state: State) -> bool:
        if not state["taught"]:
            return False
        state["taught"] = 0
        if not state["window"]:
            state["window"] = f.signal(self.first_window)
            state["sharpness"] = f.signal(1)
            state["line"] = state["slope"] = f.signal(GAUSSIAN_SLOPE)
        found, contrast = self._reshape(f, state)
        self._cool(f, state, found)
        self._follow(f, state)
        return self._faded(f, state, contrast)

    def _faded(self, f: Format, state: State, contrast: Values) -> bool:
        """Whether the outputs have lost their contrast although the sources are still there.

        The spread of |u|^2 tells: no rotation alters it, but sources that fall calm do.
        """
        state["best"] -= f.shift(state["best"], -10)
        if contrast > state["best"]:
            state["best"], state["best_spread"] = contrast, state["spread"]
        best, usual = f.wide(state["best"]), state["best_spread"]
        present = state["spread"] > usual - f.shift(usual, -3)
        return bool(present and best > f.signal(WEAK) and contrast < f.scale(best, f.rate(FADED)))

    def _reshape(self, f: Format, state: State) -> tuple[Values, Values]:
        """Suit each score to its contrast. Returns the share of clear outputs, and the mean."""
        state["line"] = clip(state["line"], f.signal(STEEPEST_LINE))
        contrast = f.wide(state["slope"]) - state["line"]
        size = np.minimum(abs(contrast), f.signal(STRONG))
        slopes = np.maximum(size, f.signal(WEAK))
        slopes = np.where(contrast > f.signal(SPARSE), f.signal(SPARSE_SLOPE), slopes)
        newton = np.array([f.div(f.signal(0.25), slope) for slope in slopes])
        state["newton"] = np.where(contrast < 0, -newton, newton)

        wanted = f.signal(1) + f.mul(contrast, f.signal(SHARPENING))
        wanted = np.minimum(np.maximum(wanted, f.signal(BLUNTEST)), f.signal(SHARPEST))
        pace = f.shift(min(f.wide(state["fit_rate"]), f.rate(1 / 256)), watchdog.BLOCK_BITS + 2)
        state["sharpness"] += f.scale(wanted - state["sharpness"], pace)

        state["strongest"] = size.max()
        size = np.where(contrast < 0, np.minimum(f.shift(size, 1), f.signal(STRONG)), size)
        clear = f.scale(f.sum(np.minimum(size, f.signal(CLEAR))), f.rate(1 / self.inputs))
        return f.mul(clear, f.signal(1 / CLEAR)), f.scale(f.sum(size), f.rate(1 / self.inputs))

    def _cool(self, f: Format, state: State, found: Values) -> None:
        """Grow older by a block, but slowly while sources are still to be found."""
        stride, block = watchdog.stride(f, state), f.signal(watchdog.BLOCK / UNIT)
        hurry = f.div(f.rate(watchdog.BLOCK / UNIT / self.search), stride)
        if state["lag"] > f.signal(SMOOTH_LAG) and state["strongest"] > f.signal(CLEAR):
            # Recordings hold a few bursty sources among Gaussians. A large step would lose
            # those between bursts, and there are no more to wait for.
            hurry = f.shift(hurry, HURRY_BITS)
        state["haste"] = haste = min(f.wide(state["haste"]) + hurry, f.rate(0.8))
        squared = f.mul(found, found)
        ageing = max(
            f.mul(block, f.mul(squared, squared)),
            f.scale(block, haste + f.rate(SLOWEST_AGEING)),
        )
        memory = min(f.mul(stride, f.signal(self.memory)), f.signal(LONGEST_MEMORY))
        maturity = min(f.wide(state["maturity"]) + ageing, memory)
        if state["strongest"] > f.signal(EVIDENT):
            state["adult"] |= maturity > f.mul(stride, f.signal(self.adulthood))
        elif state["strongest"] < f.signal(FAINT) and not state["adult"]:
            # Nothing but Gaussians so far: stay ready for what may come.
            maturity, state["haste"] = maturity - f.shift(maturity, -5), 0
        state["maturity"] = maturity
        gain = f.mul(f.rate(GAIN / UNIT), min(stride, f.signal(SMOOTH_BOOST)))
        state["step"] = f.div(gain, maturity + f.mul(stride, f.signal(self.youth)))

        window = min(f.wide(state["window"]) + block, f.mul(stride, f.signal(self.fit_window)))
        state["window"], state["fit_rate"] = window, f.div(f.rate(1 / UNIT), window)

    def _follow(self, f: Format, state: State) -> None:
        """Grow younger if W keeps turning the same way: it is lagging behind the sources."""
        if f.fixed:  # a block adds less than the other half of the range
            state["drift"] = saturate(state["drift"], 31)
        maturity = f.wide(state["maturity"])
        state["epoch"] += f.signal(watchdog.BLOCK / UNIT)
        if state["epoch"] < f.shift(maturity + f.wide(state["window"]), -EPOCH_BITS):
            return
        drift, last = clip(f.wide(state["drift"]), f.signal(1)), f.wide(state["last_drift"])
        for name, v in (("same", drift + last), ("other", drift - last)):
            state[name] += f.shift(f.shift(f.dot(v, v, 8), -1) - state[name], -2)
        same, other = f.wide(state["same"]), f.wide(state["other"])
        if same > 0:
            excess = max(f.div(same, same + other) - f.signal(self.chance), f.signal(0))
            state["maturity"] = maturity - f.mul(maturity, f.shift(excess, 1))
        state["last_drift"] = drift
        state["epoch"] = state["drift"] = 0

    def reopen(self, f: Format, state: State) -> None:
        super().reopen(f, state)
        for name, _, _ in self.fields(f)[len(super().fields(f)) :]:
            state[name] = 0

    def converged(self, f: Format, state: State) -> bool:
        return super().converged(f, state) and bool(state["adult"])
