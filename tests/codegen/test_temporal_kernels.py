"""The temporal learner's kernels give the reference's bits at sizes that leave part of a band."""

import pytest
from zoo import FILTERS

from lobekit import OnlineICA, generate
from lobekit.firmware.tools import available
from lobekit.verification import verify

CORES = [("fixed", "m4"), ("fixed", "m55"), ("f32", "m4")]


@pytest.mark.parametrize(("dtype", "core"), CORES)
@pytest.mark.parametrize(
    ("inputs", "filters", "options"),
    [
        (3, {}, {"flags": ["-O0"]}),
        (19, {}, {}),
        (6, FILTERS, {}),
        (9, {"lowpass": 40}, {"compiler": "clang"}),
    ],
)
def test_any_number_of_outputs(require, tmp_path, dtype, core, inputs, filters, options):
    require(
        all(map(available, ("arm-none-eabi-gcc", "clang", "qemu-system-arm"))), "needs Arm tools"
    )
    model = OnlineICA(dtype=dtype, full_scale=32, **{"sample_rate": 250} | filters)
    generate(model, tmp_path, target=f"cortex-{core}", n_inputs=inputs)
    assert (result := verify(tmp_path, samples=600, **options)).ok, str(result)
