"""What a release stored, every later release opens whole, and goes on learning from."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from zoo import exact_digest, exact_signal

from lobekit import load
from lobekit.codegen.rules import rules
from lobekit.io.model_file import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"


def stored(version):
    paths = sorted(FIXTURES.glob(f"v{version}/*.npz"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def recorded(path, file):
    return json.loads((path.parent / file).read_text())[path.name]


@stored(1)
def test_a_version_1_model_keeps_what_it_learned(path):
    model, learned = load(path), recorded(path, "learned.json")
    samples = exact_signal(model.n_features_in_)
    np.testing.assert_array_equal(model.components_, learned["components"])
    np.testing.assert_allclose(model.mean_, learned["mean"], rtol=1e-12)
    np.testing.assert_array_equal(model.transform(samples[:50])[-1], learned["output"])
    assert model.n_samples_seen_ == len(samples)

    before, checkpoint = model.components_, model.to_bytes()
    moved = abs(model.partial_fit(samples[:100]).components_ - before).max()
    assert moved < 0.2 * abs(before).max()
    assert model.to_bytes() != checkpoint


@stored(1)
def test_a_version_1_checkpoint_loads_into_a_new_model_of_its_settings(path):
    old = load(path)
    checkpoint = bytes.fromhex(recorded(path, "expected.json")[0])
    assert clone(old).start(old.n_features_in_).load_bytes(checkpoint).to_bytes() == old.to_bytes()
    with pytest.raises(ValueError, match="other sizes or settings"):
        clone(old).start(old.n_features_in_ + 1).load_bytes(checkpoint)


@stored(VERSION)
def test_a_model_of_this_version_goes_on_bit_for_bit_unless_its_rules_say_otherwise(path):
    model, expected = load(path), recorded(path, "expected.json")
    assert exact_digest(model, learn=False) == expected["responds"]
    if rules(model.pipeline_) == expected["rules"]:
        assert exact_digest(model, learn=True) == expected["learns"]
