"""Records that are lost on every device cost no data that is intact, and stop nothing for good."""

import errno
import hashlib
import itertools
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support import sealed
from support.catalogs import (
    collect,
    copies,
    destroy,
    discard,
    elsewhere,
    kind,
    names,
    overwrite,
    repair,
    written,
)
from support.shelf import Shelf
from support.stores import (
    DEVICES,
    away,
    contents,
    describe,
    noise,
    reopened,
    restored,
    sample_tree,
    shards,
    write_tree,
)


def back_up(store, folder="source", seed=0):
    """Returns the snapshot's id, and the names of its root record and its confirmation."""
    with written() as records:
        snapshot = store.backup(sample_tree(folder, seed))
    return snapshot.id, *records[b"SWRT"], *records[b"SWNT"]


def goes_on(store):
    """A backup and a gc work, and leave a store that is whole."""
    store.backup(write_tree("later", {"file": noise(5000, 99)}), name="later")
    collect(store)
    assert store.cat("later", "file") == noise(5000, 99)
    assert store.scrub().damage == []


def test_a_snapshot_whose_confirmation_is_destroyed(store):
    snapshot, _, confirmation = back_up(store)
    whole = contents(*DEVICES)
    destroy(confirmation)
    store = elsewhere()
    with pytest.raises(sw.FormatError, match="scrub --repair") as refusal:
        collect(store)
    assert "remove" not in str(refusal.value)
    repair(store)
    assert restored(store, snapshot) == describe("source")
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("machine", ["the same", "another"])
def test_a_snapshot_whose_confirmation_was_removed(store, encrypted, machine):
    snapshot, _, confirmation = back_up(store)
    other, _, _ = back_up(store, "other", 1)
    discard(confirmation)
    store = reopened() if machine == "the same" else elsewhere()
    store.forget(other)
    if machine == "the same":
        assert "confirmation is lost" in store.scrub().damage[0].cause
    if not (encrypted and machine == "the same"):  # There, gc sees a rollback and refuses.
        collect(store)
        collect(store)
    assert snapshot[:8] in repair(store).damage[0].cause
    assert [one.id for one in store.snapshots()] == [snapshot]
    goes_on(store)
    assert restored(store, snapshot) == describe("source")


@pytest.mark.plain_only
def test_gc_repacks_for_a_snapshot_that_has_no_confirmation(store):
    write_tree("old", {"kept": noise(200_000), "dropped": noise(200_000, 1)})
    store.backup("old")
    with written() as records:
        store.backup("old/kept")
    store.forget("old")
    discard(*records[b"SWNT"])
    before = set(shards())
    collect(store := elsewhere())
    assert before - set(shards())
    repair(store)
    assert store.cat("kept") == noise(200_000)


@pytest.mark.parametrize("harm", [destroy, discard])
@pytest.mark.plain_only
def test_what_is_left_of_a_broken_snapshot_outlives_its_confirmation(store, harm):
    store.backup(write_tree("old", {"first": noise(50_000)}))
    with written() as records:
        store.backup(write_tree("new", {"first": noise(50_000), "second": noise(9000, 1)}))
    store.forget("old")
    for path in shards():
        if path.stat().st_size > 10_000:
            path.unlink()
    harm(*records[b"SWNT"])
    with pytest.raises(sw.Error, match="scrub --repair"):
        collect(reopened())
    assert [loss.path for loss in reopened().scrub(repair=True).losses] == ["first"]
    assert reopened().cat("new", "second") == noise(9000, 1)


def test_a_volume_whose_confirmation_is_destroyed(store):
    volume = store.volume("work")
    volume.write("file", b"packed")
    with written() as records:
        volume.pack()
    destroy(*records[b"SWNT"])
    store = elsewhere()
    store.scrub(repair=True)
    collect(store)
    assert store.volume("work").read("file") == b"packed"


@pytest.mark.parametrize("then", ["nothing", "remove"])
@pytest.mark.plain_only
def test_repair_does_not_finish_a_share_that_was_cut_short(store, then):
    owner, reader = sw.UserKey.generate(), sw.UserKey.generate()
    file = store.private_files(owner).put(write_tree("secret", {"file": b"data"}))
    with written() as records:
        store.private_files(owner).share(file, reader.public_key)
    discard(*records[b"SWNT"])  # As if it was killed once it had announced its root.
    files = elsewhere().private_files(owner)
    if then == "remove":
        files.remove(file)
    reopened().scrub(repair=True)
    assert reopened().private_files(reader).list() == []
    assert len(reopened().private_files(owner).list()) == (then != "remove")


@pytest.mark.parametrize("also_its_confirmation", [False, True])
def test_the_files_of_a_lost_root_go_to_lost_and_found(store, also_its_confirmation):
    kept, _, _ = back_up(store, "other", 1)
    _, root, confirmation = back_up(store)
    destroy(root, *[confirmation] * also_its_confirmation)
    store = elsewhere()
    assert store.scrub(repair=True).data_lost
    store.backup(write_tree("later", {"file": b"data"}))
    collect(store)
    assert "lost+found" in store.scrub().damage[0].cause
    assert [one.name for one in store.snapshots()] == ["lost+found", "other", "later"]
    assert store.snapshot("lost+found").files == 5
    store.restore("lost+found", "found")
    (folder,) = Path("found").iterdir()
    assert describe(folder) | {".": None} == describe("source") | {".": None}
    store.forget("lost+found")
    goes_on(store)
    assert restored(store, kept) == describe("other")


def test_puts_outlive_a_sector_that_is_lost_in_every_copy(store, encrypted):
    data = [b"put %d" % i for i in range(100)] + [noise(100_000)]
    with written() as records:
        kept = {store.put(one): one for one in data}
        store.flush()
    for path in copies(*records[b"SWRT"]):
        overwrite(path, 2048, bytes(512))
    store = elsewhere()
    assert store.scrub(repair=True).data_lost
    collect(store)
    found = {entry.path for entry in store.ls("lost+found")}
    assert len(found) == len(kept) if encrypted else 1 <= len(found) <= 7
    for name, one in kept.items():
        assert name == hashlib.sha256(one).hexdigest()
        assert (store.cat("lost+found", name) if name in found else store.get(name)) == one
    with pytest.raises(sw.Unrecoverable, match=r"lost\+found"):
        store.get(found.pop())


def configuration():
    (name,) = (name for name in names() if kind(copies(name)[0]) == b"SWCF")
    return name


def test_the_store_folder_has_a_copy_of_the_configuration(saved):
    whole = contents(*DEVICES)
    destroy(configuration())
    assert restored(reopened()) == saved
    repair(reopened())
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("harm", [destroy, discard])
def test_the_only_configuration_is_lost(harm):
    store = sw.Store.create("store", DEVICES, "rs:3+3")
    store.backup(sample_tree())
    store.volume("work").write("file", b"in the journal")
    harm(configuration())
    damaged = contents(*DEVICES)
    store = elsewhere()
    assert restored(store) == describe("source")
    assert store.volume("work").read("file") == b"in the journal"
    with pytest.raises(sw.FormatError, match="scrub --repair"):
        store.backup("source")
    assert store.scrub().damage
    assert contents(*DEVICES) == damaged
    repair(store)
    store = reopened()
    assert (store.status().code, store.status().survives_devices) == ("rs:3+3", 3)
    store.volume("work").write("more", b"after it")
    goes_on(store)
    assert store.volume("work").read("file") == b"in the journal"
    assert restored(store, "source") == describe("source")


def test_a_lost_configuration_and_a_dead_device(saved):
    destroy(configuration())
    shutil.rmtree("store/cache")
    Path("store/seen").unlink(missing_ok=True)
    shutil.rmtree("disk0")
    store = reopened()
    assert restored(store) == saved
    store.scrub(repair=True)
    store.replace_device("disk0", "disk6")
    goes_on(store)
    with away("disk1", "disk2"):
        assert restored(reopened(), "source") == saved


@pytest.mark.parametrize("harm", [destroy, discard])
def test_the_devices_that_a_lost_configuration_added_are_found(harm):
    store = sw.Store.create("store", DEVICES[:2], "rs:4+2")
    with written() as records:
        for device in DEVICES[2:]:
            store.add_device(device)
    store.backup(sample_tree())
    harm(*records[b"SWCF"])
    store = elsewhere()
    assert restored(store) == describe("source")
    repair(store)
    goes_on(store)
    with away("disk0", "disk1"):
        assert restored(reopened(), "source") == describe("source")


def test_a_lost_recode_does_not_bring_back_the_weaker_code(store, saved):
    with written() as records:
        store.recode("rs:3+3")
    destroy(*records[b"SWCF"])
    repair(store := elsewhere())
    assert store.status().code == "rs:3+3"


def test_a_lost_term_or_tombstone_is_worked_out_from_its_name(store, saved):
    with written() as records:
        store.replace_device("disk0", "disk6")
    shutil.rmtree("disk0")
    other = store.backup(sample_tree("other", 1))
    with written() as forgetting:
        store.forget(other.id)
    whole = contents(*DEVICES, "disk6")
    destroy(*records[b"SWTM"], *forgetting[b"SWNT"])
    repair(store := elsewhere())
    assert [one.name for one in store.snapshots()] == ["source"]
    assert contents(*DEVICES, "disk6") == whole


def test_a_lost_retirement_stops_nothing_after_a_repair(store, saved):
    store.forget(store.backup(sample_tree("other", 1)).id)
    with written() as records:
        store.gc()
    destroy(*records[b"SWNT"])
    repair(store := elsewhere())
    assert store.status().survives_devices == 2
    store.backup("other")
    goes_on(store)
    assert restored(store, "other") == describe("other")
    assert restored(store, "source") == saved


@pytest.mark.plain_only
def test_gc_deletes_nothing_once_its_retirement_is_lost():
    shelf = Shelf(2, "mirror:2")
    shelf.fill(1)
    shelf.store.release(next(iter(shelf.kept)))
    before = dict(shelf[0].objects)
    lists = itertools.count()

    def spoil(disk, action, name):
        new = [one for one in disk.objects if one not in before and one.startswith("catalog")]
        if new and (action, name) == ("list", "arenas") and next(lists) == 0:
            for number in (0, 1):
                shelf[number].objects[new[0]] = b"spoilt"

    shelf.hook = spoil
    with pytest.raises(sw.Error, match="which it has just written"):
        collect(shelf.store)
    assert shelf[0].objects.items() >= before.items()


@pytest.mark.plain_only
def test_a_salvage_may_be_cut_short_at_any_write():
    shelf = Shelf(2, "mirror:2")
    shelf.fill(1)
    ((name, data),) = shelf.kept.items()
    for disk in (shelf[0], shelf[1]):
        (root,) = (key for key, value in disk.objects.items() if value.startswith(b"SWRT"))
        disk.objects[root] = b"spoilt"
    start = shelf.save()

    def unplug():
        shelf[0].gone = shelf[1].gone = True

    for step in itertools.count():
        shelf.load(start)
        store = shelf.open()
        reached = shelf.at_write(step, unplug)
        try:
            store.scrub(repair=True)
        except sw.Error:
            assert reached
        shelf.calm()
        shelf[0].gone = shelf[1].gone = False
        try:
            collect(shelf.open())
        except sw.Error as refusal:
            assert "scrub --repair" in str(refusal)
        shelf.open().scrub(repair=True)
        collect(shelf.open())
        (match,) = shelf.open().find(name)
        assert shelf.open().cat("lost+found", match.entry.path) == data
        assert shelf.open().scrub().data_lost
        if not reached:
            break
    assert step > 8


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.plain_only
def test_gc_and_repair_may_come_at_any_write_of_a_backup(is_killed):
    shelf = Shelf(2, "mirror:2")
    Path("file").write_bytes(noise(3000))
    shelf.store.forget(shelf.store.backup("file").id)
    start = shelf.save()

    def interrupt():
        collect(shelf.open())
        shelf.open().scrub(repair=True)
        collect(shelf.open())
        shelf[0].gone = shelf[1].gone = is_killed

    for step in itertools.count():
        shelf.load(start)
        shutil.rmtree("store/cache")
        store = shelf.open()
        reached = shelf.at_write(step, interrupt)
        try:
            acknowledged = [store.backup("file").id]
        except sw.Error:
            assert is_killed
            acknowledged = None
        shelf.calm()
        shelf[0].gone = shelf[1].gone = False
        store = shelf.open()
        assert not store.scrub(repair=True).data_lost
        collect(store)
        listed = [one.id for one in store.snapshots()]
        assert acknowledged in (None, listed)
        assert all(store.cat(one) == noise(3000) for one in listed)
        if not reached:
            break
    assert step >= 4


@pytest.mark.plain_only
def test_a_record_that_this_user_may_not_read_is_not_written_off():
    shelf = Shelf(2, "mirror:2")
    shelf.fill(1)
    before = shelf.save()

    def forbid(disk, action, name):
        if action in ("get", "size") and disk.objects.get(name, b"").startswith(b"SWRT"):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))

    shelf.hook = forbid
    assert "It may be intact" in shelf.open().scrub(repair=True).damage[0].cause
    assert shelf.save() == before


@pytest.mark.own_encryption
def test_a_lost_key_costs_one_password():
    with sealed.create() as store:
        store.backup(sample_tree())
        with written() as records:
            store.add_key("spare", cost=1)
    destroy(*records[b"SWKY"])
    with pytest.raises(sw.PasswordError, match="Try another of the store's passwords"):
        sealed.unlocked(password="spare")
    before = contents(*DEVICES)
    assert "password" in sealed.locked().scrub(repair=True).damage[0].cause
    assert contents(*DEVICES) == before
    repair(store := sealed.unlocked())
    goes_on(store)


@pytest.mark.own_encryption
def test_a_write_off_hides_no_rollback():
    store = sealed.create()
    snapshots = [store.backup(sample_tree(name)).id for name in ("one", "two")]
    with written() as records:
        store.forget(snapshots)
    destroy(*records[b"SWNT"])
    store = sealed.unlocked()
    store.scrub(repair=True)
    (warning,) = store.warnings()
    assert "older than one that this STORE has seen" in warning
    store.backup("one")
    Path(warning.rpartition(" remove ")[2]).unlink()
    goes_on(store)
    assert store.warnings() == []


@pytest.mark.own_encryption
def test_only_a_holder_of_the_key_writes_off_a_record():
    with sealed.create() as store:
        _, root, _ = back_up(store)
    destroy(root)
    sealed.plant(b"SWWO\1" + (b"\1" + bytes.fromhex(root)) * 2 + b"\0", DEVICES)
    with pytest.raises(sw.FormatError, match="unreadable"):
        collect(sealed.unlocked())
    assert sum(root in text for text in sealed.unlocked().warnings()) == 1


@pytest.mark.parametrize("lose", [destroy, discard])
def test_arenas_that_only_a_lost_confirmation_committed_are_scrubbed_again(store, lose):
    first, _, confirmation = back_up(store)
    store.backup("source")
    store.forget(first)
    lose(confirmation)
    store = elsewhere()
    store.scrub(repair=True)
    for shard in shards("disk0"):
        shard.unlink()
    repair(store)
    with away("disk1", "disk2"):
        assert restored(store) == describe("source")


def test_a_lost_record_does_not_bring_back_the_code_of_fewer_devices():
    store = sw.Store.create("store", ["disk0"])
    snapshots = [store.backup(write_tree("source", {"file": noise(5000, n)})) for n in range(3)]
    with written() as records:
        store.forget(snapshots[:2])
    store.add_device("disk1")
    destroy(*records[b"SWNT"])
    store = elsewhere()
    store.scrub(repair=True)
    assert store.status().code == "rs:1+1"


@pytest.mark.plain_only
def test_a_root_record_that_was_removed_is_put_back(store):
    snapshot, root, _ = back_up(store)
    discard(root)
    store = reopened()
    with pytest.raises(sw.Error, match="scrub --repair"):
        collect(store)
    repair(store)
    assert restored(store, snapshot) == describe("source")
    store.forget(snapshot)
    goes_on(store)


def test_a_configuration_that_turns_up_gives_back_what_its_stand_in_lacked():
    devices = [f"disk{number},site=s{number}" for number in range(3)]
    with written() as records:
        store = sw.Store.create("store", devices, strong_code="mirror:3")
    back_up(store)
    shutil.rmtree("store/cache")
    os.rename("disk2", "away")
    destroy(*records[b"SWCF"])
    reopened().scrub(repair=True)
    os.rename("away", "disk2")
    store = reopened()
    store.scrub(repair=True)
    assert [device.site for device in store.devices()] == ["s0", "s1", "s2"]
    assert store.recode().strong_code == "mirror:3"
    goes_on(store)
