"""Makes a command's process start quickly. Importing scikit-learn would take most of its time."""

import gc
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# scikit-learn imports these at once, for functions that no command calls.
_POSTPONED = ("pandas", "scipy.stats")


class _Postponed(ModuleType):
    """Stands for a module, which it imports when something is first taken from it."""

    def __getattr__(self, name: str) -> Any:
        _withdraw(self)
        return getattr(import_module(self.__name__), name)


def import_estimators() -> None:
    gc.disable()  # modules live to the end, so searching them for garbage is wasted
    stand_ins = [_Postponed(name) for name in _POSTPONED if find_spec(name)]
    for module in stand_ins:
        sys.modules.setdefault(module.__name__, module)
    import_module("lobekit.estimators.estimator")
    for module in stand_ins:
        _withdraw(module)
    gc.freeze()
    gc.enable()


def _withdraw(module: _Postponed) -> None:
    if sys.modules.get(module.__name__) is module:
        del sys.modules[module.__name__]
