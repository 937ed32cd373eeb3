import subprocess

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from twins import STRICT

from lobekit import LCA, generate, load
from lobekit.metrics import laplace_mixture

SCORER = """
#include <stdio.h>
#include "m.h"
int main(void)
{
    static m_state s;
    m_input x[M_INPUTS];
    m_output y[M_OUTPUTS];
    m_density d;
    m_init(&s);
    m_freeze(&s);
    m_restart_filters(&s);
    while (fread(x, sizeof x, 1, stdin) && m_score(&s, x, y, &d) == M_OK)
        printf("%d %.17g %d %u\\n", d.lobe, (double)d.novelty, d.novel, m_hits(&s, d.lobe));
    m_set_threshold(&s, 0);
    return m_score(&s, x, y, &d) != M_OK || d.novel || m_hits(&s, -1) || m_hits(&s, M_COMPONENTS);
}
"""


@pytest.fixture(scope="module")
def parts():
    return np.split(laplace_mixture(4, 60_000, seed=1)[0] + 5, 3)


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_hit_probabilities_are_those_of_new_samples(dtype, parts):
    model = LCA(6, dtype=dtype, max_iter=1).fit(parts[0])
    winners = model.predict(parts[1])
    np.testing.assert_array_equal(winners, abs(model.transform(parts[1])).argmax(axis=1))
    shares = np.bincount(winners) / len(winners)
    np.testing.assert_allclose(model.hit_probabilities_, shares, atol=0.03)
    assert model.hit_entropy_ == pytest.approx(-shares @ np.log2(shares), abs=0.03)


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_the_false_alarm_rate_is_the_one_asked_for(dtype, parts, tmp_path):
    LCA(dtype=dtype, max_iter=1).fit(parts[0]).calibrate(parts[1], 0.02).save(tmp_path / "m.npz")
    assert load(tmp_path / "m.npz").is_novel(parts[2]).mean() == pytest.approx(0.02, abs=0.005)


def test_novelty_has_one_scale_in_every_format(parts):
    exact, fixed = (
        LCA(dtype=d, max_iter=1).fit(parts[0]).novelty(parts[1]) for d in ("f64", "fixed")
    )
    assert np.median(abs(fixed / exact - 1)) < 0.05


def test_between_the_lobes_is_less_usual_than_along_them():
    samples, mixing = laplace_mixture(4, 20_000, seed=2)
    model = LCA(max_iter=1).fit(samples)
    along, between = model.score_samples(np.array([[4, 0, 0, 0], [2, 2, 2, 2]]) @ mixing.T)
    assert between < 1.5 * along < 0
    far = np.random.default_rng(0).normal(size=(500, 4)) * 6 @ mixing.T
    scores = model.score_samples(np.vstack([far, samples[:500]]))
    assert roc_auc_score(np.arange(1000) >= 500, scores) > 0.98


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize(
    "parameters",
    [{"sample_rate": 100, "highpass": 1}, {"whiten": False, "symmetric": False, "n_components": 7}],
    ids=str,
)
def test_c_scores_with_the_same_bits(parameters, dtype, parts, tmp_path):
    model = LCA(dtype=dtype, max_iter=1, **parameters).fit(parts[0]).calibrate(parts[1], 0.1)
    samples = parts[2][:500] * np.geomspace(0.01, 100, 500)[:, None]
    folder = generate(model, tmp_path / "m", name="m", target="portable")
    (folder / "main.c").write_text(SCORER)
    command = ["cc", "-std=c99", "-O1", *STRICT, "-Isrc", "main.c", "src/m.c", "-o", "main"]
    subprocess.run(command, cwd=folder, check=True)
    text = subprocess.check_output([folder / "main"], input=model.quantize(samples).tobytes())
    lobes, novelties, novel, hits = np.loadtxt(text.splitlines(), unpack=True)
    np.testing.assert_array_equal(lobes, model.predict(samples))
    np.testing.assert_array_equal(novelties / model._novelty_unit, model.novelty(samples))
    np.testing.assert_array_equal(novel, model.is_novel(samples))
    np.testing.assert_array_equal(hits, model.hits_[model.predict(samples)])
    assert 0 < novel.sum() < len(novel)


def test_a_threshold_that_cannot_be_trusted_is_refused(parts):
    model = LCA(whiten=False, max_iter=1).fit(parts[0])
    with pytest.raises(ValueError, match="call calibrate"):
        model.is_novel(parts[1])
    with pytest.raises(ValueError, match=r"at least 99 rows to calibrate, got 98"):
        model.calibrate(parts[1][:98], 0.01)
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.calibrate(parts[1], 5)
    with pytest.raises(ValueError, match="silent"):
        model.calibrate(0 * parts[1])
    assert model.threshold_ is None
