"""The package that pip builds outside Linux, made here with SHARDWELL_WITH_STORE=OFF."""

import json
import re
import sys
from pathlib import Path

import pytest
from installs import build_settings, check_out, unpacked_sdist
from programs import attempt, run

import shardwell
from shardwell.cli import _COMMANDS

pytestmark = pytest.mark.full

CAUSE = "built without the store (SHARDWELL_WITH_STORE=OFF"
PROGRAM = Path(__file__).with_name("without_store.py")


def install(folder):
    """Installs the sdist in `folder`/site, and returns the build's folder."""
    sources = unpacked_sdist(check_out(folder))
    settings = build_settings(
        SHARDWELL_WITH_STORE="OFF",
        SHARDWELL_BINDINGS_OPTIMIZATION="-O0",
        SHARDWELL_DOWNLOAD="OFF",
        CMAKE_DISABLE_FIND_PACKAGE_OpenSSL="ON",
    )
    options = "--no-build-isolation", "--no-deps", "--target", folder / "site"
    run(sys.executable, "-m", "pip", "install", *options, sources, env=settings)
    return sources / settings["SKBUILD_BUILD_DIR"]


def check_dependencies(build, site):
    headers = run("ninja", "-t", "deps", cwd=build)
    assert "shardwell/codes/code.hpp" in headers
    assert not re.findall(r".*/(?:openssl/|curl/|zstd|xxhash|shardwell/os/).*", headers)

    (extension,) = site.glob("shardwell/*.so")
    libraries = re.findall(r"\(NEEDED\).*\[([\w+]+)", run("readelf", "--dynamic", extension))
    assert set(libraries) <= {"libstdc++", "libgcc_s", "libm", "libc", "ld"}


def check_library(options):
    """The program's results are those of the whole package, which the other tests check."""
    results = json.loads(run(sys.executable, PROGRAM, "results", **options))
    assert results == json.loads(run(sys.executable, PROGRAM, "results"))

    refusals = json.loads(run(sys.executable, PROGRAM, "refusals", *dir(shardwell), **options))
    assert all(CAUSE in message for message in refusals.values())
    assert {"Store", "ChunkStore", "ShardSet", "Vault", "Volume", "plan", "tune"} <= set(refusals)
    assert {"Code.encode", "Code.decode", "shardwell.filesystem"} <= set(refusals)
    assert not {"Code", "Field", "RepairPlan", "Chunker", "analyze", "split"} & set(refusals)
    assert refusals["Store"].startswith("shardwell.Store is not available")
    assert "Code.encode_blocks" in refusals["Code.encode"]


def check_commands(options):
    command = sys.executable, PROGRAM, "command"
    assert "backup" in run(*command, "--help", **options)
    assert "scalar" in run(*command, "cpu", **options)
    assert "rs:4+2" in run(*command, "analyze", "rs:4+2", "--plot", "codes.svg", **options)
    assert "<svg" in (options["cwd"] / "codes.svg").read_text()
    for name in _COMMANDS:
        result = attempt(*command, name, "--help", **options)
        if name in ("analyze", "cpu", "failure-rates"):
            assert result.returncode == 0, result.stdout
        else:
            assert result.returncode == 1
            assert result.stdout.startswith(f"error: the command {name} is not available")
            assert CAUSE in result.stdout


def test_codes_work_and_the_store_says_why_it_is_absent(tmp_path):
    """One test, so that only one of pytest's workers builds the package."""
    check_dependencies(install(tmp_path), tmp_path / "site")
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": tmp_path / "site"}}
    check_library(options)
    check_commands(options)
