from pathlib import Path

import pytest
from twins import STRICT

from lobekit.firmware.tools import run


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", ["f32", "fixed"])
def test_any_power_cut_or_error_leaves_the_old_state_or_the_new(project, needs, tmp_path, dtype):
    needs("gcc")
    folders = [project("m", dtype=dtype)[1], project("other", dtype=dtype, mu=1.0)[1]]
    sources = [path for folder in folders for path in folder.glob("src/*.c")]
    flags = ["-std=c99", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover", *STRICT]
    includes = [f"-I{folder / 'src'}" for folder in folders]
    program, harness = tmp_path / "sweep", Path(__file__).with_name("power_cut.c")
    run(["gcc", *flags, "-Wno-clobbered", *includes, harness, *sources, "-o", program], "building")
    cuts, outages, slot_bytes = map(int, run([program], "the sweep").split())
    assert cuts == 9 * 2 * slot_bytes  # each byte of nine saves, in the erase and in the write
    assert outages == 3 * 30 * (30 + 7)  # after one to three saves: each start, and each length
