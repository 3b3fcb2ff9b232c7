"""A small backup and `status` as a store grows to ten million arenas, and the marking of gc."""

import json
import random
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

from compare_aging import change_a_file

import commands
import shardwell
from commands import MIB
from report import Report, parser, reporting

FEW = 100
MILLION = 1_000_000
# With sixteen chunks in each, the index of the largest store would take 8 GB.
CHUNKS = {FEW: 16, MILLION: 16, 10 * MILLION: 1}
READS = {"gc": "cached", "slow-gc": "5 ms each"}

Cost = dict[str, float]


def step(build: Path, name: str, home: Path, arenas: int, number: int = 0) -> Cost:
    words = [str(build / "bench/bench_large_store"), name, str(home), str(arenas), str(number)]
    cost: Cost = json.loads(subprocess.check_output(words))
    return cost


def median(costs: list[Cost]) -> Cost:
    return {what: statistics.median(cost[what] for cost in costs) for what in costs[0]}


def row(cost: Cost) -> list[str]:
    return [f"{cost['seconds']:.3g}", f"{cost['requests']:,.0f}", f"{cost['peak_bytes'] / MIB:.0f}"]


def grown(build: Path, work: Path, sizes: list[int], rounds: int) -> dict[tuple[str, int], Cost]:
    costs: dict[tuple[str, int], list[Cost]] = defaultdict(list)
    homes = {arenas: work / str(arenas) for arenas in sizes}
    for arenas, home in homes.items():
        step(build, "make", home, arenas, CHUNKS[arenas])
        for _ in range(20):
            change_a_file(home / "source")
        costs["First backup after gc", arenas].append(step(build, "backup", home, arenas))
    for _ in range(rounds):
        for arenas, home in homes.items():
            change_a_file(home / "source")
            costs["Backup", arenas].append(step(build, "backup", home, arenas))
    for arenas, home in homes.items():
        costs["Status", arenas].append(step(build, "status", home, arenas))
    return {case: median(found) for case, found in sorted(costs.items())}


def marking(build: Path, home: Path) -> dict[tuple[str, int], Cost]:
    """A dry run of gc on a real store, by the speed of its reads and the number of threads."""
    (home / "source").mkdir(parents=True)
    for number in range(1000):
        (home / f"source/{number}").write_bytes(random.randbytes(1000 * 1024))
    devices = [home / f"devices/{number}" for number in range(6)]
    with shardwell.Store.create(home / "store", devices=devices, chunk_bytes=1024) as store:
        store.backup(home / "source")
    cases = [(name, threads) for name in READS for threads in (1, 2, 8)]
    runs = [[step(build, name, home, 0, threads) for name, threads in cases] for _ in range(5)]
    return {case: median([run[i] for run in runs]) for i, case in enumerate(cases)}


def main(report: Report) -> None:
    random.seed(1)
    build = report.options.build
    sizes = [arenas for arenas in CHUNKS if arenas <= report.options.arenas]
    with commands.scratch(build) as work:
        costs = grown(build, work, sizes, report.options.rounds)
        marks = marking(build, work / "real")
    with report.section("arenas") as section:
        columns = ["Seconds", "Requests", "Peak MiB"]
        rows = ([name, f"{arenas:,}", *row(cost)] for (name, arenas), cost in costs.items())
        section.table([["Command", "Arenas", *columns], *rows], text_columns=2)
        rows = ([READS[name], str(threads), *row(cost)] for (name, threads), cost in marks.items())
        section.table([["Reads", "Threads that mark", *columns], *rows], text_columns=2)
        few, many = costs["Backup", FEW], costs["Backup", MILLION]
        growth = {what: many[what] / few[what] for what in ("seconds", "requests")}
        section.target("A backup with a million arenas, over a hundred", growth, "at most", 2)
        peaks = {f"{name}, {n:,}": cost["peak_bytes"] / MIB for (name, n), cost in costs.items()}
        section.target("Peak memory", peaks, "under", 512, "{:.0f} MiB")


if __name__ == "__main__":
    made = parser(__doc__, rounds=15)
    made.add_argument("--arenas", type=int, choices=list(CHUNKS)[1:], default=max(CHUNKS))
    with reporting(made) as started:
        main(started)
