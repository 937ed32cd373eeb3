"""What each output is taken for: how well it can be predicted, and how far it is from Gaussian."""

from lobekit.reference.formats import Format, Values, clip, signed_div
from lobekit.reference.stage import State
from lobekit.reference.temporal.gathering import ORDER, entries
from lobekit.reference.temporal.steering import TINY

RIDGE = 0.45  # keeps predictors from amplifying sensor noise
PIVOT = 0.616  # squared mean size over power: 0.5 if Laplace, 0.64 if Gaussian, 0.75 if uniform
PEAKED, PEAKED_LIMIT = 40, 2  # the lean below the pivot; more would upset spike trains
FLAT, FLAT_LIMIT = 15, 0.55  # and above it
LEAST_NEWS = 0.2  # what a sample of a smooth output is worth to its bend


def predict(f: Format, state: State, c: int) -> None:
    """One Gauss-Seidel sweep over the normal equations of output c's predictor."""
    r, taps = f.shift(f.wide(state["autocorrelations"][:, c]), -3), state["taps"][c, ::-1]
    diagonal = f.mul(abs(r[0]), f.signal(1 + RIDGE)) + f.signal(TINY / 8)
    for m in range(ORDER):
        total = r[m + 1]
        for n in (n for n in range(ORDER) if n != m):
            total += f.mul(r[abs(m - n)], f.wide(taps[n]) * f.short(1))
        taps[m] = f.shorten(signed_div(f, -clip(total, diagonal), diagonal))


def lean(f: Format, state: State, c: int) -> None:
    """Weigh output c's bend by its distance from Gaussian, and by the news in a sample."""
    size = f.wide(state["size"][c])
    evenness = f.div(f.times(size, size), state["power"][c] + f.signal(TINY))
    peaked = f.signal(PIVOT) - min(evenness, f.signal(1))
    if peaked > 0:
        lean = min(f.mul(peaked, f.signal(PEAKED)), f.signal(PEAKED_LIMIT))
    else:
        lean = max(f.mul(peaked, f.signal(FLAT)), -f.signal(FLAT_LIMIT))
    # The bend must not outweigh the covariance, or two outputs could settle on one source.
    diagonal = state["covariances"][entries(len(state["lean"])).diagonal(), c]
    diagonal = f.shift(clip(f.wide(diagonal), f.signal(0.5)), 2)
    own = min(f.shift(diagonal.min(), 1), diagonal[c])
    state["lean"][c] = f.mul(f.mul(lean, own), news(f, state, c))


def news(f: Format, state: State, i: int) -> Values:
    """One for a white output, and LEAST_NEWS for a smooth one."""
    still, next_to = f.shift(f.wide(state["autocorrelations"][:2, i]), -1)
    alike = f.div(max(next_to, f.signal(0)), abs(still) + f.signal(TINY))
    return f.signal(1) - min(alike, f.signal(1 - LEAST_NEWS))
