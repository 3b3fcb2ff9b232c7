"""What a figure was measured on, and with which versions."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


def _cpu_fact(key: str) -> str:
    found = re.search(rf"(?m)^{key}\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else ""


def _cpu_name() -> str:
    """The CPU's model name, without trade marks."""
    name = re.sub(r"\((R|TM)\)|Processor|CPU|@.*", "", _cpu_fact("model name"))
    return " ".join(name.split()) or platform.machine()


def hardware() -> str:
    """Describes the machine, with the CPU's family and model because VMs give vague names."""
    flags = _cpu_fact("flags").split()
    features = {"avx2": "AVX2", "avx512bw": "AVX-512", "gfni": "GFNI", "sha_ni": "SHA extensions"}
    facts = [f"{key} {_cpu_fact(key)}" for key in ("cpu family", "model") if _cpu_fact(key)]
    facts += [name for flag, name in features.items() if flag in flags]
    details = f" ({', '.join(facts).removeprefix('cpu ')})" if facts else ""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    kind = "virtual cores" if "hypervisor" in flags else "cores"
    return f"{_cpu_name()}{details}, {CORES} {kind}, {memory_bytes >> 30} GiB"


def version(*command: str) -> str | None:
    """The first version number that the command prints, or None if there is no such program."""
    if not shutil.which(command[0]):
        return None
    output = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
    found = re.search(r"\d+(\.\d+)+", output)
    return found[0] if found else "of unknown version"


def software() -> str:
    compiler = os.environ.get("CXX") or "c++"
    is_clang = "clang" in subprocess.check_output([compiler, "--version"], text=True)
    name = "clang" if is_clang else "gcc"
    python = ".".join(map(str, sys.version_info[:2]))
    return f"{name} {version(compiler, '--version')}, Python {python}"
