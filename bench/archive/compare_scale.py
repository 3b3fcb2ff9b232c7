"""Peak memory and time of the commands on 10 GiB and on a million files, and on a tenth of each.

No chunk repeats and the large file does not compress, so the index and the buffers get the most
work that this much data can give. It needs 40 GB and two million inodes in the build folder.
"""

import argparse
import os
import random
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import commands
import ratios
from commands import MIB, SHARDWELL, Cost


def write_large_file(folder: Path, gibibytes: int) -> None:
    with (folder / "large").open("wb") as file:
        for _ in range(gibibytes * 1024):
            file.write(os.urandom(MIB))


def write_files(folder: Path, count: int, place: Callable[[int], str]) -> None:
    """Files of 100 to 1000 bytes, each in the folder that `place` gives for its number."""
    noise = random.Random(count)
    made = None
    for number in range(count):
        parent = f"{folder}/{place(number)}"
        if parent != made:
            os.makedirs(made := parent, exist_ok=True)
        with open(f"{parent}/{noise.getrandbits(64):016x}-{number}.txt", "wb", 0) as file:
            file.write(noise.randbytes(noise.randrange(50, 500)).hex().encode())


def write_tree(folder: Path, count: int) -> None:
    write_files(folder, count, lambda number: f"{number // 10_000}/{number // 100 % 100}")


def write_folder(folder: Path, count: int) -> None:
    write_files(folder, count, lambda _: "")


# How to make each source, its full size, and the unit of that.
SHAPES = {
    "file": (write_large_file, 10, "GiB in one file"),
    "tree": (write_tree, 1_000_000, "files in a tree"),
    "folder": (write_folder, 1_000_000, "files in one folder"),
}


def measure(work: Path) -> dict[str, Cost]:
    """The cost of each command on work/source, whose restored copy is compared with it."""
    source, store, target = work / "source", work / "store", work / "target"
    commands.run([*SHARDWELL, "init", store])
    steps: dict[str, commands.Command] = {
        "backup": ["backup", store, source],
        "backup again": ["backup", store, source],
        "restore": ["restore", store, "latest", target],
        "scrub": ["scrub", store],
    }
    costs = {}
    for name, words in steps.items():
        os.sync()
        costs[name] = commands.run([*SHARDWELL, *words])
    commands.require_same(source, target)
    commands.remove(store)
    commands.remove(target)
    return costs


def summary(samples: list[Cost]) -> Cost:
    """The median times, and the highest peak."""
    seconds, cpu_seconds, peaks = zip(*samples, strict=True)
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), max(peaks))


def measure_shape(shape: str, size: int, parent: Path, rounds: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory(prefix="compare-scale-", dir=parent) as name:
        work = Path(name)
        (work / "source").mkdir()
        SHAPES[shape][0](work / "source", size)
        samples = [measure(work) for _ in range(rounds)]
        commands.remove(work / "source")
    return {step: summary([costs[step] for costs in samples]) for step in samples[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the data is made in this folder")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    for shape in arguments.shapes:
        _, size, unit = SHAPES[shape]
        tenth, full = (
            measure_shape(shape, n, arguments.build, arguments.rounds) for n in (size // 10, size)
        )
        rows = [["", "peak MiB", "of a tenth", "seconds", "of a tenth", "growth", "in CPU time"]]
        for step, large in full.items():
            small = tenth[step]
            peaks = (f"{cost.peak_bytes / MIB:.0f}" for cost in (large, small))
            times = (f"{cost.seconds:.2f}" for cost in (large, small))
            growth = (large.seconds / small.seconds, large.cpu_seconds / small.cpu_seconds)
            rows.append([step, *peaks, *times, *(f"{ratio:.1f}" for ratio in growth)])
        print(f"\n{size:,} {unit}\n")
        ratios.print_rows(rows)


if __name__ == "__main__":
    main()
