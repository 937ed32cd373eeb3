"""What a release stored, every later release opens and continues from, bit for bit."""

import json
from pathlib import Path

import pytest
from zoo import continue_on_exact_signal

from lobekit import load
from lobekit.io.model_file import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_every_version_has_fixtures():
    assert all(list(FIXTURES.glob(f"v{version}/*.npz")) for version in range(1, VERSION + 1))


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("v*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_and_checkpoint_continue_identically(path):
    checkpoint, digest = json.loads((path.parent / "expected.json").read_text())[path.name]
    model = load(path)
    assert continue_on_exact_signal(model) == digest
    assert continue_on_exact_signal(model.load_bytes(bytes.fromhex(checkpoint))) == digest
