"""What lost devices cost: a restore with two gone, and the replacement of one against a scrub.

The store is rs:4+2 on six folders in memory, and holds every version of one set of make-corpus. The
commands take turns. A last table counts what each code reads to rebuild a device.
"""

import os
import statistics
from collections import defaultdict
from pathlib import Path

import commands
import corpus
import shardwell as sw
from commands import MIB, SHARDWELL
from report import Report, Section, parser, reporting, show

# What is compared, the two commands, and the most that their ratio may be.
COMPARISONS = (
    ("A restore with two devices gone, over a healthy one", "degraded", "restore", 1.25),
    ("Replacing a dead device, over a scrub", "replace", "scrub", 1),
)
CODES = ("rs:12+4", "lrc:12+4,groups=2", "chain:12,d=3")
REBUILT_BYTES = 96 * MIB


def timed(work: Path, *arguments: str) -> float:
    return commands.run([*SHARDWELL, *arguments], work).seconds


def restore(work: Path, source: Path, gone: list[Path]) -> float:
    for device in gone:
        device.rename(f"{device}.away")
    seconds = timed(work, "restore", "store", "latest", "target")
    for device in gone:
        Path(f"{device}.away").rename(device)
    if gone:
        commands.require_same(source, work / "target")
    commands.remove(work / "target")
    return seconds


def measure(versions: list[Path], rounds: int, work: Path) -> dict[str, float]:
    devices = [work / f"disk{number}" for number in range(6)]
    timed(work, "init", "store", *map(str, devices), "--code", "rs:4+2")
    for version in versions:
        timed(work, "backup", "store", str(version))
    samples = defaultdict(list)
    for turn in range(rounds):
        pair = [devices[turn % 6], devices[(turn + 1 + turn // 2 % 3) % 6]]
        for gone in ([], pair) if turn % 2 else (pair, []):
            samples["degraded" if gone else "restore"].append(restore(work, versions[-1], gone))
        commands.remove(pair[0])
        samples["replace"].append(timed(work, "device", "replace", "store", *[str(pair[0])] * 2))
        samples["scrub"].append(timed(work, "scrub", "store"))
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def reads_for_each_byte(spec: str, work: Path) -> float:
    """Every device is rebuilt in turn, so that each position of the code counts alike."""
    devices = [work / f"disk{number}" for number in range(sw.Code(spec).n)]
    read_bytes = written_bytes = 0
    with sw.Store.create(work / "store", devices, spec) as store:
        store.put(os.urandom(REBUILT_BYTES))
        store.flush()
        for device in devices:
            commands.remove(device)
            done = store.replace_device(device, device)
            read_bytes += done.read_bytes
            written_bytes += done.written_bytes
    return read_bytes / written_bytes


def add_reads(section: Section) -> None:
    reads = {}
    for spec in CODES:
        with commands.in_memory() as work:
            reads[f"`{spec}`"] = reads_for_each_byte(spec, work)
    section.table(
        [["Code", *reads], ["Bytes read for each one rebuilt", *map(show, reads.values())]]
    )
    reed_solomon = reads.pop(f"`{CODES[0]}`")
    shares = {spec: count / reed_solomon for spec, count in reads.items()}
    section.target("Bytes that a rebuild reads, over Reed-Solomon's", shares, "under", 1)


def main(report: Report) -> None:
    sets = {}
    for name, versions in corpus.versions(report.options).items():
        with commands.in_memory() as work:
            sets[name] = measure(versions, report.options.rounds, work)
    with report.section("healing") as section:
        rows = [["Ratio of times (seconds)", *sets]]
        for what, ours, rival, goal in COMPARISONS:
            ratios = {name: times[ours] / times[rival] for name, times in sets.items()}
            rows.append([what, *(f"{ratios[name]:.2f} ({sets[name][ours]:.2f})" for name in sets)])
            section.target(what, ratios, "at most", goal)
        section.table(rows)
        add_reads(section)


if __name__ == "__main__":
    with reporting(corpus.with_options(parser(__doc__, rounds=5))) as started:
        main(started)
