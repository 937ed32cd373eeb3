"""Runs the `python` and `sh` blocks of the README and docs/, a page at a time and in order.

A page starts in a folder that holds examples/ and the recordings that it names. What must not
run, such as an install or a fragment, is fenced as `console` or `py`. Each `c` block is
compiled against a model of C_MODELS, with the name of the header that it includes.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from twins import STRICT

import lobekit
from lobekit.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RECORDINGS = ["fecg/a01.csv", "fecg/r01.edf", "eeg/openbci-v6.txt", "eeg/eye-state.csv"]
# What a `c` block is compiled against, by its header's name or else by its page's.
LEARNER = ("LCA", 4, {"exclude": [], "sample_rate": 250})
C_MODELS = {
    "cleaning": ("AutoCleaner", 4, {"sample_rate": 256}),
    "foetal": ("FoetalMonitor", 4, {"sample_rate": 1000}),
    "vibration": ("VibrationMonitor", 3, {"sample_rate": 200}),
    "separating": ("OnlineICA", 4, {"exclude": [], "sample_rate": 250}),
    "ica": ("OnlineICA", 4, {"exclude": [], "sample_rate": 250}),
}


def blocks(page, languages="python|sh"):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_shell(code):
    lines = code.replace("\\\n", " ").strip().splitlines()
    if all(re.fullmatch(r"lobekit [^|&;<>$*`]*", line) for line in lines):
        for line in lines:  # in this process, which has paid for the imports already
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(["bash", "-euc", code], check=True, env=os.environ | {"PATH": path})


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch, request, require):
    text = "".join(code for _, code in blocks(page))
    for recording in RECORDINGS:
        if Path(recording).name in text:
            shutil.copy(request.getfixturevalue("data") / recording, tmp_path)
    if "LOBEKIT_DATA" in text:
        monkeypatch.setenv("LOBEKIT_DATA", str(request.getfixturevalue("data")))
    if re.search(r"mps\d|netduino|microbit|emulate|cortex-m55", text):
        require(shutil.which("qemu-system-arm"), "needs qemu-system-arm")
    if "examples/" in text:
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    plt.switch_backend("agg")

    names = {"__name__": "__main__"}
    for number, (language, code) in enumerate(blocks(page), 1):
        if language == "python":
            exec(compile(code, f"{page.name}, block {number}", "exec"), names)
        else:
            run_shell(code)
    plt.close("all")


@pytest.mark.parametrize("dtype", ["f32", "fixed"])
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "c")], ids=lambda page: page.name)
def test_the_c_compiles(page, dtype, tmp_path, require):
    require(shutil.which("cc"), "needs a C compiler")
    for number, (_, code) in enumerate(blocks(page, "c")):
        name = re.search(r'#include "(\w+?)(_store)?\.h"', code)[1]
        estimator, inputs, settings = C_MODELS.get(name) or C_MODELS.get(page.stem, LEARNER)
        model = getattr(lobekit, estimator)(dtype=dtype, **settings)
        folder = lobekit.generate(model, tmp_path / str(number), name, n_inputs=inputs)
        command = ["cc", "-std=c99", *STRICT, f"-I{folder / 'src'}", "-fsyntax-only", "-xc", "-"]
        subprocess.run(command, input=code, text=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
