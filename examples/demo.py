"""Back up a real folder twice, destroy two of six devices, restore, and compare.

Usage: python demo.py [FOLDER]

FOLDER is only read; by default it is Python's standard library. The work is done on a copy, in a
temporary folder that is removed at the end.
"""

import filecmp
import os
import shutil
import stat
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import shardwell as sw


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.2f} MB"


def summary(files: int, size_bytes: int, started: float) -> str:
    seconds = time.perf_counter() - started
    speed = f"{size_bytes / 1e6 / seconds:,.0f} MB/s"
    return f"   {files:,} files, {megabytes(size_bytes)}: {seconds:.2f} s, {speed}"


def make_working_copy(folder: Path, copy: Path, left_out: set[str]) -> None:
    """Copy the files, folders and links that this user can read."""

    def unwanted(parent: str, names: list[str]) -> Iterator[str]:
        for name in names:
            path = Path(parent, name)
            readable = (path.is_file() or path.is_dir()) and os.access(path, os.R_OK)
            if name in left_out or path == copy.parent or not (path.is_symlink() or readable):
                yield name

    shutil.copytree(folder, copy, symlinks=True, ignore=lambda *where: set(unwanted(*where)))
    copy.chmod(0o700)


def change(folder: Path) -> str:
    """Add a file, and shift all of the largest one by putting a line at its front."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    (folder / "added-by-the-demo.txt").write_text("Written between the two snapshots.\n")
    if not files:
        return "added a file"
    largest = max(files, key=lambda path: path.stat().st_size)
    with largest.open("rb") as old, (folder / "edited-by-the-demo").open("wb") as new:
        new.write(b"A new first line.\n")
        shutil.copyfileobj(old, new)
    largest.parent.chmod(0o700)
    (folder / "edited-by-the-demo").replace(largest)
    return (
        f"added a file, and a first line to {largest.name!r} ({megabytes(largest.stat().st_size)})"
    )


def differences(original: Path, restored: Path) -> Iterator[Path]:
    """The paths that differ in content, type, mode or time."""
    before, after = original.lstat(), restored.lstat()
    if (before.st_mode, before.st_mtime_ns) != (after.st_mode, after.st_mtime_ns):
        yield original
    elif stat.S_ISLNK(before.st_mode):
        if original.readlink() != restored.readlink():
            yield original
    elif stat.S_ISREG(before.st_mode):
        if not filecmp.cmp(original, restored, shallow=False):
            yield original
    elif set(os.listdir(original)) != set(os.listdir(restored)):
        yield original
    else:
        for child in original.iterdir():
            yield from differences(child, restored / child.name)


def take_snapshot(store: sw.Store, folder: Path, name: str) -> None:
    started = time.perf_counter()
    report = store.backup(folder, name=name)
    print(summary(report.files, report.size_bytes, started))
    new, stored = megabytes(report.new_bytes), megabytes(report.stored_bytes)
    print(f"   {new} was new, and took {stored} with parity")


def demonstrate(folder: Path, left_out: set[str], work: Path) -> bool:
    source = work / "source"
    devices = [work / f"device-{number}" for number in range(6)]
    print(f"1. Copying {folder}, and making a store: rs:4+2 on six devices")
    make_working_copy(folder, source, left_out)
    with sw.Store.create(work / "store", devices=devices, code="rs:4+2") as store:
        print("2. The first snapshot")
        take_snapshot(store, source, "first")
        print(f"3. The second snapshot, having {change(source)}")
        take_snapshot(store, source, "second")
        status = store.status()
        print(f"4. Both snapshots together  {megabytes(status.logical_bytes):>12}")
        print(f"   after deduplication      {megabytes(status.deduplicated_bytes):>12}")
        print(f"   after compression        {megabytes(status.compressed_bytes):>12}")
        print(f"   with parity              {megabytes(status.stored_bytes):>12}")

    print("5. Destroying devices 1 and 4, and the store's own folder")
    for folder in (devices.pop(4), devices.pop(1), work / "store"):
        shutil.rmtree(folder)

    print("6. Restoring the second snapshot from the four devices that are left")
    started = time.perf_counter()
    with sw.Store.attach(work / "new-store", devices) as store:
        report = store.restore("second", work / "restored")
    print(summary(report.files, report.size_bytes, started))

    print("7. Comparing")
    different = list(differences(source, work / "restored"))
    for path in different:
        print(f"   DIFFERENT: {str(path.relative_to(source))!r}")
    if not different:
        print("   Identical, byte for byte, with modes and times.")
    return not different


def main() -> None:
    if len(sys.argv) > 1:
        folder, left_out = Path(sys.argv[1]).resolve(), set[str]()
    else:
        folder, left_out = Path(sysconfig.get_path("stdlib")), {"site-packages", "__pycache__"}
    with tempfile.TemporaryDirectory(prefix="shardwell-demo-") as work:
        try:
            identical = demonstrate(folder, left_out, Path(work).resolve())
        except (sw.Error, OSError) as error:
            sys.exit(f"error: {error}")
    sys.exit(0 if identical else 1)


if __name__ == "__main__":
    main()
