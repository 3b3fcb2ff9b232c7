"""How long a file that includes <shardwell/codes.hpp> and encodes takes to compile at -O2.

Each compile alternates with that of a file that uses a few standard headers, which gives a scale
that holds from one machine to another.
"""

import resource
import shutil
import statistics
import subprocess
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
TARGET_SECONDS = 10
ROUNDS = 3

ENCODE = """
#include <shardwell/codes.hpp>
void encode(std::span<const shardwell::Block> data,
            std::span<const shardwell::MutableBlock> parity) {
  shardwell::Code{"rs:10+4"}.encode_blocks(data, parity);
}
"""
STANDARD = """
#include <algorithm>
#include <iostream>
#include <string>
#include <vector>
void print_sorted(std::vector<std::string> lines) {
  std::ranges::sort(lines);
  for (const auto& line : lines) std::cout << line;
}
"""


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_seconds(compiler: str, source: str) -> float:
    """ccache never caches standard input, so it cannot flatter this."""
    before = children_cpu_seconds()
    flags = ["-std=c++20", "-O2", f"-I{INCLUDE}", "-c", "-o", "/dev/null", "-x", "c++", "-"]
    subprocess.run([compiler, *flags], input=source, text=True, check=True)
    return children_cpu_seconds() - before


def main() -> None:
    print(f"CPU seconds to compile at -O2, median of {ROUNDS}; the target is {TARGET_SECONDS}")
    print(f"{'compiler':10} {'codes.hpp':>10} {'standard headers':>17} {'ratio':>6}")
    for compiler in ("g++", "clang++"):
        if not shutil.which(compiler):
            print(f"{compiler:10} is not installed, and is left out")
            continue
        rounds = [
            [compile_seconds(compiler, source) for source in (ENCODE, STANDARD)]
            for _ in range(ROUNDS)
        ]
        ours, standard = map(statistics.median, zip(*rounds, strict=True))
        print(f"{compiler:10} {ours:10.1f} {standard:17.1f} {ours / standard:6.1f}")


if __name__ == "__main__":
    main()
