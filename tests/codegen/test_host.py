"""The compile cache, each time from a fresh process."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import zlib, numpy
from lobekit.codegen.host import compiled
from lobekit.reference.centre import Centre
from lobekit.reference.pipeline import Pipeline
pipeline = Pipeline("f32", (Centre(3),))
samples = numpy.arange(30, dtype="f4").reshape(10, 3)
ours, theirs = (each.run(pipeline.blank(), samples) for each in (compiled(pipeline), pipeline))
print("same" if (ours == theirs).all() else "different")
"""


def start(cache, script=SCRIPT, **environment):
    environment = os.environ | {"LOBEKIT_CACHE": str(cache)} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes)


def output(process):
    return process.communicate()[0].strip()


def test_eight_processes_compile_at_once(tmp_path):
    assert [output(process) for process in [start(tmp_path) for _ in range(8)]] == ["same"] * 8
    assert {path.suffix for path in tmp_path.iterdir()} == {".so"}


def test_a_second_process_compiles_nothing(tmp_path):
    output(start(tmp_path))
    guarded = "import subprocess; subprocess.run = None" + SCRIPT
    assert output(start(tmp_path, guarded)) == "same"


@pytest.mark.parametrize("damage", [lambda code: b"", lambda code: code[:4000]])
def test_a_corrupt_library_is_rebuilt(tmp_path, damage):
    output(start(tmp_path))
    (library,) = tmp_path.iterdir()
    library.write_bytes(damage(library.read_bytes()))
    assert output(start(tmp_path)) == "same"


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()  # unlike a permission, this stops root too
    assert output(start(tmp_path / "file/cache")) == "same"


def test_without_a_compiler_auto_says_so_once_and_c_refuses(tmp_path):
    script = """
import numpy, warnings
from lobekit import LCA
warnings.simplefilter("always")
samples = numpy.random.default_rng(0).laplace(size=(50, 3))
print(LCA().fit(samples).to_bytes() == LCA(backend="numpy").fit(samples).to_bytes())
LCA(2).fit(samples)
LCA(backend="c").fit(samples)
"""
    text = output(start(tmp_path, script, CC="", PATH=str(tmp_path)))
    assert text.count("lobekit is using NumPy") == 1
    assert "True" in text
    assert "NoCompilerError: found no C compiler" in text
