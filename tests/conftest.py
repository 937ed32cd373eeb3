import os
from pathlib import Path

import pytest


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
