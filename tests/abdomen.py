"""Made-up leads on a mother's abdomen, in microvolts."""

import numpy as np

# P, Q, R, S and T: the time from R in seconds, the width and the height.
WAVES = [
    (-0.17, 0.02, 0.12),
    (-0.025, 0.01, -0.2),
    (0, 0.011, 1),
    (0.027, 0.011, -0.35),
    (0.25, 0.045, 0.3),
]


def beat_times(seconds, rate, rng, sway=0.03):
    """`rate` is in beats a minute, or a function of time that gives them. Breathing sways it."""
    times = [rng.uniform(0.1, 0.5)]
    while times[-1] < seconds:
        now = rate(times[-1]) if callable(rate) else rate
        times.append(
            times[-1] + 60 / now * (1 + sway * np.sin(1.6 * times[-1]) + rng.normal(0, 0.005))
        )
    return np.array(times[:-1])


def heart(t, beats, leads, rng, size, stretch=1.0):
    """A dipole that points another way for each wave, and that breathing turns and scales."""
    dipole = np.zeros((len(t), 3))
    for time, width, height in WAVES:
        direction = np.array([1, 0, 0]) + 0.6 * rng.normal(size=3)
        peaks = beats + stretch * time
        nearest = peaks[np.searchsorted((peaks[1:] + peaks[:-1]) / 2, t)]
        dipole += np.outer(
            np.exp(-0.5 * ((t - nearest) / (stretch * width)) ** 2), height * direction
        )
    still, breathing = rng.normal(size=(2, 3, leads))
    signal = dipole @ still + 0.08 * np.sin(1.6 * t)[:, None] * (dipole @ breathing)
    return signal * size / abs(signal).max()


def abdomen(mother=78, baby=140, *, seconds=60, sample_rate=1000, leads=4, noise=2.0, seed=0):
    """Returns the samples, and the baby's beats as sample numbers. Either heart may be None."""
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * sample_rate)) / sample_rate
    samples = rng.normal(0, noise * np.sqrt(sample_rate / 1000), (len(t), leads))
    samples += 40 * np.sin(1.6 * t[:, None] + rng.uniform(0, 6, leads))
    beats = np.empty(0)
    if mother:
        samples += heart(t, beat_times(seconds, mother, rng), leads, rng, size=150)
    if baby:
        beats = beat_times(seconds, baby, rng, sway=0.01)
        samples += heart(t, beats, leads, rng, size=20, stretch=0.45)
    return samples, np.rint(beats * sample_rate).astype(int)
