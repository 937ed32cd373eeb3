"""The meaning of one cell of a text table: a number, a time of day, a name or a unit."""

import math
import re
from collections.abc import Callable, Sequence

Parser = Callable[[str], float]

COMMENT = ("#", "%", "//", "```")
_MISSING = {"", "-", "--", "?", ".", "–", "—", "na", "n/a", "nan", "null", "none"}
_MISSING |= {"#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!"}  # from spreadsheets
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
_UNIT = re.compile(
    r"[pnuµμmck]?(v|s|a|g|t|m|n|w|pa|hz|ohms?|volts?)|ft|h|min|(milli|micro)?(sec(ond)?s?|volts?)"
    r"|m/s(\^?2|²)?|(rad|deg|°)(/s)?|dps|°?[cf]|deg ?c|%|db|bpm|rpm|mmhg|counts?|lsb|adu|a\.?u\.?"
    r"|(hh?:)?mm?:ss?[.\w]*|sample (interval|#)",
    re.IGNORECASE,
)
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[%s' \u2019\xa0\u202f]\d{3})+(?:[%s]\d*)?"
_GROUPED_BY = {",": re.compile(_GROUPED % (",", ".")), ".": re.compile(_GROUPED % (".", ","))}
_DRESSED_NUMBER = re.compile(r"\(?[-+]?[\d.,]+ ?([-)%]|[^\W\d]{1,3})?")
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)|(\d+):(\d\d[.,]\d+)")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell


def _number(cell: str, decimal: str, grouping: str) -> float:
    if is_missing(cell):
        return math.nan
    text = _unquoted(cell.strip()).replace("−", "-")
    if _GROUPED_BY[grouping].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    if grouping in text or "_" in text:
        raise ValueError(cell)
    return float(text.replace(decimal, "."))


def point_number(cell: str) -> float:
    return _number(cell, ".", ",")


def comma_number(cell: str) -> float:
    return _number(cell, ",", ".")


def time_of_day(cell: str) -> float:
    """Seconds since midnight, whatever date stands beside them."""
    if is_missing(cell):
        return math.nan
    if not (found := _TIME_OF_DAY.search(cell)):
        raise ValueError(cell)
    parts = [float(part.replace(",", ".")) for part in found.groups() if part]
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def parse_or_nan(parser: Parser, cell: str) -> float:
    try:
        return parser(cell)
    except ValueError:
        return math.nan


def reads(parser: Parser, cell: str) -> bool:
    return not math.isnan(parse_or_nan(parser, cell))


def is_number(cell: str) -> bool:
    return reads(point_number, cell) or reads(comma_number, cell)


def choose_parser(cells: Sequence[str], delimiter: str | None) -> Parser | None:
    """How to read a column with these cells, or None if it is text."""
    cells = [cell.strip() for cell in cells if not is_missing(cell)]
    points, commas = (sum(reads(p, c) for c in cells) for p in (point_number, comma_number))
    # Cells like (1.5) or 1.5 mV are a signal's, so they are refused, never dropped as text.
    dressed = sum(bool(_DRESSED_NUMBER.fullmatch(c)) and c.count(".") < 2 for c in cells)
    if 2 * max(points, commas, dressed) < len(cells):
        return time_of_day if 2 * sum(reads(time_of_day, c) for c in cells) > len(cells) else None
    if points != commas:
        return point_number if points > commas else comma_number
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not marked:
        return comma_number if delimiter == ";" else point_number
    # Every marked cell is like 1,234. Beside a plain 987, the mark may well group thousands.
    has_comma = "," in marked[0]
    if (has_comma and delimiter == ",") or (
        len(marked) < len(cells) and (has_comma or delimiter == ";")
    ):
        raise ValueError(
            f"{marked[0]!r} may hold decimals or thousands; save it without thousands separators"
        )
    return comma_number if has_comma else point_number


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(bare_unit(cell)))


def bare_unit(cell: str) -> str:
    return cell.strip().strip("'()[]")


def split_label(cell: str) -> tuple[str, str]:
    """A header cell's name and unit; the inverse of `join_label`."""
    label = cell.strip()
    is_escaped = label.startswith("'") and _needs_escape(label[1:])
    label = label[1:] if is_escaped else _unquoted(label)
    found = re.fullmatch(r"(.*\S) ?[(\[]([^()\[\]]{1,20})[)\]]", label, re.DOTALL)
    return (found[1], found[2]) if found and is_unit(found[2]) else (label, "")


def join_label(name: str, unit: str) -> str:
    """A header cell that is never taken for a formula, a comment or a number."""
    label = f"{name} ({unit})" if is_unit(unit) else name
    return f"'{label}" if _needs_escape(label) else label


def _needs_escape(label: str) -> bool:
    return label.lstrip(" ").startswith(_FORMULA + COMMENT) or is_number(label) or is_missing(label)
