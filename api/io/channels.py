"""Tell a file's signals from its other columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lobekit.io.source import INDEX, STATUS, TEXT, TIME, Column, Read

_NAMES = {
    TIME: r"(.* )?(times?|timestamps?|datetime|date|elapsed|uptime|zeit|temps|tiempo)( .*)?"
    r"|(t|ts)( [mun]?s| sec)?|secs?|(milli|micro)?seconds?|[mu]?s|msec|millis|micros|x value",
    INDEX: r"(.* )?(index|idx|counter)( .*)?|#|id|no|nr|n|i|cnt|count|n seq|sequence|unnamed \d+"
    r"|(sample|frame|packet|package|row|seq|record)s?( (no|nr|id|count|num\w*))?",
    STATUS: r"(.* )?(status|markers?|events?|triggers?|annotations?|labels?|class|battery)( .*)?"
    r"|(sti|stim|trig)( .*)?|target|state|flags?|epoch|trial|subject|session|condition|activity"
    r"|not used|checksum|crc|notes?|comments?|gesture|category|device|mode"
    r"|sampl\w+ (rate|frequency)",
}


def role_by_name(name: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = " ".join(re.findall(r"[^\W\d_]+|\d+|^#$", spaced)).lower()
    return next((role for role, names in _NAMES.items() if re.fullmatch(names, words)), None)


class Course:
    """How a column's values run, over the whole file or until it plainly goes up and down."""

    def __init__(self, column: Column, place: int, read: Read) -> None:
        self.column, self.place = column, place
        self.rows = self.values = self.steps = self.rises = self.falls = self.strides = 0
        self.low, self.high, self.stride, self.is_whole, last = np.inf, -np.inf, 0.0, True, np.nan
        for block, _ in read([place]):
            finite = np.isfinite(x := block[:, 0])
            steps = np.diff(np.where(finite, x, np.nan), prepend=last)
            last, x, rises = x[-1] if finite[-1] else np.nan, x[finite], steps[steps > 0]
            self.stride = self.stride or float(np.median(rises) if len(rises) else 0)
            self.rows, self.values = self.rows + len(block), self.values + len(x)
            self.steps += int(np.isfinite(steps).sum())
            self.rises, self.falls = self.rises + len(rises), self.falls + int(np.sum(steps < 0))
            self.strides += int(np.sum(abs(rises - self.stride) < 0.35 * self.stride))
            self.low, self.high = x.min(initial=self.low), x.max(initial=self.high)
            self.is_whole = self.is_whole and bool((x == np.rint(x)).all())
            if self.falls > 100 + 0.3 * self.rows:
                break
        self.share, self.span = self.values / max(self.rows, 1), self.high - self.low

    def role(self) -> str | None:
        """What the column is, if not a signal. A name counts only where the values bear it out."""
        name, moving = self.column.name, (self.rises + self.falls) / max(self.steps, 1)
        named = None if name == "T" else role_by_name(name)  # as often a temperature
        climbs, is_unix = self.rises > 3 * self.falls, 1e9 < self.low < self.high < 1.1 * self.low
        named = named or (role_by_name(self.column.unit) if climbs else None)
        if named == TIME and (climbs or is_unix or not self.rises):
            return TIME
        counts = self.is_whole and climbs and self.strides > 0.7 * self.rises
        if named == INDEX and (counts or not moving):
            return INDEX if moving else STATUS
        if named == STATUS and (self.is_whole or moving < 0.5):
            return STATUS
        if self.values < 8 or not moving:
            return None  # too few to judge, or a lead that is off
        if self.is_whole and -1 <= self.low <= 1 and self.high < 16 and moving < 0.02:
            return STATUS
        # A column with a name of its own must step evenly at every row; a nameless one, mostly.
        is_even = self.strides >= (1 if name else 0.85) * self.rises and moving > 0.3
        turns = 0 < self.falls * self.span < 3 * self.rises * self.stride
        if is_even and counts and turns and 0 <= self.low <= 1:
            return INDEX  # one that wraps
        if is_even and self.rises == self.steps:
            return INDEX if self.stride == 1 and self.is_whole and not is_unix else TIME
        runs_on = not self.falls and 50 < self.steps < max(3 * self.rises, self.span)
        return TIME if not name and (runs_on or (is_unix and climbs)) else None


def set_aside(columns: Sequence[Column], read: Read) -> list[Course]:
    """Mark the columns that are no signals, unless their values alone would leave none."""
    courses = [Course(column, place, read) for place, column in enumerate(columns)]
    roles = [course.role() if course.values else None for course in courses]
    has_signal = any(x.values and not (x.column.aside or roles[x.place]) for x in courses)
    for course, column, role in zip(courses, columns, roles, strict=True):
        role = role if has_signal or role_by_name(column.name) else None
        # A column may start with words and turn to numbers, and a device's may be its clock.
        is_open = role in (TIME, INDEX) or (column.aside == TEXT and course.share > 0.5)
        is_open = not column.aside or (is_open and column.aside != TIME)
        course.column = replace(column, aside=role) if is_open else column
    return courses
