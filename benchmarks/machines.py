"""Made-up rotating machines, and the fan's recordings, as (windows, samples, axes) arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Windows = NDArray[np.float64]

FAULTS = ("unbalance", "whine", "knocking")
FAN_SPEEDS = ("off", "low", "medium")
HARMONICS = 4


@dataclass
class Trial:
    """Normal running to learn from and to test on, for each mode, and each kind of fault."""

    training: list[Windows]
    normal: list[Windows]
    faulty: list[Windows]


def join(parts: list[Windows]) -> NDArray[np.float64]:
    """One recording, with a sample in each row."""
    return np.concatenate(parts).reshape(-1, parts[0].shape[-1])


def fan(data: Path) -> Trial:
    """The first half of each speed is for training."""
    bursts = np.load(data / "fan/speeds.npz")
    halves = [np.split(bursts[speed], [len(bursts[speed]) // 2]) for speed in FAN_SPEEDS]
    training, normal = map(list, zip(*halves, strict=True))
    return Trial(training, normal, [bursts["low_unbalanced"], bursts["medium_unbalanced"]])


class Mode:
    """A shaft's harmonics over broadband noise, read by a noisy sensor that feels gravity.

    From one second to the next, the load varies by `load` decibels and the speed by 0.5%.
    """

    def __init__(self, rate: int, axes: int, seed: int | list[int], load: float = 0.5) -> None:
        self.rate, self.load, self.random = rate, load, np.random.default_rng(seed)
        self.speed = self.random.uniform(0.03, 0.09) * min(rate, 1000)
        self.amplitudes = self.random.uniform(0.2, 1, (HARMONICS, axes))
        self.noise = self.random.uniform(0.05, 0.15)

    def run(self, seconds: int, fault: str | None = None, severity: Windows | float = 1) -> Windows:
        """`severity` is one number, or one for each second."""
        random, time = self.random, np.arange(self.rate)[:, None] / self.rate
        each, severity = (seconds, 1, 1), np.reshape(severity, (-1, 1, 1))
        turns = self.speed * random.normal(1, 0.005, each) * time + random.random(each)
        waves = [a * np.sin(2 * np.pi * n * turns) for n, a in enumerate(self.amplitudes, 1)]
        motion = sum(waves) + random.normal(0, self.noise, waves[0].shape)
        if fault == "unbalance":  # the first harmonic triples
            motion += 2 * severity * waves[0]
        elif fault == "whine":  # a faint tone on the last axis
            motion[..., -1:] += 0.3 * severity * np.sin(2 * np.pi * 0.41 * self.rate * time)
        elif fault == "knocking":  # nine knocks a second, with four times the noise's energy
            motion[:, :: self.rate // 9] += severity * self.noise * np.sqrt(4 * self.rate / 9)
        load = 10 ** (random.normal(0, self.load, each) / 20)
        return load * motion + random.normal(100, 0.02, motion.shape)


def machine(
    rate: int, axes: int, modes: int, seed: int, load: float = 0.5, seconds: int = 200
) -> Trial:
    each = [Mode(rate, axes, [seed, mode], load) for mode in range(modes)]
    return Trial(
        [mode.run(seconds) for mode in each],
        [mode.run(seconds) for mode in each],
        [np.concatenate([mode.run(seconds // 10, fault) for mode in each]) for fault in FAULTS],
    )
