"""Tests that an image backup skips free space only when nothing else could be using it."""

import struct
from pathlib import Path

import pytest

from support.disks import SECTOR, backup_disk, edited, fat12, mbr, run_tool, swap
from support.files import MIB, noise

FAT, LINUX, SWAP, RAID, PREP = 0x01, 0x83, 0x82, 0xFD, 0x41


def fat():
    return fat12({3: noise(5000)})[0]


def ext2(last_mounted=b"/", state=1):
    """An empty file system of one group, whose tables fill blocks 1 to 8."""
    disk = bytearray(MIB)
    struct.pack_into("<II12xI8xIII12xHH", disk, 1024, 32, 1024, 1, 8192, 8192, 32, 0xEF53, state)
    struct.pack_into("<IIIH", disk, 2048, 3, 4, 5, 1023 - 8)
    return edited(disk, (1024 + 136, last_mounted), (3072, b"\xff"))


def disk_of(*partitions):
    """Returns an MBR disk. Each partition is given as its type and 1 MiB of content."""
    entries = [(kind, 2048 * number, 2048) for number, (kind, _) in enumerate(partitions, 1)]
    body = b"".join(content for _, content in partitions)
    return bytearray(mbr(*entries).ljust(MIB, b"\0") + body + bytes(MIB))


def test_the_swap_of_a_system_that_was_shut_down_is_left_out(store):
    disk = disk_of((LINUX, ext2()), (SWAP, swap(MIB)), (PREP, noise(MIB)))
    assert store.cat(backup_disk(store, disk)) == edited(disk, (2 * MIB + 4096, bytes(MIB - 4096)))


def later_signatures(size):
    """Returns (blkid's name, offset, bytes) for formats that leave a partition's first page alone.

    A partition that was reused for one of these still has its old file system's header.
    """
    md = 0xA92B4EFC
    return [
        ("linux_raid_member", size - 65536, struct.pack("<III20xI", md, 0, 90, 960)),
        ("linux_raid_member", size - 65536, struct.pack(">III20xI", md, 0, 90, 960)),
        ("linux_raid_member", size - 8192, struct.pack("<II136xQ", md, 1, size // 512 - 16)),
        ("isw_raid_member", size - 1024, b"Intel Raid ISM Cfg Sig. 1.0.00"),
        ("ddf_raid_member", size - 512, b"\xde\x11\xde\x11"),
        ("ddf_raid_member", size - 257 * 512, b"\xde\x11\xde\x11"),
        ("promise_fasttrack_raid_member", size - 63 * 512, b"Promise Technology, Inc."),
        ("hpt45x_raid_member", size - 11 * 512, struct.pack("<I", 0x5A7816F3)),
        ("via_raid_member", size - 512, b"\x55\xaa\x01"),
        ("ufs", 65536 + 1372, struct.pack("<I", 0x011954)),
        ("lsi_mega_raid_member", size - 512, b"$XIDE$"),
        ("ufs", 8192 + 1372, struct.pack("<I", 0x011954)),
        ("ufs", 8192 + 1372, struct.pack(">I", 0x011954)),
        ("ufs", 65536 + 1372, struct.pack(">I", 0x19540119)),
        ("ufs", 262144 + 1372, struct.pack("<I", 0x19540119)),
    ]


@pytest.mark.full
def test_blkid_knows_the_signatures_that_these_tests_write():
    size = 2 * MIB  # blkid does not look for RAID on anything as small as a floppy disk.
    for name, *edit in later_signatures(size):
        Path("part").write_bytes(edited(bytearray(size), edit))
        assert run_tool("blkid", "-p", "-o", "value", "-s", "TYPE", "part").split() == [
            name.encode()
        ]


@pytest.mark.parametrize("signature", later_signatures(MIB), ids=lambda signature: signature[0])
def test_an_old_header_frees_nothing_of_what_came_after_it(store, signature):
    old_swap, old_fat = edited(swap(MIB), signature[1:]), edited(fat(), signature[1:])
    partitioned = disk_of((LINUX, ext2()), (SWAP, old_swap)), disk_of((FAT, old_fat))
    for disk in (old_swap, *partitioned):
        assert store.cat(backup_disk(store, disk)) == disk


def beside_swap(*others):
    return disk_of((SWAP, swap(MIB)), *others)


def hibernation_file():
    return edited(fat12({3: b"hibr" + noise(5000)})[0], (13 * SECTOR, b"HIBERFILSYS"))


HIBERNATING = SWAP, swap(MIB, b"S1SUSPEND")
NO_SHUTDOWN = "does not show that its system was shut down"
# The disk, and why its first partition is kept.
CLAIMS = {
    "second swap area": (lambda: beside_swap(HIBERNATING, (LINUX, ext2())), "in partition 2"),
    "image on another disk": (lambda: beside_swap((LINUX, ext2(b"/data"))), NO_SHUTDOWN),
    "root still mounted": (lambda: beside_swap((LINUX, ext2(state=0))), NO_SHUTDOWN),
    "encrypted image": (lambda: beside_swap((LINUX, ext2()), (LINUX, noise(MIB))), NO_SHUTDOWN),
    "swap alone": (lambda: swap(MIB), "no partition table says"),
    "swap of another type": (lambda: disk_of((RAID, swap(MIB)), (LINUX, ext2())), "table says"),
    "swap of another size": (
        lambda: disk_of((SWAP, swap(MIB // 2) + noise(MIB // 2)), (LINUX, ext2())),
        "another size",
    ),
    "image with larger pages": (
        lambda: disk_of((SWAP, edited(swap(MIB), (65526, b"S1SUSPEND"))), (LINUX, ext2())),
        "hibernating in it",
    ),
    "FAT of another type": (lambda: disk_of((RAID, fat())), "no partition table says"),
    "FAT of a sleeping Linux": (lambda: disk_of((FAT, fat()), HIBERNATING), "in partition 2"),
    "FAT of a sleeping Windows": (
        lambda: disk_of((FAT, fat()), (FAT, hibernation_file())),
        "in partition 2",
    ),
    "table in a partition": (
        lambda: disk_of((FAT, edited(fat(), (446, mbr((LINUX, 1024, 1024))[446:])))),
        "table of its own",
    ),
    "partition in a FAT that lists itself": (
        lambda: edited(fat(), (446, mbr((FAT, 0, 2048), (LINUX, 1024, 1024))[446:])),
        "overlap",
    ),
    "two GPTs": (
        lambda: edited(disk_of((FAT, fat())), (512, b"EFI PART"), (4096, b"EFI PART")),
        "two sector sizes",
    ),
}


@pytest.mark.parametrize("case", CLAIMS)
def test_space_that_something_else_may_claim_is_kept(store, case):
    make, note = CLAIMS[case]
    report = backup_disk(store, make())
    assert store.cat(report) == make()
    assert note in report.regions[0].note


def test_a_sleeping_windows_has_no_claim_on_ext(store):
    linux, windows = backup_disk(store, disk_of((LINUX, ext2()), (FAT, hibernation_file()))).regions
    assert (linux.free_bytes, windows.note) == (MIB - 9 * 1024, "Windows is hibernating on it")
