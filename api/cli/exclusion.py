"""The command line's ways to say which components to remove."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lobekit.estimators.estimator import Array
from lobekit.estimators.learner import Learner
from lobekit.picking import beating_at, like_channel

NONE, OFF = "none", "off"


@dataclass(frozen=True)
class Exclusion:
    """The text of --exclude, --exclude-like and --exclude-beat, checked before any work."""

    numbers: str | None = None
    like: Sequence[str] | None = None
    beat: str | None = None

    def __post_init__(self) -> None:
        if self.numbers is not None and not re.fullmatch(
            rf"{NONE}|{OFF}|\d+(, *\d+)*", self.numbers
        ):
            raise ValueError(f"--exclude takes numbers such as 0,3, none or off: {self.numbers!r}")
        if self.beat is not None and not re.fullmatch(r"\d+-\d+", self.beat):
            raise ValueError(f"--exclude-beat takes beats a minute such as 50-100: {self.beat!r}")
        if self.numbers == OFF and self.needs_samples:
            raise ValueError("--exclude off asks for components, so none can be excluded")

    def __bool__(self) -> bool:
        return self.numbers is not None or self.needs_samples

    @property
    def needs_samples(self) -> bool:
        return bool(self.like or self.beat)

    def impose(self, model: Learner, samples: Array | None = None) -> None:
        """Replace the model's list, if any option was given."""
        if not self:
            return
        if "exclude" not in model.get_params():
            raise ValueError(f"{type(model).__name__} cannot exclude components")
        chosen = [int(number) for number in re.findall(r"\d+", self.numbers or "")]
        if samples is not None:
            chosen += self._picked(model, samples)
        model.exclude = None if self.numbers == OFF else sorted(set(chosen))

    def _picked(self, model: Learner, samples: Array) -> list[int]:
        chosen = []
        for channel in self.like or ():
            by_number = channel.isdecimal() and channel not in (model.channels_ or ())
            chosen += like_channel(model, samples, int(channel) if by_number else channel)
        if self.beat:
            beating = beating_at(model, samples, *map(int, self.beat.split("-")))
            if not beating:
                raise ValueError(f"no component beats {self.beat} times a minute")
            chosen += beating
        return chosen
