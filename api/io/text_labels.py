"""Lines such as `x:1.5, y:2`, which a sketch prints for the Arduino serial plotter."""

import re
from collections import Counter

_STAMP = re.compile(r"(\d{4}-\d\d-\d\d[ T])?\d+:\d\d:\d\d([.,]\d+)?")
_LABEL = r"[^\W\d][\w.]*(?: \d\d?)?(?: ?[(\[]\S{1,9}[)\]])?"
_PAIR = re.compile(rf'({_LABEL})[" ]?[:=] *\t?([-+.\d][^\s,;|}}"]*|nan)')


def _pairs(line: str) -> dict[str, str]:
    pairs = {"time": found[0].strip()} if (found := _STAMP.search(line)) else {}
    for label, value in (labelled := _PAIR.findall(rest := _STAMP.sub("", line))):
        pairs[label + "'" * sum(key.rstrip("'") == label for key in pairs)] = value
    return pairs if len(labelled) > len(re.findall(r"\d[\d.]*", _PAIR.sub("", rest))) else {}


def find_labels(lines: list[str]) -> list[str]:
    """The labels that most lines have, if any."""
    kinds = Counter(tuple(_pairs(line[:2000])) for line in lines[len(lines) // 2 :] if line.strip())
    (labels, count), (others, other_count), *_ = [*kinds.most_common(), ((), 0), ((), 0)]
    if labels and others and count < 3 * other_count:
        raise ValueError(f"{labels[-1]} and {others[-1]} are on different lines; print them on one")
    return list(labels)


def unlabelled(text: str, labels: list[str]) -> str:
    """A table of the values, in which the lines with other labels are empty."""
    rows = ([pairs.get(label, "") for label in labels] for pairs in map(_pairs, text.split("\n")))
    return "\n".join("\t".join(row) if any(row[labels[0] == "time" :]) else "" for row in rows)
