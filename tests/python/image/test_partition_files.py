"""Files out of images that are built byte by byte: the commands, and hostile file systems."""

import os
import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.disks import FAT_BYTES, FAT_DATA, SECTOR, backup_disk, edited, fat12, mbr, swap
from support.files import noise
from support.in_process import invoke_json

FILES = {"F0000000.BIN": noise(3000), "F0000001.BIN": noise(700, 1)}
ROOT = 13 * SECTOR  # The entries of the root folder.


def fat():
    return fat12(dict(zip((0, 20), FILES.values(), strict=True)))[1]


def entry(name, cluster, attributes=0, size=0):
    return struct.pack("<11sB14xHI", name.ljust(11), attributes, cluster, size)


def with_long_name(name, short):
    """The entry `short`, after one that gives it a name of up to 13 characters."""
    checksum = 0
    for byte in short[:11]:
        checksum = ((checksum << 7 | checksum >> 1) + byte) & 255
    text = (name + "\0").encode("utf-16-le", "surrogatepass").ljust(26, b"\xff")
    return struct.pack("<B10sBxB12s2x4s", 0x41, text, 15, checksum, text[10:], text[22:]) + short


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_the_commands_reach_into_a_partition(store):
    table = mbr((0x82, 1, 128), (0x01, 129, FAT_BYTES // SECTOR))
    backup_disk(store, table + swap(128 * SECTOR) + fat())
    found = invoke_json("partitions store latest")
    assert [(p["number"], p["offset"], p["content"], p["readable"]) for p in found] == [
        (1, SECTOR, "swap", False),
        (2, 129 * SECTOR, "fat12", True),
    ]
    listed = invoke_json("ls store latest --partition 2")
    assert {e["path"]: e["size_bytes"] for e in listed} == {n: len(d) for n, d in FILES.items()}
    done = run("cat", "store", "latest", "/f0000001.bin", "--partition", 2, text=False)
    assert done.stdout == FILES["F0000001.BIN"]
    assert invoke_json("restore store latest out --partition 2")["written"] == 2
    assert files_in("out") == FILES

    with pytest.raises(sw.NotFound, match="no partition 0. It has 1, 2"):
        store.ls("latest", partition=0)
    with pytest.raises(sw.FormatError, match="partition 1 .* content is swap"):
        store.ls("latest", partition=1)
    with pytest.raises(sw.NotFound, match="partition 2 .* nothing at absent"):
        store.cat("latest", "absent", partition=2)
    with pytest.raises(sw.InvalidArgument, match="not a regular file"):
        store.cat("latest", partition=2)


def test_a_snapshot_of_a_folder_has_no_partitions(store, saved):
    with pytest.raises(sw.InvalidArgument, match="not a disk image"):
        store.partitions("latest")


def test_the_options_of_restore_apply(store):
    backup_disk(store, fat())
    store.restore("latest", "out/", path="F0000000.BIN", partition=0)
    Path("out/F0000001.BIN").write_bytes(bytes(700))
    Path("out/extra").touch()
    options = {"partition": 0, "overwrite": True, "delete": True}
    plan = store.restore("latest", "out", dry_run=True, **options)
    assert [(action.kind, action.path) for action in plan.actions] == [
        ("replace", "out/F0000001.BIN"),
        ("delete", "out/extra"),
    ]
    assert store.restore("latest", "out", **options).unchanged == 1
    assert files_in("out") == FILES


def test_a_file_system_that_was_in_use_is_read_with_a_warning(store):
    backup_disk(store, edited(fat(), (37, b"\1")))
    with pytest.warns(RuntimeWarning, match="not cleanly unmounted"):
        assert store.cat("latest", "F0000000.BIN", partition=0) == FILES["F0000000.BIN"]
    done = run("ls", "store", "latest", "--partition", 0, status=3)
    assert "warning: partition 0" in done.stderr and done.stdout.split() == list(FILES)


FOLDER = 0x10
CLUSTER_40_ENDS = (SECTOR + 60, b"\xff\x0f")
CLUSTER_40_LOOPS = (SECTOR + 60, b"\x28\x00")
AT_40 = FAT_DATA + 38 * SECTOR
HOSTILE = {
    "slash": ("such a name", with_long_name("../escape", entry(b"A", 2, size=9))),
    "short slash": ("such a name", entry(b"../B", 2, size=9)),
    "dots": ("such a name", with_long_name("..", entry(b"A", 40, FOLDER)), CLUSTER_40_ENDS),
    "no text": ("such a name", with_long_name("\ud800x", entry(b"A", 2, size=9))),
    "twice": ("one name", entry(b"F0000000BIN", 22, size=9)),
    "root in itself": ("inside itself", entry(b"A", 0, FOLDER)),
    "folder in itself": (
        "inside itself",
        entry(b"A", 40, FOLDER),
        CLUSTER_40_ENDS,
        (AT_40, entry(b"B", 40, FOLDER)),
    ),
    "endless folder": ("loop", entry(b"A", 40, FOLDER), CLUSTER_40_LOOPS, (AT_40, b"\xe5" * 512)),
    "endless file": ("loop", entry(b"A", 40, size=2000), CLUSTER_40_LOOPS),
    "short chain": ("chain is broken", entry(b"A", 40, size=2000), CLUSTER_40_ENDS),
    "outside": ("chain is broken", entry(b"A", 4000, size=9)),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_entry_is_an_error_and_the_rest_is_restored(store, case):
    cause, entries, *edits = HOSTILE[case]
    backup_disk(store, edited(fat(), (ROOT + 64, entries), *edits))
    with pytest.raises(sw.Error, match=f"except for 1 .*\n.*{cause}") as caught:
        store.restore("latest", "parent/out", partition=0)
    assert not isinstance(caught.value, sw.Unrecoverable)
    assert os.listdir("parent") == ["out"] and files_in("parent/out") == FILES
    with pytest.raises(sw.FormatError, match=cause):
        for found in store.ls("latest", recursive=True, partition=0):
            if found.type == "file":
                store.cat("latest", found.path, partition=0)
