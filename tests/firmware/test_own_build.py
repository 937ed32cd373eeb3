"""What generated C offers to someone's own firmware: the self-test, DMA blocks and the ADS1299."""

import subprocess

import numpy as np
import pytest
from twins import STRICT
from zoo import DEVICE_FORMATS

from lobekit import LCA, generate
from lobekit.firmware.board import load_board
from lobekit.firmware.elf import symbols
from lobekit.firmware.emulator import emulate
from lobekit.firmware.image import build
from lobekit.firmware.tools import ToolError, run
from lobekit.verification import verify

FLUSH_DENORMALS = '__asm__ volatile("vmsr fpscr, %0" ::"r"(1 << 24));'


def on_host(folder, main, given, *sources):
    (folder / "main.c").write_text('#include <stdio.h>\n#include "m.h"\n' + main)
    files = [folder / "main.c", folder / "src/m.c", *sources]
    run(["cc", *STRICT, f"-I{folder}/src", *files, "-o", folder / "main"], "building")
    return subprocess.run([folder / "main"], input=given, capture_output=True, check=True).stdout


def on_m4(folder, body, *flags):
    (folder / "main.c").write_text(f'#include "m.h"\nstatic m_state s;\nint main(void) {{{body}}}')
    sources, board = [folder / "main.c", folder / "src/m.c"], load_board("cortex-m4")
    return build(board, sources, folder / "main.elf", include=[folder / "src"], flags=flags)


@pytest.mark.parametrize(
    ("before", "flags", "status"),
    [("", [], "OK"), (FLUSH_DENORMALS, [], "OTHER_BITS"), ("", ["-ffast-math"], "OTHER_BITS")],
)
def test_the_self_test_tells_a_sound_build_from_others(project, arm, before, flags, status):
    _, folder = project()
    emulate(on_m4(folder, f"{before} return m_self_test(&s) != M_{status};", *flags), folder)


def test_the_self_test_notices_an_altered_state_and_costs_nothing_unused(project, arm):
    _, folder = project(dtype="fixed")
    unused = on_m4(folder, "m_init(&s); return 0;")
    assert not {"m_self_test", "m_trial", "m_process_int16"} & symbols(unused.elf).keys()
    source = folder / "src/m.c"
    source.write_text(source.read_text().replace("/* age */\n    500", "/* age */\n    499", 1))
    with pytest.raises(ToolError, match="status 1"):
        emulate(on_m4(folder, "return m_self_test(&s) != M_OK;"), folder)


@pytest.mark.parametrize(
    ("compiler", "flag"),
    [("gcc", "-flto"), ("gcc", "-fno-omit-frame-pointer"), ("clang", "-fno-omit-frame-pointer")],
)
def test_cortex_m0_builds_with_common_flags(project, arm, needs, compiler, flag):
    needs(compiler, "ld.lld")
    _, folder = project(dtype="fixed", target="cortex-m0")
    assert verify(folder, samples=100, compiler=compiler, flags=[flag])


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize(("kind", "planar"), [("int16", False), ("uint16", True), ("int32", False)])
def test_blocks_from_dma_give_what_rows_do(tmp_path, mixture, dtype, kind, planar):
    counts = (2000 * mixture[:200].clip(-9, 9) + 40_000 * (kind != "int16")).astype(kind)
    model = LCA(max_iter=1, dtype=dtype).fit(counts)
    block = counts.T if planar else np.pad(counts, ((0, 0), (1, 1)))
    layout = "xs, 1, 200" if planar else "xs + 1, 5, 1"
    main = f"""int main(void) {{
        static m_state s; static {kind}_t xs[1000]; static m_output ys[600];
        m_init(&s);
        return !fread(xs, 1, sizeof xs, stdin) || m_process_{kind}(&s, {layout}, ys, 200) != M_OK ||
               !fwrite(ys, sizeof ys, 1, stdout);
    }}"""
    found = on_host(generate(model, tmp_path, "m"), main, block.tobytes())
    assert found == model.stream_raw(counts).tobytes()


@pytest.mark.parametrize(("dtype", "unit"), [("fixed", None), ("fixed", "uV"), ("f32", "uV")])
def test_ads1299_frames_are_unpacked_as_the_data_sheet_says(tmp_path, dtype, unit):
    counts = [2**23 - 1, 1, 0, -1, -(2**23), 0x123456, -0x123456, 256, 0xABCD, -0xABCD]
    frames = "cfffff 7fffff 000001 000000 ffffff 800000 123456 edcbaa 000100"
    frames += "c00000 00abcd ff5433" + "000000" * 6  # a second chip
    model = LCA(dtype=dtype, full_scale=100_000 if unit else None).start(10)
    model.units_ = [unit] * 10 if unit else None
    main = """
    int read_sensor(m_input *x); int ads1299_ready(void); void ads1299_read(int, uint8_t *, size_t);
    int ads1299_ready(void) { return 1; }
    void ads1299_read(int chip, uint8_t *to, size_t n)
    { (void)chip; (void)!fread(to, n, 1, stdin); }
    int main(void) { m_input x[10]; return !read_sensor(x) || !fwrite(x, sizeof x, 1, stdout) ||
                                           read_sensor(x); }"""
    folder = generate(model, tmp_path, "m")
    given = bytes.fromhex(frames + frames[2:] + "00")  # the second sample has slipped by a byte
    found = np.frombuffer(
        on_host(folder, main, given, folder / "examples/ads1299.c"), model.pipeline_.input_type
    )
    if unit:
        microvolts = np.array([counts]) * (2 * 4.5e6 / 24) / 2**24
        np.testing.assert_allclose(found, model.quantize(microvolts)[0], rtol=3e-7)
    else:
        assert found.tolist() == counts
