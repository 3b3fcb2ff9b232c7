"""A sequential read through `shardwell mount` against one through `restic mount`.

Each sample is taken from a new mount, so neither the tool nor the kernel has the file cached. The
repositories are in memory. Starting the mount is not timed. The first round checks what is read.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import commands
import corpus
from backup_tools import ENCRYPTED, PLAIN, RESTIC, Repository, installed, name_peers
from commands import MIB, SHARDWELL, Command
from ratios import LIMIT, Results
from report import Report, parser, reporting

DEGRADED = "Two devices missing"
RANDOM_MIB = 256


def make_sources(source: Path, data: Path) -> dict[str, Path]:
    """The last version of each large file of the corpus, and bytes that do not compress."""
    files = {name: source / name for name in ("tars", "images", "random")}
    for name in ("tars", "images"):
        commands.run(["cp", max((data / name).iterdir()), files[name]])
    corpus.write_noise(files["random"], RANDOM_MIB * MIB)
    return files


@contextlib.contextmanager
def mounted(command: Command, env: Mapping[str, str], latest: Path) -> Iterator[None]:
    """Runs a mount command, whose last word is the mount point, and waits for `latest`."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env={**os.environ, **env}, stdout=quiet, stderr=quiet) as server:
        try:
            deadline = time.monotonic() + 60
            while not latest.exists():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{' '.join(map(str, command))} did not mount")
                time.sleep(0.02)
            yield
        finally:
            subprocess.run(["fusermount3", "-u", "-z", command[-1]])
            server.terminate()


def read_seconds(path: Path) -> float:
    buffer, start = bytearray(MIB), time.perf_counter()
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    return time.perf_counter() - start


def measure(work: Path, options: argparse.Namespace) -> Results:
    source, folder, lame = (work / name for name in ("source", "mnt", "lame"))
    source.mkdir()
    folder.mkdir()
    files = make_sources(source, corpus.folder(options))
    repositories = [Repository(tool, work) for tool in installed(PLAIN, ENCRYPTED, RESTIC)]
    mounts: list[tuple[str, Command, Mapping[str, str]]] = []
    for repository in repositories:
        repository.run("backup", source)
        mounts.append((repository.tool.name, repository.command("mount"), repository.env))
    left = (repositories[0].path / f"devices/{number}" for number in range(2, 6))
    commands.run([*SHARDWELL, "attach", lame, *left])
    mounts.append((DEGRADED, [*SHARDWELL, "mount", lame], {}))
    results = Results()
    for case, original in files.items():
        seconds = corpus.limits(options, [original])["restore"]
        results.add(case, LIMIT, seconds, original.stat().st_size)
    for turn, (case, original) in itertools.product(range(options.rounds), files.items()):
        for name, command, env in mounts:
            latest = folder / ("snapshots/latest" if name == RESTIC.name else "latest")
            with mounted([*command, folder], env, latest):
                results.add(case, name, read_seconds(latest / case), original.stat().st_size)
                if turn == 0:
                    commands.require_same(original, latest / case)
        mounts.append(mounts.pop(0))
    return results


def main(report: Report) -> None:
    if not shutil.which("fusermount3") or not os.access("/dev/fuse", os.R_OK | os.W_OK):
        report.leave_out("FUSE cannot be used here")
        return
    with commands.in_memory() as work:
        results = measure(work, report.options)
    with report.section("mount") as section:
        name_peers(section, RESTIC)
        rating = results.rate(section, "GB/s", [RESTIC.name], unrated=[ENCRYPTED.name, DEGRADED])
        section.target("A read through a mount, over restic's", rating.ratios, "at least", 1)


if __name__ == "__main__":
    with reporting(corpus.with_options(parser(__doc__, rounds=3), sets=False)) as started:
        main(started)
