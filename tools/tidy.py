"""Run clang-tidy over C and C++ files, joined into as few translation units as the build allows.

Nearly all of clang-tidy's time goes on the headers that every file includes, so the tests that
are built as one program are checked as one unit, as are the bindings and the library's headers.
"""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11

FLAGS = [
    *("-Iinclude", "-Itests", "-Ibench", "-Ic", "-Ic/isal/include"),
    *("-isystem", pybind11.get_include()),
    *("-isystem", sysconfig.get_path("include")),
    *("-isystem", "/usr/include/jerasure"),
    *("-DSHARDWELL_HAVE_ISAL", "-DSHARDWELL_HAVE_GF_COMPLETE"),
    *('-DSHARDWELL_VERSION=""', '-DSHARDWELL_OUR_ISAL=""'),
    "-Wno-psabi",
]
SEPARATE = [f"-DSHARDWELL_SEPARATE_{part}" for part in ("KERNELS", "CODES", "STORE", "S3")]

# tests/CMakeLists.txt joins these into tests_portable.
CODES_TESTS = {"simd", "gf", "codes"}
# It gives each of these a program, and joins all other folders into tests_store.
SEPARATE_TESTS = {"c", "peers", "reliability", "s3", "shard", "simde", "tune", "vault"}


def unit_of(source: Path) -> Path:
    """What a file is checked with: its folder, the whole library or, for a program, itself."""
    if source.parts[0] == "include":
        return Path("include")
    if source.parts[0] == "c" and source.name != "without_store.cpp":  # It stands in for c/store.
        return Path("c")
    if source.parts[:2] == ("tests", "c"):
        return Path("tests/c")
    if source.name.endswith("_test.cpp") or source.suffix == ".hpp" or source.parts[0] == "python":
        return joined_folder(source.parent)
    return source


def joined_folder(folder: Path) -> Path:
    """The folder of tests with which this one is compiled, or else itself."""
    if folder.parent != Path("tests") or folder.name in SEPARATE_TESTS:
        return folder
    return Path("tests/codes" if folder.name in CODES_TESTS else "tests/store")


def check(unit: Path, sources: list[Path]) -> bool:
    # The compiled parts are checked once with the library. SIMDe's tests compile their own.
    own_kernels = unit in (Path("include"), Path("tests/simde"))
    flags = FLAGS if own_kernels else [*FLAGS, *SEPARATE]
    flags = ["-std=c99" if unit.suffix == ".c" else "-std=c++20", *flags]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{source.resolve()}"\n' for source in sorted(sources))
        joined.flush()
        main_file = unit if unit.is_file() else joined.name
        result = subprocess.run(
            ["clang-tidy", "--quiet", "--config-file=.clang-tidy", main_file, "--", *flags],
            capture_output=True,
            text=True,
        )
    if result.returncode != 0:
        print(f"{result.stdout}{result.stderr}(while checking {unit})", flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    units: defaultdict[Path, list[Path]] = defaultdict(list)
    for source in arguments.files:
        # An .inl file only makes sense where a header includes it, and is checked there.
        # NEON's header does not parse on x86, where it is checked by the cross-compiler's warnings.
        if source.suffix != ".inl" and source.name != "neon.hpp":
            units[unit_of(source)].append(source)
    # The largest come first, so that no core is left alone with one at the end.
    order = sorted(units, key=lambda unit: len(units[unit]), reverse=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(lambda unit: check(unit, units[unit]), order))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
