"""The temporal learner's kernels give the reference's bits at sizes that leave part of a band."""

import pytest
from test_cortex_kernels import check  # noqa: F401 (a fixture)

from lobekit import OnlineICA

CORES = [("fixed", "m4"), ("fixed", "m55"), ("f32", "m4")]


@pytest.mark.parametrize(("dtype", "core"), CORES)
@pytest.mark.parametrize(
    ("inputs", "options"), [(3, {"flags": ["-O0"]}), (19, {}), (9, {"compiler": "clang"})]
)
def test_rows_of_any_length(check, dtype, core, inputs, options):  # noqa: F811
    check(OnlineICA(dtype=dtype, sample_rate=250, full_scale=32), inputs, core, 150, **options)
