import json
import re

import numpy as np
import pytest

from lobekit import LCA, generate
from lobekit.firmware import tools
from lobekit.verification import verify


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count
    path.write_text(text)


def wrap(folder, function, replacement):
    """Replace a function of the generated source with one that may call it as `original`."""
    path = folder / "src/m.c"
    renamed = f"#define {function} original\n{path.read_text()}\n#undef {function}\n"
    path.write_text(renamed + replacement)


def only(monkeypatch, *installed):
    monkeypatch.setattr(tools, "available", lambda tool: tool in installed)


@pytest.mark.parametrize(
    ("target", "board", "emulator"),
    [("portable", "host", None), ("cortex-m0", "microbit", "qemu")],
)
def test_the_board_follows_the_target(project, arm, target, board, emulator):
    result = verify(project(target=target)[1], samples=100)
    assert (result.ok, result.board, result.emulator) == (True, board, emulator)
    assert ("emulated" in str(result)) == bool(emulator)


def test_an_altered_constant_fails_at_the_first_sample(project):
    _, folder = project()
    edit(folder / "src/m.c", r"(/\* mean \*/\s*\{\s*)[^,]+", r"\g<1>0.5f")
    result = verify(folder, samples=50)
    assert (bool(result), result.first_sample) == (False, 0)
    assert "sample 0 differs" in str(result)


def test_a_later_difference_names_its_sample(project, mixture):
    _, folder = project()
    rows = mixture[:60].copy()
    rows[37, 0] = 7
    body = "{ return (x[0] == 7 ? m_apply : original)(s, x, y); }"
    wrap(folder, "m_step", "m_status m_step(m_state *s, const m_input *x, m_output *y)" + body)
    assert verify(folder, samples=rows).first_sample == 38


def test_a_wrong_checkpoint_alone_fails(project):
    _, folder = project()
    wrap(folder, "m_freeze", "void m_freeze(m_state *s) { s->frozen = 2; }")
    result = verify(folder, samples=20)
    assert (result.ok, result.first_sample) == (False, None)
    assert "(frozen)" in result.difference


def test_a_crash_or_a_syntax_error_is_reported(project, arm):
    _, folder = project(target="cortex-m3")
    wrap(folder, "m_freeze", "void m_freeze(m_state *s) { __builtin_trap(); }")
    with pytest.raises(tools.ToolError, match="fault"):
        verify(folder, samples=5)
    edit(folder / "src/m.c", "__builtin_trap", "not C")
    with pytest.raises(tools.ToolError, match=r"m\.c"):
        verify(folder, samples=5)


@pytest.mark.parametrize("name", ["host", "lk", "replay"])
def test_blank_models_awkward_names_and_paths(tmp_path, arm, name):
    model = LCA(2, whiten=False, dtype="fixed")
    folder = generate(model, tmp_path / "a b,'$c", name, "cortex-m4", n_inputs=5)
    assert verify(folder, samples=50)


def test_the_arm_extra_alone_is_enough(project, needs, monkeypatch):
    needs("ziglang", "unicorn")
    _, folder = project(target="cortex-m4")
    only(monkeypatch, "ziglang", "unicorn")
    result = verify(folder, samples=100)
    assert (result.ok, result.compiler, result.emulator) == (True, "zig", "unicorn")
    with pytest.raises(tools.MissingToolError, match="apt install qemu-system-arm"):
        verify(folder, "mps3-an547", samples=1)


def test_a_missing_tool_gives_the_install_command(project, monkeypatch):
    _, folder = project(target="cortex-m4")
    only(monkeypatch, "qemu-system-arm")
    with pytest.raises(tools.MissingToolError, match=r"gcc-arm-none-eabi.*lobekit\[arm\]"):
        verify(folder, samples=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": 0}, "1 to 10000000"),
        ({"samples": 10**12}, "1 to 10000000"),
        ({"board": "uno"}, "unknown board"),
        ({"compiler": "tcc"}, "unknown compiler"),
    ],
)
def test_bad_options_are_refused(project, options, message):
    with pytest.raises(ValueError, match=message):
        verify(project()[1], **{"samples": 1} | options)


def test_a_difference_late_in_a_long_recording_is_found(project):
    _, folder = project()
    rows = np.random.default_rng(0).laplace(size=(50_000, 3))
    rows[49_000, 0] = 7
    assert verify(folder, samples=rows)
    body = "{ return (x[0] == 7 ? m_apply : original)(s, x, y); }"
    wrap(folder, "m_step", "m_status m_step(m_state *s, const m_input *x, m_output *y)" + body)
    assert verify(folder, samples=rows).first_sample == 49_001


def test_a_folder_from_other_rules_is_told_how_to_go_on(project):
    _, folder = project()
    manifest = json.loads((folder / "lobekit.json").read_text())
    (folder / "lobekit.json").write_text(json.dumps(manifest | {"rules": manifest["rules"] ^ 1}))
    result = verify(folder)
    assert not result
    assert re.search("other learning rules.*lobekit generate .*model.npz", str(result))
