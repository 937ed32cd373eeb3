import numpy as np
import pytest

from lobekit import LCA, generate
from lobekit.firmware.tools import available


@pytest.fixture(scope="session")
def needs(require):
    def check(*tools):
        for tool in tools:
            require(available(tool), f"{tool} is not installed")

    return check


@pytest.fixture(scope="session")
def arm(needs):
    needs("arm-none-eabi-gcc", "qemu-system-arm")


@pytest.fixture(scope="session")
def mixture():
    rng = np.random.default_rng(1)
    return rng.laplace(size=(900, 3)) @ rng.normal(size=(3, 3))


@pytest.fixture
def project(tmp_path, mixture):
    """Makes a small trained model and its folder."""

    def make(name="m", target="portable", dtype="f32", **parameters):
        model = LCA(max_iter=1, dtype=dtype, **parameters).fit(mixture[:500])
        return model, generate(model, tmp_path / name, name, target)

    return make
