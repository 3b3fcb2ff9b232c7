"""Programs outside the checkout use the installed libshardwell, as its guide shows."""

import importlib.metadata
import os
import re
import shutil
from pathlib import Path

import pages
import pytest
from c_libraries import RELEASE, SANITIZED, compile_c, environment, library_folder, pkg_config
from programs import ROOT, WARNINGS, attempt, compile_object, run

pytestmark = pytest.mark.full

PROGRAMS = Path(__file__).with_name("c_programs")
EXAMPLE = (ROOT / "examples/encode_and_deduplicate.c").read_text()
GUIDE = (ROOT / "docs/guides/c.md").read_text()
CODES_ONLY = pages.blocks(GUIDE, "c")[0].text


def c_programs():
    for path in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")]):
        for block in pages.blocks(path.read_text(encoding="utf-8"), "c"):
            yield pytest.param(block.text, id=f"{path.name}:{block.line}")
    for path in sorted(ROOT.glob("examples/*.c")):
        yield pytest.param(path.read_text(encoding="utf-8"), id=path.name)


def run_under_asan(source, folder, package="shardwell"):
    flags = pkg_config("--cflags", "--libs", package, prefix=SANITIZED)
    # The library's checks of C++ classes need the part of the runtime that is for C++.
    checks = ["-fsanitize=address,undefined", "-fsanitize-link-c++-runtime"]
    program = compile_c(source, folder, *checks, *flags, "-lstdc++", compiler="clang")
    return run(program, cwd=folder, env=environment(SANITIZED))


@pytest.mark.parametrize("source", list(c_programs()))
def test_c_example_runs_clean_under_asan(source, tmp_path):
    package = "shardwell_isal" if "<isa-l" in source else "shardwell"
    run_under_asan(source, tmp_path, package)


def test_it_works_while_a_thread_or_the_program_ends(tmp_path):
    output = run_under_asan((PROGRAMS / "late_calls.c").read_text(), tmp_path)
    assert output.splitlines() == ["in main", "in a thread", "at its end", "at exit", "SW_OK"]


def test_a_moved_install_serves_shared_and_static_programs(tmp_path):
    prefix = shutil.copytree(RELEASE, tmp_path / "moved", symlinks=True)
    version = importlib.metadata.version("shardwell")
    assert pkg_config("--modversion", "shardwell", prefix=prefix) == [version]
    flags = pkg_config("--cflags", "--libs", "shardwell", prefix=prefix)
    shared = run(compile_c(EXAMPLE, tmp_path, *flags), cwd=tmp_path, env=environment(prefix))
    assert shared.startswith(f"shardwell {version}\n")

    for library in library_folder(prefix).glob("*.so*"):
        library.unlink()
    shutil.rmtree(tmp_path / "chunks")
    flags = pkg_config("--cflags", "--libs", "--static", "shardwell", prefix=prefix)
    assert run(compile_c(EXAMPLE, tmp_path, *flags), cwd=tmp_path) == shared


def test_codes_and_the_chunker_link_statically_with_no_other_library(tmp_path):
    flags = [f"-I{RELEASE}/include", library_folder() / "libshardwell.a", "-lstdc++", "-lm"]
    run(compile_c(CODES_ONLY, tmp_path, *flags, "-static", "-Wl,--undefined=sw_splitter_new"))


def test_a_cmake_project_in_c_alone_links_each_target(tmp_path):
    (tmp_path / "main.c").write_text(EXAMPLE)
    isal_page = (ROOT / "docs/guides/migrating.md").read_text()
    (tmp_path / "isal.c").write_text(pages.blocks(isal_page, "c")[0].text)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(user C)\nadd_executable(app main.c)\n"
        + pages.blocks(GUIDE, "cmake")[0].text
        + "add_executable(static main.c)\ntarget_link_libraries(static shardwell::c_static)\n"
        + "add_executable(isal isal.c)\ntarget_link_libraries(isal shardwell::isal)\n"
    )
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={RELEASE}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    for name in ("app", "static", "isal"):
        (tmp_path / name).mkdir()
        run(tmp_path / "build" / name, cwd=tmp_path / name)


def test_cpp_without_exceptions_gets_a_status(tmp_path):
    (tmp_path / "main.cpp").write_text(
        "#include <shardwell.h>\n"
        'int main() { sw_code* code; return sw_code_new("rs:0+0", &code); }\n'
    )
    flags = pkg_config("--cflags", "--libs", "shardwell")
    run("c++", "-fno-exceptions", "-fno-rtti", *WARNINGS, "main.cpp", *flags, cwd=tmp_path)
    assert attempt(tmp_path / "a.out", env=environment()).returncode == 1


def test_the_static_library_links_beside_the_cpp_one(tmp_path):
    source = tmp_path / "both.cpp"
    shutil.copy(PROGRAMS / source.name, source)
    separate = ["-DSHARDWELL_SEPARATE_KERNELS", "-DSHARDWELL_SEPARATE_CODES"]
    ours = [ROOT / f"build/c/libshardwell_{part}.a" for part in ("codes", "kernels")]
    objects = [compile_object("c++", source, *separate), library_folder() / "libshardwell.a", *ours]
    run("c++", *objects, "-o", tmp_path / "both")
    assert run(tmp_path / "both") == "SW_INVALID_ARGUMENT, InvalidArgument\n"


def test_a_failure_of_malloc_anywhere_gives_a_status(tmp_path):
    """Unlike tests/c, this reaches the allocations of zstd, OpenSSL and the C library."""
    source = (PROGRAMS / "failing_malloc.c").read_text()
    program = compile_c(source, tmp_path, *pkg_config("--cflags", "--libs", "shardwell"))
    output = run(program, cwd=tmp_path, env=environment())
    assert re.fullmatch(r"\d{3,} failures were reported\n", output), output


def test_rust_example_runs(tmp_path):
    rustc = os.environ.get("RUSTC", "rustc")
    flags = pkg_config("--libs", "shardwell")
    run(rustc, "--edition=2021", "-Dwarnings", ROOT / "examples/repair.rs", *flags, cwd=tmp_path)
    assert run(tmp_path / "repair", env=environment()).startswith("repaired\n")


def test_go_example_runs(tmp_path):
    shutil.copy(ROOT / "examples/repair.go", tmp_path)
    env = environment() | {"CGO_ENABLED": 1, "CC": "cc", "GOTOOLCHAIN": "local", "GOFLAGS": ""}
    assert run("gofmt", "-l", "repair.go", cwd=tmp_path) == ""
    assert run("go", "run", "repair.go", cwd=tmp_path, env=env).startswith("repaired\n")
