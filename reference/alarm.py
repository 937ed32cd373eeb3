"""What a vibration monitor reports for each window."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lobekit.reference import modes
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Stage, State

COLUMNS = ("status", "novelty", "mode", "axis", "band", "deviation")
LEARNING, NORMAL, NOVEL = 1, 2, 3  # the status, which is 0 between the ends of windows


@dataclass(frozen=True)
class Alarm(Stage):
    """From a window's place among the modes, and a threshold. Names the band that is most off."""

    axes: int

    kind = "alarm"

    @property
    def outputs(self) -> int:
        return len(COLUMNS)

    def respond(self, f: Format, state: State, place: Values, threshold: Values) -> Values:
        novelty, deviations = place[modes.DISTANCE], place[modes.DEVIATIONS :]
        status = LEARNING if place[modes.LEARNING] else NOVEL if novelty > threshold[0] else NORMAL
        worst = np.argmax(abs(deviations))
        band, axis = divmod(worst, self.axes)
        return f.wide([status, novelty, place[modes.LOBE], axis, band, deviations[worst]])

    def unit(self, f: Format, *units: Any) -> Any:
        return np.where(np.isin(COLUMNS, ["novelty", "deviation"]), f.signal_unit, 1)
