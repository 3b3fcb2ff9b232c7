"""Builds small disk images byte by byte, so that a test knows exactly what is allocated."""

import contextlib
import os
import struct
import subprocess
from pathlib import Path

from support.commands import IS_ROOT
from support.files import MIB, noise, write_sparse

SECTOR = 512
FAT_BYTES = MIB
FAT_DATA = 32 * SECTOR


def fat12(files, free=None):
    """Returns a FAT12 image with one-sector clusters, and a copy whose free space is zeros.

    `files` maps an offset, in sectors from the first cluster, to the content of a file there. Free
    space in the first image is filled with the byte `free`, or else with random bytes.
    """
    clean = bytearray(FAT_BYTES)
    struct.pack_into(
        "<3s8sHBHBHHBH", clean, 0, b"\xeb\x3c\x90", b"TEST", SECTOR, 1, 1, 2, 304, 2048, 0xF8, 6
    )
    clean[510:512] = b"\x55\xaa"
    table = 0xFFFFF8
    used = [(0, FAT_DATA)]
    for number, (place, content) in enumerate(files.items()):
        first, count = place + 2, -(-len(content) // SECTOR)
        for cluster in range(first, first + count):
            table |= (cluster + 1 if cluster + 1 < first + count else 0xFFF) << 12 * cluster
        entry = b"F%07dBIN" % number, first, len(content)
        struct.pack_into("<11s15xHI", clean, 13 * SECTOR + 32 * number, *entry)
        start = FAT_DATA + place * SECTOR
        clean[start : start + len(content)] = content
        used.append((start, start + count * SECTOR))
    clean[SECTOR : 13 * SECTOR] = table.to_bytes(6 * SECTOR, "little") * 2
    dirty = bytearray(noise(FAT_BYTES, seed=99) if free is None else free * FAT_BYTES)
    for start, end in used:
        dirty[start:end] = clean[start:end]
    return dirty, clean


def swap(size_bytes, magic=b"SWAPSPACE2"):
    """Returns a Linux swap area that is full of random bytes."""
    disk = bytearray(noise(size_bytes, seed=98))
    disk[:4096] = bytes(4086) + magic.ljust(10, b"\0")
    struct.pack_into("<II", disk, 1024, 1, size_bytes // 4096 - 1)
    return disk


def mbr(*entries):
    """Returns a master boot record. Each entry is (type, first sector, number of sectors)."""
    rows = b"".join(struct.pack("<4xB3xII", *entry) for entry in entries)
    return bytes(446) + rows.ljust(64, b"\0") + b"\x55\xaa"


def backup_disk(store, disk, path="disk.img", **options):
    """Writes the bytes `disk` to a file, backs that up as an image, and returns the report."""
    Path(path).write_bytes(disk)
    return store.backup_image(path, **options)


def run_tool(*command, **options):
    """Runs a program, which may be in /sbin, asserts that it succeeds, and returns its output."""
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    env = {**os.environ, "PATH": path, "MTOOLS_SKIP_CHECK": "1"}
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, **options)
    assert done.returncode == 0, (command, done.stdout[-2000:], done.stderr[-2000:])
    return done.stdout


@contextlib.contextmanager
def loop_device(path, *options):
    assert IS_ROOT, "this test sets up a loop device, which needs root"
    device = run_tool("losetup", "--find", "--show", *options, path).decode().strip()
    try:
        yield device
    finally:
        run_tool("losetup", "--detach", device)


@contextlib.contextmanager
def mounted(source, folder="mount point"):
    os.makedirs(folder, exist_ok=True)
    run_tool("mount", source, folder)
    try:
        yield Path(folder)
    finally:
        run_tool("umount", folder)


def edited(disk, *edits):
    """Applies (offset, bytes) edits to a bytearray in place, and returns it."""
    for offset, data in edits:
        disk[offset : offset + len(data)] = data
    return disk


def blank(size_mib, path="disk.img"):
    """Makes an image that is all one hole, and returns its path."""
    write_sparse(path, int(size_mib * MIB))
    return path


@contextlib.contextmanager
def ntfs_mounted(*options):
    os.makedirs("ntfs", exist_ok=True)
    run_tool("ntfs-3g", *options, "disk.img", "ntfs")
    try:
        yield Path("ntfs")
    finally:
        run_tool("umount", "ntfs")
        # The driver ends a moment after the unmount, and holds this lock until it has written all.
        with open("disk.img", "r+b") as disk:
            os.lockf(disk.fileno(), os.F_LOCK, 0)
