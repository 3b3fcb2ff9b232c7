"""Makes, compares and corrupts files and trees of test data."""

import hashlib
import os
import random
import shutil
import stat
import subprocess
import time
from pathlib import Path

MB = 1_000_000
MIB = 1 << 20


def noise(size_bytes, seed=0):
    """Returns pseudorandom bytes that do not compress. The same seed gives the same bytes."""
    return random.Random(seed).randbytes(size_bytes)


def write_tree(folder, files):
    """Writes `files`, which maps relative paths to contents, under `folder`, and returns it."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return Path(folder)


def sample_tree(folder="source", seed=0):
    """Writes a small tree that is large enough to give each data shard several blocks."""
    files = {
        "empty": b"",
        "notes.txt": b"a line of text\n" * 3000,
        "photos/one.raw": noise(900_000, seed),
        "photos/2025/two.raw": noise(300_000, seed + 1000),
    }
    top = write_tree(folder, files)
    (top / "link").symlink_to("notes.txt")
    (top / "nothing here").mkdir()
    (top / "notes.txt").chmod(0o640)
    return top


def wait_for_mtime_tick():
    """Waits until the file system's clock has moved on.

    A backup does not trust the timestamps of a file that changed within the current tick, and so
    reads that file again the next time.
    """
    time.sleep(0.05)


def describe(top):
    """Maps each relative path in a tree to its type and mode, its mtime, and its content.

    The content is the SHA-256 of a regular file, the target of a symlink, and otherwise None.
    """

    def facts(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else None
        if stat.S_ISREG(status.st_mode):
            content = hashlib.sha256(path.read_bytes()).hexdigest()
        return stat.filemode(status.st_mode), status.st_mtime_ns, content

    top = Path(top)
    return {str(path.relative_to(top)): facts(path) for path in [top, *top.rglob("*")]}


def remove_tree(folder):
    """Removes a tree, even if it has read-only folders."""
    subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)
    shutil.rmtree(folder)


def contents(*folders):
    """Maps the path of every file under the folders to its bytes."""
    paths = (path for folder in folders for path in Path(folder).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def write_sparse(path, size_bytes, pieces=None):
    """Writes a file that is a hole except for `pieces`, which maps offsets to bytes."""
    with open(path, "wb") as file:
        file.truncate(size_bytes)
        for offset, data in (pieces or {}).items():
            os.pwrite(file.fileno(), data, offset)


def write_at(path, offset, data):
    """Overwrites part of an existing file."""
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def flip_bit(path, at=None):
    """Flips one bit of a file, in the byte at offset `at` or else in the middle."""
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2 if at is None else at] ^= 0x10
    path.write_bytes(damaged)


def flipped(data, *places):
    """Returns a copy of `data` with one bit flipped at each of the offsets."""
    changed = bytearray(data)
    for at in places:
        changed[at] ^= 1
    return bytes(changed)


def scramble(path):
    """Replaces a file's content with random bytes of the same length."""
    path.write_bytes(noise(path.stat().st_size))


class OverlongReader:
    """A broken stream that returns more bytes than it was asked for."""

    def read(self, size):
        return bytes(size + 1)
