"""A volume's journal, beside gc and other packers, on devices that fail, leave and fill up."""

import errno
import hashlib

import pytest

import shardwell as sw
from support.files import noise, write_tree
from support.memory_pool import MemoryPool

pytestmark = pytest.mark.plain_only


@pytest.fixture
def pool():
    return MemoryPool()


def journal(disk, kind=""):
    return [name for name in disk.objects if name.startswith("journal/") and f".{kind}" in name]


def run_until_killed(pool, action, *interruptions):
    """Runs one interruption before each record that `action` writes, and crashes at the next."""
    ahead, outer = list(interruptions), pool.hook

    def hook(disk, kind, name):
        if disk is pool[0] and kind == "put" and name.startswith("catalog/"):
            pool.clear_hook()
            if not ahead:
                pool.crash()
            ahead.pop(0)()
            pool.hook = hook

    pool.hook = hook
    with pytest.raises(sw.Error, match="killed"):
        action()
    pool.hook = outer


def test_a_root_that_is_withdrawn_has_not_taken_the_place_of_the_journal(pool):
    volume = pool.store.volume("work")
    volume.write("f", b"acknowledged")
    other = pool.open().volume("work")
    before = set(pool[0].objects)

    def go_on():
        pass

    def mark_suspect():
        """Publishes what gc does if it cannot find all of the new root's chunks."""
        (root,) = (name for name in pool[0].objects.keys() - before if name.startswith("catalog"))
        update = b"SWNT\1\0\1" + bytes.fromhex(root[8:40]) + bytes(3)
        pool[0].objects[f"catalog/{hashlib.sha256(update).hexdigest()[:32]}"] = update

    # Packing writes its root, its confirmation and, because the root is suspect, a tombstone.
    run_until_killed(pool, volume.pack, go_on, mark_suspect, other.pack)
    assert pool.open().volume("work", create=False).read("f") == b"acknowledged"


def test_a_reader_is_not_misled_by_a_device_that_missed_a_packing():
    pool = MemoryPool()
    pool.store.volume("work").write("f", b"old")
    pool.store.volume("work").pack()
    reader = pool.open().volume("work")
    pool[0].offline = True
    pool.open().replace_device("disk://0", "disk://6")
    writer = pool.open().volume("work")
    writer.write("f", b"new")
    writer.pack()
    pool[0].offline = False
    assert reader.read("f") == b"new"


def test_a_damaged_volume_does_not_stop_gc_and_can_be_deleted(pool):
    pool.store.volume("work").write("f", noise(3000))
    for number in range(3):
        for name in journal(pool[number], "s"):
            del pool[number].objects[name]
    store = pool.open()
    store.gc()
    assert store.scrub().data_lost
    store.delete_volume("work")
    assert store.volumes() == [] and not store.scrub().data_lost
    store.volume("work").write("g", b"afresh")
    assert [entry.path for entry in pool.open().volume("work").ls()] == ["g"]


def test_a_volume_whose_tree_is_lost_is_listed_and_can_be_deleted(pool):
    pool.store.volume("work")
    for number in range(3):
        for name in pool[number].shards:
            del pool[number].objects[name]
    store = pool.open()
    with pytest.raises(sw.Unrecoverable, match="volume work"):
        store.gc()
    store.volume("whole")
    assert [(v.name, bool(v.damage)) for v in store.volumes()] == [("whole", False), ("work", True)]
    store.delete_volume("whole")
    store.delete_volume("work")
    store.gc(grace_seconds=0)
    assert store.volumes() == [] and not store.scrub().data_lost


def test_gc_frees_space_although_there_is_none_to_pack_a_journal_into(pool):
    pool.fill(1)
    pool.store.release(*pool.expected)
    pool.store.volume("work").write("f", noise(3000, 1))

    pool.inject_error("put", "arenas/", OSError(errno.ENOSPC, "it is full"))
    assert pool.store.gc(grace_seconds=0).arenas_deleted > 0
    assert pool.open().volume("work").read("f") == noise(3000, 1)


def test_a_write_goes_on_when_the_root_that_its_store_last_saw_has_been_collected(pool):
    volume = pool.store.volume("work")
    elsewhere = pool.open()
    for refresh in (pool.store.snapshots, lambda: elsewhere.gc(grace_seconds=0)):
        elsewhere.volume("work").append("f", b"a")
        elsewhere.volume("work").pack()
        refresh()
    volume.append("f", b"b")
    assert volume.read("f") == b"aab"


def test_recode_covers_what_was_in_the_journal(pool):
    pool.store.volume("work").write("f", noise(3000))
    pool.store.recode("rs:3+3")
    for number in range(3):
        pool[number].offline = True
    assert pool.open().volume("work").read("f") == noise(3000)


def test_a_file_that_has_not_changed_stays_open_beyond_the_window(pool):
    volume = pool.store.volume("work", window=0)
    volume.write("same", b"kept")
    volume.write("changed", b"old")
    with volume.open("same") as same, volume.open("changed") as changed:
        volume.write("changed", b"new")
        assert pool.store.gc().versions_dropped > 0
        assert same.read() == b"kept"
        with pytest.raises(sw.NotFound, match="no version"):
            changed.read()


def health(store):
    status = store.status(min_free=0)
    return status.survives_devices, [device.state for device in status.devices], status.findings


def test_status_counts_a_commit_that_a_device_missed_until_it_is_repaired(pool):
    volume = pool.store.volume("work")
    volume.write("before", noise(3000))
    assert health(pool.open()) == (2, ["ok"] * 6, [])
    safe = pool.open().status().yearly_loss
    pool[4].offline = True
    volume.write("f", noise(3000, 1))
    pool[4].offline = False
    margin, states, (finding,) = health(pool.open())
    assert (margin, states) == (1, ["ok"] * 4 + ["damaged", "ok"])
    assert "1 shard needs scrub --repair" in finding
    assert pool.open().status().yearly_loss > 10 * safe
    pool.open().scrub(repair=True)
    assert health(pool.open()) == (2, ["ok"] * 6, [])


def test_status_counts_the_copies_of_a_tiny_commit():
    pool = MemoryPool(3, "mirror:3")
    volume = pool.store.volume("work")
    pool[2].offline = True
    volume.write("f", b"tiny")
    pool[2].offline = False
    assert health(pool.open())[:2] == (1, ["ok", "ok", "damaged"])


def test_status_counts_the_newest_commit_though_only_half_of_the_devices_have_it():
    pool = MemoryPool(4, "mirror:4")
    volume = pool.store.volume("work")
    pool[2].offline = pool[3].offline = True
    volume.write("f", b"tiny")
    pool[2].offline = pool[3].offline = False
    assert health(pool.open())[:2] == (1, ["ok", "ok", "damaged", "damaged"])
    pool.open().scrub(repair=True)
    assert health(pool.open())[:2] == (3, ["ok"] * 4)


def test_status_does_not_count_a_commit_that_is_on_its_way(pool):
    pool.store.volume("work").write("f", b"tiny")
    for number in range(1, 6):
        (name,) = journal(pool[number], "e")
        del pool[number].objects[name]
    assert health(pool.open()) == (2, ["ok"] * 6, [])


@pytest.mark.parametrize(("lost", "disks"), [(".2.e", 6), (".3.e", 6), (".3.s", 3)])
def test_a_commit_that_is_gone_is_lost_data_to_scrub_status_and_the_list(pool, lost, disks):
    volume = pool.store.volume("work")
    for seed in range(3):
        volume.write("f", noise(3000, seed))
    for number in range(disks):
        (name,) = (name for name in journal(pool[number]) if lost in name)
        del pool[number].objects[name]
    store = pool.open()
    report = store.scrub(repair=True)
    assert report.data_lost and [lost in damage.object for damage in report.damage] == [True]
    assert store.status().survives_devices == -1
    (info,) = store.volumes()
    assert info.newest == int(lost[1]) - 1 and f"version {lost[1]} of volume work" in info.damage


def test_new_devices_learn_what_is_packed():
    pool = MemoryPool(2, "mirror:2")
    pool.store.volume("work").write("f", b"tiny")
    for number in range(2):
        pool.store.replace_device(f"disk://{number}", f"disk://{number + 2}")
    assert pool.open().scrub().damage == []


def test_status_counts_volumes_and_private_files_and_then_expects_no_backup(pool):
    store = pool.store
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
