"""The choice of instruction set: the `cpu` command, and programs built in awkward ways."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw

ROOT = Path(__file__).resolve().parents[3]
ENCODE = """
import hashlib, random, shardwell as sw
blocks = [random.Random(i).randbytes(1792) for i in range(10)]
specs = ["rs:10+4", "rs:10+4,w=4", "rs:10+4,w=16", "rs:10+4,w=32,layout=planes", "hd:10,d=3"]
parity = [bytes(block) for spec in specs for block in sw.Code(spec).encode_blocks(blocks)]
print(sw.active_isa(), hashlib.sha256(b"".join(parity)).hexdigest())
"""


def run(*command, isa=""):
    env = {**os.environ, "SHARDWELL_ISA": isa}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def cpu(*flags, isa=""):
    return run(sys.executable, "-m", "shardwell", "cpu", *flags, isa=isa)


def test_cpu_reports_the_best_set_or_the_forced_one():
    available = sw.available_isas()
    assert available[0] == "scalar"
    assert json.loads(cpu("--json").stdout) == {"isa": available[-1], "available": available}
    assert cpu(isa="scalar").stdout == f"in use:    scalar\navailable: {' '.join(available)}\n"


@pytest.mark.parametrize(
    ("isa", "cause"),
    [
        ("mmx", "is not an instruction set"),
        ("avx\udcff", "is not an instruction set"),
        ("avx2" if "neon" in sw.available_isas() else "neon", "this CPU does not run"),
    ],
    ids=["unknown", "not-utf-8", "lacking"],
)
def test_a_set_that_cannot_be_used_is_an_error(isa, cause):
    result = cpu("--json", isa=isa)
    assert result.returncode == 2
    assert cause in result.stderr
    assert ", ".join(sw.available_isas()) in json.loads(result.stdout)["error"]


def test_every_set_encodes_to_the_same_bytes():
    outputs = [run(sys.executable, "-c", ENCODE, isa=isa) for isa in sw.available_isas()]
    isas, digests = zip(*(output.stdout.split() for output in outputs), strict=True)
    assert list(isas) == sw.available_isas()
    assert len(set(digests)) == 1


def build(folder, compiler, *flags):
    program = folder / "program"
    sources = sorted((ROOT / "tests/simd/program").glob("*.cpp"))
    includes = [f"-I{ROOT / 'include'}", f"-I{ROOT / 'tests'}"]
    command = [compiler, "-std=c++20", "-pthread", *flags, *includes, *sources, "-o", program]
    subprocess.run(command, check=True)
    for isa in sw.available_isas():
        result = run(program, isa=isa)
        assert (result.returncode, result.stdout, result.stderr) == (0, f"{isa}\n", "")
    return program


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_unoptimised_files_link_together_and_run_on_older_cpus(tmp_path, compiler):
    program = build(tmp_path, compiler, "-O0")
    if platform.machine() == "x86_64":
        for model, isa in {"qemu64": "scalar", "Nehalem": "ssse3", "Haswell": "avx2"}.items():
            result = run("qemu-x86_64", "-cpu", model, program)
            assert (result.returncode, result.stdout) == (0, f"{isa}\n")
