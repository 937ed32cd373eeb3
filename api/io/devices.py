"""Find a file's layout in `devices.toml`, which explains the fields."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from typing import Any

from lobekit.io.source import AUXILIARY, Column


def find_device(rows: Iterable[list[str]]) -> tuple[dict[str, Any], int]:
    """The layout, with the lists that its mark captured, and the rows above the mark's end."""
    text = "".join("\t".join(row).rstrip("\t") + "\n" for row in rows)
    for device in tomllib.loads((files(__package__) / "devices.toml").read_text()).values():
        if found := re.search(device["mark"], text, re.MULTILINE | re.IGNORECASE):
            break
    stated = found.groupdict("") if found else {}
    count = int(stated.get("count") or device.get("count", 0))
    device["rate"] = float(stated.get("rate") or device.get("rate", 0)) or None
    device["fixed"] = device.get("fixed", []) + [f"EXG Channel {i}" for i in range(count)]
    for key in ("names", "units", "rates", "interval"):
        lists = re.findall(r"column: ?\[(.*?)\]", cells := stated.get(key, ""))  # JSON, by device
        separator = "\t" if re.search(r"[\t(]", cells) else None
        device[key] = re.findall(r"\w+", " ".join(lists)) or cells.split(separator)
    return device, text.count("\n", 0, found.end() if found else 0)


def label(column: Column, device: dict[str, Any]) -> Column:
    if re.fullmatch(device.get("signals", "(?s).*"), column.name, re.IGNORECASE):
        return replace(column, unit=column.unit or device.get("unit", ""))
    return replace(column, aside=column.aside or AUXILIARY)
