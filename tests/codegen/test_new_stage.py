"""A stage is added by adding files, here to a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lobekit
from lobekit import c_runtime, codegen, firmware, reference

FILES = {
    "reference/peak.py": '''
from dataclasses import dataclass

from lobekit.reference.stage import Stage


@dataclass(frozen=True)
class Peak(Stage):
    """The largest component in each window."""

    length: int

    kind = "peak"
    outputs = 1

    @property
    def window(self):
        return self.length

    def fields(self, f):
        return [("largest", f.real, ()), ("count", "u4", ())]

    def respond(self, f, state, x):
        state["largest"] = max(abs(x).max(), state["largest"] if state["count"] else 0)
        state["count"] = (state["count"] + 1) % self.length
        return None if state["count"] else f.wide([state["largest"]])
''',
    "codegen/templates/stages/peak.c.j2": """
LK_INLINE int lk_peak_respond(lk_state *s, const lk_real *x, lk_real *y)
{
    y[0] = s->peak.count ? s->peak.largest : 0;
    for (int i = 0; i < {{ stage.inputs }}; i++)
        y[0] = lk_max(y[0], lk_abs(x[i]));
    s->peak.largest = y[0];
    s->peak.count = (s->peak.count + 1) % {{ stage.length }};
    return !s->peak.count;
}
""",
}

PROGRAM = """
import sys

import numpy as np

from lobekit import LCA
from lobekit.metrics import laplace_mixture
from lobekit.reference.peak import Peak

dtype, window = sys.argv[1], int(sys.argv[2])


class Watched(LCA):
    def _stages(self, inputs, samples):
        head = Peak(inputs, window, reads=("components",), gives="peak")
        return [*super()._stages(inputs, samples), head]


X = laplace_mixture(3, 1200, seed=0)[0]
settings = {"dtype": dtype, "exclude": [1], "full_scale": 100}
plain = LCA(**settings).partial_fit(X)
c, numpy = (Watched(backend=b, **settings).partial_fit(X) for b in ("c", "numpy"))
assert c.to_bytes() == numpy.to_bytes()
assert (c.n_components_, c.exclude) == (3, [1])

signals = c.signals(X)
assert list(signals) == ["channels", "white", "components", "novelty", "peak", "cleaned"]
for name, values in numpy.signals(X).items():
    np.testing.assert_array_equal(signals[name], values)
np.testing.assert_array_equal(signals["cleaned"], plain.transform(X))
np.testing.assert_array_equal(signals["novelty"][:, 0], plain.excluding(None).novelty(X))
peaks = signals["peak"].reshape(-1, window)
expected = abs(signals["components"]).reshape(len(peaks), -1).max(axis=1)
np.testing.assert_array_equal(peaks[:, -1], expected)
assert not peaks[:, :-1].any()
"""


@pytest.mark.parametrize(("dtype", "window"), [("f32", 1), ("fixed", 10)])
def test_a_head_joins_the_cleaner_and_novelty(dtype, window, tmp_path):
    root = tmp_path / "lobekit"
    shutil.copytree(lobekit.__path__[0], root)
    for package in (c_runtime, codegen, firmware, reference):
        folder = Path(package.__path__[0])
        shutil.copytree(folder, root / folder.name, dirs_exist_ok=True)
    for path, text in FILES.items():
        assert not (root / path).exists()
        (root / path).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM, dtype, str(window)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
