"""Separate two voices from two microphones as they speak, and write what each sounds like.

    python examples/cocktail_party.py --first aew*.wav --second axb*.wav

The clips are mixed here, without delay or echo; a real room has both, which ICA does not undo.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from lobekit import OnlineICA, generate, open_output, read

ROOM = np.array([[1.0, 0.8], [0.7, 1.0]])  # each microphone's share of each voice


def join(clips: list[Path]) -> tuple[NDArray, float]:
    recordings = [read(clip, channels=0) for clip in clips]
    voice = np.concatenate([recording.data[:, 0] for recording in recordings])
    return voice / voice.std(), recordings[0].sample_rate


def clarity(heard: NDArray, voices: NDArray) -> float:
    """How far the louder voice stands above all else in the second half, in dB."""
    half = len(heard) // 2
    share = np.max(np.corrcoef(heard[half:], voices[half:].T)[0, 1:] ** 2)
    return 10 * np.log10(share / (1 - share))


def draw(tracks: dict[str, NDArray], rate: float) -> Figure:
    figure = Figure((11, 6), layout="constrained")
    grid = figure.subplots(len(tracks), 2, sharex=True)
    for row, (name, pair) in zip(grid, tracks.items(), strict=True):
        for n, (axes, track) in enumerate(zip(row, pair.T, strict=True), 1):
            axes.plot(np.arange(len(track)) / rate, track / track.std(), f"C{n - 1}", lw=0.4)
            axes.set(title=f"{name} {n}", ylabel="level (σ)", ylim=(-10, 10))
    figure.supxlabel("time (s)")
    return figure


def run(first: list[Path], second: list[Path], out: Path) -> dict[str, list[float]]:
    (one, rate), (other, _) = join(first), join(second)
    length = min(len(one), len(other))
    voices = np.column_stack([one[:length], other[:length]])
    microphones = voices @ ROOM.T

    model = OnlineICA(sample_rate=rate)
    tracks = {"microphone": microphones, "separated": model.stream(microphones)}

    generate(model, out / "voices", name="voices", target="cortex-m4")
    scores = {}
    for name, pair in tracks.items():
        scores[name] = [clarity(track, voices) for track in pair.T]
        for n, track in enumerate(pair.T, 1):
            with open_output(out / f"{name}{n}.wav", [name], rate) as sound:
                sound.write(np.clip(0.1 * track / track.std(), -1, 1)[:, None])
            print(f"{name}{n}.wav: one voice is {scores[name][n - 1]:.0f} dB above the rest")
    draw({"voice": voices} | tracks, rate).savefig(out / "cocktail_party.png")
    print(f"Wrote those, cocktail_party.png and the C folder voices in {out}")
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for voice in ("--first", "--second"):
        parser.add_argument(voice, type=Path, nargs="+", required=True, help="one voice's clips")
    parser.add_argument("--out", type=Path, default=Path("build/cocktail_party"))
    run(**vars(parser.parse_args()))
