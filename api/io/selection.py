"""Name a file's columns, and pick channels by name or number."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lobekit.io.source import TEXT, Column

Selection = str | int | Iterable[str | int] | None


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
