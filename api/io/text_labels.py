"""Lines such as `x:1.5, y:2`, which a sketch prints for the Arduino serial plotter."""

import re
import warnings
from collections import Counter

_STAMP = re.compile(r"(\d{4}-\d\d-\d\d[ T])?\d+:\d\d:\d\d([.,]\d+)?")
_LABEL = r"[^\W\d][\w.]*(?: \d\d?)?(?: ?[(\[]\S{1,9}[)\]])?"
_PAIR = re.compile(rf'({_LABEL})[" ]?[:=] *\t?([-+.\d][^\s,;|}}"]*|nan)')


def _pairs(line: str) -> dict[str, str]:
    pairs = {"time": found[0].strip()} if (found := _STAMP.search(line)) else {}
    for label, value in (labelled := _PAIR.findall(rest := _STAMP.sub("", line))):
        pairs[label + "'" * sum(key.rstrip("'") == label for key in pairs)] = value
    return pairs if len(labelled) > len(re.findall(r"\d[\d.]*", _PAIR.sub("", rest))) else {}


def find_labels(text: str) -> list[str]:
    """The labels that most lines have, if any."""
    lines = text.strip().split("\n")
    kinds = Counter(tuple(_pairs(line[:2000])) for line in lines[:: -1 - len(lines) // 100] if line)
    return list(max(kinds, key=kinds.__getitem__, default=()))


def unlabelled(text: str, labels: list[str]) -> str:
    """A table of the values, in which the lines with other labels are empty."""
    table, others = [], Counter[str]()
    for line in text.split("\n"):
        pairs = _pairs(line)
        row = [pairs.pop(label, "") for label in labels]
        pairs = {label.lower(): value for label, value in pairs.items()}
        row = [x or pairs.pop(label.lower(), "") for label, x in zip(labels, row, strict=True)]
        others.update(pairs.keys())
        table.append("\t".join(row) if any(row[labels[0] == "time" :]) else "")
    for label, count in others.most_common(1):
        if count > max(len(table) / 4, 10):
            raise ValueError(f"{labels[-1]} and {label} are on different lines; print them on one")
        warnings.warn(f"passed over {label}, which few lines have", stacklevel=1)
    return "\n".join(table)
