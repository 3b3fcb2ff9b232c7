"""libshardwell_isal beside ISA-L itself: linked, preloaded, and loaded by liberasurecode."""

import functools
import random
import re
import sys
from pathlib import Path

import pages
import pytest
from c_libraries import compile_c, environment, exported, library_folder, pkg_config
from programs import ROOT, attempt, run

import shardwell

pytestmark = pytest.mark.full

PROGRAMS = Path(__file__).with_name("c_programs")
REAL = "libisal.so.2"
NEWEST = ROOT / "build/isal"


def ours():
    return library_folder() / "libshardwell_isal.so"


def results(library, *suffix, **env):
    return run(sys.executable, PROGRAMS / "isal_calls.py", library, *suffix, env=env).splitlines()


@functools.cache
def real_results():
    lines = results(REAL)
    assert len(lines) > 400
    return lines


def test_every_kernel_gives_isals_results():
    for isa in shardwell.available_isas():
        assert results(ours(), SHARDWELL_ISA=isa) == real_results(), isa


def test_the_names_for_each_instruction_set_give_them_too():
    for suffix in ("_base", "_sse", "_avx", "_avx2", "_avx512", "_avx2_gfni", "_avx512_gfni"):
        assert results(ours(), suffix) == real_results(), suffix


def test_preloading_does_not_disturb_a_program_that_loads_the_real_one_by_name():
    assert results(REAL, LD_PRELOAD=ours()) == real_results()


def test_it_has_every_function_of_the_three_headers_with_the_same_type(tmp_path):
    theirs = exported(NEWEST / "lib" / REAL)
    wanted = {name for name in theirs if re.match("(ec|gf|xor|pq)_", name)}
    assert len(wanted) > 80
    assert wanted - exported(ours()) == set()
    # C refuses a second declaration with another type.
    headers = NEWEST / "include/isa-l.h", ROOT / "c/isal/include/isa-l.h"
    (tmp_path / "both.c").write_text("".join(f'#include "{header}"\n' for header in headers))
    run("cc", "-fsyntax-only", f"-I{NEWEST}/include", tmp_path / "both.c")


def test_a_program_takes_its_codes_from_ours_and_its_crcs_from_isal(tmp_path):
    source = (
        "#include <isa-l.h>\nint main(void) { return gf_mul(0, 1) || crc16_t10dif(0, 0, 0); }\n"
    )
    flags = pkg_config("--cflags", "--libs", "shardwell_isal", "libisal")
    program = compile_c(source, tmp_path, *flags)
    output = run(program, env=environment() | {"LD_DEBUG": "bindings"})
    assert re.search(r"program .* to \S*libshardwell_isal.so.*`gf_mul'", output)
    assert re.search(r"program .* to \S*libisal.so.*`crc16_t10dif'", output)


def test_calls_fit_in_a_small_stack(tmp_path):
    flags = pkg_config("--cflags", "--libs", "shardwell_isal")
    program = compile_c((PROGRAMS / "isal_stack.c").read_text(), tmp_path, *flags, "-pthread")
    for isa in shardwell.available_isas():
        assert int(run(program, env=environment() | {"SHARDWELL_ISA": isa})) < 14 * 1024, isa


def test_a_program_that_is_linked_to_isal_runs_on_ours_when_it_is_preloaded(tmp_path):
    source = pages.blocks((ROOT / "docs/guides/migrating.md").read_text(), "c")[0].text
    program = compile_c(source, tmp_path, "-lisal")
    output = run(program, env={"LD_PRELOAD": ours(), "LD_DEBUG": "bindings"})
    assert re.search(r"to \S*libshardwell_isal.so .*`ec_encode_data'", output)

    # These functions cannot fail, so a bad setting must not stop the program.
    result = attempt(program, env={"LD_PRELOAD": ours(), "SHARDWELL_ISA": "nonsense"})
    assert (result.returncode, "nonsense" in result.stdout) == (0, True)


@pytest.mark.parametrize("backend", [4, 7], ids=["isa_l_rs_vand", "isa_l_rs_cauchy"])
@pytest.mark.parametrize("size", [1, 12345, 3 << 20])
def test_liberasurecode_exchanges_fragments_between_ours_and_the_real_one(backend, size, tmp_path):
    def liberasurecode(library, action, given):
        folder = library_folder() / "shardwell_isal" if library == "libshardwell_isal" else ""
        (tmp_path / "in").write_bytes(given)
        script = PROGRAMS / "liberasurecode_calls.py"
        command = sys.executable, script, backend, action, "in", "out"
        assert run(*command, cwd=tmp_path, env={"LD_LIBRARY_PATH": folder}) == f"{library}\n"
        return (tmp_path / "out").read_bytes()

    content = random.Random(size).randbytes(size)
    for writer, reader in (("libshardwell_isal", "libisal"), ("libisal", "libshardwell_isal")):
        fragments = liberasurecode(writer, "encode", content)
        length = len(fragments) // 14
        lost = b"".join(fragments[i * length : (i + 1) * length] for i in (0, 3, 9, 11))
        assert liberasurecode(reader, "repair", fragments) == content + lost
