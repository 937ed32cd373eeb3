"""A generated folder as verify, profile, firmware and stream see it."""

import shlex
from os import PathLike
from pathlib import Path

import numpy as np

from lobekit.codegen.manifest import MODEL_FILE
from lobekit.codegen.rules import rules
from lobekit.estimators.estimator import Array, Estimator
from lobekit.firmware.model_code import ModelCode
from lobekit.io.model_file import load

_BLANK_LEVEL = 1000  # in ADC counts


class Folder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path, self.code = Path(path), ModelCode(path)
        self.manifest = self.code.manifest
        self.model: Estimator = load(self.path / MODEL_FILE)

    def other_rules(self) -> str | None:
        """What to tell its owner, if the folder's C does not learn as this lobekit does."""
        if self.manifest.rules == rules(self.model.pipeline_):
            return None
        name, target, model = self.manifest.name, self.manifest.target, self.path / MODEL_FILE
        words = ["generate", str(model), "-o", str(self.path), "--name", name, "--target", target]
        return (
            f"{self.path} comes from a lobekit with other learning rules. To keep what it has "
            f"learned and go on by today's, run `lobekit {shlex.join(words)}`"
        )


def enough_samples(model: Estimator, least: int) -> int:
    """So many, or more if the model's slowest signal needs them to come a few times."""
    return max(least, 4 * max(signal.period for signal in model.pipeline_.plan.made))


def typical_samples(model: Estimator, count: int) -> Array:
    """Laplace sources, through the mixture that the model has learned or else a random one."""
    random, inputs = np.random.default_rng(0), model.n_features_in_
    mixing, mean = getattr(model, "mixing_", np.zeros((inputs, 0))), getattr(model, "mean_", 0)
    full_scale = model.full_scale_
    if not mixing.any():
        level = _BLANK_LEVEL if full_scale is None else np.reshape(full_scale, (-1, 1)) / 32
        mixing = np.linalg.qr(random.standard_normal((inputs, inputs)))[0] * level
    elif hasattr(model, "whitening_"):
        # Components need not be uncorrelated, but the whitener takes anything else for a change.
        white = model.whitening_ @ mixing
        left, _, right = np.linalg.svd(white, full_matrices=False)
        mixing = mixing @ np.linalg.pinv(white) @ left @ right
    else:
        scale = 1 if full_scale is None else np.reshape(full_scale, (-1, 1)) / 2**15
        mixing = mixing * _BLANK_LEVEL * scale
    return random.laplace(scale=0.5**0.5, size=(count, mixing.shape[1])) @ mixing.T + mean
