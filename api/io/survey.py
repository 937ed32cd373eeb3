"""Turn a table of numbers into a recording: find its signals, its rate, lost rows and pauses."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lobekit.io import clock
from lobekit.io.channels import Course, role_by_name, set_aside
from lobekit.io.source import INDEX, TIME, Block, Blocks, Column, Pause, Read, Source, regrouped

_SPAN = 1 << 16  # rows of the clock that are examined together
_WORST_ERROR = 0.05  # of a slope that still gives a rate
_SECONDS_PER = {"s|sec(ond)?s?|value": 1, "ms|msec|millis(econds?)?": 1e-3, "min(utes?)?": 60}
_SECONDS_PER |= {"[uµμ]s|usec|micros(econds?)?": 1e-6, "ns|nanos(econds?)?": 1e-9, "h|hours?": 3600}


def survey(columns: Sequence[Column], read: Read, nominal_rate: float | None = None) -> Source:
    courses = set_aside(columns, read)
    # The finest clocks win, but not one that keeps starting again, as a second's milliseconds do.
    ranked = sorted(courses, key=lambda x: (4 * x.span > x.rises * x.stride, x.rises, -x.place))
    time, index = ({x.column.aside: x for x in ranked if x.span > 0}.get(r) for r in (TIME, INDEX))
    if time and time.falls > 8 * (time.rises + 1):
        raise ValueError("time runs backwards; sort the rows so that the oldest comes first")
    unit = _seconds_per_unit(time) if time else None
    lost, gaps, (step, error) = _follow(read, time, index if index and index.rises else None, unit)
    burst = _burst(gaps, step * unit) if unit else 0
    rate = _rate(step * unit, error, nominal_rate) if unit and step and not burst else nominal_rate
    signals = [x for x in courses if not x.column.aside]
    rate = max((signal.column.rate or 0 for signal in signals), default=0) or rate
    fullest, columns = max((signal.share for signal in signals), default=1), []
    own_clock = time  # the nearest to the left
    for x in courses:
        own_clock = x if x.column.aside == TIME and x.span > 0 else own_clock
        is_sparse = 4 * x.steps < x.values - 1 and x.share < 0.6 * fullest
        own = clock.snap(rate * x.share, 0.03) if rate and is_sparse else x.column.rate or rate
        if rate and not x.column.rate and (pace := _pace(x, own_clock, time, read)):
            own = clock.snap(rate * pace, 1e-5)
        slower = f"sampled at {own:g} Hz" if own != rate else "sparse" if is_sparse else None
        columns.append(replace(x.column, rate=own, aside=x.column.aside or slower))

    def blocks(places: list[int]) -> Blocks:
        start = 0
        for block, done in read(places):
            here = lost[slice(*np.searchsorted(lost, [start, start + len(block)]))] - start
            start += len(block)
            block = np.insert(block, here + 1, np.nan, axis=0) if len(here) else block
            is_slower = columns[places[0]].rate != rate
            yield block[~np.isnan(block).all(axis=1)] if is_slower else block, done

    tick = unit or (1 / (rate * step) if rate and step else 0)
    pauses = [Pause(sample, round(max(gap, 0) * tick, 6) or None) for sample, gap in gaps]
    return Source(columns, blocks, pauses, rate, _doubt(time, unit) if time else "", burst)


def _rate(seconds: float, error: float, nominal: float | None) -> float | None:
    if nominal and abs(1 / seconds / nominal - 1) < max(0.02, error):
        return nominal
    return clock.snap(1 / seconds, error) if error < _WORST_ERROR else None


def _pace(x: Course, own: Course | None, main: Course | None, read: Read) -> float | None:
    """A column's share of the main clock's rate, if it is as short as a clock of its own."""
    if not (own and main and own.share < 0.9 * main.share and main.rises):
        return None
    values = sum(np.isfinite(block).sum() for block, _ in read([x.place]))
    return own.rises / own.span * main.span / main.rises if values == own.values else None


def _doubt(time: Course, unit: float | None) -> str:
    subject, advice = f"the time in column {time.place + 1}", "give the rate with --rate"
    if unit:
        return f"{subject} steps too unevenly to tell the rate; {advice}"
    return f"{subject} has no known unit; {advice}, or head the column as in 'time (ms)'"


def _burst(gaps: list[tuple[int, float]], seconds: float) -> int:
    """The rows between pauses, if so brief that they may be stamped only as they were written."""
    runs = np.diff([0, *(sample for sample, gap in gaps if gap > 0)])
    rows = int(np.median(runs)) if len(runs) else 0
    return rows if seconds < clock.WRITING_STEP and rows * seconds < clock.LONGEST_LOSS else 0


def _seconds_per_unit(time: Course) -> float | None:
    name = time.column.name if role_by_name(time.column.name) == TIME else ""
    words = re.findall(r"[A-Z]?[a-zµμ]+|[A-Z]+", f"{name} {time.column.unit}")[::-1]
    units = [s for w in words for form, s in _SECONDS_PER.items() if re.fullmatch(form, w.lower())]
    units += [s for s in (1, 1e-3, 1e-6, 1e-9) if 1e9 < time.low * s < 3e9 and time.stride * s < 61]
    is_brief = not time.is_whole and min(time.stride, time.span / time.rows) < 0.11
    return next(iter(units), 1 if is_brief and name else None)


def _follow(
    read: Read, time: Course | None, index: Course | None, unit: float | None
) -> tuple[np.ndarray, list[tuple[int, float]], tuple[float, float]]:
    """The row before each lost one; each pause's sample and length; and the clock's slope."""
    places = [course.place for course in (time, index) if course]
    lost, gaps, chords = [np.zeros(0, dtype=int)], [], [np.zeros((3, 0))]
    span, row, sample = np.zeros((0, len(places))), 0, 0
    for rows in regrouped(read(places), _SPAN) if places else ():
        span = np.concatenate([span[-1:], rows])
        counted = clock.counted_skips(span[:, -1], index) if index else None
        missing, paused, found = clock.examine(_stamps(span[:, 0], time), counted, unit)
        samples = sample + np.cumsum(missing + 1)
        gaps += [(int(samples[at]), float(paused[at])) for at in np.flatnonzero(paused)]
        lost.append(row + np.repeat(np.arange(len(missing)), missing))
        chords.append(found)
        row, sample = row + len(missing), samples[-1]
    return np.concatenate(lost), gaps, clock.slope(np.hstack(chords))


def _stamps(values: Block, time: Course | None) -> Block:
    """Time at every row, from 0 and on past midnight. It stands still if there is none."""
    if not time or not len(known := np.flatnonzero(np.isfinite(values))):
        return np.zeros(len(values))
    stamps = values[known] - values[known[0]]
    if time.column.unit == "h:m:s" and time.falls and time.high < 86_400:
        stamps = np.unwrap(stamps, period=43_200)  # a 12-hour clock turns twice
    return np.interp(np.arange(len(values)), known, stamps) if len(known) < len(values) else stamps
