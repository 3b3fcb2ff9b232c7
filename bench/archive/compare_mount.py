"""A sequential read through `shardwell mount` against one through `restic mount`.

Each sample is taken from a new mount, so neither the tool nor the kernel has the file cached. The
repositories are in memory. Starting the mount is not timed, and every copy is checked afterwards.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import commands
import corpus
import ratios
from commands import MIB, SHARDWELL, Command

DEGRADED = "two devices missing"


def make_sources(source: Path, data: Path, size_mib: int) -> dict[str, Path]:
    """The last version of each large file of the corpus, and bytes that do not compress."""
    files = {name: source / name for name in ("tars", "images", "random")}
    for name in ("tars", "images"):
        shutil.copyfile(max((data / name).iterdir()), files[name])
    with files["random"].open("wb") as random:
        random.writelines(os.urandom(MIB) for _ in range(size_mib))
    return files


@contextlib.contextmanager
def mounted(command: Command, folder: Path, latest: Path) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*command, folder], stdout=quiet, stderr=quiet) as server:
        try:
            deadline = time.monotonic() + 60
            while not latest.exists():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{' '.join(map(str, command))} did not mount")
                time.sleep(0.02)
            yield
        finally:
            subprocess.run(["fusermount3", "-u", "-z", folder])
            server.terminate()


def read_seconds(path: Path) -> float:
    buffer, start = bytearray(MIB), time.perf_counter()
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    return time.perf_counter() - start


def measure(work: Path, data: Path, size_mib: int, rounds: int) -> ratios.Results:
    source, folder, store, lame = (work / name for name in ("source", "mnt", "store", "lame"))
    source.mkdir()
    folder.mkdir()
    files = make_sources(source, data, size_mib)
    commands.run([*SHARDWELL, "init", store])
    commands.run([*SHARDWELL, "backup", store, source])
    commands.run([*SHARDWELL, "attach", lame, *(store / f"devices/{n}" for n in range(2, 6))])
    mounts: list[tuple[str, Command, Path]] = [
        (ratios.OURS, [*SHARDWELL, "mount", store], folder / "latest"),
        (DEGRADED, [*SHARDWELL, "mount", lame], folder / "latest"),
    ]
    if shutil.which("restic"):
        os.environ.update(RESTIC_PASSWORD="benchmark", RESTIC_CACHE_DIR=str(work / "cache"))
        restic: Command = ["restic", "--quiet", "-r", work / "restic"]
        commands.run([*restic, "init"])
        commands.run([*restic, "backup", "."], source)
        mounts.append(("restic", [*restic, "mount"], folder / "snapshots/latest"))
    results = ratios.Results()
    for _ in range(rounds):
        for case, original in files.items():
            for name, command, latest in mounts:
                with mounted(command, folder, latest):
                    results.add(case, name, read_seconds(latest / case), original.stat().st_size)
                    commands.require_same(original, latest / case)
        mounts.append(mounts.pop(0))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    corpus.add_options(parser, choice_of_sets=False)
    parser.add_argument("--random-mib", type=int, default=512)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if not shutil.which("fusermount3") or not os.access("/dev/fuse", os.R_OK | os.W_OK):
        print("FUSE cannot be used here, so mounts are left out")
        return
    data = corpus.folder(arguments)
    with tempfile.TemporaryDirectory(prefix="compare-mount-", dir="/dev/shm") as work:
        results = measure(Path(work), data, arguments.random_mib, arguments.rounds)
    print("restic encrypts, which it cannot be told not to. shardwell here does not.")
    results.print_table("A sequential read of one file through a mount", ["restic"])


if __name__ == "__main__":
    main()
