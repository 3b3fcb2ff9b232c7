"""Tests images that are made, and checked after a restore, by each file system's own tools."""

import json
import os
import re
import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.disks import blank, loop_device, mounted, ntfs_mounted, run_tool
from support.files import MIB, noise, write_at, write_tree

pytestmark = pytest.mark.full

KEPT = {"a.bin": noise(700_001, 1), "b.bin": bytes(90_000), "c.txt": b"short\n"}
MARK = b"<this was deleted>"
DELETED = b"".join(MARK + noise(200, seed) for seed in range(3000))


def files():
    """Writes the files to copy in. The one to delete sorts between the others, to leave a gap."""
    return sorted(write_tree("files", {**KEPT, "a.gone": DELETED}).iterdir())


def make_ext(*options, size_mib=24):
    run_tool("mke2fs", "-qF", *options, blank(size_mib))
    script = "".join(f"write {path} {path.name}\n" for path in files()) + "rm a.gone\n"
    run_tool("debugfs", "-w", "-f", "-", "disk.img", input=script.encode())


def make_fat(*options, size_mib=24):
    run_tool("mkfs.vfat", *options, blank(size_mib))
    run_tool("mmd", "-i", "disk.img", "::top", "::top/a folder with a long name")
    run_tool("mcopy", "-i", "disk.img", *files(), "::top")
    run_tool("mdel", "-i", "disk.img", "::top/a.gone")


def make_ntfs(*options, size_mib=24):
    run_tool("mkntfs", "-FQq", *options, blank(size_mib))
    for path in files():
        run_tool("ntfscp", "disk.img", path, path.name)
    with ntfs_mounted() as top:
        os.remove(top / "a.gone")


def check_ext(path):
    run_tool("e2fsck", "-fn", path)
    return {name: run_tool("debugfs", "-R", f"cat {name}", path) for name in KEPT}


def check_fat(path):
    run_tool("fsck.vfat", "-n", path)
    return {name: run_tool("mtype", "-i", path, f"::top/{name}") for name in KEPT}


def check_ntfs(path):
    run_tool("ntfsfix", "--no-action", path)
    run_tool("ntfsresize", "--info", "--no-progress-bar", path)
    return {name: run_tool("ntfscat", path, name) for name in KEPT}


def number_in_output(pattern, *command):
    return int(re.search(pattern, run_tool(*command).decode())[1])


def free_in_ext(path):
    command = "dumpe2fs", "-h", path
    return number_in_output(r"Free blocks: +(\d+)", *command) * number_in_output(
        r"Block size: +(\d+)", *command
    )


def free_in_fat(path):
    listing = run_tool("mdir", "-i", path).decode()
    return int(re.search(r"([\d ]+) bytes free", listing)[1].replace(" ", ""))


def free_in_ntfs(path):
    return number_in_output(r"bytes of free space *: *(\d+)", "ntfscluster", "--info", path)


EXT = make_ext, check_ext, free_in_ext
FAT = make_fat, check_fat, free_in_fat
NTFS = make_ntfs, check_ntfs, free_in_ntfs
SMALL_GROUPS = "-t ext4 -b 1024 -g 512 -N 800"


@pytest.mark.parametrize(
    ("content", "kind", "options"),
    [
        ("ext2", EXT, "-t ext2 -r 0 -b 1024"),
        ("ext3", EXT, "-t ext3 -b 2048"),
        ("ext4", EXT, "-t ext4 -b 4096"),
        ("ext4", EXT, "-t ext4 -O ^64bit,^flex_bg,metadata_csum_seed,orphan_file"),
        ("ext4", EXT, "-t ext4 -g 1024 -O ^metadata_csum,uninit_bg"),
        ("ext4", EXT, f"{SMALL_GROUPS} -O meta_bg,^resize_inode"),
        ("ext4", EXT, f"{SMALL_GROUPS} -O sparse_super2,^resize_inode,^flex_bg"),
        ("ext4", EXT, "-t ext4 -b 4096 -O bigalloc -C 16384"),
        ("ext4", EXT, "-t ext4 -b 1024 -O bigalloc,meta_bg,^resize_inode -C 4096 -g 256"),
        ("fat12", FAT, "-F 12"),
        ("fat16", FAT, "-F 16 --mbr=y"),
        ("fat16", FAT, "-F 16 -S 4096 -s 1 -f 1"),
        ("fat32", FAT, "-F 32 -s 1"),
        ("ntfs", NTFS, ""),
        ("ntfs", NTFS, "-c 512"),
        ("ntfs", NTFS, "-s 4096 -c 131072"),
    ],
)
def test_a_file_system_comes_back_sound_and_without_its_deleted_files(
    store, content, kind, options
):
    make, check, free_in = kind
    make(*options.split(), size_mib=36 if content == "fat32" else 24)
    assert Path("disk.img").read_bytes().count(MARK) > 2500
    report = store.backup_image("disk.img")
    assert [(region.content, region.note) for region in report.regions] == [(content, "")]
    assert report.free_bytes == free_in("disk.img")
    store.restore(report, "restored.img")
    assert MARK not in Path("restored.img").read_bytes()
    assert store.status().compressed_bytes < len(KEPT["a.bin"]) + len(DELETED) / 2
    assert check("restored.img") == KEPT
    Path("used.img").write_bytes(b"\xaa" * report.size_bytes)
    store.deploy(report, "used.img", overwrite=True)
    assert check("used.img") == KEPT


def assert_stored_whole(store, note):
    report = store.backup_image("disk.img")
    assert note in report.regions[0].note
    assert store.cat(report) == Path("disk.img").read_bytes()


@pytest.mark.parametrize(
    ("kind", "request_", "note"),
    [
        ("ext2", "ssv state 0", "not cleanly unmounted"),
        ("ext4", "feature needs_recovery", "not cleanly unmounted"),
        ("ext4", "ssv state 3", "recorded errors"),
        ("ext4", "feature FEATURE_R20", "does not know"),
        ("ext2", "freeb 1000", "count of free blocks"),
        ("ext4", "set_bg 0 checksum 1", "checksum of a group"),
    ],
)
def test_an_ext_that_is_dirty_or_damaged_is_stored_whole(store, kind, request_, note):
    make_ext("-t", kind, "-b", "1024", size_mib=8)
    run_tool("debugfs", "-w", "-R", request_, "disk.img")
    assert_stored_whole(store, note)


@pytest.mark.parametrize("kind", ["ext3", "ext4"])
def test_an_ext_with_changes_in_its_journal_is_stored_whole_though_its_flag_is_clear(store, kind):
    make_ext("-t", kind, "-b", "1024", size_mib=8)
    script = b"journal_open\njournal_write -b 8000 /dev/zero\njournal_close\n"
    run_tool("debugfs", "-w", "-f", "-", "disk.img", input=script)
    run_tool("debugfs", "-w", "-R", "feature -needs_recovery", "disk.img")
    assert number_in_output(r"Journal start: +(\d+)", "dumpe2fs", "-h", "disk.img") != 0
    assert_stored_whole(store, "not cleanly unmounted")


def test_an_ext4_whose_bitmap_has_rotted_is_stored_whole(store):
    make_ext("-t", "ext4", "-b", "1024", size_mib=8)
    write_at(
        "disk.img",
        1024 * number_in_output(r"Block bitmap at (\d+)", "dumpe2fs", "disk.img") + 90,
        b"\xf7",
    )
    assert_stored_whole(store, "checksum of a block bitmap")


@pytest.mark.parametrize("kind", ["ext2", "ext4"])
@pytest.mark.parametrize(
    ("query", "pattern"),
    [
        ("bmap holes 0", r"(\d+)"),
        ("bmap holes 798", r"(\d+)"),
        ("stat holes", r"(?:DIND|ETB1)\):(\d+)"),
        ("stat holes", r"File ACL: (\d+)"),
        ("bmap lost+found 0", r"(\d+)"),
        ("bmap link 0", r"(\d+)"),
    ],
)
def test_an_ext_whose_sound_bitmap_misses_a_part_of_a_file_is_stored_whole(
    store, kind, query, pattern
):
    run_tool("mke2fs", "-qF", "-t", kind, "-b", "1024", blank(8))
    Path("holes").write_bytes((b"x" * 1024 + bytes(1024)) * 400)
    script = f"write holes holes\nea_set holes user.a {'v' * 500}\nsymlink link {'a' * 60}\n"
    run_tool("debugfs", "-w", "-f", "-", "disk.img", input=script.encode())
    assert store.backup_image("disk.img").free_bytes == free_in_ext("disk.img")
    block = number_in_output(pattern, "debugfs", "-R", query, "disk.img")
    free = free_in_ext("disk.img") // 1024
    script = f"freeb {block}\nset_bg 0 free_blocks_count {free + 1}\nset_bg 0 checksum calc\n"
    run_tool("debugfs", "-w", "-f", "-", "disk.img", input=script.encode())
    assert_stored_whole(store, "calls a part of a file free")


def test_a_copy_of_a_mounted_ext4_is_stored_whole_until_it_is_unmounted(store):
    run_tool("mke2fs", "-q", "-t", "ext4", blank(8, "live.img"))
    with loop_device("live.img") as device, mounted(device) as folder:
        write_tree(folder, KEPT)
        run_tool("sync", "--file-system", folder)
        run_tool("cp", "live.img", "disk.img")
    assert_stored_whole(store, "not cleanly unmounted")
    store.restore(report := store.backup_image("live.img"), "restored.img")
    assert report.free_bytes == free_in_ext("live.img")
    assert check_ext("restored.img") == KEPT


def start_of(file):
    """Returns the offset of an NTFS file's data, given the file's number or name."""
    which = ("-i" if isinstance(file, int) else "-F"), file
    text = run_tool("ntfsinfo", "-v", *which, "disk.img").decode()
    return 4096 * int(re.search(r"(?s)\$DATA.*?Runlist:.*?0x0\s+(0x\w+)", text)[1], 16)


def hibernate():
    Path("memory").write_bytes(b"HIBR" + noise(50_000))
    run_tool("ntfscp", "disk.img", "memory", "hiberfil.sys")


def leave_the_log_open():
    write_at("disk.img", start_of(2), struct.pack("<4s20xHHH482x", b"RSTR", 48, 1, 1))


def patch_record(file, at, data, attribute=None):
    """Change the record of an NTFS file, at a place in it or in its attribute of some type."""
    start, disk = start_of(0) + 1024 * file, Path("disk.img").read_bytes()
    if attribute:
        start += struct.unpack_from("<H", disk, start + 20)[0]
        while (head := struct.unpack_from("<II", disk, start))[0] != attribute:
            start += head[1]
    write_at("disk.img", start + at, data)


SHADOW_COPY = bytes.fromhex("6b87083876c1484eb7ae04046e6cc752") + b"\1" * 40


@pytest.mark.parametrize(
    ("corrupt", "note"),
    [
        (lambda: patch_record(2, 22, b"\0"), "one of its own files is missing"),
        (lambda: patch_record(3, 22, b"\0"), "one of its own files is missing"),
        (lambda: patch_record(2, 60, b"\1", attribute=0x80), "too many fragments"),
        (lambda: patch_record(3, 32, b"\4", attribute=0x70), "does not know its version"),
        (lambda: write_at("disk.img", 0x1E00, SHADOW_COPY), "shadow copies"),
        (lambda: run_tool("ntfsfix", "disk.img"), "not cleanly unmounted"),
        (leave_the_log_open, "not cleanly unmounted"),
        (hibernate, "hibernating"),
        (
            lambda: write_at("disk.img", start_of(6) + start_of("a.bin") // 32768 + 1, b"\0"),
            "bitmap",
        ),
        (lambda: write_at("disk.img", start_of(0) + 64 * 1024 + 510, b"??"), "torn"),
    ],
)
def test_an_ntfs_that_is_dirty_or_damaged_is_stored_whole(store, corrupt, note):
    make_ntfs(size_mib=8)
    corrupt()
    assert_stored_whole(store, note)


def make_partitioned(label, sector_bytes):
    """Writes a disk with four file systems, and returns (number, offset, size) of each
    partition."""
    script = f"label: {label}\n1MiB,6MiB\n8MiB,2MiB,S\n"
    script += (
        "10MiB,12MiB,E\n12MiB,2MiB\n16MiB,4MiB\n" if label == "dos" else "12MiB,2MiB\n16MiB,4MiB\n"
    )
    Path("disk.img").write_bytes(noise(24 * MIB))
    with loop_device("disk.img", "--sector-size", sector_bytes) as device:
        run_tool(
            "sfdisk",
            "--wipe=never",
            "--no-reread",
            "--no-tell-kernel",
            device,
            input=script.encode(),
        )
        table = json.loads(run_tool("sfdisk", "--json", device))["partitiontable"]["partitions"]
    parts = [
        (
            int(part["node"].rpartition("p")[2]),
            part["start"] * sector_bytes,
            part["size"] * sector_bytes,
        )
        for part in table
        if part["type"] != "5"
    ]
    makers = [
        ("mke2fs", "-qF", "-t", "ext4", "-M", "/"),
        ("mkswap",),
        ("mkfs.vfat",),
        ("mkntfs", "-FQq"),
    ]
    for (_, start, size), maker in zip(parts, makers, strict=True):
        run_tool(*maker, blank(size / MIB, f"part{start}"))
        write_at("disk.img", start, Path(f"part{start}").read_bytes())
    return parts


@pytest.mark.parametrize("sector_bytes", [512, 4096])
@pytest.mark.parametrize("label", ["dos", "gpt"])
def test_partitions_are_where_sfdisk_says(store, label, sector_bytes):
    parts = make_partitioned(label, sector_bytes)
    with loop_device("disk.img", "--sector-size", sector_bytes) as device:
        report = store.backup_image(device)
    assert [(r.partition, r.offset, r.size_bytes) for r in report.regions] == parts
    assert [r.content for r in report.regions if r.free_bytes] == ["ext4", "swap", "fat12", "ntfs"]
    # The free space of a new file system is zeros already.
    assert store.cat(report) == Path("disk.img").read_bytes()


def test_a_gpt_whose_second_copy_lists_other_partitions_is_stored_whole(store):
    make_partitioned("gpt", 512)
    old = Path("disk.img").read_bytes()[: 34 * 512]
    run_tool("sfdisk", "--delete", "disk.img", "2")
    write_at("disk.img", 0, old)
    assert_stored_whole(store, "two copies of its GPT differ")


def test_a_file_system_in_a_partition_that_is_for_raid_is_stored_whole(store):
    make_partitioned("gpt", 512)
    run_tool("sfdisk", "--part-type", "disk.img", "1", "raid")
    first, _, fat, _ = store.backup_image("disk.img").regions
    assert (first.free_bytes, fat.note) == (0, "")
    assert "no partition table says that it is for ext4" in first.note


def test_windows_hibernating_with_its_log_open_keeps_what_it_may_have_mounted(store):
    make_ntfs(size_mib=6)
    hibernate()
    leave_the_log_open()
    windows = Path("disk.img").read_bytes()
    start = make_partitioned("dos", 512)[0][1]
    write_at("disk.img", start, windows)
    notes = [region.note for region in store.backup_image("disk.img").regions]
    assert all("hibernating in partition 1" in note for note in notes[2:])


@pytest.mark.parametrize(("offset", "note"), [(512 + 60, "its header"), (1024 + 60, "its entries")])
def test_a_damaged_gpt_is_stored_whole(store, offset, note):
    make_partitioned("gpt", 512)
    write_at("disk.img", offset, b"rot")
    assert_stored_whole(store, f"checksum of {note}")


@pytest.mark.parametrize("kind", ["qcow2", "vmdk", "vhdx", "vdi", "vpc"])
def test_what_qemu_makes_is_recognised_and_the_advice_works(store, kind):
    run_tool("qemu-img", "create", "-f", kind, "virtual", "4M")
    with pytest.raises(sw.Error, match="not a raw image") as refusal:
        store.backup_image("virtual")
    run_tool(*str(refusal.value).splitlines()[1].split())
    assert store.backup_image("disk.raw").size_bytes >= 4 * MIB
