"""Follow a foetus's heart rate through leads on the mother's abdomen.

    python examples/foetal_heart.py a01.csv --annotations a01.fqrs.txt

The recording is from the PhysioNet/CinC Challenge 2013 (Silva et al.). This is no medical device.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from lobekit import OnlineICA, generate, picking, read
from lobekit.metrics import beat_f1, find_beats

FOETAL_BPM, MATERNAL_BPM = (110, 180), (50, 105)


def heart_rate(beats: NDArray, rate: float) -> tuple[NDArray, NDArray]:
    """Times, and beats a minute. The median passes over a missed or extra beat."""
    return beats[1:] / rate, 60 * rate / median_filter(np.diff(beats), 7, mode="mirror")


def draw(traces: dict[str, NDArray], beats: dict[str, NDArray], rate: float) -> Figure:
    figure = Figure((10, 7), layout="constrained")
    *upper, lower = figure.subplots(len(traces) + 1, height_ratios=[1] * len(traces) + [2])
    for axes, (name, trace) in zip(upper, traces.items(), strict=True):
        rows = np.arange(len(trace))[-int(5 * rate) :]
        axes.plot(rows / rate, trace[rows], lw=0.8)
        axes.set(ylabel=name)
    for (name, found), style in zip(beats.items(), ["C0.", "C1-"], strict=False):
        lower.plot(*heart_rate(found, rate), style, label=name)
    lower.set(xlabel="time (s)", ylabel="foetal beats a minute", ylim=(90, 200))
    lower.legend()
    return figure


def run(file: Path, annotations: Path | None, out: Path) -> dict[str, float]:
    recording = read(file)
    samples, rate = recording.data, recording.sample_rate
    model = OnlineICA(sample_rate=rate, highpass=10, lowpass=100)
    live = model.stream(samples)

    # The mother's heart is the larger and the more peaked; only its rate gives the foetus's away.
    foetal, maternal = (
        picking.beating_at(model, samples, *bpm) for bpm in (FOETAL_BPM, MATERNAL_BPM)
    )
    if not foetal or not maternal:
        raise SystemExit(f"{file}: two hearts were not found")
    beats = {"found live": find_beats(live[:, foetal[0]], rate)}
    scores = {"bpm": np.median(heart_rate(beats["found live"], rate)[1])}
    print(f"Component {foetal[0]} is the foetus, at {scores['bpm']:.0f} beats a minute.")
    if annotations:
        beats["annotated"] = np.loadtxt(annotations, dtype=int)
        scores["annotated bpm"] = np.median(heart_rate(beats["annotated"], rate)[1])
        scores["f1"] = beat_f1(live[:, foetal[0]], beats["annotated"], rate)
        print(f"Annotated: {scores['annotated bpm']:.0f}. F1, second half: {scores['f1']:.2f}.")

    model.channels_, model.units_ = recording.channels, recording.units
    generate(model, out / "ecg", name="ecg", target="cortex-m4")
    traces = {
        f"{recording.channels[0]} ({recording.units[0]})": model.condition(samples)[:, 0],
        "mother (σ)": live[:, maternal[0]],
        "foetus (σ)": live[:, foetal[0]],
    }
    draw(traces, beats, rate).savefig(out / "foetal_heart.png")
    print(f"Wrote foetal_heart.png and the C folder ecg in {out}; y[{foetal[0]}] is the foetus.")
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--annotations", type=Path, help="the true beats, as sample numbers")
    parser.add_argument("--out", type=Path, default=Path("build/foetal_heart"))
    run(**vars(parser.parse_args()))
