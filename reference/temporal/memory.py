"""How many samples each output remembers. A *round* gives every output one turn."""

from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import State
from lobekit.reference.temporal.gathering import AHEAD, ARRIVING, BLOCK, entries
from lobekit.reference.temporal.steering import LARGEST
from lobekit.reference.temporal.wander import SCALE, UNIT

# Times are in samples for each source.
FIRST = 7
YOUNG = 24  # up to this age, a loud output is the matrix's own fault
SEARCHING = 200  # a memory stays below this while its error is over UNSURE

AMNESIA, UNSURE = 7, 0.55  # at an error of UNSURE radians, half of the amnesia applies
INFANCY, FAINT = 16, 0.375  # a memory stays below INFANCY while its output is fainter than FAINT


def shortest(k: int) -> float:
    return max(FIRST * k, 2 * BLOCK) / UNIT


def _time(f: Format, state: State, samples: float) -> Values:
    return f.signal(samples * len(state["memory"]) / UNIT)


def round_time(f: Format, state: State) -> Values:
    return _time(f, state, BLOCK)


def is_young(f: Format, state: State) -> bool:
    return bool(state["age"] < _time(f, state, YOUNG))


def is_shrinking(f: Format, state: State) -> bool:
    """A new matrix is too loud on purpose. Its age counts from when it no longer is."""
    return is_young(f, state) and bool(state["loudness"][1] > f.signal(1))


def remember(f: Format, state: State, outputs: int | slice, memory: Values) -> None:
    state["memory"][outputs] = max(memory, f.signal(shortest(len(state["memory"]))))


def fade(f: Format, state: State, c: int) -> None:
    """Shrink output c's statistics by what a round adds, so that midway they are means."""
    added = round_time(f, state)
    lost = f.ratio(added, state["memory"][c] + f.shift(added, -1))
    diagonal = state["covariances"][entries(len(state["memory"])).diagonal(), c]
    if diagonal.max() > f.signal(LARGEST):
        lost = f.rate(1)
    for name in ("covariances", "bends", "autocorrelations"):
        old = f.wide(state[name][:, c])
        state[name][:, c] = f.tally(old, (old, -lost))


def grow(f: Format, state: State, c: int, longest: float) -> None:
    """While an output is unsure, what it gathers is weighted wrongly and is best forgotten."""
    memory, variances = f.wide(state["memory"][c]), f.wide(state["variance"])
    added, searching = round_time(f, state), _time(f, state, SEARCHING)
    # Once some source is found, the others must remember it, though it be rare.
    unsure = f.signal(SCALE * UNSURE**2)
    variance = min(variances[c], max(f.shift(variances.min(), 2), f.shift(unsure, -2)))
    peak = abs(f.wide(state["past"][c, AHEAD:ARRIVING])).max() * f.short(1)
    if variance > unsure and memory > searching:
        memory -= added  # it has found nothing, and stays ready for what may come
    elif peak >= f.signal(FAINT) or memory >= _time(f, state, INFANCY):
        doubt = f.div(variance, variance + unsure)
        memory += f.div(added, f.signal(1) + f.mul(doubt, f.signal(AMNESIA)))
    remember(f, state, c, min(memory, f.signal(longest)))
