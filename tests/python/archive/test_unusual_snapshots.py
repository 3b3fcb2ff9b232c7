"""Tests the limits of depth, and snapshots, records and tar streams that no ordinary tool makes."""

import errno
import io
import os
import resource
import subprocess
import tarfile
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import plant_record
from support.files import MIB, contents, write_tree
from support.forgery import FILE, FOLDER, HOLE, PAGE, Extent, Forger, entry, node
from support.private_reader import length_prefixed
from support.stores import DEVICES, collect_garbage, reopened
from support.tars import member, tar_of

pytestmark = pytest.mark.plain_only

NOTHING = Extent(HOLE, 0)


def test_a_rewrite_follows_folders_no_deeper_than_a_restore(store):
    forger, content = Forger(), NOTHING
    for _ in range(1030):
        content = forger.folder(b"d", FOLDER, content)
    forger.snapshot(FOLDER, content)
    before = store.snapshots()
    with pytest.raises(sw.FormatError, match="nested too deeply"):
        store.rewrite(exclude="secret")
    assert store.snapshots() == before


@pytest.mark.full
def test_a_restore_deletes_no_folder_that_is_too_deep_to_search(store):
    store.backup(write_tree("source", {"file": b"data"}))
    store.restore("latest", "out")
    subprocess.run(["mkdir", "-p", "out" + "/d" * 1030], check=True)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    try:
        with pytest.raises(sw.Error, match="nested too deeply"):
            store.restore("latest", "out", overwrite=True, delete=True)
        assert os.path.isdir("out" + "/d" * 1030)
        assert Path("out/file").read_bytes() == b"data"
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        subprocess.run(["rm", "-rf", "out"], check=True)


def test_a_file_that_is_called_dot_dot_is_not_restored_above_the_target(store):
    forger = Forger()
    top = entry(b"..", FILE, forger.data(b"data"))
    forger.root(
        node(b"S", length_prefixed(b"forged"), 0, 0, length_prefixed(b""), 0, 0, 1, 0, *top)
    )
    with pytest.raises(sw.InvalidArgument, match="no name of its own"):
        store.restore("forged", "out/")
    store.restore("forged", "named")
    assert Path("named").read_bytes() == b"data"


def test_a_pause_that_ends_before_it_begins_is_refused(store):
    no_image, taken, pause = (0, NOTHING), (0, 0, 0), (1, 20, 0, 10, 0)
    Forger().snapshot(FILE, NOTHING, *no_image, *taken, *pause)
    with pytest.raises(sw.FormatError, match="its pause is no stretch of time"):
        store.snapshots()


def test_gc_deletes_nothing_on_the_word_of_a_checkpoint_with_no_epoch(store, saved):
    records = contents("disk0/catalog").values()
    store_id = next(record[5:21] for record in records if record.startswith(b"SWRT\2"))
    plant_record(b"SWCP\2" + store_id + b"\0", DEVICES)
    before = contents(*DEVICES)
    with pytest.raises(sw.Error, match="checkpoint: it has no epoch"):
        collect_garbage(reopened())
    assert contents(*DEVICES) == before


def test_a_copy_into_an_encrypted_store_takes_no_snapshot_that_has_lost_a_folder(store):
    Forger().snapshot(FOLDER, Extent(PAGE, 1, bytes(32)))
    other = sw.Store.create("other", ["far"], "mirror:2", password="secret", key_cost=1)
    with pytest.raises(sw.Unrecoverable, match="chunks cannot be read"):
        store.copy_to(other)
    assert other.snapshots() == []


def test_a_tar_stream_whose_source_fails_in_a_file_makes_no_snapshot(store):
    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell() >= MIB:
                raise OSError(errno.EIO, "the tape broke")
            return super().read(min(size, MIB))

    with pytest.raises(OSError, match="the tape broke"):
        store.backup_tar(Failing(tar_of(member("large", bytes(3 * MIB)))))
    assert store.snapshots() == []


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ({"content": b"other", "linkname": "a", "pax_headers": {"size": "5"}}, "data of its own"),
        ({}, "is of no known type"),
    ],
)
def test_a_hard_link_with_data_or_with_no_target_is_refused(store, link, words):
    stream = tar_of("a", member("b", type=tarfile.LNKTYPE, **link))
    with pytest.raises(sw.FormatError, match=f"b.* {words}"):
        store.backup_tar(io.BytesIO(stream))
    assert store.snapshots() == []
