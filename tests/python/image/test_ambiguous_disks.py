"""Files out of disks whose tables, signatures or depth leave doubt about what they hold."""

import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.disks import FAT_DATA, SECTOR, backup_disk, edited, fat12, mbr, run_tool
from support.files import MIB, noise, write_at, write_sparse

pytestmark = pytest.mark.plain_only

CONTENT = noise(3000)
EXT_MAGIC = (1024 + 56, b"\x53\xef")
TABLE_PAST_THE_END = mbr((0x83, 1, 1 << 30))


def fat():
    return fat12({0: CONTENT})[1]


def test_boot_code_that_resembles_a_bad_table_does_not_hide_a_file_system(store):
    backup_disk(store, edited(fat(), (446, TABLE_PAST_THE_END[446:])))
    assert store.cat("latest", "F0000000.BIN", partition=0) == CONTENT


def test_a_bad_table_is_named_and_its_disk_is_kept_whole(store):
    disk = TABLE_PAST_THE_END + noise(127 * SECTOR)
    backup_disk(store, disk)
    with pytest.raises(sw.FormatError, match="past"):
        store.partitions("latest")
    assert store.cat("latest") == disk


def test_neither_of_two_file_systems_in_one_place_is_read(store):
    disk = edited(fat(), EXT_MAGIC)
    backup_disk(store, disk)
    with pytest.raises(sw.FormatError, match="looks like both ext2 and fat12"):
        store.ls("latest", partition=0)
    assert store.cat("latest") == disk


def test_an_ext_with_an_unknown_feature_is_kept_whole_and_is_not_read(store):
    disk = edited(bytearray(1024) + bytes(1024) + noise(62 * 1024), EXT_MAGIC, (1024 + 99, b"\x40"))
    backup_disk(store, disk)
    with pytest.raises(sw.FormatError, match="feature"):
        store.ls("latest", partition=0)
    assert store.cat("latest") == disk


def test_a_name_that_is_not_text_is_in_no_fat(store):
    backup_disk(store, fat())
    with pytest.raises(sw.NotFound, match="nothing at"):
        store.cat("latest", "\udcff", partition=0)


def test_a_listing_follows_folders_1024_deep_and_no_further(store):
    disk, clusters = fat12({})[1], range(2, 1032)
    table = int.from_bytes(disk[SECTOR : 7 * SECTOR], "little")
    place = 13 * SECTOR
    for cluster in clusters:
        table |= 0xFFF << 12 * cluster
        struct.pack_into("<11sB14xH", disk, place, b"D".ljust(11), 0x10, cluster)
        place = FAT_DATA + (cluster - 2) * SECTOR
    backup_disk(store, edited(disk, (SECTOR, table.to_bytes(6 * SECTOR, "little") * 2)))
    with pytest.raises(sw.FormatError, match="nested too deeply"):
        list(store.ls("latest", recursive=True, partition=0))


@pytest.mark.full
def test_an_unknown_compression_of_ntfs_is_not_read_as_plain_data(store):
    write_sparse("disk.img", 8 * MIB)
    run_tool("mkntfs", "-FQq", "disk.img")
    Path("file").write_bytes(noise(12_345))
    run_tool("ntfscp", "disk.img", "file", "file")
    sizes = Path("disk.img").read_bytes().index(struct.pack("<QQ", 12_345, 12_345))
    write_at("disk.img", sizes - 48 + 12, b"\2")  # The flags of its data attribute.
    store.backup_image("disk.img")
    with pytest.raises(sw.FormatError, match="compressed in a way that is not supported"):
        store.cat("latest", "file", partition=0)
