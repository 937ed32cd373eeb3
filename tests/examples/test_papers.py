"""The quick mode of each rerun of the papers' experiments."""

import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(script, *arguments):
        matplotlib.use("agg")
        monkeypatch.setattr(sys, "argv", [script, *arguments, "--out", str(tmp_path)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        text = capsys.readouterr().out
        assert list(tmp_path.glob("*.png"))
        assert not re.search(r"\bnan\b", text)
        return text

    return run


def cell(text, row, column):
    """A number from a printed table, by the start of its row."""
    line = next(line for line in text.splitlines() if line.startswith(f"| {row} |"))
    return float(line.split("|")[1:-1][column].split()[0])


@pytest.mark.parametrize(
    ("script", "row", "column", "low", "high"),
    [
        ("weng_1_densities.py", "Laplace", 2, 2, 4),
        ("weng_2_3_lobes.py", "not factorisable", 2, 0, 0.05),
        ("weng_4_amnesia.py", "mu = 2", -1, 1.8, 1.82),
        ("weng_5_dimensions.py", "NPCA-RLS, y - tanh y", 1, 0, 0.3),
        ("weng_6_variants.py", "LCA, re-seeding", -1, 0, 0.1),
        ("weng_7_images.py", "de-whitened lobes", 2, 0.6, 1),
        ("weng_convergence.py", "3 | mu = 2", -2, 0.3, 3),
        ("ccipca_accuracy.py", "OnlineICA", 1, 0, 0.05),
        ("hyvarinen_functions.py", "subgaussian", 1, 0.02, 0.04),
        ("hyvarinen_learning.py", "Poisson-like, penalty", 1, 0, 0.06),
        ("hyvarinen_robustness.py", "error after 20,000", 1, 0.7, 1.6),
    ],
)
def test_quick_mode(script, row, column, low, high, run, require):
    if "images" in script:
        require(find_spec("skimage"), "needs scikit-image")
    assert low <= cell(run(script, "--quick"), row, column) <= high
