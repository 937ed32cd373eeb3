"""The temporal learner against a plain transcription of docs/reference/online-ica.md."""

import numpy as np
import pytest

from lobekit.metrics import laplace_mixture
from lobekit.reference import checkpoint, temporal
from lobekit.reference.pipeline import Pipeline

K = 4
OWN = np.arange(K)
PIPELINE = Pipeline("f64", (temporal.Temporal(K, 250),))
SAMPLES = laplace_mixture(K, 1500, seed=0, sub_gaussian=True)[0]


def matrices(state):
    """V[i], B[i] and W, written out."""
    v, (rows, columns) = np.empty((K, K, K)), np.tril_indices(K)
    v[:, rows, columns] = v[:, columns, rows] = state["covariances"].T
    return v, state["bends"].T, PIPELINE.stages[0].matrix(PIPELINE.format, state)


@pytest.fixture(scope="module")
def steps():
    """The states before and after each of some samples."""
    state, pairs = PIPELINE.blank(), []
    PIPELINE.run(state, SAMPLES[:-60])
    for x in SAMPLES[-60:]:
        before = checkpoint.copy(state)
        PIPELINE.run(state, x[None])
        pairs.append((x, before["temporal"], checkpoint.copy(state)["temporal"]))
    return pairs


def test_gathering(steps):
    gathering = [step for step in steps if step[2]["phase"]]
    assert len(gathering) > 40
    for x, old, new in gathering:
        (v, b, w), rate = matrices(old), 1 / (64 * old["memory"])
        past, predictors = (
            np.vstack([new["past"][0], old["past"][:-1]]),
            np.vstack([[1] * K, old["taps"]]),
        )
        assert (
            abs(past[0] - w @ x) <= abs(w * old["typical"]).max(axis=1) / 511
        ).all()  # the dither
        missed = np.maximum(abs(predictors.T @ past[:5])[OWN, OWN], np.mean(past[0] ** 2) / 256)
        q = 1 / (np.maximum(missed, 0.95 * old["envelope"] + 0.05 * missed) + 0.02)
        y, z = past[7], predictors.T @ past[7:]
        peaked, flat = y.clip(-0.25, 0.25) - old["slope"] * y, y.clip(-3, 3)
        bend = old["lean"] * np.where(old["lean"] > 0, peaked, 3 * flat - flat**3)

        v = v + np.einsum("i,ij,il->ijl", rate * (q + 0.15 * q**2), z, z)
        np.testing.assert_allclose(matrices(new)[0], v, atol=1e-12)
        np.testing.assert_allclose(matrices(new)[1], b + np.outer(rate * bend, y), atol=1e-12)


def test_steering(steps):
    steering = [step for step in steps if not step[2]["phase"]]
    assert len(steering) >= K
    for _, old, new in steering:
        (v, b, w), c, memory = matrices(old), old["turn"] % K, 64 * old["memory"]
        kept = np.where(c == OWN, memory / (memory + K * (old["period"] - 1)), 1)
        v, b = v * kept[:, None, None], b * kept[:, None]
        g, h = v[OWN, OWN] + b, v[:, OWN, OWN]
        scale = np.maximum(g[OWN, OWN], h[OWN, OWN] / 8)
        own, other = g[:, c] / h[:, c], g[c] / scale[c]
        contrast = h[:, c] * h[c] / (scale * scale[c])
        stiffness = np.maximum(contrast - 1, 0.025) + 0.2 * (abs(own) + abs(other))
        t = np.eye(K)
        t[:, c] = ((other - own) / stiffness - own).clip(-0.125, 0.125)
        t[c, c] = old["power"][c] ** -0.5
        b[c] *= t[c, c]

        for ours, theirs in zip(matrices(new), (t @ v @ t.T, b @ t.T, t @ w), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=5e-4)
        assert abs(t - np.eye(K)).max() > 2e-3
