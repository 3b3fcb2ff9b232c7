"""The data that the store's benchmarks share. archive/make-corpus says what it holds."""

import argparse
import errno
import json
import os
import random
import subprocess
from pathlib import Path

import commands

SETS = ("trees", "tars", "images", "binaries", "database", "random")
# How many copies of each set make the faster of restic and borg take over a second to restore it.
COPIES = {"trees": 2, "tars": 18, "images": 5, "binaries": 14, "database": 8, "random": 1}


def with_options(parser: argparse.ArgumentParser, *, sets: bool = True) -> argparse.ArgumentParser:
    parser.add_argument("--corpus", type=Path, help="made if absent; by default BUILD/corpus")
    if sets:
        parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    return parser


def folder(arguments: argparse.Namespace) -> Path:
    """Returns the corpus folder, after building any part of it that is missing."""
    top = Path(arguments.corpus or arguments.build / "corpus").resolve()
    commands.run([Path(__file__).parent / "archive/make-corpus", top])
    return top


def versions(arguments: argparse.Namespace) -> dict[str, list[Path]]:
    """The versions in each data set that `--sets` chose, oldest first."""
    top = folder(arguments)
    return {name: sorted((top / name).iterdir()) for name in arguments.sets}


def enlarge(version: Path, target: Path, copies: int) -> None:
    """Makes a folder of copies of `version` that compress as it does, but share no chunk.

    Each copy swaps the values of the bytes in a way of its own. Zeros and holes stay. Only the
    content of regular files is copied.
    """
    for number in range(copies):
        values = random.Random(number).sample(range(1, 256), 255) if number else range(1, 256)
        table = bytes([0, *values])
        for path in version.rglob("*") if version.is_dir() else [version]:
            if path.is_file():
                _translate(path, target / str(number) / path.relative_to(version), table)


def _translate(source: Path, target: Path, table: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb", 0) as old, target.open("wb", 0) as new:
        new.truncate(source.stat().st_size)
        end = 0
        try:
            while True:
                start = old.seek(end, os.SEEK_DATA)
                end = min(old.seek(start, os.SEEK_HOLE), start + 16 * commands.MIB)
                data = os.pread(old.fileno(), end - start, start)
                os.pwrite(new.fileno(), data.translate(table), start)
        except OSError as error:
            if error.errno != errno.ENXIO:  # There is no more data.
                raise


def limits(arguments: argparse.Namespace, sources: list[Path]) -> dict[str, float]:
    """Seconds of SHA-256 and zstd alone, by operation, as archive/limits.cpp measures them."""
    program = arguments.build / "bench/bench_limits"
    seconds: dict[str, float] = json.loads(subprocess.check_output([program, *sources]))
    return seconds


def write_noise(path: Path, size_bytes: int) -> None:
    """Writes incompressible bytes that never repeat. AES-CTR is faster than /dev/urandom."""
    script = 'head -c "$0" /dev/zero | openssl enc -aes-128-ctr -K "$1" -iv "$1" -out "$2"'
    commands.run(["sh", "-c", script, str(size_bytes), "1" * 32, path])
