"""The gradient learner against docs/internals/gradient-ica.md, written out in plain NumPy."""

import numpy as np
import pytest
from scipy.signal import lfilter

from lobekit.codegen.host import compiled
from lobekit.reference.ica import Ica
from lobekit.reference.pipeline import Pipeline

K = 4
T = 80 * (K + 5)


class Transcription:
    """Starts where the warm-up ends, and takes only rows that raise no alarm."""

    def __init__(self, W):
        self.W, self.E = W, np.zeros((K, K))
        self.g, self.c, self.s = np.ones(K), np.zeros(K), np.full(K, 1 / 6)
        self.b, self.slope = np.full((2, K), 0.68)
        self.drift, self.last, self.wander = np.zeros(K), np.zeros(K), np.full(K, T / 10)
        self.t = self.m = self.window = self.epoch = self.same = self.other = 0
        self.spread = self.best = self.best_spread = 0

    def learn(self, x, stride):
        self.stride, t, u = stride, self.t, self.W @ x
        if t == 0:
            self.set_rates()
        ramp = self.g * u - self.c
        f = np.clip(ramp, -1, 1)
        G = np.outer((f - self.b * u) / self.s + 3 * u, u)
        self.E += (4 * G - 3 * G.T) / 7
        self.c += f / self.window
        self.b += (f - self.b * u) * u / self.window
        self.slope += (self.g * (f == ramp) - self.slope) / self.window
        self.spread += (abs(u @ u / K - 1) - self.spread) / self.window
        if t % 4 == 0:
            self.turn(t // 4 % K)
        if t % 4 == 3:
            self.reshape(t // 4 % K)
        chores = {3: self.remember, 7: self.check_contrast, 11: self.end_epoch, 15: self.set_rates}
        chores.get(t % 32, lambda: None)()
        self.t += 1

    def turn(self, j):
        own = np.arange(K) == j
        e = np.clip(-self.mu * (self.E[:, j] - own * 3 / 7 * 4 * K), -1, 1)
        e /= 1 + e @ e
        self.W, self.E[:, j] = self.W + np.outer(e, self.W[j]), 0
        self.drift = np.clip(self.drift + e * ~own, -1, 1)

    def reshape(self, i):
        self.b[i] = np.clip(self.b[i], -1.25, 1.25)
        contrast = self.slope[i] - self.b[i]
        self.s[i] = np.copysign(np.clip(abs(contrast), 1 / 6, 3 / 4), contrast)
        self.g[i] = np.clip(1 + 12 * contrast, 9 / 8, 14)

    @property
    def strengths(self):
        return np.minimum(abs(self.slope - self.b), 3 / 4)

    @property
    def span(self):
        return self.m + self.stride * T / 10

    def remember(self):
        found = np.minimum(6 * self.strengths, 1).mean()
        hurry = 8 if self.stride > 2 and self.strengths.max() > 1 / 6 else 1
        self.m += max(32 * found**8, min(hurry * self.span / (self.stride * K * (K + 5)), 32))
        if self.m < self.stride * T and self.strengths.max() < 1 / 16:
            self.m *= 1 - 1 / (16 * self.stride)

    def check_contrast(self):
        self.best *= 1 - 2**-10
        if self.strengths.sum() > self.best:
            self.best, self.best_spread = self.strengths.sum(), self.spread
        if (
            self.strengths.sum() < 3 / 4 * self.best - 1 / 16
            and self.spread > 7 / 8 * self.best_spread
        ):
            self.m *= 1 - 1 / (16 * self.stride)

    def end_epoch(self):
        self.epoch += 32
        if self.epoch >= (self.m + self.window / 2) / 8:
            self.wander += ((2.5 * self.drift) ** 2 * self.span - self.wander) / 4
            self.same += (min(np.sum((self.drift + self.last) ** 2), 8) - self.same) / 4
            self.other += (min(np.sum((self.drift - self.last) ** 2), 8) - self.other) / 4
            excess = max(self.same / (self.same + self.other) - 0.56 - 0.3 / K, 0)
            self.m *= 1 - 2 * excess / min(self.stride, 1.7)
            self.epoch, self.last, self.drift = 0, self.drift, np.zeros(K)

    def set_rates(self):
        self.window = min(max(self.window + 32, T / 4), self.stride * T)
        self.mu = min(self.stride, 1.7) / self.span

    def uncertainty(self):
        weakest = np.array([np.delete(self.strengths, i).min() for i in range(K)])
        grip = np.clip(6 * (self.strengths + weakest - 1 / 16), 1e-9, 1)
        return np.minimum(np.sqrt(self.wander / self.span) / grip, 1)


@pytest.mark.parametrize("pole", [0, 0.55])
def test_the_learner_follows_its_equations_through_a_change_of_mixture(pole):
    random, stage = np.random.default_rng(5), Ica(K)
    sources = lfilter([1], [1, -pole], random.uniform(-1, 1, (7000, K)) ** [1, 3, 5, 5], axis=0)
    sources /= sources.std(axis=0)
    sources[4000:] = sources[4000:] @ np.linalg.qr(random.normal(size=(K, K)))[0]
    rows, pipeline = iter(sources @ random.normal(size=(K, K))), Pipeline("f64", (stage,))
    whole, run, f = pipeline.blank(), compiled(pipeline).run, pipeline.format
    state = whole["ica"]
    while state["age"] < 44 * K + 40:
        run(whole, next(rows)[None])

    plain, memories = Transcription(stage.matrix(f, state)), []
    for x in rows:
        run(whole, x[None])
        plain.learn(x, 1 + float(state["lag"]))
        memories.append(plain.m)
    assert (np.array(memories) < np.maximum.accumulate(memories) / 4)[4000:].any()
    np.testing.assert_allclose(stage.matrix(f, state), plain.W, atol=1e-6)
    np.testing.assert_allclose(4096 * state["memory"], plain.m, rtol=1e-6)
    np.testing.assert_allclose(stage.uncertainty(f, state), plain.uncertainty(), rtol=1e-6)
