"""Peak memory and time of the commands on 10 GiB and on a million files, and on a tenth of each.

No chunk repeats and the large file does not compress, so the index and the buffers get the most
work that this much data can give. The store is on disk, and takes 17 GB. The source, and then its
restored copy, are in memory if 11 GiB are free there, and else on disk too.
"""

import os
import random
import shutil
from collections.abc import Callable
from pathlib import Path

import commands
import corpus
from commands import MIB, SHARDWELL, Cost
from report import Report, parser, reporting

ROOM_BYTES = 11 << 30


def write_large_file(folder: Path, mebibytes: int) -> None:
    corpus.write_noise(folder / "large", mebibytes * MIB)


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


# How to make each source, its full size, and its name.
SHAPES = {
    "file": (write_large_file, 10 << 10, "10 GiB in one file"),
    "tree": (write_tree, 1_000_000, "A million files in a tree"),
    "folder": (write_folder, 1_000_000, "A million files in one folder"),
}


def fingerprint(folder: Path, work: Path) -> bytes:
    """A checksum of the folder as a tar stream, so the source can be deleted before a restore."""
    script = 'set -o pipefail; tar -c --sort=name --numeric-owner -C "$0" . | cksum >"$1"'
    commands.run(["bash", "-c", script, folder, work / "sum"])
    return (work / "sum").read_bytes()


def measure(shape: str, size: int, build: Path) -> dict[str, Cost]:
    has_room = shutil.disk_usage(commands.MEMORY).free >= ROOM_BYTES
    with (
        commands.scratch(build) as disk,
        commands.scratch(commands.MEMORY if has_room else build) as work,
    ):
        data, store = work / "data", disk / "store"

        def cost(*words: str | Path) -> Cost:
            os.sync()
            return commands.run([*SHARDWELL, *words])

        data.mkdir()
        SHAPES[shape][0](data, size)
        expected = fingerprint(data, work)
        cost("init", store)
        costs = {"backup": cost("backup", store, data)}
        if shape != "file":
            costs["backup again"] = cost("backup", store, data)
        commands.remove(data)
        costs["restore"] = cost("restore", store, "latest", data)
        if fingerprint(data, work) != expected:
            raise SystemExit(f"the restored {shape} differs from its source")
        commands.remove(data)
        costs["scrub"] = cost("scrub", store)
    return costs


def main(report: Report) -> None:
    options = report.options
    rows = [["Source", "Command", "Peak MiB", "For a tenth", "Seconds", "Growth", "In CPU time"]]
    peaks, growths = {}, {}
    for shape in options.shapes:
        _, size, title = SHAPES[shape]
        print(title, flush=True)
        tenth, full = (measure(shape, size // n // options.shrink, options.build) for n in (10, 1))
        for step, large in full.items():
            small = tenth[step]
            memory = (f"{cost.peak_bytes / MIB:.0f}" for cost in (large, small))
            growth = (large.seconds / small.seconds, large.cpu_seconds / small.cpu_seconds)
            times = (f"{figure:.1f}" for figure in (large.seconds, *growth))
            rows.append([title, step, *memory, *times])
        peaks[shape] = full["backup"].peak_bytes / MIB
        growths[shape] = full["backup"].seconds / tenth["backup"].seconds
    with report.section("scale") as section:
        section.table(rows, text_columns=2)
        what = "Peak memory of a backup of 10 GiB, or of a million files"
        section.target(what, peaks, "under", 300, "{:.0f} MiB")
        section.target("The time of that backup, over a tenth's", growths, "about", 10, "{:.1f}")


if __name__ == "__main__":
    made = parser(__doc__)
    made.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    made.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    with reporting(made) as started:
        main(started)
