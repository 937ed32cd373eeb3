"""Writes examples/generated: a blank fixed-point OnlineICA for four channels on a Cortex-M4.

python examples/generate_sample.py
"""

from pathlib import Path

from lobekit import OnlineICA, generate

SAMPLE = Path(__file__).parent / "generated"


def write_sample(folder: Path) -> Path:
    model = OnlineICA(dtype="fixed", sample_rate=250, highpass=1)
    return generate(model, folder, name="eeg", target="cortex-m4", n_inputs=4, ecosystem="cmake")


if __name__ == "__main__":
    write_sample(SAMPLE)
