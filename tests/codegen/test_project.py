import json
import re
import shutil
import subprocess

import pytest
from twins import STRICT
from zoo import DEVICE_FORMATS, MODELS, build, rough_signal

from lobekit import LCA, generate, load
from lobekit.codegen.manifest import Manifest
from lobekit.codegen.targets import TARGETS

AWKWARD = ["*/ x; /*", 'a"b\\', "two\nlines", "{{ 7 * 7 }}", "=1+1 lk_a ??/"]


def trained(name="lca", dtype="f32"):
    model = build(name, dtype)
    return model.partial_fit(rough_signal(model.n_features_in_, calm=50))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def arm_gcc(target):
    fpu = ["-mfloat-abi=hard"] if target in ("cortex-m4", "cortex-m7", "cortex-m55") else []
    return ["arm-none-eabi-gcc", f"-mcpu={target}", "-mthumb", *fpu]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("third", range(3))
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("target", TARGETS)
def test_builds_without_warnings_as_c_and_as_cpp(target, dtype, third, tmp_path, require):
    """The models go into one file, which also shows that no two share a name.

    Targets with the same kernels get the same source, and so share the models between them.
    """
    alike = [name for name, other in TARGETS.items() if other.kernels == TARGETS[target].kernels]
    compilers = [["gcc"], ["clang"]]
    if target.startswith("cortex"):
        compilers = [arm_gcc(target)]
    require(all(shutil.which(command[0]) for command in compilers), f"needs {compilers}")
    for index, name in list(enumerate(MODELS))[alike.index(target) :: len(alike)][third::3]:
        generate(trained(name, dtype), tmp_path / name, name=f"m{index}", target=target)
    sources = "".join(f'#include "{path}"\n' for path in sorted(tmp_path.glob("*/src/*.c")))
    (tmp_path / "all.c").write_text(sources)
    for command in compilers:
        for language in (["-std=c99", "-O2", "-c"], ["-xc++", "-std=c++11", "-fsyntax-only"]):
            subprocess.run([*command, *language, *STRICT, "all.c"], cwd=tmp_path, check=True)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("name", MODELS)
def test_symbols_are_prefixed_and_need_no_library(name, dtype, tmp_path, require):
    require(shutil.which("arm-none-eabi-gcc"), "needs gcc-arm-none-eabi")
    allowed = r"mem(cpy|set|move)|__gnu_thumb1_case\w+|__aeabi_(u?[il]div(mod)?|lmul|l[la]s[lr])"
    allowed += r"|__aeabi_(f(?!2d)\w+|u?i2f)" * (dtype == "f32")
    folder = generate(trained(name, dtype), tmp_path, name="m", target="cortex-m0")
    subprocess.run([*arm_gcc("cortex-m0"), "-O1", "-c", "src/m.c"], cwd=folder, check=True)
    for line in subprocess.check_output(["arm-none-eabi-nm", folder / "m.o"]).splitlines():
        kind, symbol = line.decode().split()[-2:]
        assert kind in "UTtr", f"{symbol} is a global variable"
        assert re.fullmatch(allowed if kind == "U" else r"m_[\w.]+", symbol), symbol
    text = "".join(path.read_text() for path in folder.glob("src/*"))
    assert all(macro.startswith("M_") for macro in re.findall(r"#define (\w+)", text))
    assert not re.search(r"\bdouble\b", re.sub(r"(?s)/\*.*?\*/", "", text))


def test_the_same_model_gives_the_same_bytes(tmp_path):
    first = generate(trained(), tmp_path / "a", name="eeg")
    again = generate(load(first / "model.npz"), tmp_path / "b", name="eeg")
    assert contents(first) == contents(again)


def test_channel_names_stay_text(tmp_path):
    model = trained()
    model.channels_ = model.units_ = AWKWARD
    generate(model, tmp_path, name="eeg")
    assert Manifest.read(tmp_path).channels == AWKWARD
    quoted = re.findall(r'^ \*   \d: (".*")$', (tmp_path / "src/eeg.h").read_text(), re.M)
    assert [json.loads(text) for text in quoted] == AWKWARD
    subprocess.run(["cc", "-std=c99", *STRICT, "-fsyntax-only", tmp_path / "src/eeg.c"], check=True)


@pytest.mark.parametrize(
    "name", ["", "2a", "a-b", "a b", "../a", "é", "a\n", "int", "_a", "stdint"]
)
def test_bad_names_are_refused(name, tmp_path):
    with pytest.raises(ValueError, match="name"):
        generate(trained(), tmp_path, name=name)
    assert not contents(tmp_path)


def test_f64_and_unknown_targets_are_refused(tmp_path):
    with pytest.raises(ValueError, match="f32"):
        generate(trained(dtype="f64"), tmp_path)
    with pytest.raises(ValueError, match="cortex-m4"):
        generate(trained(), tmp_path, target="m4")


def test_a_blank_model_from_sizes_alone(tmp_path):
    generate(LCA(n_components=3, dtype="fixed"), tmp_path, n_inputs=5)
    manifest = Manifest.read(tmp_path)
    assert (manifest.inputs, manifest.outputs) == (5, 3)
    assert "model_trained" not in (tmp_path / "src/model.c").read_text()


def test_regenerating_keeps_what_the_user_did(tmp_path):
    generate(trained(), tmp_path, name="old")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "src/old.h").write_text("edited")
    generate(trained(), tmp_path, name="new")
    assert not (tmp_path / "src/old.c").exists()
    assert (tmp_path / "src/old.h").read_text() == "edited"

    (tmp_path / "src/new.c").write_text("edited")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=r"src/new\.c"):
        generate(trained(dtype="fixed"), tmp_path, name="new")
    assert contents(tmp_path) == before
    generate(trained(dtype="fixed"), tmp_path, name="new", overwrite=True)
    assert "new_step" in (tmp_path / "src/new.c").read_text()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_file_that_was_there_first_is_kept(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(FileExistsError, match="README"):
        generate(trained(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_a_failed_write_changes_nothing_and_can_be_retried(tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def fill_the_disk(path, content):
        write(path, content[:100] if path.name == "m.c" else content)
        if path.name == "m.c":
            raise OSError("No space left on device")

    generate(build("lca", "f32"), tmp_path, name="m")
    before, write = contents(), type(tmp_path).write_bytes
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(type(tmp_path), "write_bytes", fill_the_disk)
        generate(build("lca", "fixed"), tmp_path, name="m")
    assert contents() == before
    generate(build("lca", "fixed"), tmp_path, name="m")
    assert "in fixed" in (tmp_path / "src/m.h").read_text()
