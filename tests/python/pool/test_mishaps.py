"""A device that fails, or another command that comes between, at the one moment that matters."""

import errno

import pytest

import shardwell as sw
from support.shelf import Shelf, is_whole
from support.stores import MB, describe, noise, restored, settle, write_tree

pytestmark = pytest.mark.plain_only


class Killed(BaseException):
    pass


@pytest.fixture
def shelf():
    made = Shelf()
    made.fill(2)
    return made


def refuse(shelf, action, folder, error=None, disks=None):
    """Have those operations fail, on some disks or on all."""

    def hook(disk, kind, name):
        if kind == action and name.startswith(folder) and disk in (disks or [disk]):
            raise error or OSError(errno.EIO, "it is refused")

    shelf.hook = hook


def full():
    return OSError(errno.ENOSPC, "it is full")


def begin_to_replace(shelf, old=1, new="new"):
    refuse(shelf, "put", "arenas/", Killed())
    with pytest.raises(Killed):
        shelf.open().replace_device(old, f"disk://{new}")
    shelf.calm()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (lambda store: store.add_device("disk://1"), "is being replaced. Finish that first"),
        (lambda store: store.replace_device("disk://1", "disk://x"), "is being replaced by"),
        (lambda store: store.retire_device("disk://1"), "is being replaced by"),
        (lambda store: store.rebalance(), "is still leaving"),
    ],
)
def test_a_replacement_that_was_cut_short_must_be_finished_first(shelf, command, words):
    begin_to_replace(shelf)
    with pytest.raises(sw.Error, match=words):
        command(shelf.store)
    shelf.store.replace_device("disk://1", "disk://new")
    shelf.check(without=[0, 1, 2])


def test_of_two_replacements_of_one_device_the_later_gives_way(shelf):
    shelf.at_write(0, lambda: begin_to_replace(shelf))
    with pytest.raises(sw.Error, match="another command has begun to replace device 1"):
        shelf.store.replace_device(1, "disk://late")
    shelf.store.replace_device("disk://1", "disk://new")
    shelf.check(without=[0, 1, 2])


def test_a_change_to_a_device_that_is_dropped_meanwhile_does_not_bring_it_back(shelf):
    shelf.at_write(0, lambda: shelf.open().replace_device(1, "disk://new"))
    with pytest.raises(sw.Error, match="another command has just dropped the device disk://1"):
        shelf.store.set_device(1, "site=home")
    assert "disk://1" not in [device.location for device in shelf.store.devices()]


@pytest.mark.parametrize(
    ("gone", "words"),
    [(0, "which decides the order of changes, is missing"), ("new", "Bring it back, and run")],
)
def test_a_replacement_stops_if_a_device_that_it_needs_goes(shelf, gone, words):
    def unplug(disk, action, name):
        if any(name.startswith("claims/") for name in shelf[0].objects):
            shelf[gone].gone = True

    shelf.hook = unplug
    with pytest.raises(sw.Error, match=words):
        shelf.store.replace_device(1, "disk://new")
    shelf.calm()
    shelf[gone].gone = False
    shelf.store.replace_device("disk://1", "disk://new")
    shelf.check(without=[0, 1, 2])


def test_a_missing_device_is_neither_added_again_nor_dropped_while_it_is_needed(shelf):
    for number in (1, 2, 3):
        shelf[number].gone = True
    with pytest.raises(sw.InvalidArgument, match="is the place of device 1"):
        shelf.store.add_device("disk://1")
    with pytest.raises(sw.Unrecoverable, match="The old device 1 stays in the store"):
        shelf.store.replace_device(1, "disk://new")


def test_a_store_with_no_device_present_names_each(shelf):
    for disk in shelf.disks.values():
        disk.gone = True
    with pytest.raises(sw.Unrecoverable, match="no device has a readable copy.*\ndisk://0"):
        shelf.open()


def test_a_rebalance_needs_every_device(shelf):
    shelf[3].gone = True
    with pytest.raises(sw.Error, match="needs every device\ndevice 3"):
        shelf.store.rebalance()


def test_of_two_recodes_the_earlier_gives_way(shelf):
    def hook(disk, action, name):
        if action == "remove" and name.startswith("arenas/"):
            shelf.calm()
            shelf.open().recode("rs:2+4")

    shelf.hook = hook
    with pytest.raises(sw.Error, match="another recode has changed the store's codes"):
        shelf.store.recode("rs:3+3")
    shelf.check(without=[0, 1, 2, 3])


@pytest.mark.parametrize("vanishes", [False, True])
def test_a_claim_that_is_damaged_or_just_released_does_not_hold_up_a_change(shelf, vanishes):
    shelf[0].objects["claims/config.0.2"] = noise(100)
    if vanishes:
        shelf.hook = lambda disk, action, name: (
            action == "size" and name.startswith("claims/") and disk.objects.pop(name, None)
        )
    shelf.store.set_device(1, "site=home")
    assert shelf.open().devices()[1].site == "home"
    assert "claims/config.0.2" not in shelf[0].objects


def test_gc_deletes_nothing_that_one_device_has_not_heard_of(shelf):
    shelf.store.release(shelf.kept.popitem()[0])
    before = dict(shelf[5].objects)
    shelf.hook = lambda *_: setattr(shelf[5], "objects", dict(before))
    with pytest.raises(sw.Error, match="Run it again"):
        shelf.store.gc()
    assert len(shelf[0].shards) == 2
    shelf.calm()
    assert shelf.store.gc().arenas_deleted == 1
    shelf.check(without=[0, 1])


def test_gc_passes_over_a_shard_that_another_has_just_deleted(shelf):
    first = dict(shelf[0].shards)
    for name in shelf.kept:
        shelf.store.release(name)

    def delete_first(disk, action, name):
        if action == "remove":
            for shard in first:
                shelf[0].objects.pop(shard, None)

    shelf.hook = delete_first
    assert shelf.store.gc().arenas_deleted == 2
    assert not any(disk.shards for disk in shelf.disks.values())


def test_a_backup_that_gc_always_overtakes_ends_and_saves_nothing():
    shelf = Shelf(1, "mirror:2")
    collector, wrote = shelf.open(), []

    def hook(disk, action, name):
        if action == "put" and name.startswith("arenas/"):
            wrote.append(name)
        elif action == "put" and wrote:
            wrote.clear()
            collector.gc(grace_seconds=0)

    shelf.hook = hook
    with pytest.raises(sw.Error, match="gc removed data that this write relied on"):
        shelf.store.backup(write_tree("source", {"file": b"data"}) / "file")
    assert shelf.store.snapshots() == []


def test_an_unchanged_file_is_read_again_if_its_recipe_cannot_be(shelf):
    write_tree("source", {"file": noise(200_000)})
    settle()
    shelf.store.backup("source")
    assert shelf.store.backup("source").files_unchanged == 1
    old = tuple(name for disk in shelf.disks.values() for name in disk.shards)
    refuse(shelf, "get", old)
    assert shelf.store.backup("source").files_unchanged == 0
    shelf.calm()
    assert restored(shelf.store) == describe("source")


@pytest.mark.parametrize("fails_in", ["put", "gc"])
def test_a_put_that_a_later_call_loses_is_owned_up_to_by_flush(shelf, fails_in):
    name = shelf.store.put(b"waiting")
    refuse(shelf, "put", "arenas/", full())
    if fails_in == "gc":
        shelf.store.gc()
    else:
        with pytest.raises(sw.IoError, match="it is full"):
            shelf.store.put(noise(24 * MB))
    shelf.calm()
    with pytest.raises(sw.Error, match=f"1 of the puts were not saved.*{name}"):
        shelf.store.flush()
    shelf.kept[shelf.store.put(b"waiting")] = b"waiting"
    shelf.store.flush()
    shelf.check()


def test_devices_that_cannot_tell_their_room_or_their_sizes_are_still_written_to():
    shelf = Shelf(["capacity=1GB"] * 6)
    shelf.fill(1)
    shelf[1].space = lambda: 1 / 0
    refuse(shelf, "size", tuple(name for disk in shelf.disks.values() for name in disk.shards))
    shelf.fill(1, store=shelf.open())
    shelf.calm()
    shelf.check(without=[2, 3])


@pytest.fixture
def volume(shelf):
    made = shelf.store.volume("v", window=0)
    made.write("file", b"first")
    return made


def test_a_volume_keeps_up_though_no_device_answers_for_a_single_entry(shelf, volume):
    shelf.open().volume("v").write("file", b"later")
    refuse(shelf, "size", "journal/", disks=[shelf[0]])
    assert volume.read("file") == b"later"


def test_a_volume_is_read_only_with_no_redundancy_left(shelf, volume):
    shelf[4].gone = shelf[5].gone = True
    again = shelf.open().volume("v")
    with pytest.raises(sw.Error, match="read-only while a write would not survive"):
        again.write("file", b"later")
    assert again.read("file") == b"first"


def test_a_write_ends_though_the_deciding_device_takes_no_entry(shelf, volume):
    shelf[0].create = lambda name, data: False
    with pytest.raises(sw.Error, match="takes no new entry"):
        volume.write("file", b"later")
    assert volume.read("file") == b"first"


def test_a_write_that_has_expired_before_it_returns_does_not_claim_success(shelf, volume):
    def overtake():
        store = shelf.open()
        store.volume("v").write("file", b"other")
        store.volume("v").write("file", b"last.")
        store.gc()

    shelf.at_write(5, overtake)
    with pytest.raises(sw.Error, match="no longer shows whether it was made"):
        volume.write("file", b"later")
    assert volume.read("file") == b"last."


def test_a_write_succeeds_though_the_packing_after_it_fails(shelf, volume):
    before = shelf[0].shards
    refuse(shelf, "put", "arenas/", full())
    for _ in range(4):
        volume.write("file", bytes(8 << 20), 5)
    assert shelf[0].shards == before
    assert shelf.open().volume("v").read("file", size_bytes=6) == b"first\0"


def test_gc_stops_if_a_device_fails_as_versions_expire(shelf, volume):
    refuse(shelf, "put", "journal/")
    with pytest.raises(sw.IoError, match="it is refused"):
        shelf.store.gc()
    shelf.calm()
    assert shelf.store.gc().versions_dropped == 1
    assert is_whole(shelf.store)


def test_a_device_is_not_dropped_before_its_heir_has_the_journal(shelf, volume):
    refuse(shelf, "put", "journal/", disks=[shelf["new"]])
    with pytest.raises(sw.Error, match="the journal of a volume could not be rebuilt"):
        shelf.store.replace_device(1, "disk://new")
    assert "disk://1" in [device.location for device in shelf.store.devices()]
