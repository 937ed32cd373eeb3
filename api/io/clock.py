"""What time stamps and a counter say: the step between rows, lost rows, and pauses."""

import numpy as np

from lobekit.io.channels import Course
from lobekit.io.source import Block

LONGEST_LOSS = 0.5  # seconds; a longer gap is a pause
SHORTEST_PAUSE = 10  # rows
WRITING_STEP = 5e-4  # seconds; rows that are stamped closer may have arrived together
# Round numbers, powers of two, and the rates of common motion sensors and of audio.
_ROUND = (1, 1.2, 1.25, 1.28, 1.5, 1.6, 2, 2.5, 2.56, 3, 4, 5, 5.12, 6, 8)
_USUAL_RATES = [round(r * 10**n, 2) for r in _ROUND for n in range(6)] + [2**n for n in range(17)]
_USUAL_RATES += [26, 52, 104, 208, 240, 360, 416, 833, 960, 11025, 22050, 44100, 48000]


def snap(rate: float, error: float) -> float:
    """The nearest usual rate within the error, or else the rate to the digits that it supports."""
    usual = min(_USUAL_RATES, key=lambda usual: abs(usual - rate))
    plain = next((r for n in range(12) if abs((r := round(rate, n)) / rate - 1) <= error), rate)
    return float(usual if abs(usual / rate - 1) <= max(error, 2e-5) else plain)  # a crystal's error


def examine(time: Block, counted: Block | None, unit: float | None) -> tuple[np.ndarray, ...]:
    """The rows to put back after each row, the time that each pause skips, and `_chords`."""
    skips, burst, step = _exact_skips(time, unit) or _rough_skips(time, counted)
    lost = np.where((burst == 0) & (skips == np.rint(skips)), skips, 0)
    if counted is not None:  # then the two must agree
        skips = skips if step else counted
        lost = np.where(abs(skips - counted) < (counted / 2 if burst else 0.5), counted, 0)
    longest = max(LONGEST_LOSS / (step * unit), SHORTEST_PAUSE) if step and unit else 100
    lost[(lost < 0) | (lost > longest)] = 0
    left, gaps = np.where(lost > 0, 0, skips), skips * step if burst else np.diff(time) - step
    paused = np.where(abs(left) > max(SHORTEST_PAUSE, 2 * burst), gaps if step else -1, 0)
    rows = np.r_[0, np.cumsum(lost + 1)]
    return lost.astype(int), paused, _chords(time, rows, abs(left) > burst / 4)


def counted_skips(index: Block, course: Course) -> Block | None:
    """How many counts are missing after each row, or None if the column does not count rows."""
    skips, turn = np.diff(index) / course.stride - 1, course.span / course.stride + 1
    if course.falls:
        skips = (skips + turn / 2) % turn - turn / 2
        skips[(index[1:] == course.low) & (skips > SHORTEST_PAUSE)] *= -1  # a restart
    return _lasting(np.nan_to_num(np.rint(skips))) if np.mean(skips == 0) >= 0.8 else None


def _lasting(skips: Block) -> Block:
    """Without the skips that are soon undone, as after a late stamp or a garbled count."""
    if not (skips < 0).any():
        return skips
    from scipy.ndimage import median_filter

    return np.diff(median_filter(np.r_[0, np.cumsum(skips)], 33, mode="nearest"))


def _exact_skips(time: Block, unit: float | None) -> tuple[Block, float, float] | None:
    """How many steps are missing after each row, if the stamps are good enough to count them."""
    usual = np.median((steps := np.diff(time))[:: len(time) // 4096 + 1])
    single = abs(steps - usual) < 0.4 * usual
    waits = steps[~single & (steps > 0) & (steps * (unit or 0) < 3 * LONGEST_LOSS)]
    may_be_bursts = len(waits) > 2 or usual * (unit or 1) < WRITING_STEP
    if single.mean() < 0.8 or (may_be_bursts and waits.sum() > 0.5 * usual * len(steps)):
        return None  # jitter, or bursts with the time spent waiting between them
    skips = steps / (step := steps[single].mean()) - 1
    is_clear, whole = abs(skips - np.rint(skips)) < 0.35, _lasting(np.rint(skips))
    # Evenly spaced double steps come from rounding, as when 960 Hz is stamped in milliseconds.
    spacing, decade = np.diff(np.flatnonzero(whole == 1)), abs((np.log10(usual) + 0.5) % 1 - 0.5)
    is_even = len(spacing) > 1 and np.mean(abs(spacing - np.median(spacing)) < 3) > 0.8
    slips = np.any((whole < 0) & (whole > -SHORTEST_PAUSE))
    if (is_even and decade < 0.01) or slips or np.mean(is_clear | (skips > 9)) < 0.99:
        return None
    return np.where(is_clear | (whole == 0), whole, skips), 0, step


def _rough_skips(time: Block, counted: Block | None) -> tuple[Block, float, float]:
    """The same for stamps that jitter or come in bursts, with the rows from burst to burst."""
    steps, skips, rows = abs(np.diff(time)), np.zeros(len(time) - 1), np.arange(len(time))
    moves = steps[steps > 0]  # in parts that are long enough to hold a burst, but seldom a pause
    count = max(min(len(steps) // 256, len(moves) // 8), min(len(moves), 7), 1)
    beat = np.median([part.max(initial=0) for part in np.array_split(moves, count)])
    suspect = (skips if counted is None else counted) != 0
    jumps = suspect | (steps > 1.1 * beat)
    if not (step := slope(_chords(time, rows, jumps))[0]):
        return skips, 1, 0
    # Stamps come late but never early, so their floor shifts only where time was really lost.
    level, edges = time / step - rows, np.r_[0, np.flatnonzero(jumps) + 1, len(time)]
    for start, at, stop in zip(edges, edges[1:], edges[2:], strict=False):
        shift = level[at : min(stop, at + 1024)].min() - level[max(start, at - 256) : at].min()
        skips[at - 1] = shift if suspect[at - 1] or 3 * abs(shift) * step > steps[at - 1] else 0
    return skips, beat / step, step


def _chords(time: Block, rows: np.ndarray, breaks: np.ndarray) -> Block:
    """Slope, length and rounding error of chords across the longest runs between the breaks."""
    edges, chords = np.r_[0, np.flatnonzero(breaks) + 1, len(time)], [np.zeros((3, 0))]
    for run in np.argsort(np.diff(edges))[-32:]:
        steps = np.diff(time[edges[run] : edges[run + 1]])
        # Of rows that arrive together, only the last is stamped on time.
        ends = edges[run] + np.flatnonzero(steps * len(steps) > steps.sum() / 2)
        ends = np.r_[ends, edges[run + 1] - 1] if len(ends) == len(steps) else ends
        first, last = (side[: len(ends) // 2 : len(ends) // 512 + 1] for side in (ends, ends[::-1]))
        rise, length = time[last] - time[first], rows[last] - rows[first]
        chords.append(np.array([rise / length, length, (len(ends) < len(steps)) / length]))
    return np.hstack(chords)


def slope(chords: Block) -> tuple[float, float]:
    """The step in time from row to row, or 0 if unknown, and its relative error."""
    slopes, lengths, rounding = chords[:, chords[0] > 0]
    if not len(slopes):
        return 0, 0
    step = np.quantile(slopes, 0.5, weights=lengths**2, method="inverted_cdf")
    errors = abs(slopes / step - 1) + rounding
    spread = np.quantile(errors, 0.8, weights=lengths**2, method="inverted_cdf")
    return step, 1e-9 + spread * (1 + 2 / len(slopes))  # a few chords understate it
