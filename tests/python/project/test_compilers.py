"""The headers build however a user compiles them. The sanitized tests give them all to clang."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from programs import ROOT, WARNINGS, compile_object, run

pytestmark = pytest.mark.full

CONSUMER = Path(__file__).with_name("consumer")
HEADERS = [
    path.relative_to(ROOT / "include")
    for path in sorted(ROOT.glob("include/**/*.hpp"))
    if {"detail", "impl"}.isdisjoint(path.parts) and path.name != "kernels_source.hpp"
]


@pytest.fixture
def every_header(tmp_path):
    path = tmp_path / "all.cpp"
    path.write_text("".join(f"#include <{header}>\n" for header in HEADERS))
    return path


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_codes_built_for_this_cpu_work_with_no_library_on_every_instruction_set(compiler, tmp_path):
    sources = [
        Path(shutil.copy(CONSUMER / name, tmp_path)) for name in ("encode.cpp", "repair.cpp")
    ]
    flags = [*WARNINGS, "-O2", "-march=native"]
    program = tmp_path / "program"
    run(compiler, *(compile_object(compiler, source, *flags) for source in sources), "-o", program)

    for isa in json.loads(run(sys.executable, "-m", "shardwell", "cpu", "--json"))["available"]:
        assert run(program, env={"SHARDWELL_ISA": isa}) == "repaired\n"


def test_two_files_that_include_every_header_link_together_for_aarch64(every_header, tmp_path):
    # This machine's copies of the libraries' headers do, since the result is not run.
    folders = ["/usr/include", f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}"]
    flags = [f"-idirafter{folder}" for folder in folders]
    once = compile_object("aarch64-linux-gnu-g++", every_header, *WARNINGS, *flags)
    again = shutil.copy(once, tmp_path / "again.o")
    run("aarch64-linux-gnu-ld", "--relocatable", once, again, "-o", tmp_path / "both.o")
