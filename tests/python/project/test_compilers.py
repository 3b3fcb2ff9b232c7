"""The headers build with gcc and clang, however a user compiles them."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from programs import ROOT, STORE_LIBRARIES, WARNINGS, compile_object, run

pytestmark = pytest.mark.full

CONSUMER = Path(__file__).with_name("consumer")
HEADERS = [
    path.relative_to(ROOT / "include")
    for path in sorted(ROOT.glob("include/**/*.hpp"))
    if "detail" not in path.parts and path.name != "kernels_source.hpp"
]


def source_with_every_header(path, tail=""):
    path.write_text("".join(f"#include <{header}>\n" for header in HEADERS) + tail)
    return path


@pytest.mark.parametrize("flags", ["-O0", "-O2 -march=native"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_codes_work_with_no_library_on_every_instruction_set(compiler, flags, tmp_path):
    sources = [
        Path(shutil.copy(CONSUMER / name, tmp_path)) for name in ("encode.cpp", "repair.cpp")
    ]
    objects = [compile_object(compiler, source, *WARNINGS, *flags.split()) for source in sources]
    program = tmp_path / "program"
    run(compiler, *objects, "-o", program)

    for isa in json.loads(run(sys.executable, "-m", "shardwell", "cpu", "--json"))["available"]:
        assert run(program, env={"SHARDWELL_ISA": isa}) == "repaired\n"
    if flags == "-O0":
        # Nothing is inlined, so the linker could hand an old CPU a copy made for a new one.
        assert run("qemu-x86_64", "-cpu", "qemu64", program) == "repaired\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_two_files_that_include_every_header_link_together(compiler, tmp_path):
    headers = compile_object(compiler, source_with_every_header(tmp_path / "all.cpp"), *WARNINGS)
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    objects = [headers, shutil.copy(headers, tmp_path / "again.o"), tmp_path / "main.cpp"]
    run(compiler, *objects, *STORE_LIBRARIES, "-o", tmp_path / "program")
    run(tmp_path / "program")


def test_every_header_compiles_for_aarch64(tmp_path):
    # This machine's copies of the libraries' headers do for a compile that is not linked.
    folders = ["/usr/include", f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}"]
    flags = [f"-idirafter{folder}" for folder in folders]
    source = source_with_every_header(tmp_path / "all.cpp")
    compile_object("aarch64-linux-gnu-g++", source, *WARNINGS, *flags)
