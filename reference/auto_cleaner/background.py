"""Each channel's offset, drift and mains hum: neither brain nor artefact, and so left alone."""

from math import cos, pi, sin

import numpy as np

from lobekit.reference.auto_cleaner.part import Part, blend, bounded
from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import Field, State

MAINS = (50, 60)  # Hz
HUM_TIMES = (0.04, 1)  # seconds, as are the next two: for strong hum, and for weak
CHASE_TIME = 0.025  # in which the baseline reaches a channel that is always on one side of it
SIDE_TIME = 2.5
FIRST_SIDE = 0.625  # the mean sign of a new channel, whose first sample is a poor baseline


class Background(Part):
    """A baseline that moves only while its channel stays on one side, and two oscillators.

    A high-pass would shift an artefact's phase, and what it shifted could not be subtracted.
    """

    @property
    def turns(self) -> list[tuple[float, float]]:
        """The cosine and sine of the angle that each hum turns by in a sample."""
        angles = [2 * pi * min(hertz / self.sample_rate, 0.48) for hertz in MAINS]
        return [(cos(angle), sin(angle)) for angle in angles]

    def fields(self, f: Format) -> list[Field]:
        return [(name, f.real, (self.channels,)) for name in ("baseline", "side")] + [
            (name, f.real, (len(MAINS), self.channels)) for name in ("hum", "quadrature")
        ]

    def settle(self, f: Format, state: State, x: Values, where: Values) -> None:
        """Start these channels afresh, from x."""
        state["baseline"][where], state["side"][where] = x[where], f.signal(FIRST_SIDE)
        state["hum"][:, where] = state["quadrature"][:, where] = 0

    def subtract(self, f: Format, state: State, x: Values, earlier: Values) -> Values:
        """The activity: x less its background, which then moves towards x."""
        roughness = f.wide(state["roughness"])
        hum, quadrature, side = (f.wide(state[name]) for name in ("hum", "quadrature", "side"))
        activity = bounded(f, x - state["baseline"] - hum[0] - hum[1])

        # A glitch counts only for as much as the earlier activity.
        pull = clip(activity, f.shift(abs(earlier) + roughness, 1) + self.least(f))
        sign = np.where(activity < 0, f.signal(-1), f.signal(1))
        state["side"] = side = self.follow(f, side, sign, SIDE_TIME)
        square = f.mul(side, side)
        chase = f.mul(f.rate(self.weight(CHASE_TIME)), f.mul(square, square))
        state["baseline"] = bounded(f, state["baseline"] + f.scale(pull, chase))

        # Hum is followed closely only while it stands out, or muscle would pass for hum.
        strong = abs(hum) + abs(quadrature) > f.shift(roughness, -1)
        hum += f.scale(pull, np.where(strong, *(f.rate(self.weight(t)) for t in HUM_TIMES)))
        for k, turn in enumerate(self.turns):
            cosine, sine = map(f.rate, turn)
            state["hum"][k] = blend(f, hum[k], cosine, quadrature[k], -sine)
            state["quadrature"][k] = blend(f, hum[k], sine, quadrature[k], cosine)
        return activity
