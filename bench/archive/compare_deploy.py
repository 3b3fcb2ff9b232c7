"""Deploying an image from a store, against decompressing it from one .zst file to the same target.

The store holds the three images of make-corpus, and the last is deployed, so its chunks come from
three backups. The large disk is a file system of 4 GiB that holds the trees, the tar files and
half of the random file. A deployment is durable when it ends, so zstd's target is synced.
The tools take turns, and each result is compared with the image.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import commands
import corpus
import ratios
from commands import SHARDWELL


def make_large(data: Path, work: Path) -> Path:
    image = work / "large.img"
    root = work / "root"
    root.mkdir()
    commands.run(["cp", "-a", data / "trees", data / "tars", root])
    noise = [f"if={data / 'random/1.bin'}", f"of={root / 'random'}", "bs=1M", "count=512"]
    commands.run(["dd", *noise])
    commands.run(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", root, image, "4G"])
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


def measure(results: ratios.Results, name: str, image: Path, work: Path, kind: str) -> None:
    # Only a new file may have holes where the image has zeros.
    unpack = {
        "file": 'zstd -qd --sparse "$0" -o "$1" && sync "$1"',
        "device": 'zstd -qdc --no-sparse "$0" >"$1" && sync "$1"',
    }
    contenders: dict[str, commands.Command] = {
        ratios.OURS: [*SHARDWELL, "deploy", work / "store", image.name],
        "zstd": ["sh", "-c", unpack[kind], work / f"{image.name}.zst"],
    }
    for contender, command in contenders.items():
        with blank_target(kind, work / "target", image.stat().st_size) as target:
            os.sync()
            results.add(f"{name} to a {kind}", contender, commands.run([*command, target]).seconds)
            commands.run(["cmp", image, target])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the store and the targets are in this folder")
    corpus.add_options(parser, choice_of_sets=False)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--block-size", default="4KiB")
    arguments = parser.parse_args()
    if not shutil.which("zstd"):
        print("zstd was not found, so this is left out")
        return
    data = corpus.folder(arguments)
    kinds = ["file"]
    if os.access("/dev/loop-control", os.W_OK):
        kinds.append("device")
    else:
        print("Only root can set up a loop device, so the targets are files")
    results = ratios.Results()
    with tempfile.TemporaryDirectory(prefix="compare-deploy-", dir=arguments.build) as name:
        work = Path(name)
        library = [*sorted((data / "images").iterdir()), make_large(data, work)]
        commands.run([*SHARDWELL, "init", work / "store"])
        for image in library:
            how = ["--image", "--block-size", arguments.block_size]
            commands.run([*SHARDWELL, "backup", work / "store", *how, image])
        for label, image in zip(("512 MiB", "4 GiB"), library[-2:], strict=True):
            commands.run(["zstd", "-q", "-3", image, "-o", work / f"{image.name}.zst"])
            for kind in kinds * arguments.rounds:
                measure(results, label, image, work, kind)
        for _ in range(arguments.rounds):
            listing = commands.run([*SHARDWELL, "snapshots", work / "store"])
            results.add("start-up, included above", ratios.OURS, listing.seconds)
    results.print_table("Deploying an image", ["zstd"])


if __name__ == "__main__":
    main()
