"""Programs that are already compiled keep working: no symbol, signature or layout goes away."""

import re

import c_interface
import pytest
from c_libraries import exported, library_folder
from programs import ROOT, run

pytestmark = pytest.mark.full

RECORDED = set(c_interface.RECORDED.read_text().splitlines())
FUNCTIONS = set(re.findall(r"(?m)^function (\w+):", "\n".join(RECORDED)))
OURS = {name for name in FUNCTIONS if name.startswith("sw_")}


def test_the_headers_declare_what_is_recorded():
    present = set(c_interface.lines())
    assert RECORDED - present == set(), "these are gone or changed, which breaks programs"
    assert present - RECORDED == set(), "these are new. c_interface.py says how to record them"


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("size_t sw_code_m(const sw_code* code);", "", "function sw_code_m"),
        ("sw_field_new(unsigned width", "sw_field_new(size_t width", "function sw_field_new"),
        ("  int dry_run; ", "  int dry_run, more; ", "struct sw_gc_options"),
        ("SW_CONFLICT = 6", "SW_CONFLICT = 60", "constant SW_CONFLICT"),
        ("(*sw_name_fn)(void* context, ", "(*sw_name_fn)(", "type sw_name_fn"),
    ],
)
def test_a_removal_or_a_change_is_noticed(old, new, broken, tmp_path):
    ours, *isal = c_interface.HEADERS
    (tmp_path / "changed.h").write_text(ours.read_text().replace(old, new))
    gone = RECORDED - set(c_interface.lines([tmp_path / "changed.h", *isal]))
    assert [line.partition(":")[0] for line in gone] == [broken]


def test_the_shared_libraries_export_those_functions_and_nothing_else():
    folder = library_folder()
    assert exported(folder / "libshardwell.so") == {f"{name}@@SHARDWELL_0" for name in OURS}
    assert exported(folder / "libshardwell_isal.so") == FUNCTIONS - OURS
    for name in ("libshardwell.so", "libshardwell_isal.so"):
        assert f"soname: [{name}.0]" in run("readelf", "--dynamic", folder / name)


def test_the_static_library_defines_no_name_that_a_program_could_share():
    listing = run("nm", "--extern-only", "--defined-only", library_folder() / "libshardwell.a")
    names = set(re.findall(r"(?m)^\w+ \w (\S+)$", listing)) - {"DW.ref.__gxx_personality_v0"}
    assert {name for name in names if not name.endswith(".shardwell_c")} == OURS


def test_every_function_has_a_test_and_is_there_without_the_store():
    def named(*patterns):
        files = [path for pattern in patterns for path in ROOT.glob(pattern)]
        return set(re.findall(r"\bsw_\w+", "".join(path.read_text() for path in files)))

    assert OURS - named("tests/c/**/*.?pp", "examples/*.c") == set()
    assert OURS - named("c/*.cpp") == set()
