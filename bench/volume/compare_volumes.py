"""What a version of a volume costs in metadata and in time, beside a copy for each version.

Metadata is what the devices hold after gc, without parity and without the bytes that were written.
The copy is a snapshot's own metadata for the same file or folder, measured in the same way.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

import ratios
import shardwell as sw
from commands import MIB

WRITE_BYTES = 4096


def held_bytes(store: sw.Store, folder: Path) -> float:
    store.gc(max_unused=0, grace_seconds=0)
    return sum(path.stat().st_size for path in folder.glob("devices/*/*/*")) / 1.5


def saving(what: str, per_version: float, per_copy: float) -> list[str]:
    return [what, f"{per_version:,.0f}", f"{per_copy:,.0f}", f"{1 - per_version / per_copy:.2%}"]


def edit_a_file(folder: Path, size_bytes: int, versions: int) -> tuple[list[str], float]:
    """Also returns the median seconds of a write."""
    noise = random.Random(size_bytes)
    content = noise.randbytes(size_bytes)
    with sw.Store.create(folder.with_suffix(".copy")) as copy:
        folder.with_suffix(".source").write_bytes(content)
        recipe_bytes = copy.backup(folder.with_suffix(".source")).new_bytes - size_bytes
    with sw.Store.create(folder) as store:
        volume = store.volume("work")
        volume.write("file", content)
        before = held_bytes(store, folder)
        seconds = []
        for _ in range(versions):
            data, offset = noise.randbytes(WRITE_BYTES), noise.randrange(size_bytes - WRITE_BYTES)
            start = time.perf_counter()
            volume.write("file", data, offset)
            seconds.append(time.perf_counter() - start)
        per_version = (held_bytes(store, folder) - before) / versions - WRITE_BYTES
    what = f"4 KiB written at random in a file of {size_bytes // MIB} MiB"
    return saving(what, per_version, recipe_bytes), statistics.median(seconds)


def edit_a_folder(folder: Path, files: int, versions: int) -> list[str]:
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
    return saving(f"A rename in a folder of {files:,} files", per_version, copy_bytes)


def time_reads(folder: Path, rounds: int) -> list[list[str]]:
    """Each read is by a new client, which has nothing cached, and includes opening the volume."""
    info = sw.Store.open(folder).volume("work").info()
    versions = {"oldest": 2, "middle": info.newest // 2, "newest": info.newest}
    rows = [["Milliseconds to read", *versions, "oldest / newest"]]
    for what, size_bytes in (("4 KiB", WRITE_BYTES), ("the whole file", None)):
        seconds: dict[str, list[float]] = {name: [] for name in versions}
        for _ in range(rounds):
            for name, version in versions.items():
                store = sw.Store.open(folder)
                start = time.perf_counter()
                store.volume("work").read("file", version, size_bytes=size_bytes)
                seconds[name].append(time.perf_counter() - start)
        medians = [statistics.median(samples) for samples in seconds.values()]
        cells = [f"{1000 * median:.1f}" for median in medians]
        rows.append([what, *cells, f"{medians[0] / medians[-1]:.2f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--versions", type=int, default=10_000)
    arguments = parser.parse_args()
    versions = arguments.versions
    with tempfile.TemporaryDirectory(dir=arguments.build) as name:
        scratch = Path(name)
        small, _ = edit_a_file(scratch / "small", MIB, versions // 5)
        large, seconds = edit_a_file(scratch / "large", 16 * MIB, versions)
        folder = edit_a_folder(scratch / "folder", versions, versions // 5)
        ratios.print_rows(
            [["Bytes of metadata", "a version", "a copy", "saved"], small, large, folder]
        )
        print()
        ratios.print_rows(time_reads(scratch / "large", 9))
        print(f"\nA write of 4 KiB takes {1000 * seconds:.2f} ms.")


if __name__ == "__main__":
    main()
