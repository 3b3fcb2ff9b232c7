"""Requests to a SeaweedFS server on loopback, and times with added latency, against restic.

The limit is the time to put, or to get, as many bytes as shardwell must, with nothing else to do.
"""

import os
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import commands
import machine
from backup_tools import RESTIC, installed, name_peers
from commands import MIB, SHARDWELL, Command
from ratios import LIMIT, OURS, Results
from report import Report, Section, parser, reporting
from support.s3_server import (
    BUCKET,
    HOST,
    Answer,
    Relay,
    Request,
    Seaweed,
    credentials,
    device_url,
    relayed,
)

DELAY_SECONDS = 0.02
# For each number of devices: its name, its code, its overhead, and the goal over restic on one.
LAYOUTS = {1: ("one bucket", "rs:8+2", 1.25, 1.3), 6: ("six buckets", "rs:4+2", 1.5, 1.0)}
OBJECT_BYTES = 8 * MIB
ENVIRONMENT = {**credentials(), "RESTIC_PASSWORD": "made up"}


def make_files(folder: Path, size_bytes: int, file_bytes: int) -> Path:
    noise = random.Random(file_bytes)
    for number in range(size_bytes // file_bytes):
        path = folder / str(number // 200) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(noise.randbytes(file_bytes))
    return folder


def steps(devices: int, port: int, work: Path, source: Path) -> dict[str, Command]:
    """The commands to time, in order. With no `devices`, they are restic's."""
    path = f"{BUCKET}/{work.name}"
    if devices:
        urls = [device_url(port, f"{path}/{number}") for number in range(devices)]
        init: Command = [*SHARDWELL, "init", "store", *urls, f"--code={LAYOUTS[devices][1]}"]
        backup: Command = [*SHARDWELL, "backup", "store", source]
        restore: Command = [*SHARDWELL, "restore", "store", "latest", "restored"]
    else:
        restic = ["restic", "--cache-dir=cache", f"--repo=s3:http://{HOST}:{port}/{path}"]
        init, backup = [*restic, "init"], [*restic, "backup", source]
        restore = [*restic, "restore", f"latest:{source}", "--target=restored"]
    return {"init": init, "backup": backup, "backup, unchanged": backup, "restore": restore}


def measure(devices: int, relay: Relay, source: Path) -> dict[str, tuple[float, list[Request]]]:
    """The seconds and the requests of each step."""
    costs = {}
    with commands.in_memory() as folder:
        for name, command in steps(devices, relay.port, folder, source).items():
            relay.requests.clear()
            costs[name] = (commands.run(command, folder, ENVIRONMENT).seconds, [*relay.requests])
        commands.require_same(source, folder / "restored")
    del costs["init"]
    return costs


def transfer_seconds(relay: Relay, size_bytes: int, overhead: float) -> dict[str, float]:
    import s3fs

    client = s3fs.S3FileSystem(endpoint_url=f"http://{HOST}:{relay.port}")
    count, piece = size_bytes // OBJECT_BYTES, os.urandom(OBJECT_BYTES)
    names = [f"{BUCKET}/limit/{number}" for number in range(int(count * overhead))]
    start = time.perf_counter()
    client.pipe(dict.fromkeys(names, piece))
    middle = time.perf_counter()
    client.cat_ranges(names[:count], 0, OBJECT_BYTES, on_error="raise")
    return {"backup": middle - start, "restore": time.perf_counter() - middle}


def count_requests(section: Section, relay: Relay, work: Path, size_bytes: int) -> None:
    rows = [["Requests for", "Arenas", "Backup", "Backup, unchanged", "Restore"]]
    backups, small = [], size_bytes // 4
    for total_bytes, file_bytes in ((small, MIB), (small, 2048), (size_bytes, MIB)):
        source = make_files(work / "source", total_bytes, file_bytes)
        costs = measure(6, relay, source)
        commands.remove(source)
        puts = (request.path for request in costs["backup"][1] if request.method == "PUT")
        arenas = sum(path.endswith(".0") for path in puts)
        counts = [len(requests) for _, requests in costs.values()]
        label = f"{total_bytes // MIB} MiB in {total_bytes // file_bytes:,} files"
        rows.append([label, *map(str, (arenas, *counts))])
        backups.append(counts[0])
    section.table(rows)
    what = "Requests of a backup to S3, with 512 times the files for the same bytes"
    section.target(what, backups[1] / backups[0], "about", 1, "{:.2f} times")


def compare_times(section: Section, relay: Relay, work: Path, size_bytes: int, rounds: int) -> None:
    def delayed(request: Request, forward: Callable[[], Answer]) -> Answer:
        time.sleep(DELAY_SECONDS)
        return forward()

    relay.intercept = delayed
    source = make_files(work / "source", size_bytes, 64 << 10)
    results = {devices: Results() for devices in LAYOUTS}
    for _ in range(rounds):
        theirs = measure(0, relay, source) if installed(RESTIC) else {}
        for devices, (layout, _code, overhead, _goal) in LAYOUTS.items():
            for contender, costs in (
                (OURS, measure(devices, relay, source)),
                (RESTIC.name, theirs),
            ):
                for name, (seconds, _requests) in costs.items():
                    results[devices].add(f"{name}, {layout}", contender, seconds)
            for name, seconds in transfer_seconds(relay, size_bytes, overhead).items():
                results[devices].add(f"{name}, {layout}", LIMIT, seconds)
    for devices, (layout, code, _overhead, goal) in LAYOUTS.items():
        heading = f"{size_bytes // MIB} MiB, {DELAY_SECONDS * 1000:.0f} ms away, {code}"
        ratios = results[devices].rate(section, heading, [RESTIC.name]).ratios
        section.target(f"Speed on {layout}, over restic's on one", ratios, "at least", goal)


def main(report: Report) -> None:
    if not shutil.which("weed"):
        report.leave_out("SeaweedFS was not found")
        return
    for variable in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        del os.environ[variable]
    os.environ.update(credentials())
    size_bytes = report.options.mib * MIB
    with report.section("s3") as section, commands.in_memory() as work:
        name_peers(section, RESTIC)
        section.peer("SeaweedFS", machine.version("weed", "version"))
        (work / "server").mkdir()
        with Seaweed(work / "server") as server, relayed(server.port) as relay:
            count_requests(section, relay, work, size_bytes)
            compare_times(section, relay, work, size_bytes, report.options.rounds)


if __name__ == "__main__":
    made = parser(__doc__, rounds=3)
    made.add_argument("--mib", type=int, default=128)
    with reporting(made) as started:
        main(started)
