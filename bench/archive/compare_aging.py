"""What commands cost after few backups and after many, with ten kept and regular gc."""

import random
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import commands
import shardwell
from report import Report, parser, reporting

KEPT = 10
GC_EVERY = 50
FEW = 200
# Makes a system call before each step, by which the trace is cut up.
TRACED = """import os, sys, compare_aging, pathlib
for name, step in compare_aging.steps(pathlib.Path(sys.argv[1])).items():
    os.access("step " + name, os.F_OK)
    step()
os.access("step end", os.F_OK)"""


def change_a_file(source: Path) -> None:
    source.mkdir(exist_ok=True)
    (source / str(random.randrange(20))).write_bytes(random.randbytes(2000))


def age(home: Path, backups: int) -> None:
    """Makes a store in which each backup is followed by a `forget`. It ends with a gc."""
    home.mkdir()
    with shardwell.Store.create(home / "store", code="rs:4+2") as store:
        kept = []
        for number in range(1, backups + 1):
            change_a_file(home / "source")
            kept.append(store.backup(home / "source").id)
            if len(kept) > KEPT:
                store.forget(kept.pop(0))
            if number % GC_EVERY == 0:
                store.gc()


def steps(home: Path) -> dict[str, Callable[[], object]]:
    """The first step opens the store for the others."""
    opened: list[shardwell.Store] = []
    change_a_file(home / "source")
    return {
        "open": lambda: opened.append(shardwell.Store.open(home / "store")),
        "backup": lambda: opened[0].backup(home / "source"),
        "snapshots": lambda: shardwell.Store.snapshots(opened[0]),
        "status": lambda: shardwell.Store.status(opened[0]),
    }


def system_calls(home: Path) -> dict[str, int]:
    trace = home / "trace"
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n{TRACED}"
    commands.run(["strace", "-f", "-o", trace, sys.executable, "-c", script, home])
    counts: dict[str, int] = defaultdict(int)
    step = ""
    for line in trace.read_text().splitlines():
        if '"step ' in line:
            step = line.split('"')[1].removeprefix("step ")
        elif " resumed>" not in line:
            counts[step] += 1
    return counts


def main(report: Report) -> None:
    random.seed(1)
    ages = (FEW, report.options.backups)
    figures: dict[str, dict[int, float]] = defaultdict(dict)
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    with commands.in_memory() as work:
        homes = {backups: work / str(backups) for backups in ages}
        for backups, home in homes.items():
            age(home, backups)
            for what, folder in (("a device", "devices/0"), ("the cache", "cache")):
                files = [path for path in (home / "store" / folder).rglob("*") if path.is_file()]
                figures[f"Files on {what}"][backups] = len(files)
            calls = system_calls(home)
            for name in steps(home):
                figures[f"System calls, {name}"][backups] = calls[name]
        for _ in range(report.options.rounds):
            for backups, home in homes.items():
                for name, step in steps(home).items():
                    start = time.perf_counter()
                    step()
                    seconds[name, backups].append(time.perf_counter() - start)
    for (name, backups), taken in seconds.items():
        figures[f"Microseconds, {name}"][backups] = 1e6 * statistics.median(taken)
    growth = {what: found[ages[1]] / found[ages[0]] for what, found in figures.items()}
    with report.section("aging") as section:
        rows = (
            [what, *(f"{found[backups]:.0f}" for backups in ages), f"{growth[what]:.2f}"]
            for what, found in figures.items()
        )
        section.table([["After backups", *(f"{one:,}" for one in ages), "Growth"], *rows])
        section.target(f"Costs after {ages[1]:,} backups, over {FEW}", growth, "at most", 1.5)


if __name__ == "__main__":
    if not shutil.which("strace"):
        raise SystemExit("this benchmark needs strace")
    made = parser(__doc__, rounds=9)
    made.add_argument("--backups", type=int, default=20_000, help=f"a multiple of {GC_EVERY}")
    with reporting(made) as started:
        main(started)
