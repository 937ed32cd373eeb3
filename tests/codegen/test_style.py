"""Generated C reads as if it were written by hand."""

import re

import pytest
from zoo import DEVICE_FORMATS, LEARNERS, MODELS, build

import lobekit
from lobekit.codegen.render import Renderer
from lobekit.codegen.rules import rules
from lobekit.codegen.targets import TARGETS
from lobekit.reference import cleaner

FAULTS = {
    "a number that needs a comment": r"^(?!#define).*\d{4} /\* -?[\d.e-]+ \*/.*",
    "a product with one": r"m_(mul|scale)\([^;]*, (M_ONE|INT32_MAX|1\.0f|1)\)(?=;)|\* 1\.0f\b",
    "an empty function": r"\)\s*\{\s*(\(void\)\w+;\s*)*\}",
}


def assert_tidy(model):
    for target in ("portable", "cortex-m4"):
        code = Renderer(model.pipeline_, "m", TARGETS[target]).render("model.c.j2")
        for fault, pattern in FAULTS.items():
            assert not (found := re.search(pattern, code, re.M)), f"{fault}: {found[0]}"


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("name", MODELS)
def test_every_stage(name, dtype):
    assert_tidy(build(name, dtype))


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("inputs", [1, 2, 4, 8])
@pytest.mark.parametrize("learner", LEARNERS)
def test_sizes_at_which_a_factor_is_one(learner, inputs, dtype):
    assert_tidy(getattr(lobekit, learner)(dtype=dtype).start(inputs))


def test_a_retuned_constant_changes_the_rules_of_the_models_that_use_it(monkeypatch):
    pipelines = [build(name, "fixed").pipeline_ for name in ("cleaning", "lca")]
    before = list(map(rules, pipelines))
    monkeypatch.setattr(cleaner, "GLITCH", 31)
    assert [rules(p) == old for p, old in zip(pipelines, before, strict=True)] == [False, True]
