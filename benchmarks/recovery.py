"""How the temporal learner comes through faults of the leads, and pauses of the sources.

python benchmarks/recovery.py

It mixes the recordings that accuracy.py sets aside, from the folder that LOBEKIT_DATA names.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from accuracy import SENSOR_NOISE, excerpts, pools, row

from lobekit import OnlineICA
from lobekit.metrics import Array, angle_error

Random = np.random.Generator

SEEDS = range(60_000, 60_008)
RATE, ROWS = 250, 16_000
COUNTS, RAIL = 1000, 2**23 - 1  # a source's deviation, and the ADC's limit
SHORTEST, LONGEST = 100, 40_000  # rows of a fault
TALKERS, SPEECH_RATE, TALK_SECONDS = 3, 16_000, 60

FAULTS: dict[str, Callable[[Array, Random], Array]] = {  # what the first lead gives instead
    "is flat": lambda x, _: np.zeros(len(x)),
    "is at the rail": lambda x, _: np.full(len(x), RAIL),
    "copies another": lambda x, _: x[:, 1],
    "hums": lambda x, _: x[:, 0] + 100 * COUNTS * np.sin(2 * np.pi * 50 / RATE * np.arange(len(x))),
    "is noisy": lambda x, random: random.normal(x[:, 0], 30 * COUNTS),
}


def mixed(sources: Array, random: Random) -> tuple[Array, Array]:
    mixing = random.normal(size=(sources.shape[1],) * 2)
    return np.rint(COUNTS * random.normal(sources @ mixing.T, SENSOR_NOISE)), mixing


def trial(
    fault: str, dtype: str, pool: Array, k: int, highpass: int | None, seed: int
) -> tuple[bool, bool]:
    """Whether it ends far worse than a fresh start, and whether it is then wrong yet converged."""
    random = np.random.default_rng([seed, k, highpass or 0])
    sources = excerpts(pool, k, ROWS, random)
    x, mixing = mixed((sources - sources.mean(0)) / sources.std(0), random)
    spoiled = np.resize(x, (int(SHORTEST * (LONGEST / SHORTEST) ** random.random()), k))
    spoiled[:, 0] = np.rint(FAULTS[fault](spoiled, random))
    blank = partial(OnlineICA, dtype=dtype, sample_rate=RATE, highpass=highpass)
    model = blank().partial_fit(np.vstack([x[: random.integers(ROWS)][::-1], spoiled, x]))
    error, fresh = (angle_error(m.components_, mixing) for m in (model, blank().partial_fit(x)))
    worse = error > max(2 * fresh, 0.05)
    return worse, worse and error > 0.2 and model.converged_


def conversation(voices: Array, dtype: str, seed: int) -> float:
    """The mean error over the last 45 seconds, while each talker stops and starts."""
    random = np.random.default_rng(seed)
    sources = excerpts(voices, TALKERS, TALK_SECONDS * SPEECH_RATE, random) / voices.std()
    for source in sources.T:
        turns = np.cumsum(random.uniform(2, 10, TALK_SECONDS) * SPEECH_RATE).astype(int)
        for stop, start in turns.reshape(-1, 2):
            source[stop:start] = 0
    x, mixing = mixed(sources, random)
    model, seconds = OnlineICA(dtype=dtype, sample_rate=SPEECH_RATE), np.split(x, TALK_SECONDS)
    errors = [angle_error(model.partial_fit(second).components_, mixing) for second in seconds]
    return float(np.mean(errors[-45:]))


def main() -> None:
    found = pools()
    voices, cases = found.pop("speech"), list(product(found.values(), (4, 8), (None, 1), SEEDS))
    row("For a while, one lead", "Worse, f32", "Wrong, f32", "Worse, fixed", "Wrong, fixed")
    row("---", *["--:"] * 4)
    for fault in FAULTS:
        runs = [[trial(fault, dtype, *case) for case in cases] for dtype in ("f32", "fixed")]
        row(fault, *(f"{share:.0%}" for share in np.mean(runs, axis=1).flat))
    for dtype in ("f32", "fixed"):
        errors = [conversation(voices, dtype, seed) for seed in SEEDS]
        print(
            f"\nTalkers, {dtype}: a median of {np.median(errors):.3f}, at worst {max(errors):.3f}"
        )


if __name__ == "__main__":
    main()
