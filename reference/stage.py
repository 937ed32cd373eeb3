"""What every stage provides, and how its description is stored."""

import pkgutil
import re
from dataclasses import KW_ONLY, dataclass, fields
from enum import IntEnum
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lobekit import reference
from lobekit.reference.formats import Format, Values

State = Any  # a NumPy record with the stage's fields; all zeros when blank
Field = tuple[str, Any, tuple[int, ...]]  # name, NumPy type, shape

COUNT_LIMIT = 2**24  # ages stop here, where float32 still counts exactly


class Verdict(IntEnum):
    """What a stage tells the others about the sample that it has just seen."""

    TRUST = 0
    HOLD = 1  # later stages must not learn from it
    CHANGED = 2  # the signal is no longer what was learned: every stage reopens


class Settings:
    """A frozen dataclass that goes to and from JSON, so that loading never runs stored code."""

    _classes: ClassVar[dict[str, type[Settings]]] = {}

    def __init_subclass__(cls) -> None:
        Settings._classes[cls.__name__] = cls

    def describe(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        return {"class": type(self).__name__} | {k: _describe(v) for k, v in values.items()}

    @staticmethod
    def restore(description: Any) -> Any:
        for module in pkgutil.iter_modules(reference.__path__):
            import_module(f"{reference.__name__}.{module.name}")
        return _restore(description)


def _describe(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_describe(item) for item in value]
    if isinstance(value, Settings):
        return value.describe()
    value = value.item() if isinstance(value, np.generic) else value
    # 250 and 250.0 are one setting, and must give one fingerprint.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _restore(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[\w-]+", value):
        raise ValueError(f"{value!r} is no setting")  # settings end up in compiled C
    if isinstance(value, list):
        return tuple(_restore(item) for item in value)
    if isinstance(value, dict):
        settings = {name: _restore(item) for name, item in value.items() if name != "class"}
        return Settings._classes[value["class"]](**settings)
    return value


@dataclass(frozen=True)
class Stage(Settings):
    """One link of a model. Its C twin is codegen/templates/stages/<kind>.c.j2.

    Only `respond` is required. The template defines a C function for each of `learn`, `reopen`,
    `restart`, `converged`, `uncertainty` and `saturations` that the subclass overrides.
    """

    inputs: int  # the size of the first signal that it reads
    _: KW_ONLY
    reads: tuple[str, ...] = ()  # by default, what the stage before it gives
    gives: str | None = None  # by default, a new signal under the first name that it reads

    kind: ClassVar[str]
    in_place: ClassVar[bool] = False  # it never learns, and may write over what it reads
    on_demand: ClassVar[bool] = False  # it reads nothing learned, and runs only if asked for
    defers: ClassVar[bool] = False  # its C may put work off until it is told to settle
    limit_bits: ClassVar[int] = 60  # the floats that it can take lie below 2**this

    @property
    def name(self) -> str:
        """Its name in the state and in C; unique within a pipeline."""
        return self.kind

    @property
    def outputs(self) -> int:
        return self.inputs

    @property
    def window(self) -> int:
        """It gives one value for so many that it reads. For the others, `respond` returns None."""
        return 1

    @property
    def delay(self) -> int:
        """How late its signal is, in samples of what it reads."""
        return 0

    @property
    def pause(self) -> int:
        """Input samples that it waits to give a value. It then also runs between reads, on None."""
        return 0

    def input_type(self, f: Format) -> Any:
        return f.real

    def output_type(self, f: Format) -> Any:
        return f.real

    def fields(self, f: Format) -> list[Field]:
        """The state: fields of `f.real`, of 32-bit integers, or of an even number of shorts."""
        return []

    def respond(self, f: Format, state: State, *reads: Any, **_: Any) -> Values:
        """The signal that it gives, from one argument for each that it reads."""
        raise NotImplementedError

    def learn(self, f: Format, state: State, *reads_and_response: Any, **_: Any) -> Verdict:
        """Learn from what `respond` has just read and given."""
        return Verdict.TRUST

    def reflect(self, f: Format, state: State, model: Any) -> None:
        """The rest of `learn`, for a stage that asks about others. `model` is a pipeline's View."""

    def reopen(self, f: Format, state: State) -> None:
        """Learn quickly again, starting from what is known."""

    def restart(self, f: Format, state: State) -> None:
        """Forget recent samples, but nothing learned: the next one starts a new recording."""

    def converged(self, f: Format, state: State) -> bool:
        return True

    def uncertainty(self, f: Format, state: State) -> Values:
        """Each output's estimated error in radians, as signals."""
        raise NotImplementedError

    def saturations(self, f: Format, state: State) -> int:
        return 0

    def upgrade(self, f: Format, state: State, old: dict[str, Any]) -> None:
        """Finish taking over `old`, each version 1 stage's fields. Like-named ones are copied."""

    def unit(self, f: Format, *units: Any, **_: Any) -> Any:
        """The output value that stands for one, given the value that does in each signal read."""
        return units[0]

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        """The (outputs, inputs) map between stored values, leaving out any filtering."""
        return np.eye(self.inputs) * self.unit(f, 1)

    def offset(self, f: Format, state: State) -> NDArray[np.float64]:
        """What is subtracted from the input before `matrix` applies."""
        return np.zeros(self.inputs)

    def has(self, method: str) -> bool:
        """Whether the subclass overrides a method."""
        return getattr(type(self), method) is not getattr(Stage, method)


def grow_older(state: State) -> int:
    """Count one more sample in the stage's age."""
    state["age"] = age = min(int(state["age"]) + 1, COUNT_LIMIT)
    return age
