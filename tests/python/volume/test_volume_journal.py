"""A volume's journal, beside gc and other packers, on devices that fail, leave and fill up."""

import errno
import hashlib

import pytest

import shardwell as sw
from support.shelf import Shelf
from support.stores import noise, write_tree

pytestmark = pytest.mark.plain_only


@pytest.fixture
def shelf():
    return Shelf()


def journal(disk, kind=""):
    return [name for name in disk.objects if name.startswith("journal/") and f".{kind}" in name]


def run_until_killed(shelf, action, *interruptions):
    """Runs each interruption before the next record that `action` writes, and then kills it."""
    ahead, outer = list(interruptions), shelf.hook

    def dead(disk, kind, name):
        raise OSError(errno.EIO, "killed")

    def hook(disk, kind, name):
        if disk is shelf[0] and kind == "put" and name.startswith("catalog/"):
            shelf.calm()
            if not ahead:
                shelf.hook = dead
                dead(disk, kind, name)
            ahead.pop(0)()
            shelf.hook = hook

    shelf.hook = hook
    with pytest.raises(sw.Error, match="killed"):
        action()
    shelf.hook = outer


def test_a_root_that_is_withdrawn_has_not_taken_the_place_of_the_journal(shelf):
    volume = shelf.store.volume("work")
    volume.write("f", b"acknowledged")
    other = shelf.open().volume("work")
    before = set(shelf[0].objects)

    def go_on():
        pass

    def doubt():
        """What a gc announces if it cannot find all of the new root's chunks."""
        (root,) = (name for name in shelf[0].objects.keys() - before if name.startswith("catalog"))
        notice = b"SWNT\1\0\1" + bytes.fromhex(root[8:40]) + bytes(3)
        shelf[0].objects[f"catalog/{hashlib.sha256(notice).hexdigest()[:32]}"] = notice

    # The packer's records are its root, the confirmation and, having seen the doubt, a tombstone.
    run_until_killed(shelf, volume.pack, go_on, doubt, other.pack)
    assert shelf.open().volume("work", create=False).read("f") == b"acknowledged"


def test_a_reader_is_not_misled_by_a_device_that_missed_a_packing():
    shelf = Shelf()
    shelf.store.volume("work").write("f", b"old")
    shelf.store.volume("work").pack()
    reader = shelf.open().volume("work")
    shelf[0].gone = True
    shelf.open().replace_device("disk://0", "disk://6")
    writer = shelf.open().volume("work")
    writer.write("f", b"new")
    writer.pack()
    shelf[0].gone = False
    assert reader.read("f") == b"new"


def test_a_damaged_volume_does_not_stop_gc_and_can_be_deleted(shelf):
    shelf.store.volume("work").write("f", noise(3000))
    for number in range(3):
        for name in journal(shelf[number], "s"):
            del shelf[number].objects[name]
    store = shelf.open()
    store.gc()
    assert store.scrub().data_lost
    store.delete_volume("work")
    assert store.volumes() == [] and not store.scrub().data_lost
    store.volume("work").write("g", b"afresh")
    assert [entry.path for entry in shelf.open().volume("work").ls()] == ["g"]


def test_a_volume_whose_tree_is_lost_is_listed_and_can_be_deleted(shelf):
    shelf.store.volume("work")
    for number in range(3):
        for name in shelf[number].shards:
            del shelf[number].objects[name]
    store = shelf.open()
    with pytest.raises(sw.Unrecoverable, match="volume work"):
        store.gc()
    store.volume("whole")
    assert [(v.name, bool(v.damage)) for v in store.volumes()] == [("whole", False), ("work", True)]
    store.delete_volume("whole")
    store.delete_volume("work")
    store.gc(grace_seconds=0)
    assert store.volumes() == [] and not store.scrub().data_lost


def test_gc_frees_space_although_there_is_none_to_pack_a_journal_into(shelf):
    shelf.fill(1)
    shelf.store.release(*shelf.kept)
    shelf.store.volume("work").write("f", noise(3000, 1))

    def full(disk, action, name):
        if action == "put" and name.startswith("arenas/"):
            raise OSError(errno.ENOSPC, "it is full")

    shelf.hook = full
    assert shelf.store.gc(grace_seconds=0).arenas_deleted > 0
    assert shelf.open().volume("work").read("f") == noise(3000, 1)


def test_a_write_goes_on_when_the_root_that_its_store_last_saw_has_been_collected(shelf):
    volume = shelf.store.volume("work")
    elsewhere = shelf.open()
    for look in (shelf.store.snapshots, lambda: elsewhere.gc(grace_seconds=0)):
        elsewhere.volume("work").append("f", b"a")
        elsewhere.volume("work").pack()
        look()
    volume.append("f", b"b")
    assert volume.read("f") == b"aab"


def test_recode_covers_what_was_in_the_journal(shelf):
    shelf.store.volume("work").write("f", noise(3000))
    shelf.store.recode("rs:3+3")
    for number in range(3):
        shelf[number].gone = True
    assert shelf.open().volume("work").read("f") == noise(3000)


def test_a_file_that_has_not_changed_stays_open_beyond_the_window(shelf):
    volume = shelf.store.volume("work", window=0)
    volume.write("same", b"kept")
    volume.write("changed", b"old")
    with volume.open("same") as same, volume.open("changed") as changed:
        volume.write("changed", b"new")
        assert shelf.store.gc().versions_dropped > 0
        assert same.read() == b"kept"
        with pytest.raises(sw.NotFound, match="no version"):
            changed.read()


def health(store):
    status = store.status(min_free=0)
    return status.survives_devices, [device.state for device in status.devices], status.findings


def test_status_counts_a_commit_that_a_device_missed_until_it_is_repaired(shelf):
    volume = shelf.store.volume("work")
    volume.write("before", noise(3000))
    assert health(shelf.open()) == (2, ["ok"] * 6, [])
    safe = shelf.open().status().yearly_loss
    shelf[4].gone = True
    volume.write("f", noise(3000, 1))
    shelf[4].gone = False
    margin, states, (finding,) = health(shelf.open())
    assert (margin, states) == (1, ["ok"] * 4 + ["damaged", "ok"])
    assert "1 shard needs scrub --repair" in finding
    assert shelf.open().status().yearly_loss > 10 * safe
    shelf.open().scrub(repair=True)
    assert health(shelf.open()) == (2, ["ok"] * 6, [])


def test_status_counts_the_copies_of_a_tiny_commit():
    shelf = Shelf(3, "mirror:3")
    volume = shelf.store.volume("work")
    shelf[2].gone = True
    volume.write("f", b"tiny")
    shelf[2].gone = False
    assert health(shelf.open())[:2] == (1, ["ok", "ok", "damaged"])


def test_status_counts_the_newest_commit_though_only_half_of_the_devices_have_it():
    shelf = Shelf(4, "mirror:4")
    volume = shelf.store.volume("work")
    shelf[2].gone = shelf[3].gone = True
    volume.write("f", b"tiny")
    shelf[2].gone = shelf[3].gone = False
    assert health(shelf.open())[:2] == (1, ["ok", "ok", "damaged", "damaged"])
    shelf.open().scrub(repair=True)
    assert health(shelf.open())[:2] == (3, ["ok"] * 4)


def test_status_does_not_count_a_commit_that_is_on_its_way(shelf):
    shelf.store.volume("work").write("f", b"tiny")
    for number in range(1, 6):
        (name,) = journal(shelf[number], "e")
        del shelf[number].objects[name]
    assert health(shelf.open()) == (2, ["ok"] * 6, [])


@pytest.mark.parametrize(("lost", "disks"), [(".2.e", 6), (".3.e", 6), (".3.s", 3)])
def test_a_commit_that_is_gone_is_lost_data_to_scrub_status_and_the_list(shelf, lost, disks):
    volume = shelf.store.volume("work")
    for seed in range(3):
        volume.write("f", noise(3000, seed))
    for number in range(disks):
        (name,) = (name for name in journal(shelf[number]) if lost in name)
        del shelf[number].objects[name]
    store = shelf.open()
    report = store.scrub(repair=True)
    assert report.data_lost and [lost in damage.object for damage in report.damage] == [True]
    assert store.status().survives_devices == -1
    (info,) = store.volumes()
    assert info.newest == int(lost[1]) - 1 and f"version {lost[1]} of volume work" in info.damage


def test_new_devices_learn_what_is_packed():
    shelf = Shelf(2, "mirror:2")
    shelf.store.volume("work").write("f", b"tiny")
    for number in range(2):
        shelf.store.replace_device(f"disk://{number}", f"disk://{number + 2}")
    assert shelf.open().scrub().damage == []


def test_status_counts_volumes_and_private_files_and_then_expects_no_backup(shelf):
    store = shelf.store
    for name in ("kept", "deleted", "again"):
        store.volume(name)
    for name in ("deleted", "again"):
        store.delete_volume(name)
    store.volume("again")
    assert (store.status().volumes, store.status(min_free=0).findings) == (2, [])
    assert store.copy_to(sw.Store.create("other")).volumes == ["again", "kept"]
    files = store.private_files(sw.UserKey.generate())
    files.share(files.put(write_tree("source", {"file": b"x"})), sw.UserKey.generate().public_key)
    assert store.status().private_files == 1
