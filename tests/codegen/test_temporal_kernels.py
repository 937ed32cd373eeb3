"""The temporal learner's kernels give the reference's bits at sizes that leave part of a band."""

import pytest

from lobekit import OnlineICA, generate
from lobekit.firmware.tools import available
from lobekit.verification import verify

CORES = [("fixed", "m4"), ("fixed", "m55"), ("f32", "m4")]


@pytest.mark.parametrize(("dtype", "core"), CORES)
@pytest.mark.parametrize(
    ("inputs", "options"), [(3, {"flags": ["-O0"]}), (19, {}), (9, {"compiler": "clang"})]
)
def test_rows_of_any_length(require, tmp_path, dtype, core, inputs, options):
    require(
        all(map(available, ("arm-none-eabi-gcc", "clang", "qemu-system-arm"))), "needs Arm tools"
    )
    model = OnlineICA(dtype=dtype, sample_rate=250, full_scale=32)
    generate(model, tmp_path, target=f"cortex-{core}", n_inputs=inputs)
    assert (result := verify(tmp_path, samples=150, **options)).ok, str(result)
