"""What a version of a volume costs in metadata and in time, beside a copy for each version.

Metadata is what the devices hold after gc, without parity and without the bytes that were written.
The copy is a snapshot's own metadata for the same file or folder, measured in the same way.
The stores are in memory, but for the one whose writes are timed.
"""

import random
import statistics
import time
from pathlib import Path

import commands
import shardwell as sw
from commands import MIB
from report import Report, Section, parser, reporting

WRITE_BYTES = 4096
TIMED_WRITES = 101


def held_bytes(store: sw.Store, folder: Path) -> float:
    store.gc(max_unused=0, grace_seconds=0)
    return sum(path.stat().st_size for path in folder.glob("devices/*/*/*")) / 1.5


def edit_a_file(folder: Path, size_bytes: int, versions: int) -> tuple[float, float]:
    """The bytes of metadata of a version, and of a copy."""
    noise = random.Random(size_bytes)
    content = noise.randbytes(size_bytes)
    with sw.Store.create(folder.with_suffix(".copy")) as copy:
        folder.with_suffix(".source").write_bytes(content)
        recipe_bytes = copy.backup(folder.with_suffix(".source")).new_bytes - size_bytes
    with sw.Store.create(folder) as store:
        volume = store.volume("work")
        volume.write("file", content)
        before = held_bytes(store, folder)
        for _ in range(versions):
            data, offset = noise.randbytes(WRITE_BYTES), noise.randrange(size_bytes - WRITE_BYTES)
            volume.write("file", data, offset)
        per_version = (held_bytes(store, folder) - before) / versions - WRITE_BYTES
    return per_version, recipe_bytes


def edit_a_folder(folder: Path, files: int, versions: int) -> tuple[float, float]:
    noise = random.Random(files)
    with sw.Store.create(folder) as store:
        volume = store.volume("work")
        names = [f"big/{noise.randbytes(6).hex()}.txt" for _ in range(files)]
        for name in names:
            volume.create(name)
        copy_bytes = volume.snapshot().stored_bytes / 1.5
        before = held_bytes(store, folder)
        for _ in range(versions):
            place, name = noise.randrange(files), f"big/{noise.randbytes(6).hex()}.txt"
            volume.rename(names[place], name)
            names[place] = name
        per_version = (held_bytes(store, folder) - before) / versions
    return per_version, copy_bytes


def write_seconds(folder: Path) -> float:
    seconds = []
    with sw.Store.create(folder) as store:
        volume = store.volume("work")
        for number in range(TIMED_WRITES):
            data, start = random.randbytes(WRITE_BYTES), time.perf_counter()
            volume.write("file", data, number * WRITE_BYTES)
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def add_reads(section: Section, folder: Path, rounds: int) -> None:
    """Each read is by a new client, which has nothing cached, and includes opening the volume."""
    info = sw.Store.open(folder).volume("work").info()
    versions = {"oldest": 2, "middle": info.newest // 2, "newest": info.newest}
    rows = [["Milliseconds to read", *map(str.capitalize, versions)]]
    ratios = {}
    for what, size_bytes in (("4 KiB", WRITE_BYTES), ("the whole file", None)):
        seconds: dict[str, list[float]] = {name: [] for name in versions}
        for _ in range(rounds):
            for name, version in versions.items():
                store = sw.Store.open(folder)
                start = time.perf_counter()
                store.volume("work").read("file", version, size_bytes=size_bytes)
                seconds[name].append(time.perf_counter() - start)
        medians = [statistics.median(samples) for samples in seconds.values()]
        rows.append([what, *(f"{1000 * median:.1f}" for median in medians)])
        ratios[what] = medians[0] / medians[-1]
    section.table(rows)
    section.target("Reading the oldest of 10,000 versions, over the newest", ratios, "at most", 3)


def add_metadata(section: Section, work: Path, versions: int) -> None:
    files = {
        "1 MiB": edit_a_file(work / "small", MIB, versions // 5),
        "16 MiB": edit_a_file(work / "large", 16 * MIB, versions),
    }
    folder = edit_a_folder(work / "folder", versions, versions // 5)
    cases = {f"4 KiB written at random in a file of {size}": files[size] for size in files}
    cases[f"A rename in a folder of {versions:,} files"] = folder
    rows = [["Bytes of metadata", "A version", "A copy", "Saved"]]
    for what, (version, copy) in cases.items():
        rows.append([what, f"{version:,.0f}", f"{copy:,.0f}", f"{1 - version / copy:.2%}"])
    section.table(rows)
    saved = {size: 1 - version / copy for size, (version, copy) in files.items()}
    what = "Metadata saved on a version of a"
    section.target(f"{what} file", saved, "at least", 0.8, "{:.1%}")
    section.target(f"{what} folder", 1 - folder[0] / folder[1], "at least", 0.99, "{:.2%}")


def main(report: Report) -> None:
    options = report.options
    with report.section("volumes") as section:
        with commands.in_memory() as work:
            add_metadata(section, work, options.versions)
            add_reads(section, work / "large", options.rounds)
        with commands.scratch(options.build) as disk:
            milliseconds = 1000 * write_seconds(disk / "store")
        section.text(f"A write of 4 KiB takes {milliseconds:.1f} ms with six devices on one disk.")


if __name__ == "__main__":
    made = parser(__doc__, rounds=9)
    made.add_argument("--versions", type=int, default=10_000)
    with reporting(made) as started:
        main(started)
