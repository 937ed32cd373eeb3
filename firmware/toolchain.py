"""The command that compiles and links C, for each compiler and kind of machine."""

from .board import Core
from .tools import Command, first_available, python_module, run

COMPILERS = ("gcc", "clang", "zig")

# Unlike the others, zig traps undefined behaviour by default when it does not optimise.
_ZIG = [*python_module("ziglang"), "cc", "-fno-sanitize=undefined"]


def bare_metal(core: Core, compiler: str | None = None) -> tuple[str, Command, list[str]]:
    """The compiler's name, its command for `core`, and the libraries that end the command."""
    family = core.architecture
    compiler = _choose(compiler, gcc=family.gcc[0], zig="ziglang", clang="clang")
    if compiler == "zig":
        return compiler, [*_ZIG, *family.zig, *core.zig_flags], []
    # clang is packaged without the soft-float and division helpers, so it borrows gcc's.
    first_available(family.gcc[0])
    gcc = [*family.gcc, *core.flags]
    if compiler == "gcc":
        return compiler, [*gcc, "-nostdlib"], ["-lgcc"]
    first_available("ld.lld")
    libgcc = run([*gcc, "-print-libgcc-file-name"], "finding libgcc").strip()
    return compiler, ["clang", *family.clang, *core.flags, "-nostdlib"], [libgcc]


def host(compiler: str | None = None) -> tuple[str, Command]:
    """The compiler's name and its command for this computer."""
    compiler = _choose(compiler, gcc="gcc", clang="clang", zig="ziglang")
    return compiler, _ZIG if compiler == "zig" else [compiler]


def aarch64_linux(compiler: str | None = None) -> tuple[str, Command]:
    """The compiler's name and its command for a static 64-bit Arm Linux program."""
    compiler = _choose(compiler, gcc="aarch64-linux-gnu-gcc", zig="ziglang", clang="clang")
    if compiler == "zig":
        return compiler, [*_ZIG, "--target=aarch64-linux-musl"]
    gcc = first_available("aarch64-linux-gnu-gcc")  # clang uses its C library and linker
    driver = [gcc] if compiler == "gcc" else ["clang", "--target=aarch64-linux-gnu"]
    return compiler, [*driver, "-static"]


def _choose(compiler: str | None, **tools: str) -> str:
    """`compiler` if it is installed; by default, the first in `tools` that is."""
    if compiler is not None and compiler not in COMPILERS:
        raise ValueError(f"unknown compiler '{compiler}': use {', '.join(COMPILERS)}")
    names = [compiler] if compiler else list(tools)
    found = first_available(*(tools[name] for name in names))
    return next(name for name in names if tools[name] == found)
