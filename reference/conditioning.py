"""The stages that come before any learner."""

from math import isfinite

from lobekit.reference.centre import Centre
from lobekit.reference.filter import Filter
from lobekit.reference.rescale import Widen
from lobekit.reference.stage import Stage


def conditioning(
    inputs: int,
    fixed: bool,
    sample_rate: float | None = None,
    highpass: float | None = None,
    lowpass: float | None = None,
    notch: float | None = None,
    centre: bool = True,
) -> list[Stage]:
    """Filters, then centring unless a high-pass has done it."""
    if sample_rate is not None and not (isfinite(sample_rate) and sample_rate > 0):
        raise ValueError(f"sample_rate must be a positive number of hertz, got {sample_rate}")
    stages: list[Stage] = [Widen(inputs)] if fixed else []
    # The notch goes first: in fixed point it needs the most headroom.
    for response, frequency in (("notch", notch), ("highpass", highpass), ("lowpass", lowpass)):
        if frequency is not None:
            if sample_rate is None:
                raise ValueError(f"{response} is in hertz, so it needs sample_rate")
            stages.append(Filter(inputs, response, frequency, sample_rate))
    if highpass is not None and lowpass is not None and highpass >= lowpass:
        raise ValueError(f"highpass ({highpass:g} Hz) must lie below lowpass ({lowpass:g} Hz)")
    if centre and highpass is None:
        stages.append(Centre(inputs))
    return stages
