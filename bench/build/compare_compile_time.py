"""How long a file that includes <shardwell/codes.hpp> and encodes takes to compile at -O2.

Each compile alternates with that of a file that uses a few standard headers, which gives a scale
that holds from one machine to another.
"""

import resource
import statistics
import subprocess
from pathlib import Path

import machine
from report import Report, parser, reporting

INCLUDE = Path(__file__).resolve().parents[2] / "include"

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


def main(report: Report) -> None:
    with report.section("compile_time") as section:
        rows, seconds = [["CPU seconds", "`codes.hpp`", "Standard headers", "Ratio"]], {}
        for compiler in ("g++", "clang++"):
            version = machine.version(compiler, "--version")
            section.peer(compiler, version)
            if version is None:
                continue
            rounds = [
                [compile_seconds(compiler, source) for source in (ENCODE, STANDARD)]
                for _ in range(report.options.rounds)
            ]
            ours, standard = map(statistics.median, zip(*rounds, strict=True))
            rows.append([compiler, *(f"{one:.1f}" for one in (ours, standard, ours / standard))])
            seconds[compiler] = ours
        section.table(rows)
        section.target("Compiling a file that encodes", seconds, "about", 10, "{:.1f} s")


if __name__ == "__main__":
    with reporting(parser(__doc__, rounds=3)) as started:
        main(started)
