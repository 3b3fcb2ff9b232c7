"""Tests a volume whose devices fail, or that races gc, at a chosen step of an operation."""

import errno

import pytest

import shardwell as sw
from support.memory_pool import MemoryPool
from support.stores import is_healthy

pytestmark = pytest.mark.plain_only


@pytest.fixture
def pool():
    made = MemoryPool()
    made.fill(2)
    return made


@pytest.fixture
def volume(pool):
    made = pool.store.volume("v", window=0)
    made.write("file", b"first")
    return made


def test_a_volume_keeps_up_though_no_device_answers_for_a_single_entry(pool, volume):
    pool.open().volume("v").write("file", b"later")
    pool.inject_error("size", "journal/", disks=[pool[0]])
    assert volume.read("file") == b"later"


def test_a_volume_is_read_only_with_no_redundancy_left(pool, volume):
    pool[4].offline = pool[5].offline = True
    again = pool.open().volume("v")
    with pytest.raises(sw.Error, match="read-only while a write would not survive"):
        again.write("file", b"later")
    assert again.read("file") == b"first"


def test_a_write_ends_though_the_leader_takes_no_entry(pool, volume):
    pool[0].create = lambda name, data: False
    with pytest.raises(sw.Error, match="takes no new entry"):
        volume.write("file", b"later")
    assert volume.read("file") == b"first"


def test_a_write_that_has_expired_before_it_returns_does_not_claim_success(pool, volume):
    def interfere():
        store = pool.open()
        store.volume("v").write("file", b"other")
        store.volume("v").write("file", b"last.")
        store.gc()

    pool.before_write(5, interfere)
    with pytest.raises(sw.Error, match="no longer shows whether it was made"):
        volume.write("file", b"later")
    assert volume.read("file") == b"last."


def test_a_write_succeeds_though_the_packing_after_it_fails(pool, volume):
    before = pool[0].shards
    pool.inject_error("put", "arenas/", OSError(errno.ENOSPC, "it is full"))
    for _ in range(4):
        volume.write("file", bytes(8 << 20), 5)
    assert pool[0].shards == before
    assert pool.open().volume("v").read("file", size_bytes=6) == b"first\0"


def test_gc_stops_if_a_device_fails_as_versions_expire(pool, volume):
    pool.inject_error("put", "journal/")
    with pytest.raises(sw.IoError, match="it is refused"):
        pool.store.gc()
    pool.clear_hook()
    assert pool.store.gc().versions_dropped == 1
    assert is_healthy(pool.store)


def test_a_device_is_not_dropped_before_its_replacement_has_the_journal(pool, volume):
    pool.inject_error("put", "journal/", disks=[pool["new"]])
    with pytest.raises(sw.Error, match="the journal of a volume could not be rebuilt"):
        pool.store.replace_device(1, "disk://new")
    assert "disk://1" in [device.location for device in pool.store.devices()]
