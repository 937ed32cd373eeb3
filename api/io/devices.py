"""Find a file's layout in `devices.toml`, which explains the fields."""

import re
import tomllib
from dataclasses import replace
from importlib.resources import files
from typing import Any

from lobekit.io.source import AUXILIARY, Column


def find_device(text: str) -> tuple[dict[str, Any], int]:
    """The layout, with the text that it `stated`, and the lines above the end of its mark."""
    for device in tomllib.loads((files(__package__) / "devices.toml").read_text()).values():
        if found := re.search(device["mark"], text, re.MULTILINE | re.IGNORECASE):
            count = int(found.groupdict().get("count") or device.get("count", 0))
            names = device.get("names", []) + [f"EXG Channel {i}" for i in range(count)]
            device |= {"names": names, "stated": found.groupdict("")}
            return device, text.count("\n", 0, found.end())
    return {"names": [], "stated": {}}, 0


def label(column: Column, device: dict[str, Any]) -> Column:
    if re.fullmatch(device.get("signals", "(?s).*"), column.name, re.IGNORECASE):
        return replace(column, unit=column.unit or device.get("unit", ""))
    return replace(column, aside=column.aside or AUXILIARY)
