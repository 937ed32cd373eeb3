"""Tell a file's signals from its other columns, and pick channels by name or number."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lobekit.io.source import Block, Column

Selection = str | int | Iterable[str | int] | None

TIME, INDEX, STATUS, TEXT = "time", "index", "status or label", "text"

_NAMES = {
    TIME: r"(.* )?(time|times|timestamps?|datetime|date|elapsed|uptime|zeit|temps|tiempo)( .*)?"
    r"|(t|ts)( [mun]?s| sec)?|secs?|(milli|micro)?seconds|[mu]s|msec|millis|micros",
    INDEX: r"(.* )?(index|idx|counter)|(sample|frame|packet|row|seq|record)s?( (no|nr|id|num\w*))?"
    r"|#|id|no|nr|sequence|unnamed \d+",
    STATUS: r"(.* )?(status|markers?|events?|triggers?|annotations?|labels?|class)( .*)?"
    r"|(sti|stim|trig)( .*)?|target|state|flags?|epoch|trial|subject|session|condition|activity"
    r"|battery|not used|checksum|crc|notes?|comments?|gesture|category|device|mode"
    r"|sampl\w+ (rate|frequency)",
}
_ENOUGH_ROWS = 8  # to judge a column by its values


def role_by_name(name: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = " ".join(re.findall(r"[^\W\d_]+|\d+|^#$", spaced)).lower()
    return next((role for role, names in _NAMES.items() if re.fullmatch(names, words)), None)


def _role_by_values(values: Block) -> str | None:
    values = values[np.isfinite(values)]
    if len(values) < _ENOUGH_ROWS or np.ptp(values) == 0:
        return None
    steps = np.diff(values)
    is_whole, moving = (values % 1 == 0).all(), np.mean(steps != 0)
    if is_whole and moving < (0.1 if np.ptp(values) == 1 else 0.02) and abs(values).max() < 100:
        return STATUS
    if (
        (steps >= 0).all()
        and np.count_nonzero(steps) > 2
        and (len(values) >= 100 or _is_straight(values))
    ):
        return INDEX if (steps == 1).all() and values[0] < 1e9 else TIME
    stride = np.median(steps[steps != 0])
    if is_whole and stride > 0 and moving > 0.3 and np.mean(steps[steps != 0] == stride) > 0.85:
        return INDEX  # one that wraps
    return None


def _is_straight(values: Block) -> bool:
    return bool(np.corrcoef(values, np.arange(len(values)))[0, 1] > 0.995)


def _role_by_name(name: str, values: Block) -> str | None:
    # T may be a temperature, and TS or MS an electrode, if it goes up and down.
    wanders = len(values) > 1 and np.mean(np.diff(values) < 0) > 0.1
    role = role_by_name(name)
    return None if role == TIME and len(name) <= 2 and wanders else role


def set_aside(columns: Sequence[Column], head: Block) -> list[Column]:
    """Mark the columns that are no signals, judging by their names and first rows."""
    named, judged = [], []
    for column, values in zip(columns, head.T, strict=True):
        aside = column.aside or _role_by_name(column.name, values)
        named.append(replace(column, aside=aside))
        judged.append(replace(column, aside=aside or _role_by_values(values)))
    return named if all(column.aside for column in judged) else judged


def name_uniquely(columns: Sequence[Column]) -> list[Column]:
    """Call nameless signals ch0, ch1 ... and repeated names NAME, NAME#2 ..."""
    unique: dict[str, Column] = {}
    copies: Counter[str] = Counter()
    signals = 0
    for place, column in enumerate(columns, 1):
        name = stem = column.name or (f"column {place}" if column.aside else f"ch{signals}")
        while name in unique:
            copies[stem] += 1
            name = f"{stem}#{copies[stem] + 1}"
        unique[name] = replace(column, name=name)
        signals += not column.aside
    return list(unique.values())


def pick(columns: Sequence[Column], selection: Selection) -> list[int]:
    """The places of the chosen columns. Numbers count the signals from 0; names come first."""
    signals = [i for i, column in enumerate(columns) if not column.aside]
    if selection is None:
        return _at_commonest_rate(columns, signals)
    places = {f"{c.name} ({c.unit})": i for i, c in enumerate(columns)}
    places |= {c.name: i for i, c in enumerate(columns)}

    def find(item: str | int) -> list[int]:
        text = str(item).strip()
        if isinstance(item, str) and (item in places or text in places):
            return [places[item if item in places else text]]
        if "," in text:
            return [i for part in text.split(",") if part.strip() for i in find(part)]
        if numbers := re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", text):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            if first <= last < len(signals):
                return signals[first : last + 1]
        listing = ", ".join(f"{n} {columns[i].name!r}" for n, i in enumerate(signals[:64]))
        raise ValueError(f"no channel {text!r}; the channels are {listing}")

    items = selection if isinstance(selection, Iterable) else [selection]
    chosen = find(items) if isinstance(items, str) else [i for item in items for i in find(item)]
    for i, count in Counter(chosen).items():
        if count > 1:
            raise ValueError(f"channel {columns[i].name!r} is chosen twice")
        if columns[i].aside == TEXT:
            raise ValueError(f"column {columns[i].name!r} holds text")
    if len({columns[i].rate for i in chosen}) > 1:
        raise _mixed_rates(columns, chosen)
    return chosen


def _at_commonest_rate(columns: Sequence[Column], signals: list[int]) -> list[int]:
    rates = Counter(columns[i].rate for i in signals).most_common(2)
    if len(rates) == 2 and rates[0][1] == rates[1][1]:
        raise _mixed_rates(columns, signals)
    return [i for i in signals if columns[i].rate == rates[0][0]]


def _mixed_rates(columns: Sequence[Column], chosen: list[int]) -> ValueError:
    rates = ", ".join(f"{columns[i].name!r} {columns[i].rate:g} Hz" for i in chosen[:64])
    return ValueError(f"the rates differ ({rates}); choose channels of one rate with --channels")
