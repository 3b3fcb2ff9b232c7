"""Requests to a SeaweedFS server on loopback, and times over a line with a delay, beside restic.

compare_s3.py BUILD_FOLDER [MIB]
"""

import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import commands
from commands import MIB, SHARDWELL, Command
from ratios import OURS, Results, print_rows
from s3_server import (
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

SIZE_BYTES = (int(sys.argv[2]) if len(sys.argv) > 2 else 128) * MIB
DELAY_SECONDS = 0.03
ROUNDS = 3
ENVIRONMENT = {**credentials(), "RESTIC_PASSWORD": "made up"}


def make_files(folder: Path, size_bytes: int, file_bytes: int) -> Path:
    noise = random.Random(file_bytes)
    for number in range(size_bytes // file_bytes):
        path = folder / str(number // 200) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(noise.randbytes(file_bytes))
    return folder


def steps(contender: str, port: int, work: Path, source: Path) -> dict[str, Command]:
    """By name, in order. Three devices with rs:2+1 write half as much again as restic does."""
    path = f"{BUCKET}/{work.name}"
    if contender == OURS:
        devices = [device_url(port, f"{path}/{number}") for number in range(3)]
        init: Command = [*SHARDWELL, "init", "store", *devices, "--code=rs:2+1"]
        backup: Command = [*SHARDWELL, "backup", "store", source]
        restore: Command = [*SHARDWELL, "restore", "store", "latest", "restored"]
    else:
        restic = ["restic", "--cache-dir=cache", f"--repo=s3:http://{HOST}:{port}/{path}"]
        init, backup = [*restic, "init"], [*restic, "backup", source]
        restore = [*restic, "restore", f"latest:{source}", "--target=restored"]
    return {"init": init, "backup": backup, "backup, unchanged": backup, "restore": restore}


def measure(contender: str, relay: Relay, source: Path) -> dict[str, tuple[float, list[Request]]]:
    """The seconds and the requests of each step."""
    costs = {}
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        for name, command in steps(contender, relay.port, Path(folder), source).items():
            relay.requests.clear()
            costs[name] = (
                commands.run(command, Path(folder), ENVIRONMENT).seconds,
                [*relay.requests],
            )
        commands.require_same(source, Path(folder, "restored"))
    del costs["init"]
    return costs


def count_requests(relay: Relay, work: Path) -> None:
    rows = [["Files", "MiB", "Arenas", "Backup", "Backup, unchanged", "Restore"]]
    small = SIZE_BYTES // 4
    for size_bytes, file_bytes in ((small, MIB), (small, 2048), (SIZE_BYTES, MIB)):
        source = make_files(work / "source", size_bytes, file_bytes)
        costs = measure(OURS, relay, source)
        commands.remove(source)
        puts = (request.path for request in costs["backup"][1] if request.method == "PUT")
        arenas = sum(path.endswith(".0") for path in puts)
        counts = [len(requests) for _, requests in costs.values()]
        rows.append(
            [f"{n:,}" for n in (size_bytes // file_bytes, size_bytes // MIB, arenas, *counts)]
        )
    print("\nRequests to three S3 devices with rs:2+1\n")
    print_rows(rows)


def compare_times(relay: Relay, work: Path) -> None:
    def delayed(request: Request, forward: Callable[[], Answer]) -> Answer:
        time.sleep(DELAY_SECONDS)
        return forward()

    relay.meddle = delayed
    source = make_files(work / "source", SIZE_BYTES, 64 << 10)
    results = Results()
    for _ in range(ROUNDS):
        for contender in [OURS, "restic"] if shutil.which("restic") else [OURS]:
            for name, (seconds, _requests) in measure(contender, relay, source).items():
                results.add(name, contender, seconds)
    title = f"{SIZE_BYTES // MIB} MiB on S3, {DELAY_SECONDS * 1000:.0f} ms away"
    results.print_table(title, ["restic"])


def main() -> None:
    if not shutil.which("weed"):
        print("SeaweedFS was not found, so S3 is left out")
        return
    for variable in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        del os.environ[variable]
    os.environ.update(credentials())
    with tempfile.TemporaryDirectory(prefix="shardwell-bench-") as folder:
        work = Path(folder)
        (work / "server").mkdir()
        with Seaweed(work / "server") as server, relayed(server.port) as relay:
            count_requests(relay, work)
            compare_times(relay, work)


if __name__ == "__main__":
    main()
