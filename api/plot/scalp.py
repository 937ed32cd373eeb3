"""Scalp maps, which MNE draws."""

import math
import re
from collections.abc import Sequence

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

FEWEST = 4  # electrodes that make a map
MOST_MAPS = 64
MONTAGE = next(name for name in mne.channels.get_builtin_montages() if name.endswith("_1005"))


def sites(names: Sequence[str]) -> dict[str, int]:
    """The index of each 10-05 site among names such as "Fc5." and "EEG FP1-REF", if most are."""
    known = {site.lower(): site for site in mne.channels.make_standard_montage(MONTAGE).ch_names}
    bare = (re.sub(r"^eeg[ .]|-(ref|le|[am][12])$|\.+$", "", name.lower()) for name in names)
    found = {known[name]: index for index, name in enumerate(bare) if name in known}
    return found if len(found) >= max(FEWEST, len(names) / 2) else {}


def maps(weights: NDArray[np.float64], found: dict[str, int]) -> Figure:
    """One map for each column of weights, which lie between -1 and 1."""
    info = mne.create_info(list(found), 1, "eeg").set_montage(MONTAGE)
    count = min(weights.shape[1], MOST_MAPS)
    columns = math.ceil(math.sqrt(2 * count))
    rows = math.ceil(count / columns)
    size = (1.4 * columns + 1, 1.5 * rows + 0.5)
    figure, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for index, axes in enumerate(grid.flat[:count]):
        column = weights[list(found.values()), index]
        image, _ = mne.viz.plot_topomap(column, info, axes=axes, vlim=(-1, 1), show=False)
        axes.set_title(f"component {index}", fontsize="small")
    figure.colorbar(image, ax=grid, label="weight / component's largest", shrink=0.8)
    return figure
