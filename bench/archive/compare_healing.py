"""What lost devices cost: a restore with two gone, and the replacement of one against a scrub.

The store is rs:4+2 on six folders, and holds every version of one set of make-corpus. The commands
take turns. A last table counts what each code reads to rebuild a device.
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import commands
import corpus
import ratios
import shardwell as sw
from commands import SHARDWELL, Cost

DEGRADED, REPLACE = "restore, two devices gone", "replace a dead device"
RIVALS = {DEGRADED: "restore", REPLACE: "scrub"}
CODES = ("rs:12+4", "lrc:12+4,groups=2", "chain:12,d=3")


def timed(work: Path, *arguments: str) -> Cost:
    os.sync()  # No command pays for what an earlier one left unwritten.
    return commands.run([*SHARDWELL, *arguments], work)


def restore(work: Path, source: Path, gone: list[Path]) -> Cost:
    for device in gone:
        device.rename(f"{device}.away")
    cost = timed(work, "restore", "store", "latest", "target")
    for device in gone:
        Path(f"{device}.away").rename(device)
    commands.require_same(source, work / "target")
    commands.remove(work / "target")
    return cost


def measure(versions: list[Path], rounds: int, work: Path) -> dict[str, list[Cost]]:
    devices = [work / f"disk{number}" for number in range(6)]
    timed(work, "init", "store", *map(str, devices), "--code", "rs:4+2")
    for version in versions:
        timed(work, "backup", "store", str(version))
    costs = defaultdict(list)
    for turn in range(rounds):
        pair = [devices[turn % 6], devices[(turn + 1 + turn // 2 % 3) % 6]]
        for gone in ([], pair) if turn % 2 else (pair, []):
            costs[DEGRADED if gone else "restore"].append(restore(work, versions[-1], gone))
        commands.remove(pair[0])
        costs[REPLACE].append(timed(work, "device", "replace", "store", *[str(pair[0])] * 2))
        costs["scrub"].append(timed(work, "scrub", "store"))
    return costs


def rebuild(spec: str, source: Path, work: Path) -> list[str]:
    """Every device is rebuilt in turn, so that each position of the code counts alike."""
    devices = [work / f"disk{number}" for number in range(sw.Code(spec).n)]
    read_bytes = written_bytes = 0
    with sw.Store.create(work / "store", devices, spec) as store:
        store.backup(source)
        for device in devices:
            commands.remove(device)
            report = store.replace_device(device, device)
            read_bytes += report.read_bytes
            written_bytes += report.written_bytes
    sizes = [f"{size / len(devices) / 1e6:.1f}" for size in (read_bytes, written_bytes)]
    return [spec, *sizes, f"{read_bytes / written_bytes:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    corpus.add_options(parser)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    rows = [["seconds", "it", "its rival", "ratio", "ratio in CPU"]]
    for name, versions in corpus.versions(arguments).items():
        with tempfile.TemporaryDirectory() as work:
            costs = measure(versions, arguments.rounds, Path(work))
        for case, rival in RIVALS.items():
            ours, theirs = (
                [statistics.median(field) for field in zip(*costs[one], strict=True)][:2]
                for one in (case, rival)
            )
            figures = [ours[0], theirs[0], ours[0] / theirs[0], ours[1] / theirs[1]]
            rows.append([f"{name}: {case} / {rival}", *(f"{one:.2f}" for one in figures)])
    print("\nMedians. The targets: at most 1.25 for a restore, and 1.00 for a replacement\n")
    ratios.print_rows(rows)

    rows = [["code", "MB read", "MB rebuilt", "read for each byte"]]
    for spec in CODES:
        with tempfile.TemporaryDirectory() as work:
            rows.append(rebuild(spec, versions[-1], Path(work)))
    print(f"\nRebuilding one device of a store of the last of the {name}: counted bytes\n")
    ratios.print_rows(rows)


if __name__ == "__main__":
    main()
