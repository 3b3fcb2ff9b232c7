"""The C libraries, where `./dev test --full` installs them, and compiling programs for them."""

import shlex

from programs import ROOT, WARNINGS, run

RELEASE = ROOT / "build/c/prefix"
SANITIZED = ROOT / "build/sanitize/prefix"
"""Built by clang, with ASan and UBSan."""


def library_folder(prefix=RELEASE):
    found = list(prefix.glob("lib*/libshardwell.a"))
    assert found, f"the C libraries are not in {prefix}. ./dev test --full installs them"
    return found[0].parent


def environment(prefix=RELEASE):
    """The variables with which programs find the libraries, as if in a system folder."""
    folder = library_folder(prefix)
    return {"PKG_CONFIG_PATH": folder / "pkgconfig", "LD_LIBRARY_PATH": folder}


def pkg_config(*arguments, prefix=RELEASE):
    return shlex.split(run("pkg-config", *arguments, env=environment(prefix)))


def compile_c(source, folder, *flags, compiler="cc"):
    """Builds the text of a C99 program in `folder`, and returns the program's path."""
    (folder / "program.c").write_text(source, encoding="utf-8")
    run(compiler, "-std=c99", *WARNINGS, "program.c", *flags, "-o", "program", cwd=folder)
    return folder / "program"


def exported(library):
    """The symbols that a shared library defines, each with its version if it has one."""
    lines = run("nm", "--dynamic", "--defined-only", library).splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}
