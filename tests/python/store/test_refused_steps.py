"""Tests commands of which a device or the system refuses one step."""

import errno
import os

import pytest

import shardwell as sw
from support.failing_calls import while_failing
from support.files import MIB, describe, flipped, noise, sample_tree, write_tree
from support.memory_pool import MemoryPool
from support.stores import DEVICES, collect_garbage, restored

pytestmark = pytest.mark.plain_only


def test_an_upgrade_without_room_keeps_the_old_arenas_and_is_finished_later():
    devices = [f"{device},capacity=600kB" for device in DEVICES]
    store = sw.Store.create("store", devices, deltas=False)
    store.backup(sample_tree())
    with pytest.raises(sw.IoError, match="no room to rewrite 1 old arenas") as caught:
        store.upgrade(deltas=True)
    assert caught.value.errno == errno.ENOSPC
    assert store.status().format.deltas
    assert restored(store) == describe("source")
    for number in range(len(DEVICES)):
        store.set_device(number, "capacity=10MB")
    assert store.upgrade().arenas_rewritten == 1
    assert restored(store) == describe("source")


def test_a_large_file_on_a_bad_disk_is_named_and_is_read_again_by_the_next_backup():
    store, large = MemoryPool().store, noise(3 * MIB)
    write_tree("source", {"large": large})
    with pytest.raises(sw.IoError, match="cannot read .*large: Input/output error"):
        while_failing("pread64", errno.EIO, lambda: store.backup("source/large"))
    assert store.snapshots() == []
    (problem,) = while_failing("pread64", errno.EIO, lambda: store.backup("source")).problems
    assert problem.message.endswith("large: Input/output error")
    assert list(store.ls("latest")) == []
    assert store.cat(store.backup("source"), "large") == large


def test_gc_deletes_nothing_from_a_device_whose_folders_it_cannot_sweep():
    def sweep(folder):
        if folder == "catalog":
            raise PermissionError(errno.EACCES, "it is not ours")

    pool = MemoryPool()
    pool.fill(1)
    pool[2].sweep = sweep
    with pytest.raises(sw.IoError, match="disk://2.* it is not ours"):
        collect_garbage(pool.store)
    pool.assert_readable()


def test_a_damaged_label_with_no_copy_is_written_again():
    pool = MemoryPool()
    pool.fill(1)
    labels = {name: data for name, data in pool[0].objects.items() if name.startswith("label")}
    for name in labels:
        del pool[0].objects[name]
    pool[0].objects["label"] = flipped(labels["label"], 10, 20, 30, 40)
    assert all(damage.repaired for damage in pool.open().scrub(repair=True).damage)
    assert labels.items() <= pool[0].objects.items()
    pool.assert_readable(without=[1, 2])


def test_a_record_that_may_not_be_read_is_not_taken_for_a_damaged_one():
    pool = MemoryPool()
    other = pool.attach("other", *range(6))
    pool.fill(1, store=other)
    new = [name for name, data in pool[0].objects.items() if data.startswith(b"SWRT")]
    pool.inject_error("get", new[0], PermissionError(errno.EACCES, "it is not ours"))
    before = pool.save()
    with pytest.raises(sw.Error, match="it is not ours"):
        collect_garbage(pool.store)
    assert pool.save() == before
    pool.clear_hook()
    pool.assert_readable()


def test_a_relative_path_is_refused_if_the_working_folder_is_gone(store, scratch):
    os.mkdir("gone")
    os.chdir("gone")
    os.rmdir(scratch / "gone")
    with pytest.raises(sw.IoError, match="cannot find the working folder"):
        store.backup("..")
    with pytest.raises(sw.IoError, match="the working folder, to which chunks is relative"):
        sw.ChunkStore("chunks")
    assert store.snapshots() == []


def test_a_backup_whose_paths_are_all_excluded_makes_no_snapshot(store):
    write_tree("source", {"a": b"", "b": b""})
    with pytest.raises(sw.InvalidArgument, match="each path to back up is also excluded"):
        store.backup(["source/a", "source/b"], exclude=["source/a", "source/b"])
    assert store.snapshots() == []
