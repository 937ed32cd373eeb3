import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["reference", "c_runtime", "codegen", "firmware"]


def imports(folder):
    for path in (ROOT / folder).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level != 1:  # 1 is its own folder
                assert node.level == 0, f"{path} reaches out of its folder"
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    allowed = tuple(f"lobekit.{lower}." for lower in LAYERS[: LAYERS.index(layer) + 1])
    ours = [(file, name) for file, name in imports(layer) if name.split(".")[0] == "lobekit"]
    assert [(file, name) for file, name in ours if not f"{name}.".startswith(allowed)] == []


def test_the_reference_needs_only_numpy():
    packages = {name.split(".")[0] for _, name in imports("reference")}
    assert packages - sys.stdlib_module_names == {"lobekit", "numpy"}
