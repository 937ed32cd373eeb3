"""Input past a stated limit is refused at once, in a process that could not afford to try."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource, zipfile
import numpy as np
from lobekit import CCIPCA, LCA, Infomax, OnlineICA, generate, load, read

row = np.ones((1, 10**6), np.float32)
LCA(backend="numpy").fit(np.eye(2)).save("m.npz")
with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    archive.writestr("description.npy", bytes(2**27 + 1))
with np.load("m.npz") as archive:
    text = archive["description"].tobytes().replace(b'"inputs": 2', b'"inputs": 2000000')
    np.savez("huge.npz", description=np.frombuffer(text, "u1"), checkpoint=archive["checkpoint"])
open("wide.csv", "w").write(("1," * 10**6 + "1\\n") * 3)
with open("huge.npy", "wb") as file:
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**6)}
    np.lib.format.write_array_header_1_0(file, shape)
open("huge.edf", "w").write(f"{'0':184}{2560000:<52}{99999999:<8}{1:<8}9999")

pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(resource.getrusage(0)[:2])) + 10,) * 2)
for attempt in (
    *(lambda kind=kind: kind().fit(row) for kind in (OnlineICA, LCA, CCIPCA, Infomax)),
    lambda: LCA(10**9).fit(np.eye(2)),
    lambda: LCA(n_dimensions=10**9).fit(np.eye(2)),
    lambda: generate(OnlineICA(), "out", n_inputs=10**9),
    lambda: load("bomb.npz"),
    lambda: load("huge.npz"),
    *(lambda name=name: read(name) for name in ("wide.csv", "huge.npy", "huge.edf")),
):
    try:
        attempt()
    except ValueError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")
def test_oversized_input_is_refused_under_caps_on_memory_and_time(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.split() == ["refused"] * 12, result.stderr
