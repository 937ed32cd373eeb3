"""The temporal learner against a plain transcription of docs/reference/online-ica.md."""

import numpy as np
import pytest

from lobekit.metrics import laplace_mixture
from lobekit.reference import checkpoint, temporal
from lobekit.reference.pipeline import Pipeline

K, BLOCK = 4, 8
OWN = np.arange(K)
PIPELINE = Pipeline("f64", (temporal.Temporal(K, 250),))
SAMPLES = laplace_mixture(K, 1000, seed=0, sub_gaussian=True)[0]


def matrices(state):
    """V[i], B[i] and W, written out. The state holds half of y, and so a quarter of V and B."""
    v, (rows, columns) = np.empty((K, K, K)), np.tril_indices(K)
    v[:, rows, columns] = v[:, columns, rows] = state["covariances"].T
    return 4 * v, 4 * state["bends"].T, PIPELINE.stages[0].matrix(PIPELINE.format, state)


def steering(steps, c):
    return np.eye(K) + np.outer(steps, c == OWN)


@pytest.fixture(scope="module")
def blocks():
    """Some blocks of samples, with the states before and after each."""
    state, found = PIPELINE.blank(), []
    PIPELINE.run(state, SAMPLES[: -10 * BLOCK])
    assert state["temporal"]["phase"] == 0
    for block in SAMPLES[-10 * BLOCK :].reshape(-1, BLOCK, K):
        before = checkpoint.copy(state)
        PIPELINE.run(state, block)
        found.append((block, before["temporal"], checkpoint.copy(state)["temporal"]))
    return found


def test_gathering(blocks):
    for _, old, new in blocks:
        (v, b, _), c = matrices(old), old["along"]
        kept = np.where(c == OWN, 1 - BLOCK * K / (64 * old["memory"] + BLOCK * K / 2), 1)
        t = steering(old["taken"], (c - 1) % K)
        v, b = t @ (kept[:, None, None] * v) @ t.T, kept[:, None] * b @ t.T

        past, predictors = 2 * old["past"].T, np.c_[new["taps"], np.ones(K)]
        z = np.array([predictors @ past[n : n + 5] for n in range(2 * BLOCK)])  # [t, i, j]
        envelope, roots = 2 * old["envelope"], []
        for size in abs(z[BLOCK:, OWN, OWN]).reshape(-1, 2, K).max(axis=1):
            envelope = np.maximum(size, 0.875 * envelope + 0.125 * size)
            roots += 2 * [0.45 + 0.5 / (envelope + 0.027 + old["loudness"][1] / 64)]
        y, rate = past[4 : 4 + BLOCK], 1 / (64 * new["memory"])
        peaked, flat = y.clip(-0.25, 0.25) - old["slope"] * y, y.clip(-2.75, 2.75)
        bend = new["lean"] * np.where(new["lean"] > 0, peaked, 3 * flat - flat**3)

        v += np.einsum("ti,tij,til->ijl", rate * np.square(roots), z[:BLOCK], z[:BLOCK])
        b += (rate * bend).T @ y
        b[c] *= 1 + new["taken"][c]
        np.testing.assert_allclose(matrices(new)[0], v, atol=1e-12)
        np.testing.assert_allclose(matrices(new)[1], b, atol=1e-12)
    assert (new["lean"] > 0).any()
    assert (new["lean"] < 0).any()


def test_steering(blocks):
    for block, old, new in blocks:
        (v, b, w), c = matrices(new), old["along"]
        b[c] /= 1 + new["taken"][c]
        g, h = v[OWN, OWN] + b, v[:, OWN, OWN]
        scale = np.maximum(g[OWN, OWN], h[OWN, OWN] / 8)
        own, other = g[:, c] / h[:, c], g[c] / scale[c]
        contrast = h[:, c] * h[c] / (scale * scale[c])
        stiffness = np.maximum(contrast - 1, 0.025) + 0.2 * (abs(own) + abs(other))
        steps = ((other - own) / stiffness - own).clip(-0.125, 0.125)
        steps[c] = 2 / (1 + 4 * old["power"][c]) - 1
        np.testing.assert_allclose(new["taken"], steps, atol=6e-4)
        assert abs(steps).max() > 2e-3

        t, before = steering(new["taken"], c), matrices(old)[2]
        np.testing.assert_allclose(w, t @ before, atol=1e-12)
        np.testing.assert_allclose(new["past"][:, :12], t @ old["past"][:, 8:20], atol=1e-12)
        dither = abs(t) @ abs(before * np.maximum(abs(old["typical"]), abs(new["typical"])))
        assert (abs(2 * new["past"][:, 12:20].T - block @ w.T) <= dither.max(axis=1) / 511).all()
