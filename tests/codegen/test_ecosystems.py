import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from twins import STRICT
from zoo import DEVICE_FORMATS, build

from lobekit import generate
from lobekit.metrics import laplace_mixture

ARDUINO = Path("/usr/share/arduino/hardware")
SAMPLES = laplace_mixture(3, 400, seed=0)[0]
# An ADC that gives 900 known counts and then ends the simulation, and a port that never has room.
STAND_INS = """
#include <Arduino.h>
static long reads;
#define analogRead(pin) \\
    (reads == 900 ? ({ asm("cli\\n sleep"); 0; }) : ({ long n = reads++; n * n % 1021; }))
#define availableForWrite() available()
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def cmake(require):
    require(shutil.which("cmake"), "needs cmake")

    def build_with_cmake(folder, *options):
        run("cmake", "-S", folder, "-B", folder / "build", *options)
        run("cmake", "--build", folder / "build")
        return folder / "build"

    return build_with_cmake


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
def test_the_cmake_example_prints_what_python_does(dtype, tmp_path, cmake):
    model = build("lca-filtered", dtype).partial_fit(SAMPLES)
    built = cmake(generate(model, tmp_path, name="eeg"))
    rows = "".join(",".join(map(str, row)) + "\n" for row in model.quantize(SAMPLES))
    printed = run(built / "eeg_example", input=rows).splitlines()
    expected = model.restart_filters().stream_raw(SAMPLES)
    np.testing.assert_array_equal(np.loadtxt(printed, expected.dtype, delimiter=","), expected)


def test_two_models_share_one_file_and_one_program(tmp_path, cmake):
    generate(build("lca", "f32"), tmp_path / "a", name="eeg")
    generate(build("lca", "fixed"), tmp_path / "b", name="ecg")
    (tmp_path / "main.cpp").write_text(
        '#include "eeg.h"\n#include "ecg.h"\n#include "eeg_store.h"\n#include "ecg_store.h"\n'
        "static eeg_state a; static ecg_state b;\n"
        "int main() { eeg_init(&a); ecg_init(&b); return eeg_converged(&a) + ecg_converged(&b); }"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(both C CXX)\n"
        "add_subdirectory(a)\nadd_subdirectory(b)\nadd_executable(both main.cpp)\n"
        "target_link_libraries(both lobekit::eeg lobekit::ecg)\n"
    )
    run(cmake(tmp_path) / "both")


@pytest.fixture
def arduino(tmp_path, require):
    """Builds a model's sketch for the Mega 2560, with `prelude` at its top."""
    require(shutil.which("arduino-builder") and ARDUINO.exists(), "needs arduino-builder")

    def build_sketch(model, prelude=""):
        folder = generate(model, tmp_path / "libraries/eeg", name="eeg", ecosystem="arduino")
        sketch = folder / "examples/eeg_stream/eeg_stream.ino"
        sketch.write_text(prelude + sketch.read_text())
        (tmp_path / "build").mkdir()
        return run(
            *("arduino-builder", "-compile", "-hardware", ARDUINO, "-tools", "/usr/bin"),
            *("-hardware", "/usr/share/arduino-builder", "-libraries", tmp_path / "libraries"),
            *("-fqbn", "arduino:avr:mega:cpu=atmega2560", "-build-path", tmp_path / "build"),
            # Debian's core uses this macro, which its own C++ compiler leaves undefined.
            *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"),
            sketch,
        )

    return build_sketch


@pytest.mark.parametrize("dtype", DEVICE_FORMATS)
@pytest.mark.parametrize("name", ["ica-filtered", "lca-filtered"])
def test_the_sketch_builds_for_an_avr(name, dtype, arduino):
    """Arduino.h comes first there, with its macros, and int has 16 bits."""
    assert "Sketch uses" in arduino(build(name, dtype).partial_fit(SAMPLES))


def test_the_sketch_prints_pythons_rows_under_simavr(arduino, tmp_path, require):
    require(shutil.which("simavr"), "needs simavr")
    counts = np.arange(900).reshape(-1, 3) ** 2 % 1021
    model = build("lca-filtered", "fixed").partial_fit(counts)
    arduino(model, STAND_INS)
    command = ["simavr", "-m", "atmega2560", "-f", "16000000", "build/eeg_stream.ino.elf"]
    printed = run(*command, cwd=tmp_path, stderr=subprocess.STDOUT, timeout=120)
    rows = [list(map(int, row.split())) for row in re.findall(r"-?\d+ -?\d+ -?\d+", printed)]
    expected = iter(model.restart_filters().stream_raw(model.quantize(counts)).tolist())
    assert len(rows) > 50 and all(row in expected for row in rows)  # in order, with some left out


def test_the_arduino_library_has_every_field_that_the_specification_requires(tmp_path):
    text = (generate(build("lca", "f32"), tmp_path) / "library.properties").read_text()
    fields = dict(re.findall(r"(?m)^(\w+)=(.+)$", text))
    assert fields.keys() >= {"name", "version", "author", "maintainer", "sentence", "paragraph"}
    assert fields["url"].startswith("https://")


@pytest.mark.parametrize(
    ("ecosystem", "calls"),
    [
        ("esp-idf", "set(ESP_PLATFORM 1)\nadd_subdirectory(eeg)"),
        ("zephyr", "set(CONFIG_LOBEKIT_EEG y)\nadd_subdirectory(eeg/zephyr)"),
    ],
)
def test_vendor_build_files_against_stand_ins(ecosystem, calls, tmp_path, cmake):
    generate(build("lca", "fixed"), tmp_path / "eeg", name="eeg", ecosystem=ecosystem)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(application C)
        function(idf_component_register)
          cmake_parse_arguments(GIVEN "" "" "SRCS;INCLUDE_DIRS" ${{ARGN}})
          add_library(component ${{GIVEN_SRCS}})
        endfunction()
        function(zephyr_include_directories)
        endfunction()
        function(zephyr_library)
          add_library(component)
        endfunction()
        function(zephyr_library_sources)
          target_sources(component PRIVATE ${{ARGN}})
        endfunction()
        {calls}
    """)
    assert list(cmake(tmp_path).rglob("libcomponent.a"))


def test_choosing_an_ecosystem_leaves_out_the_others(tmp_path):
    generate(build("lca", "f32"), tmp_path, name="eeg", ecosystem="platformio")
    top = {path.name for path in tmp_path.iterdir()}
    assert top == {"README.md", "examples", "library.json", "lobekit.json", "model.npz", "src"}
    assert json.loads((tmp_path / "library.json").read_text())["headers"] == "eeg.h"


def test_the_readme_example_compiles(tmp_path):
    readme = (generate(build("lca", "fixed"), tmp_path, name="eeg") / "README.md").read_text()
    (code,) = re.findall(r"(?s)```c\n(.*?)```", readme)
    run("cc", *STRICT, "-fsyntax-only", "-xc", f"-I{tmp_path}/src", "-", input=code)
