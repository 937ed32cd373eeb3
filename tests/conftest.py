import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run every case of sampled tests")


def pytest_collection_modifyitems(config, items):
    """A test marked sampled(n) runs one case in n. They lie along the diagonals of its table of
    parameters, so that each value still meets several values of the others."""
    met, left_out = {}, []
    for item in [] if config.getoption("thorough") else items:
        if mark := item.get_closest_marker("sampled"):
            place = 0
            for name, value in item.callspec.params.items():
                values = met.setdefault((item.function, name), {})
                place += values.setdefault(repr(value), len(values))
            if place % mark.args[0]:
                left_out.append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def require(condition, reason):
    """Skip where something optional is missing, except in CI, where nothing may be."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", name="require")
def require_fixture():
    return require


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = os.environ.get("LOBEKIT_DATA")
    if folder == "":
        pytest.skip("LOBEKIT_DATA is empty, which says that there are no recordings")
    require(folder, "set LOBEKIT_DATA to the folder of recordings")
    return Path(folder).resolve()
