"""Source separation and feature learning that keep learning on a microcontroller."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "AutoCleaner": "estimators.auto_cleaner",
    "CCIPCA": "estimators.ccipca",
    "FoetalMonitor": "estimators.foetal",
    "Infomax": "estimators.infomax",
    "LCA": "estimators.lca",
    "OnlineICA": "estimators.online_ica",
    "VibrationMonitor": "estimators.vibration",
    "generate": "io.export",
    "load": "io.model_file",
    "open_output": "io.writing",
    "open_recording": "io.reading",
    "read": "io.reading",
    "to_mne": "mne_ica",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("lobekit.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'lobekit' has no attribute {name!r}")
    return getattr(import_module(f"lobekit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
