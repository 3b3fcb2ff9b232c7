"""Other CMake projects can use the library, and are told what to install."""

import importlib.metadata
import os
import shutil
from pathlib import Path

import pytest
from programs import ROOT, attempt, run

CONSUMER = Path(__file__).with_name("consumer")
EVERY_PACKAGE = "sudo apt-get install libssl-dev libxxhash-dev libzstd-dev"

# With these a project compiles as ./dev test does. Programs.cmake chooses its own launcher.
FLAGS_OF_THE_PACKAGE = [
    f"-DCMAKE_CXX_COMPILER={os.environ.get('CXX', 'g++')}",
    f"-DCMAKE_PROJECT_INCLUDE={ROOT}/cmake/Programs.cmake",
    "-DCMAKE_CXX_COMPILER_LAUNCHER=",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_UNITY_BUILD=ON",
    "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON",
    "-DSHARDWELL_WERROR=ON",
]


def configure(source, folder, *options):
    """Downloads are pointed at a local file, so that no test can leave this machine."""
    archive = (folder / "archive.tar.gz").as_uri()
    urls = [f"-DSHARDWELL_{name}_URL={archive}" for name in ("XXHASH", "ZSTD")]
    launcher = f"-DCMAKE_CXX_COMPILER_LAUNCHER={shutil.which('ccache') or ''}"
    return ("cmake", "-S", source, "-B", folder / "build", "-G", "Ninja", launcher, *urls, *options)


def hiding(folder, *, openssl=True):
    """Options under which CMake finds none of the store's libraries, or only OpenSSL."""
    options = [f"-DCMAKE_FIND_ROOT_PATH={folder}"]
    if openssl:
        modes = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")]
        return options + modes
    return [*options, "-DSHARDWELL_XXHASH_LIBRARY=OFF"]


@pytest.fixture(params=["find_package", "add_subdirectory"])
def shardwell(request, tmp_path):
    """Options that lead the consumer to shardwell."""
    if request.param == "add_subdirectory":
        return [f"-DSHARDWELL_SOURCE={ROOT}"]
    run(*configure(ROOT, tmp_path, *hiding(tmp_path)))
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "first")
    shutil.rmtree(tmp_path / "build")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    version = importlib.metadata.version("shardwell")
    return [f"-DCMAKE_PREFIX_PATH={moved}", f"-DWANTED_VERSION={version}"]


def build_and_run(program, folder):
    """Paths are made relative to the test's folder, so that ccache compiles the kernels once."""
    cache = {"CCACHE_BASEDIR": folder, "CCACHE_NOHASHDIR": 1}
    run("cmake", "--build", folder / "build", "--target", program, env=cache)
    return run(folder / "build" / program, cwd=folder)


def compile_flags(program, folder):
    """The compiler's arguments for each source file that building a program compiles."""
    commands = run("ninja", "-C", folder / "build", "-t", "commands", program).splitlines()
    return {Path(words[-1]).name: words for words in map(str.split, commands) if "-c" in words}


@pytest.mark.full
@pytest.mark.parametrize("shardwell", ["find_package"], indirect=True)
def test_codes_need_no_library(shardwell, tmp_path):
    output = run(*configure(CONSUMER, tmp_path, *shardwell, *hiding(tmp_path)))
    assert "download" not in output
    assert build_and_run("codes", tmp_path) == "repaired\n"


@pytest.mark.full
@pytest.mark.parametrize("shardwell", ["add_subdirectory"], indirect=True)
def test_shards_need_only_xxhash(shardwell, tmp_path):
    library = run("c++", "-print-file-name=libxxhash.so").strip()
    xxhash = [
        f"-DSHARDWELL_XXHASH_LIBRARY={library}",
        "-DSHARDWELL_XXHASH_INCLUDE_DIR=/usr/include",
    ]
    # The compiler would still find the others' headers, so these come first and stop it.
    hidden = tmp_path / "hidden"
    for header in ("zstd.h", "openssl/opensslconf.h"):
        (hidden / header).parent.mkdir(exist_ok=True)
        (hidden / header).write_text("#error not installed\n")
    options = [*hiding(tmp_path), *xxhash, f"-DCMAKE_CXX_FLAGS=-I{hidden}", "-DUSE_SHARD=ON"]
    run(*configure(CONSUMER, tmp_path, *shardwell, *options))
    assert build_and_run("shard", tmp_path) == "decoded\n"


@pytest.mark.full
@pytest.mark.parametrize("shardwell", ["find_package"], indirect=True)
def test_store_links_its_libraries(shardwell, tmp_path):
    """The headers are at ../../include, as from build/wheel, so that ccache holds the libraries."""
    source = shutil.copytree(CONSUMER, tmp_path / "moved", dirs_exist_ok=True)
    folder = source / "work"
    run(*configure(source, folder, *shardwell, "-DUSE_STORE=ON", *FLAGS_OF_THE_PACKAGE))
    assert build_and_run("store", folder) == "restored\n"
    assert build_and_run("dedup", folder) == "byte\n"
    shutil.rmtree(folder / "store")
    assert build_and_run("dedup_and_store", folder) == "restored\n"


@pytest.mark.full
@pytest.mark.parametrize("shardwell", ["find_package"], indirect=True)
def test_s3_links_its_libraries(shardwell, tmp_path):
    options = ["-DUSE_S3=ON", "-DWANTED_COMPONENTS=s3", "-DSHARDWELL_STORE_OPTIMIZATION=-O0"]
    run(*configure(CONSUMER, tmp_path, *shardwell, *options))
    assert build_and_run("s3", tmp_path) == "s3://bucket at http://127.0.0.1:9\n"


def test_the_store_needs_no_curl(shardwell, tmp_path):
    run(
        *configure(CONSUMER, tmp_path, *shardwell, "-DUSE_STORE=ON", "-DSHARDWELL_CURL_LIBRARY=OFF")
    )
    assert "libcurl" not in run("ninja", "-C", tmp_path / "build", "-t", "commands", "store")


def test_only_what_is_linked_is_compiled_and_it_is_optimised(shardwell, tmp_path):
    codes = {"shardwell_kernels.cpp", "shardwell_codes.cpp"}
    run(*configure(CONSUMER, tmp_path, *shardwell, "-DUSE_SHARD=ON"))
    assert set(compile_flags("all", tmp_path)) == {"encode.cpp", "repair.cpp", "shard.cpp", *codes}

    run(*configure(CONSUMER, tmp_path, "-DUSE_STORE=ON"))
    flags = compile_flags("store", tmp_path)
    assert {name for name in flags if "-O2" in flags[name]} == {*codes, "shardwell_store.cpp"}
    macros = {f"-DSHARDWELL_SEPARATE_{part}" for part in ("KERNELS", "CODES", "STORE")}
    assert macros <= set(flags["store.cpp"])

    flags = compile_flags("dedup", tmp_path)
    assert set(flags) == {"dedup.cpp", "shardwell_dedup.cpp", "shardwell_kernels.cpp"}
    assert "-DSHARDWELL_SEPARATE_DEDUP" in flags["dedup.cpp"]

    flags = compile_flags("store_header_only", tmp_path)
    assert set(flags) == {"store.cpp"}
    assert not any("SEPARATE" in flag for flag in flags["store.cpp"])


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=pytest.mark.full)])
def test_a_library_runs_its_own_inline_code_and_shares_variables_and_types(compiler, tmp_path):
    options = [f"-DSHARDWELL_SOURCE={ROOT}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    run(*configure(CONSUMER.with_name("inline_code"), tmp_path, *options))
    assert build_and_run("program", tmp_path).splitlines() == [
        "program: plain plain plain",
        "library: optimised optimised optimised",
        "shared: 1 3 2",
    ]


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        ("STORE", EVERY_PACKAGE),
        ("SHARD", "sudo apt-get install libxxhash-dev\n"),
        ("S3", "sudo apt-get install libssl-dev libcurl4-openssl-dev libexpat1-dev\n"),
    ],
    ids=["store", "shard", "s3"],
)
def test_linking_a_target_names_its_missing_packages(use, advice, shardwell, tmp_path):
    options = [*shardwell, *hiding(tmp_path), f"-DUSE_{use}=ON"]
    result = attempt(*configure(CONSUMER, tmp_path, *options))
    assert result.returncode != 0
    assert advice in result.stdout


def test_building_the_extension_names_the_missing_packages(tmp_path):
    result = attempt(*configure(ROOT, tmp_path, *hiding(tmp_path), "-DSHARDWELL_BUILD_PYTHON=ON"))
    assert result.returncode != 0
    assert EVERY_PACKAGE in result.stdout


@pytest.mark.parametrize(
    ("archive", "reason"), [(None, "The download failed"), (b"tampered", "its SHA-256 is")]
)
def test_a_bad_download_falls_back_to_the_package(archive, reason, shardwell, tmp_path):
    if archive:
        (tmp_path / "archive.tar.gz").write_bytes(archive)
    required = ["-DSHARDWELL_REQUIRE_STORE=ON", "-DWANTED_COMPONENTS=store"]
    hidden = hiding(tmp_path, openssl=False)
    result = attempt(*configure(CONSUMER, tmp_path, *shardwell, *required, *hidden))
    assert result.returncode != 0
    assert reason in result.stdout
    assert "sudo apt-get install libxxhash-dev\n" in result.stdout
