"""The gradient learner against its documented equations, written out in plain NumPy."""

import numpy as np
import pytest

from lobekit.codegen.host import compiled
from lobekit.metrics import laplace_mixture
from lobekit.reference.ica import Ica
from lobekit.reference.pipeline import Pipeline

K, A = 4, 3 / 7


def transcription(W, state, samples):
    """Goes on from a state, over rows that give the watchdog nothing to do."""
    g, c, b, slope = (state[name].copy() for name in ("sharpness", "median", "line", "slope"))
    s, mu, rate = 0.25 / state["newton"], float(state["step"]), float(state["fit_rate"])
    for t, x in enumerate(samples, int(state["age"]) - (28 * K + 20) + 3 * K + 2):
        u = W @ x
        f = np.clip(g * u - c, -1, 1)
        p = (f - b * u) / s
        slope += rate * (g * (abs(g * u - c) <= 1) - slope)
        c, b = c + rate * f, b + rate * (f - b * u) * u
        w = max(1.5 / t, 2 * A * mu)
        whiten = (w / 2 - mu**2 * u @ u) * np.eye(K) - w / (2 + 1.5 * w * u @ u) * np.outer(u, u)
        separate = (1 - A) * np.outer(p, u) - A * np.outer(u, p)
        W = W + (whiten - mu * (separate - np.diag(np.diag(separate)))) @ W
    return W


@pytest.mark.parametrize("sub_gaussian", [False, True])
def test_a_block_of_steps_follows_the_equations(sub_gaussian):
    samples, stage = laplace_mixture(K, 6100, 0, sub_gaussian)[0], Ica(K)
    pipeline = Pipeline("f64", (stage,))
    state, run, rows = pipeline.blank(), compiled(pipeline).run, iter(samples[6000:])
    run(state, samples[:6000])
    while state["ica"]["tick"]:
        run(state, next(rows)[None])
    block, before = np.array(list(rows)[:31]), stage.matrix(pipeline.format, state["ica"])
    expected = transcription(before, state["ica"], block)
    run(state, block)
    assert abs(expected - before).max() > 1e-3
    np.testing.assert_allclose(stage.matrix(pipeline.format, state["ica"]), expected, atol=1e-12)
