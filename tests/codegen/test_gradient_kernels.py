"""The gradient learner's kernels give the reference's bits once it has begun to separate."""

import numpy as np
import pytest

from lobekit import OnlineICA, generate
from lobekit.firmware.tools import available
from lobekit.metrics import laplace_mixture
from lobekit.verification import verify

TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm")


@pytest.mark.parametrize(
    ("dtype", "core", "k"),
    [("fixed", "m0", 3), ("fixed", "m4", 19), ("f32", "m4", 3), ("f32", "m4", 19)],
)
def test_a_trained_model_goes_on_alike(tmp_path, require, dtype, core, k):
    require(all(map(available, TOOLS)), f"needs {TOOLS}")
    samples = laplace_mixture(k, 2100, seed=0)[0]
    model = OnlineICA(dtype=dtype, full_scale=64).partial_fit(samples[:2000])
    assert model.state_["ica"]["step"] > 0
    result = verify(generate(model, tmp_path, target=f"cortex-{core}"), samples=samples[2000:])
    assert result.ok, str(result)


@pytest.mark.parametrize(("dtype", "k"), [("f32", 3), ("f32", 19), ("f64", 11)])
def test_the_host_adds_terms_together_alike_in_any_chunks(dtype, k):
    samples = laplace_mixture(k, 5000, seed=0)[0]
    samples[1502:] /= 100  # the learner starts again while terms are owed
    reference = OnlineICA(dtype=dtype, backend="numpy").partial_fit(samples)
    assert reference.state_["ica"]["age"] < 3500 and reference.state_["ica"]["step"] > 0
    for cuts in ([], np.cumsum(np.arange(1, 80))):
        host = OnlineICA(dtype=dtype, backend="c")
        for chunk in np.split(samples, cuts):
            host.partial_fit(chunk)
        assert host.state_.tobytes() == reference.state_.tobytes()
