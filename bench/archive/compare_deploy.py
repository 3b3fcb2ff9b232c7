"""Deploying an image from a store, against decompressing it from one .zst file to the same target.

The store holds the three images of make-corpus, and the last is deployed, so its chunks come from
three backups. The large image holds the trees, the tar files and 256 MiB of random bytes. Only the
targets are on disk. A deployment is durable when it ends, so zstd's target is synced. The tools
take turns, and the first round compares each result with the image.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import commands
import corpus
import machine
from commands import MIB, SHARDWELL
from ratios import LIMIT, OURS, Results
from report import Report, parser, reporting

# Only a new file may have holes where the image has zeros.
UNPACK = {
    "file": 'zstd -qd --sparse "$0" -o "$1" && sync "$1"',
    "device": 'zstd -qdc --no-sparse "$0" >"$1" && sync "$1"',
}


def make_large(data: Path, work: Path) -> Path:
    image, root = work / "large.img", work / "root"
    root.mkdir()
    commands.run(["cp", "-a", data / "trees", data / "tars", root])
    corpus.write_noise(root / "random", 256 * MIB)
    commands.run(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", root, image, "1G"])
    commands.remove(root)
    return image


@contextlib.contextmanager
def blank_target(kind: str, path: Path, size_bytes: int) -> Iterator[Path]:
    if kind == "file":
        yield path
    else:
        path.touch()
        os.truncate(path, size_bytes)
        device = subprocess.check_output(["losetup", "--find", "--show", path], text=True).strip()
        try:
            yield Path(device)
        finally:
            commands.run(["losetup", "--detach", device])
    path.unlink()


def data_pieces(image: Path) -> dict[int, bytes]:
    """Each MiB of the image that is not all zeros, by its offset."""
    with image.open("rb") as file:
        pieces = zip(itertools.count(0, MIB), iter(lambda: file.read(MIB), b""))
        return {offset: piece for offset, piece in pieces if piece != bytes(MIB)}


def write_seconds(pieces: dict[int, bytes], target: Path) -> float:
    """Times the limit: writing alone, with writeback started every 8 MiB to keep the disk busy."""
    start = time.perf_counter()
    with open(os.open(target, os.O_WRONLY | os.O_CREAT), "wb", buffering=0) as file:
        for number, (offset, piece) in enumerate(pieces.items(), 1):
            os.pwrite(file.fileno(), piece, offset)
            if number % 8 == 0:
                os.posix_fadvise(file.fileno(), offset - 7 * MIB, 8 * MIB, os.POSIX_FADV_DONTNEED)
        os.fsync(file.fileno())
    return time.perf_counter() - start


def measure(results: Results, image: Path, work: Path, disk: Path, rounds: int) -> None:
    size_bytes, packed, pieces = image.stat().st_size, work / "packed.zst", data_pieces(image)
    commands.run(["zstd", "-qf", "-3", "-T0", image, "-o", packed])
    for kind, turn in itertools.product(UNPACK, range(rounds)):
        case = f"{size_bytes // MIB} MiB to a {kind}"
        contenders: dict[str, commands.Command] = {
            OURS: [*SHARDWELL, "deploy", work / "store", image.name],
            "zstd": ["sh", "-c", UNPACK[kind], packed],
            LIMIT: [],
        }
        for name, command in contenders.items():
            with blank_target(kind, disk / "target", size_bytes) as target:
                os.sync()
                if name == LIMIT:
                    results.add(case, name, write_seconds(pieces, target))
                    continue
                results.add(case, name, commands.run([*command, target]).seconds)
                if turn == 0:
                    commands.run(["cmp", image, target])


def measure_all(options: argparse.Namespace) -> Results:
    data, results = corpus.folder(options), Results()
    with commands.in_memory() as work, commands.scratch(options.build) as disk:
        library = [*sorted((data / "images").iterdir()), make_large(data, work)]
        commands.run([*SHARDWELL, "init", work / "store"])
        for image in library:
            commands.run([*SHARDWELL, "backup", work / "store", "--image", image])
        for image in library[-2:]:
            measure(results, image, work, disk, options.rounds)
    return results


def main(report: Report) -> None:
    if not shutil.which("zstd"):
        report.leave_out("zstd was not found")
        return
    with report.section("deploy") as section:
        if not os.access("/dev/loop-control", os.W_OK):
            section.missing.append("a loop device, which only root can set up")
            del UNPACK["device"]
        section.peer("zstd", machine.version("zstd", "--version"))
        rating = measure_all(report.options).rate(section, "Whole command", ["zstd"])
        section.target("Deploying over `zstd -d`", rating.ratios, "at least", 1)


if __name__ == "__main__":
    with reporting(corpus.with_options(parser(__doc__, rounds=3), sets=False)) as started:
        main(started)
