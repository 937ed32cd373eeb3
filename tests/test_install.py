"""An installed copy holds every file, and runs the demo away from the checkout."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = SETTINGS["tool"]["setuptools"]["package-dir"]
PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory, require):
    """The working tree as it is now, committed to a repository of its own."""
    require(shutil.which("git"), "needs git")
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run(*git, "init")
    files = ["pyproject.toml", "README.md", "LICENSE", *FOLDERS.values()]
    run(*git, "--work-tree", ROOT, "add", *(ROOT / file for file in files))
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot")
    run(*git, "reset", "--hard")
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_the_demo(route, repository, tmp_path):
    source, site = f"git+{repository.as_uri()}", tmp_path / "site"
    if route == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
        (source,) = tmp_path.glob("*.whl")
    run(*PIP, "install", *OFFLINE, "--target", site, source)

    for package, folder in FOLDERS.items():
        for file in run("git", "ls-files", cwd=repository / folder).splitlines():
            assert site.joinpath(*package.split("."), file).is_file(), (
                f"{folder}/{file} is left out"
            )
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import lobekit; print(lobekit.__file__)", **away)
    assert "Bit-exact" in run(shutil.which("lobekit", path=site / "bin"), "demo", **away)
    assert (tmp_path / "lobekit-demo" / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_every_import_is_a_declared_dependency():
    """The installs above borrow this environment's packages, so they cannot show it."""
    project = SETTINGS["project"]
    extras = [project["optional-dependencies"][name] for name in ("arm", "mne", "wfdb", "xdf")]
    wanted = sum(extras, project["dependencies"])
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in wanted}
    imported = set()
    for folder in FOLDERS.values():
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.split(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    for module in imported - sys.stdlib_module_names - {"lobekit"}:
        assert declared & {
            name.lower().replace("_", "-") for name in owners.get(module, [module])
        }, module
