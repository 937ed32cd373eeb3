"""The meaning of one cell of a text table: a number, a time stamp, a name or a unit."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache, partial

Parser = Callable[[str], float]

COMMENT = ("#", "%", "//", "```")
MISSING = {"", "-", "--", "?", ".", "–", "—", "na", "n/a", "nan", "null", "none"}
MISSING |= {"#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!"}  # from spreadsheets
STAMP = re.compile(r"(\d{4}-\d\d-\d\d)?[ T]?(?:(\d+):)?(\d+):((?(2)\d\d?(?:[.,]\d+)?|\d\d[.,]\d+))")
_UNIT = re.compile(
    r"(?i)[pnuµμmck]?(v|s|a|g|t|m|n|w|pa|hz|ohms?|volts?)|(milli|micro)?(sec(ond)?s?|volts?)"
    r"|ft|h|min|m/s(\^?2|²)?|(rad|deg|°)(/s)?|dps|°?[cf]|deg ?c|%|db|bpm|rpm|mmhg|counts?|lsb|adu"
    r"|a\.?u\.?|(hh?:)?mm?:ss?[.\w]*|sample (interval|#)"
)
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[%s' \u2019\xa0\u202f]\d{3})+(?:[%s]\d*)?"
_GROUPED_BY = {",": re.compile(_GROUPED % (",", ".")), ".": re.compile(_GROUPED % (".", ","))}
_DRESSED_NUMBER = re.compile(r"(?!.*\..*\.)([a-zA-Z]+: ?)?\(?[-+]?[\d.,]+ ?([-)%]|[^\W\d]{1,3})?")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def point_number(cell: str, decimal: str = ".", grouping: str = ",") -> float:
    """NaN for anything but a number."""
    text = re.sub("^'(.*)'$", r"\1", cell.strip()).replace("−", "-")
    if _GROUPED_BY[grouping].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    try:
        return math.nan if grouping in text or "_" in text else float(text.replace(decimal, "."))
    except ValueError:
        return math.nan


comma_number: Parser = partial(point_number, decimal=",", grouping=".")


def stamp(cell: str) -> float:
    """Seconds since 1970 if an ISO date stands before the time, or else since midnight."""
    try:
        date, hours, minutes, seconds = STAMP.findall(cell.replace(",", "."))[0]
        day = (datetime.fromisoformat(date) - datetime(1970, 1, 1)).days if date else 0
    except IndexError, ValueError:
        return math.nan
    return day * 86_400 + int(hours or 0) * 3600 + int(minutes) * 60 + float(seconds)


@lru_cache(1 << 14)  # the layout asks about the same cells many times
def number(cell: str) -> str:
    """The number as Python spells it, whatever its decimal mark, or else an empty string."""
    return next((repr(x) for p in (point_number, comma_number) if not math.isnan(x := p(cell))), "")


def choose_parser(cells: Sequence[str], delimiter: str | None, usual: Parser) -> Parser | None:
    """How to read a column with these cells, or None if they are text or empty."""
    cells = [cell.strip() for cell in cells if not is_missing(cell)]

    def count(parse: Parser) -> int:
        return sum(not math.isnan(parse(cell)) for cell in cells)

    points, commas = count(point_number), count(comma_number)
    # Cells like (1.5) or 1.5 mV are a signal's, so they are refused, never dropped as text.
    dressed = sum(bool(_DRESSED_NUMBER.fullmatch(cell)) for cell in cells)
    if not cells or 2 * max(points, commas, dressed) < len(cells):
        return stamp if 2 * count(stamp) > len(cells) else None
    if points != commas:
        return point_number if points > commas else comma_number
    if not (marked := [cell for cell in cells if "," in cell or "." in cell]):
        return usual
    # Every marked cell is like 1,234. Beside a plain 987, the mark may well group thousands.
    has_comma, is_mixed = "," in marked[0], len(marked) < len(cells)
    if (has_comma and delimiter == ",") or (is_mixed and (has_comma or delimiter == ";")):
        raise ValueError(f"{marked[0]!r} may hold decimals or thousands; save it without grouping")
    return comma_number if has_comma else point_number


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell.strip(" \t'()[]")))


def split_label(cell: str) -> tuple[str, str]:
    """A header cell's name and unit."""
    is_escaped = (label := cell.strip()).startswith("'") and needs_escape(label[1:])
    label = label[1:] if is_escaped else re.sub(r"^'(.*)'$", r"\1", label)
    found = re.fullmatch(r"(.*\S) ?[(\[\uff08]([^()\[\]]{1,20})[)\]\uff09]", label, re.DOTALL)
    return (found[1], found[2]) if found and is_unit(found[2]) else (label, "")


def needs_escape(label: str) -> bool:
    """Whether a header cell would be taken for a formula, a comment or a number."""
    is_marked = label.lstrip(" ").startswith((*"=+-@\t\r\n", *COMMENT))
    return is_marked or bool(number(label)) or is_missing(label)
