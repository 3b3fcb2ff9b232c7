"""Tests that a base is as safe as new data, and what happens when one is lost all the same."""

import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import arena_bytes, corrupt_beyond_repair, largest_arena, rewrite_arena
from support.edits import versions
from support.files import flip_bit, noise, wait_for_mtime_tick, write_tree
from support.mappings import everything_in, largest, name_of
from support.stores import DEVICES, collect_garbage, offline, reopened, used_bytes

OLD, NEW, NEWER = versions(3)


def back_up(store, data):
    write_tree("source", {"file": data})
    wait_for_mtime_tick()
    return store.backup("source").id


@pytest.fixture
def bases(store):
    """Leaves one snapshot, whose "file" is deltas, and returns the shard files of their bases."""
    first = back_up(store, OLD)
    shards = largest_arena()
    write_tree("source", {"other": noise(5000, 9)})
    back_up(store, NEW)
    assert used_bytes() < 1.5 * 1.3 * len(OLD)
    store.forget(first)
    return shards


def delete(shards):
    for path in shards:
        path.unlink()


def assert_survives_two_lost_devices(data):
    for pair in zip(DEVICES[::2], DEVICES[1::2], strict=True):
        with offline(*pair):
            assert reopened().cat("latest", "file") == data


def test_no_delta_is_made_against_an_arena_that_lacks_a_shard(store):
    back_up(store, OLD)
    largest_arena()[5].unlink()
    back_up(store, NEW)
    assert_survives_two_lost_devices(NEW)


def test_no_delta_is_made_against_an_arena_with_a_weaker_code():
    store = sw.Store.create("store", DEVICES, "rs:5+1")
    back_up(store, OLD)

    class Unwritable(sw.DirectoryDevice):
        def put(self, name, data):
            if name.startswith("arenas"):
                raise KeyboardInterrupt
            super().put(name, data)

    # The recode stops when new data gets the new code, and old data still has the old one.
    with pytest.raises(KeyboardInterrupt):
        sw.Store.open("store", open_device=Unwritable).recode("rs:4+2")
    back_up(reopened(), NEW)
    assert_survives_two_lost_devices(NEW)


@pytest.mark.plain_only
def test_no_delta_is_made_against_a_base_that_does_not_match_its_name(store):
    back_up(store, OLD)
    shards = largest_arena()
    right = arena_bytes(shards)
    at = right.index(OLD[150_000:150_100])
    rewrite_arena(shards, right[:at] + bytes(100) + right[at + 100 :])
    newer = NEW[:150_000] + bytes(100) + NEW[150_100:]
    back_up(store := reopened(), newer)
    assert store.warnings()
    rewrite_arena(shards, right)
    assert reopened().cat("latest", "file") == newer


def test_no_delta_is_made_against_a_base_with_rot_that_no_scrub_has_found(store):
    back_up(store, OLD)
    flip_bit(largest_arena()[5])  # Reading the bases does not touch this parity.
    back_up(reopened(), NEW)
    assert_survives_two_lost_devices(NEW)


@pytest.mark.parametrize("forgets_files", [False, True], ids=["unread", "read"])
def test_a_delta_is_not_reused_once_its_base_lacks_a_shard(store, bases, forgets_files):
    bases[5].unlink()
    if forgets_files:
        shutil.rmtree("store/cache")
    reopened().backup("source")
    assert_survives_two_lost_devices(NEW)


def test_recode_gives_the_bases_the_new_code_too(store, bases):
    store.recode("rs:3+3")
    with offline(*DEVICES[:3]):
        assert reopened().cat("latest", "file") == NEW


@pytest.mark.parametrize("lose", [delete, corrupt_beyond_repair])
def test_a_lost_base_is_reported_as_the_files_it_costs_and_a_backup_heals_them(store, bases, lose):
    snapshot = store.snapshot("latest").id
    lose(bases)
    store = reopened()
    report = store.scrub()
    assert report.data_lost
    assert [(loss.path, loss.snapshots) for loss in report.losses] == [("file", [snapshot])]
    with pytest.raises(sw.Unrecoverable, match="except for 1 file or folder:\nback/file:"):
        store.restore(snapshot, "back")
    assert Path("back/other").read_bytes() == noise(5000, 9)

    store.backup("source")

    assert reopened().cat(snapshot, "file") == NEW
    assert store.scrub().losses == []
    collect_garbage(store)
    assert store.scrub().damage == []
    assert_survives_two_lost_devices(NEW)


@pytest.mark.parametrize("lose", [delete, corrupt_beyond_repair])
def test_gc_and_copy_stop_at_a_lost_base(store, bases, lose):
    lose(bases)
    other = sw.Store.create("other", ["far0", "far1"], "mirror:2")
    with pytest.raises(sw.Unrecoverable, match="source"):
        reopened().copy_to(other)
    assert other.snapshots() == []
    with pytest.raises(sw.Unrecoverable, match="gc stops"):
        collect_garbage(reopened())


@pytest.mark.parametrize("has_cache", [True, False], ids=["cache", "no cache"])
def test_backing_up_the_old_version_again_heals_the_deltas_of_it(store, bases, has_cache):
    snapshot = store.snapshot("latest").id
    delete(bases)
    if not has_cache:
        shutil.rmtree("store/cache")
    # This version is stored whole, so the old one could now become a delta itself.
    newer = back_up(reopened(), NEWER)
    old = back_up(reopened(), OLD)
    assert reopened().cat(snapshot, "file") == NEW
    store.forget([old, newer])
    collect_garbage(store)
    assert reopened().cat(snapshot, "file") == NEW
    assert store.scrub().damage == []


def backing_of_deltas():
    """A mapping that keeps NEW as deltas of OLD, which has been released."""
    items = {}
    with sw.ChunkStore(items) as content:
        for data in (OLD, NEW):
            content.put(data)
            content.flush()
        content.release(name_of(OLD))
    return items


@pytest.mark.plain_only
def test_a_chunk_store_reports_a_lost_base_and_a_put_heals_it():
    items = backing_of_deltas()
    del items[largest(items)]
    with sw.ChunkStore(items) as content:
        with pytest.raises(sw.Unrecoverable):
            content.get(name_of(NEW))
        with pytest.raises(sw.Unrecoverable, match="gc deleted nothing"):
            content.gc()
        content.put(NEW)
        content.gc()
    assert everything_in(items) == {name_of(NEW): NEW}


@pytest.mark.plain_only
def test_a_chunk_store_keeps_a_delta_readable_if_the_whole_copy_of_it_has_rotted():
    items = backing_of_deltas()
    # The other store's arena stands for one that an interrupted gc has left.
    other = {}
    with sw.ChunkStore(other) as content:
        content.put(NEW)
    rotten = bytearray(other[largest(other)])
    rotten[len(rotten) // 2] ^= 1
    items[largest(other)] = bytes(rotten)
    with sw.ChunkStore(items) as content:
        content.gc()
    assert everything_in(items) == {name_of(NEW): NEW}
