import numpy as np
import pytest
from twins import assert_twins

from lobekit import OnlineICA
from lobekit.metrics import laplace_mixture

FORMATS = ["f32", "fixed"]


@pytest.mark.parametrize("dtype", ["f64", *FORMATS])
@pytest.mark.parametrize("k", [1, 3, 8, 35])
def test_c_equals_the_reference(dtype, k):
    samples, _ = laplace_mixture(k, 1500, seed=k, sub_gaussian=True)
    assert np.isfinite(assert_twins(OnlineICA(dtype=dtype), samples).components_).all()
