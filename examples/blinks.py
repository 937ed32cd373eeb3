"""Remove eye blinks from EEG as it arrives, beside MNE's batch ICA.

    python examples/blinks.py openbci-v6.txt

The recording is OpenBCI's sample (MIT licence): 8 channels, of which 0 and 1 lie over the eyes.
"""

import argparse
from pathlib import Path

import mne
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.signal import welch
from sklearn.base import clone

from lobekit import OnlineICA, generate, read

Array = NDArray[np.float64]

RATE = 250
EYES = [0, 1]
BLINKS = [slice(int(a * RATE), int(b * RATE)) for a, b in [(4.5, 7), (15, 17), (79, 81)]]
ALPHA = slice(30 * RATE, 70 * RATE)  # free of artefacts


def clean_live(model: OnlineICA, samples: Array) -> Array:
    """Five times a second, exclude the component that is strongest over the left eye."""
    cleaned = []
    for block in np.array_split(samples, 5 * len(samples) // RATE):
        cleaned.append(model.stream(block))
        model.exclude = [abs(model.mixing_[EYES[0]]).argmax()]  # eeg_strongest_in, in C
    return np.concatenate(cleaned)


def clean_with_mne(filtered: Array, seen: int) -> Array:
    """Fit MNE's default ICA to the first `seen` samples, and clean them all."""
    raw = mne.io.RawArray(filtered.T * 1e-6, mne.create_info(filtered.shape[1], RATE, "eeg"))
    ica = mne.preprocessing.ICA(random_state=0).fit(raw, stop=seen)
    likeness = ica.score_sources(raw, target=raw.ch_names[EYES[0]], stop=seen)
    return ica.apply(raw, exclude=[abs(likeness).argmax()]).get_data().T * 1e6


def suppression(before: Array, after: Array, blinks: slice) -> float:
    """The fall in power over the eyes, in dB."""
    return 10 * np.log10(np.sum(before[blinks, EYES] ** 2) / np.sum(after[blinks, EYES] ** 2))


def spectrum(channels: Array) -> tuple[Array, Array]:
    frequencies, power = welch(channels[ALPHA], RATE, nperseg=2 * RATE, axis=0)
    return frequencies, power.mean(axis=1)


def alpha_power(channels: Array) -> float:
    frequencies, power = spectrum(channels)
    return power[(frequencies >= 8) & (frequencies <= 13)].sum()


def draw(traces: dict[str, Array]) -> Figure:
    figure = Figure((11, 6), layout="constrained")
    axes = figure.subplot_mosaic([["0", "1"], ["2", "spectrum"]])
    for (name, channels), colour in zip(traces.items(), ["0.7", "C2", "C1", "C0"], strict=True):
        for n, blinks in enumerate(BLINKS):
            rows = np.arange(blinks.start, blinks.stop + RATE // 2)
            axes[str(n)].plot(rows / RATE, channels[rows, EYES[0]], colour, lw=1)
            axes[str(n)].set(title=f"Blinks {n + 1}", xlabel="time (s)", ylabel="channel 0 (µV)")
        frequencies, power = spectrum(channels)
        axes["spectrum"].plot(frequencies[:61], power[:61], colour, label=name)
    axes["spectrum"].set(title="Alpha, all channels", xlabel="frequency (Hz)", ylabel="µV²/Hz")
    axes["spectrum"].legend()
    return figure


def run(file: Path, out: Path) -> dict[str, list[float]]:
    mne.set_log_level("error")
    recording = read(file)
    blank = OnlineICA(exclude=[], sample_rate=RATE, highpass=1, lowpass=40, notch=60)
    model = clone(blank).fit(recording.data).restart_filters()
    from_blank, live = clean_live(blank, recording.data), clean_live(model, recording.data)
    filtered = model.condition(recording.data)
    batch = clean_with_mne(filtered, len(filtered))

    # For each run of blinks, and then for alpha, what each method makes of the recording.
    methods = {
        "lobekit, live from blank": [from_blank] * 4,
        "MNE, fitted to what came before": [
            clean_with_mne(filtered, part.start) for part in [*BLINKS, ALPHA]
        ],
        "lobekit, live after one pass over the whole": [live] * 4,
        "MNE, fitted to the whole": [batch] * 4,
    }
    scores = {}
    print("| Method | Blinks 1, dB | Blinks 2, dB | Blinks 3, dB | Alpha kept, % |")
    print("|---|--:|--:|--:|--:|")
    for name, (*at_blinks, at_alpha) in methods.items():
        falls = [suppression(filtered, *pair) for pair in zip(at_blinks, BLINKS, strict=True)]
        scores[name] = [*falls, 100 * alpha_power(at_alpha) / alpha_power(filtered)]
        print(f"| {name} |", " | ".join(f"{score:.1f}" for score in scores[name]), "|")

    model.channels_, model.units_ = recording.channels, recording.units
    generate(model, out / "eeg", name="eeg", target="cortex-m4")
    traces = {
        "filtered input": filtered,
        "lobekit, live from blank": from_blank,
        "MNE, fitted to the whole": batch,
        "lobekit, live after one pass": live,
    }
    draw(traces).savefig(out / "blinks.png")
    print(f"\nWrote blinks.png and the C folder eeg in {out}")
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/blinks"))
    run(**vars(parser.parse_args()))
