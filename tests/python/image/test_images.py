"""Backups of disks: how they are cut, what is left out, and reading only what has changed."""

import codecs
import os
import random
import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.disks import FAT_BYTES, FAT_DATA, SECTOR, backup_disk, edited, fat12, mbr, swap
from support.files import MIB, noise, remove_tree, write_at, write_tree
from support.stores import offline, shards

FILES = {3: noise(200_000, 1), 700: bytes(20_000), 901: noise(3000, 2)}


def test_the_example_of_aligned_fixed_size_chunking_in_the_paper(store):
    """Lin et al., figure 4. A block is four sectors. A' frees 1 and 2, and allocates a, b and c."""

    def sectors(names):
        return b"".join(bytes(SECTOR) if name == "z" else noise(SECTOR, name) for name in names)

    def blocks(snapshot):
        data = store.cat(snapshot)[FAT_DATA:]
        cut = (data[at : at + 4 * SECTOR] for at in range(0, len(data), 4 * SECTOR))
        return [block for block in cut if any(block)]

    before, _ = fat12({0: sectors("12"), 9: sectors("345678")})
    after, _ = fat12({2: sectors("abc"), 9: sectors("345678")})
    after[FAT_DATA : FAT_DATA + 2 * SECTOR] = sectors("12")
    a = backup_disk(store, before, block_bytes=4 * SECTOR)
    assert blocks(a) == [sectors(block) for block in ("12zz", "z345", "678z")]
    a2 = backup_disk(store, after, block_bytes=4 * SECTOR)
    assert blocks(a2) == [sectors(block) for block in ("zzab", "czzz", "z345", "678z")]
    # Two blocks are new, besides the file system's own and less than a block of recipe.
    tables = sum(before[at : at + 2048] != after[at : at + 2048] for at in range(0, FAT_DATA, 2048))
    assert a2.new_bytes // (4 * SECTOR) == 2 + tables


@pytest.mark.parametrize("block_bytes", [None, 512, 65536, MIB])
def test_free_space_is_not_read_and_restores_as_zeros(store, block_bytes):
    dirty, clean = fat12(FILES)
    report = backup_disk(store, dirty, block_bytes=block_bytes)
    allocated = FAT_DATA + sum(-(-len(data) // SECTOR) * SECTOR for data in FILES.values())
    assert report.regions == [sw.DiskRegion(0, 0, FAT_BYTES, "fat12", FAT_BYTES - allocated, "")]
    assert (report.read_bytes, report.free_bytes) == (allocated, FAT_BYTES - allocated)
    store.restore("disk.img", "restored.img")
    assert Path("restored.img").read_bytes() == clean


def test_the_command_says_what_restores_as_zeros_and_exact_keeps_it(store):
    dirty, clean = fat12(FILES)
    Path("disk.img").write_bytes(dirty)
    assert "restores as zeros" in run("backup", "store", "--image", "disk.img").stdout
    assert store.cat("latest") == clean
    report = run_json("backup", "store", "--image", "--exact", "disk.img")
    assert (report["free_bytes"], report["regions"]) == (0, [])
    assert store.cat(report["snapshot"]) == dirty


def partitioned(first, second, third):
    """A primary partition at the old, unaligned sector 63, and two logical ones. The gaps are not
    empty."""
    disk = bytearray(noise(8000 * SECTOR + 100, seed=7))
    for sector, content in {
        0: mbr((0x01, 63, 2048), (0x05, 3000, 4500)),
        63: first,
        3000: mbr((0x82, 8, 1024), (0x05, 2000, 2500)),
        3008: second,
        5000: mbr((0x83, 1, 2048)),
        5001: third,
    }.items():
        disk[sector * SECTOR : sector * SECTOR + len(content)] = content
    return disk


def test_each_partition_is_looked_into_and_all_else_is_kept(store):
    dirty, clean = fat12(FILES)
    area = swap(1024 * SECTOR)
    Path("disk.img").write_bytes(partitioned(dirty, area, b""))
    done = run("backup", "store", "--image", "disk.img")
    assert "note: partition 6 (unknown, 1.0 MB) is stored whole" in done.stderr
    assert store.cat("latest") == partitioned(clean, area, b"")
    found = [(r.partition, r.offset, r.content) for r in store.backup_image("disk.img").regions]
    assert found == [(1, 63 * 512, "fat12"), (5, 3008 * 512, "swap"), (6, 5001 * 512, "unknown")]


def fat_with(*edits):
    return edited(fat12(FILES)[0], *edits)


def table_with(*edits):
    return edited(partitioned(fat12(FILES)[0], b"", b""), *edits)


UNSAFE_DISKS = {
    "no file system that is known": lambda: noise(70_001),
    "not cleanly unmounted": lambda: fat_with((37, b"\1")),
    "copies of its table differ": lambda: fat_with((SECTOR + 30, bytes(3))),
    "chain is broken": lambda: fat_with((SECTOR + 30, bytes(3)), (7 * SECTOR + 30, bytes(3))),
    "chain is too short": lambda: fat_with((13 * SECTOR + 31, b"\1")),
    "larger than the space": lambda: fat_with()[:-SECTOR],
    "both fat12 and btrfs": lambda: fat_with((65600, b"_BHRfS_M")),
    "both fat12 and bitlocker": lambda: fat_with((424, bytes.fromhex("3bd66749292ed84a"))),
    "both swap and jfs": lambda: swap(MIB)[:32768] + b"JFS1".ljust(MIB, b"x"),
    "hibernating": lambda: swap(MIB, b"S1SUSPEND"),
    "partitions overlap": lambda: table_with((0, mbr((1, 63, 2048), (0x83, 2000, 500)))),
    "past the disk's end": lambda: table_with((0, mbr((1, 63, 2048), (0x83, 7000, 5000)))),
    "has no end": lambda: table_with((5000 * SECTOR, mbr((0x05, 2000, 2500)))),
    "GPT has no header": lambda: table_with((0, mbr((0xEE, 1, 62), (1, 63, 2048)))),
    "also looks like iso9660": lambda: table_with((32769, b"CD001")),
}


@pytest.mark.parametrize("note", UNSAFE_DISKS)
def test_in_any_doubt_every_byte_is_kept(store, note):
    disk = UNSAFE_DISKS[note]()
    report = backup_disk(store, disk)
    assert note in report.regions[0].note
    assert store.cat(report) == disk


@pytest.mark.parametrize("size_bytes", [0, 1, 511, 4096, 4097])
def test_a_disk_of_any_size(store, size_bytes):
    assert store.cat(backup_disk(store, noise(size_bytes))) == noise(size_bytes)
    store.deploy("latest", "target")
    assert Path("target").read_bytes() == noise(size_bytes)


def test_a_huge_sparse_disk_costs_only_its_data(store):
    Path("disk.img").touch()
    os.truncate("disk.img", 100 << 30)
    write_at("disk.img", 50 << 30, noise(MIB))
    assert store.backup_image("disk.img").read_bytes < 4 * MIB
    assert store.deploy("latest", "target").targets[0].written_bytes == MIB
    with open("target", "rb") as target:
        assert os.pread(target.fileno(), MIB + 1, 50 << 30) == noise(MIB) + b"\0"
        assert target.seek(0, os.SEEK_END) == 100 << 30


@pytest.mark.parametrize(
    ("name", "magic"),
    [
        ("qcow2", b"QFI\xfb"),
        ("VMDK", b"KDMV"),
        ("VMDK", b"# Disk DescriptorFile"),
        ("VHDX", b"vhdxfile"),
    ],
)
def test_a_virtual_disk_that_is_not_raw_is_recognised(store, name, magic):
    with pytest.raises(sw.Error, match=f"(?s)is a {name} file.*qemu-img convert -O raw disk.img"):
        backup_disk(store, magic + noise(5000))
    assert not store.snapshots()


def test_a_disk_that_changes_while_it_is_read_gets_a_warning():
    class TouchingDevice(sw.DirectoryDevice):
        def list(self, folder):
            if os.path.exists("disk.img"):
                os.utime("disk.img", ns=(0, random.getrandbits(40)))
            return super().list(folder)

    with sw.Store.create("store", ["one"], open_device=TouchingDevice) as store:
        assert "changed while it was read" in backup_disk(store, noise(5000)).problems[0].message


def test_an_image_has_the_path_and_the_name_that_were_typed(store, scratch):
    write_tree("releases/7", {"build-7.raw": noise(5000)})
    os.symlink("releases/7", "current")
    os.symlink("build-7.raw", "current/system.img")
    report = store.backup_image("./current/system.img")
    assert (report.name, list(report.paths)) == ("system.img", [f"{scratch}/current/system.img"])


def test_an_image_outlives_gc_and_copy(store):
    dirty, _ = fat12(FILES)
    old = backup_disk(store, noise(100_000, 5))
    backup_disk(store, dirty)
    store.forget(old)
    store.gc(max_unused=0, grace_seconds=0)
    with sw.Store.create("other") as other:
        store.copy_to(other)
        Path("target").write_bytes(b"\xaa" * FAT_BYTES)
        other.deploy("latest", "target", overwrite=True)
    assert Path("target").read_bytes() == fat12(FILES, free=b"\xaa")[0]


def test_only_the_changed_ranges_are_read(store):
    disk = bytearray(noise(MIB))
    parent = backup_disk(store, disk)
    edited(disk, (5000, b"new"), (40960, bytes(8192)))
    unlisted = edited(bytearray(disk), (900_000, b"not in the list"))
    report = backup_disk(
        store, unlisted, parent=parent, changed=[(40960, 8192), (5000, 3), (5001, 0)]
    )
    assert report.read_bytes == 3 * 4096
    assert store.cat(report) == disk


def test_what_was_allocated_or_freed_is_seen_though_it_was_not_written(store):
    before, _ = fat12(FILES)
    parent = backup_disk(store, before)
    undeleted = bytes(before[FAT_DATA + 1001 * SECTOR :][: 9 * SECTOR])
    after, clean = fat12({3: FILES[3][: 100 * SECTOR], 1001: undeleted})
    report = backup_disk(store, after, parent=parent, changed=[(0, FAT_DATA)])
    assert store.cat(report) == clean
    assert report.read_bytes < FAT_DATA + 3 * 4096


def test_a_chain_of_changes_and_resizes_equals_full_backups(store):
    chance = random.Random(3)
    disk = bytearray(noise(100_000))
    parent = backup_disk(store, disk, block_bytes=1024)
    for _ in range(12):
        size = chance.choice([len(disk), 65536, chance.randrange(50_000, 150_000)])
        disk = (disk + chance.randbytes(size))[:size]
        edits = [(chance.randrange(size - 5000), chance.choice([noise, bytes])(5000)) for _ in "ab"]
        ranges = [(offset, len(data)) for offset, data in edits]
        parent = backup_disk(store, edited(disk, *edits), parent=parent, changed=ranges)
        assert store.cat(parent) == disk
    assert store.backup_image("disk.img", block_bytes=1024).new_bytes == 0


def test_a_block_that_the_store_holds_unsafely_is_read_again(store):
    parent = backup_disk(store, noise(MIB))
    for shard in shards("disk0"):
        shard.unlink()
    assert store.backup_image("disk.img", parent=parent, changed=[]).read_bytes == MIB
    remove_tree("store/cache")
    with offline("disk1", "disk2"):
        assert store.cat("latest") == noise(MIB)


@pytest.mark.parametrize(
    "listing",
    [
        b"# since Monday\n\n4096 10\n0x10000\t0X1000  # the table\n",
        codecs.BOM_UTF8 + b"Offset,Length\r\n04096, 10,\r\n,\r\n65536,4096",
        '[{"offset": 4096, "length": 10}, {"start": 65536, "length": 4096}]'.encode("utf-16"),
    ],
)
def test_the_list_of_changes_may_come_in_several_forms(store, listing):
    backup_disk(store, noise(100_000))
    Path("changes").write_bytes(listing)
    words = ["--image", "disk.img", "--parent", "latest", "--changed", "changes"]
    assert run_json("backup", "store", *words)["read_bytes"] == 8192


@pytest.mark.parametrize(
    ("words", "listing", "cause"),
    [
        (["--parent", "disk.img", "--changed", "-"], "0 1\n4096-8192\n", "line 2"),
        (["--parent", "disk.img", "--changed", "-"], '[{"offset": 1}]', "is missing"),
        (["--parent", "disk.img", "--changed", "-"], "#REF!,512", "line 1"),
        (["--parent", "disk.img"], "", "must come together"),
        (["disk.img"], "", "one file or block device"),
    ],
)
def test_wrong_usage_is_named(store, words, listing, cause):
    backup_disk(store, noise(10_000))
    done = run("backup", "store", "--image", "disk.img", *words, input=listing, status=2)
    assert cause in done.stderr


def test_bad_arguments_are_named_and_make_no_snapshot(store):
    image = backup_disk(store, noise(10_000))
    plain = store.backup("disk.img")
    for cause, options in {
        "is not within disk.img": {"parent": image, "changed": [(9_999, 2)]},
        "pairs of": {"parent": image, "changed": [1, 2]},
        "not taken as an image": {"parent": plain, "changed": []},
        "that of the parent": {"parent": image, "changed": [], "block_bytes": 512},
        "cannot use a parent": {"parent": image, "changed": [], "compare_by_value": True},
        "power of two": {"block_bytes": 12288},
        "no files can be left out": {"exclude": "*.o"},
    }.items():
        with pytest.raises(sw.InvalidArgument, match=cause):
            store.backup_image("disk.img", **options)
    with pytest.raises(sw.InvalidArgument, match="not a disk"):
        store.backup_image("disk0")
    with pytest.raises(sw.NotFound):
        store.backup_image("absent")
    assert len(store.snapshots()) == 2


def fat_of_4085_clusters():
    boot = struct.pack("<3s8xHBHBHHBH", b"\xeb\x3c\x90", 512, 1, 1, 2, 304, 52 + 4085, 0xF8, 16)
    return boot.ljust(510, b"\0") + b"\x55\xaa" + noise(4136 * 512)


@pytest.mark.parametrize(
    ("disk", "note"),
    [
        (fat_of_4085_clusters, "systems disagree on whether one of its size is FAT12 or FAT16"),
        (lambda: b"XFSB" + noise(8188), "its free space cannot be found"),
    ],
)
def test_a_file_system_whose_free_space_is_in_doubt_is_stored_whole(store, disk, note):
    (region,) = backup_disk(store, disk()).regions
    assert (region.note, region.free_bytes) == (note, 0)
    assert store.cat("latest") == disk()


def test_the_parent_is_never_another_disks_image_unless_its_id_says_so(store):
    disks = {name: noise(100_000, seed) for seed, name in enumerate(["a.img", "b.img", "c.img"])}
    for name, content in disks.items():
        Path(name).write_bytes(content)
    store.backup_image("a.img")
    store.backup_image("b.img")
    known = store.backup_image("a.img", parent="latest", changed=[])
    unknown = store.backup_image("c.img", parent="latest", changed=[])
    assert (known.read_bytes, store.cat(known)) == (0, disks["a.img"])
    assert store.cat(unknown) == disks["c.img"]
