"""Tests a device that fails, or a second command that runs, at a chosen step of an operation."""

import errno

import pytest

import shardwell as sw
from support.files import MB, describe, noise, wait_for_mtime_tick, write_tree
from support.memory_pool import MemoryPool
from support.stores import restored

pytestmark = pytest.mark.plain_only


class Killed(BaseException):
    pass


@pytest.fixture
def pool():
    made = MemoryPool()
    made.fill(2)
    return made


def no_space():
    return OSError(errno.ENOSPC, "it is full")


def begin_to_replace(pool, old=1, new="new"):
    pool.inject_error("put", "arenas/", Killed())
    with pytest.raises(Killed):
        pool.open().replace_device(old, f"disk://{new}")
    pool.clear_hook()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (lambda store: store.add_device("disk://1"), "is being replaced. Finish that first"),
        (lambda store: store.replace_device("disk://1", "disk://x"), "is being replaced by"),
        (lambda store: store.retire_device("disk://1"), "is being replaced by"),
        (lambda store: store.rebalance(), "is still leaving"),
    ],
)
def test_a_replacement_that_was_cut_short_must_be_finished_first(pool, command, words):
    begin_to_replace(pool)
    with pytest.raises(sw.Error, match=words):
        command(pool.store)
    pool.store.replace_device("disk://1", "disk://new")
    pool.assert_readable(without=[0, 1, 2])


def test_of_two_replacements_of_one_device_the_later_gives_way(pool):
    pool.before_write(0, lambda: begin_to_replace(pool))
    with pytest.raises(sw.Error, match="another command has begun to replace device 1"):
        pool.store.replace_device(1, "disk://late")
    pool.store.replace_device("disk://1", "disk://new")
    pool.assert_readable(without=[0, 1, 2])


def test_a_change_to_a_device_that_is_dropped_meanwhile_does_not_bring_it_back(pool):
    pool.before_write(0, lambda: pool.open().replace_device(1, "disk://new"))
    with pytest.raises(sw.Error, match="another command has just dropped the device disk://1"):
        pool.store.set_device(1, "site=home")
    assert "disk://1" not in [device.location for device in pool.store.devices()]


@pytest.mark.parametrize(
    ("gone", "words"),
    [(0, "which decides the order of changes, is missing"), ("new", "Bring it back, and run")],
)
def test_a_replacement_stops_if_a_device_that_it_needs_goes(pool, gone, words):
    def unplug(disk, action, name):
        if any(name.startswith("claims/") for name in pool[0].objects):
            pool[gone].offline = True

    pool.hook = unplug
    with pytest.raises(sw.Error, match=words):
        pool.store.replace_device(1, "disk://new")
    pool.clear_hook()
    pool[gone].offline = False
    pool.store.replace_device("disk://1", "disk://new")
    pool.assert_readable(without=[0, 1, 2])


def test_a_missing_device_is_neither_added_again_nor_dropped_while_it_is_needed(pool):
    for number in (1, 2, 3):
        pool[number].offline = True
    with pytest.raises(sw.InvalidArgument, match="is the place of device 1"):
        pool.store.add_device("disk://1")
    with pytest.raises(sw.Unrecoverable, match="The old device 1 stays in the store"):
        pool.store.replace_device(1, "disk://new")


def test_a_store_with_no_device_present_names_each(pool):
    for disk in pool.disks.values():
        disk.offline = True
    with pytest.raises(sw.Unrecoverable, match="no device has a readable copy.*\ndisk://0"):
        pool.open()


def test_a_rebalance_needs_every_device(pool):
    pool[3].offline = True
    with pytest.raises(sw.Error, match="needs every device\ndevice 3"):
        pool.store.rebalance()


def test_of_two_recodes_the_earlier_gives_way(pool):
    def hook(disk, action, name):
        if action == "remove" and name.startswith("arenas/"):
            pool.clear_hook()
            pool.open().recode("rs:2+4")

    pool.hook = hook
    with pytest.raises(sw.Error, match="another recode has changed the store's codes"):
        pool.store.recode("rs:3+3")
    pool.assert_readable(without=[0, 1, 2, 3])


@pytest.mark.parametrize("vanishes", [False, True])
def test_a_claim_that_is_damaged_or_just_released_does_not_hold_up_a_change(pool, vanishes):
    pool[0].objects["claims/config.0.2"] = noise(100)
    if vanishes:
        pool.hook = lambda disk, action, name: (
            action == "size" and name.startswith("claims/") and disk.objects.pop(name, None)
        )
    pool.store.set_device(1, "site=home")
    assert pool.open().devices()[1].site == "home"
    assert "claims/config.0.2" not in pool[0].objects


def test_gc_deletes_nothing_that_one_device_has_not_heard_of(pool):
    pool.store.release(pool.expected.popitem()[0])
    before = dict(pool[5].objects)
    pool.hook = lambda *_: setattr(pool[5], "objects", dict(before))
    with pytest.raises(sw.Error, match="Run it again"):
        pool.store.gc()
    assert len(pool[0].shards) == 2
    pool.clear_hook()
    assert pool.store.gc().arenas_deleted == 1
    pool.assert_readable(without=[0, 1])


def test_gc_passes_over_a_shard_that_another_has_just_deleted(pool):
    first = dict(pool[0].shards)
    for name in pool.expected:
        pool.store.release(name)

    def delete_first(disk, action, name):
        if action == "remove":
            for shard in first:
                pool[0].objects.pop(shard, None)

    pool.hook = delete_first
    assert pool.store.gc().arenas_deleted == 2
    assert not any(disk.shards for disk in pool.disks.values())


def test_a_backup_that_always_conflicts_with_gc_ends_and_saves_nothing():
    pool = MemoryPool(1, "mirror:2")
    collector, wrote = pool.open(), []

    def hook(disk, action, name):
        if action == "put" and name.startswith("arenas/"):
            wrote.append(name)
        elif action == "put" and wrote:
            wrote.clear()
            collector.gc(grace_seconds=0)

    pool.hook = hook
    with pytest.raises(sw.Error, match="gc removed data that this write relied on"):
        pool.store.backup(write_tree("source", {"file": b"data"}) / "file")
    assert pool.store.snapshots() == []


def test_an_unchanged_file_is_read_again_if_its_recipe_cannot_be(pool):
    write_tree("source", {"file": noise(200_000)})
    wait_for_mtime_tick()
    pool.store.backup("source")
    assert pool.store.backup("source").files_unchanged == 1
    old = tuple(name for disk in pool.disks.values() for name in disk.shards)
    pool.inject_error("get", old)
    assert pool.store.backup("source").files_unchanged == 0
    pool.clear_hook()
    assert restored(pool.store) == describe("source")


@pytest.mark.parametrize("fails_in", ["put", "gc"])
def test_a_put_that_a_later_call_loses_is_reported_by_flush(pool, fails_in):
    name = pool.store.put(b"waiting")
    pool.inject_error("put", "arenas/", no_space())
    if fails_in == "gc":
        pool.store.gc()
    else:
        with pytest.raises(sw.IoError, match="it is full"):
            pool.store.put(noise(24 * MB))
    pool.clear_hook()
    with pytest.raises(sw.Error, match=f"1 of the puts were not saved.*{name}"):
        pool.store.flush()
    pool.expected[pool.store.put(b"waiting")] = b"waiting"
    pool.store.flush()
    pool.assert_readable()


def test_devices_that_cannot_tell_their_room_or_their_sizes_are_still_written_to():
    pool = MemoryPool(["capacity=1GB"] * 6)
    pool.fill(1)
    pool[1].space = lambda: 1 / 0
    pool.inject_error("size", tuple(name for disk in pool.disks.values() for name in disk.shards))
    pool.fill(1, store=pool.open())
    pool.clear_hook()
    pool.assert_readable(without=[2, 3])
