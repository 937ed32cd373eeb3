"""Each channel's offset, drift and mains hum: neither brain nor artefact, and so left alone."""

from math import cos, pi, sin

import numpy as np

from lobekit.reference.auto_cleaner.part import LIMIT, Part
from lobekit.reference.formats import Format, Values, clip
from lobekit.reference.stage import Field, State

MAINS = (50, 60)  # Hz
HUM_TIME = 0.125  # seconds, as are the next two
CHASE_TIME = 0.025  # in which the baseline reaches a channel that is always on one side of it
SIDE_TIME = 2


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
        state["baseline"][where], state["side"][where] = x[where], f.signal(1)
        state["hum"][:, where] = state["quadrature"][:, where] = 0

    def subtract(self, f: Format, state: State, x: Values, calm: Values) -> Values:
        """The activity: x less its background, which then moves towards x."""

        def bounded(values: Values) -> Values:
            return clip(values, LIMIT) if f.fixed else values

        hum, quadrature, side = (f.wide(state[name]) for name in ("hum", "quadrature", "side"))
        activity = bounded(x - state["baseline"] - hum[0] - hum[1])

        sign = np.where(activity < 0, f.signal(-1), f.signal(1))
        state["side"] = side = self.follow(f, side, sign, SIDE_TIME)
        square = f.mul(side, side)
        chase = f.mul(f.rate(self.weight(CHASE_TIME)), f.mul(square, square))
        state["baseline"] = bounded(state["baseline"] + f.scale(activity, chase))

        hum += f.scale(activity, f.mul(f.rate(self.weight(HUM_TIME)), calm))
        for k, turn in enumerate(self.turns):
            cosine, sine = map(f.rate, turn)
            state["hum"][k] = bounded(f.scale(hum[k], cosine) - f.scale(quadrature[k], sine))
            state["quadrature"][k] = bounded(f.scale(hum[k], sine) + f.scale(quadrature[k], cosine))
        return activity
