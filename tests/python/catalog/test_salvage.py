"""Tests that after records are lost on every device, intact data survives and repair recovers."""

import errno
import hashlib
import itertools
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import (
    back_up_sample,
    delete_records,
    plant_record,
    record_copies,
    records_written,
    scramble_records,
)
from support.encrypted_stores import create_encrypted, open_locked, open_unlocked
from support.files import contents, describe, noise, sample_tree, write_at, write_tree
from support.memory_pool import MemoryPool
from support.stores import (
    DEVICES,
    assert_still_usable,
    collect_garbage,
    offline,
    reattached,
    reopened,
    repair_and_verify,
    restored,
    shards,
)


def test_a_snapshot_whose_confirmation_is_destroyed(store):
    snapshot, _, confirmation = back_up_sample(store)
    whole = contents(*DEVICES)
    scramble_records(confirmation)
    store = reattached()
    with pytest.raises(sw.FormatError, match="scrub --repair") as refusal:
        collect_garbage(store)
    assert "remove" not in str(refusal.value)
    repair_and_verify(store)
    assert restored(store, snapshot) == describe("source")
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("machine", ["the same", "another"])
def test_a_snapshot_whose_confirmation_was_removed(store, encrypted, machine):
    snapshot, _, confirmation = back_up_sample(store)
    other, _, _ = back_up_sample(store, "other", 1)
    delete_records(confirmation)
    store = reopened() if machine == "the same" else reattached()
    store.forget(other)
    if machine == "the same":
        assert "confirmation is lost" in store.scrub().damage[0].cause
    if not (encrypted and machine == "the same"):  # In that case gc reports a rollback.
        collect_garbage(store)
        collect_garbage(store)
    assert snapshot[:8] in repair_and_verify(store).damage[0].cause
    assert [one.id for one in store.snapshots()] == [snapshot]
    assert_still_usable(store)
    assert restored(store, snapshot) == describe("source")


@pytest.mark.plain_only
def test_gc_repacks_for_a_snapshot_that_has_no_confirmation(store):
    write_tree("old", {"kept": noise(200_000), "dropped": noise(200_000, 1)})
    store.backup("old")
    with records_written() as records:
        store.backup("old/kept")
    store.forget("old")
    delete_records(*records[b"SWNT"])
    before = set(shards())
    collect_garbage(store := reattached())
    assert before - set(shards())
    repair_and_verify(store)
    assert store.cat("kept") == noise(200_000)


@pytest.mark.parametrize("corrupt", [scramble_records, delete_records])
@pytest.mark.plain_only
def test_what_is_left_of_a_broken_snapshot_outlives_its_confirmation(store, corrupt):
    store.backup(write_tree("old", {"first": noise(50_000)}))
    with records_written() as records:
        store.backup(write_tree("new", {"first": noise(50_000), "second": noise(9000, 1)}))
    store.forget("old")
    for path in shards():
        if path.stat().st_size > 10_000:
            path.unlink()
    corrupt(*records[b"SWNT"])
    with pytest.raises(sw.Error, match="scrub --repair"):
        collect_garbage(reopened())
    assert [loss.path for loss in reopened().scrub(repair=True).losses] == ["first"]
    assert reopened().cat("new", "second") == noise(9000, 1)


def test_a_volume_whose_confirmation_is_destroyed(store):
    volume = store.volume("work")
    volume.write("file", b"packed")
    with records_written() as records:
        volume.pack()
    scramble_records(*records[b"SWNT"])
    store = reattached()
    store.scrub(repair=True)
    collect_garbage(store)
    assert store.volume("work").read("file") == b"packed"


@pytest.mark.parametrize("then", ["nothing", "remove"])
@pytest.mark.plain_only
def test_repair_does_not_finish_a_share_that_was_cut_short(store, then):
    owner, reader = sw.UserKey.generate(), sw.UserKey.generate()
    file = store.private_files(owner).put(write_tree("secret", {"file": b"data"}))
    with records_written() as records:
        store.private_files(owner).share(file, reader.public_key)
    delete_records(*records[b"SWNT"])  # As if it was killed just after it published its root.
    files = reattached().private_files(owner)
    if then == "remove":
        files.remove(file)
    reopened().scrub(repair=True)
    assert reopened().private_files(reader).list() == []
    assert len(reopened().private_files(owner).list()) == (then != "remove")


@pytest.mark.parametrize("also_its_confirmation", [False, True])
def test_the_files_of_a_lost_root_go_to_lost_and_found(store, also_its_confirmation):
    kept, _, _ = back_up_sample(store, "other", 1)
    _, root, confirmation = back_up_sample(store)
    scramble_records(root, *[confirmation] * also_its_confirmation)
    store = reattached()
    assert store.scrub(repair=True).data_lost
    store.backup(write_tree("later", {"file": b"data"}))
    collect_garbage(store)
    assert "lost+found" in store.scrub().damage[0].cause
    assert [one.name for one in store.snapshots()] == ["lost+found", "other", "later"]
    assert store.snapshot("lost+found").files == 5
    store.restore("lost+found", "found")
    (folder,) = Path("found").iterdir()
    assert describe(folder) | {".": None} == describe("source") | {".": None}
    store.forget("lost+found")
    assert_still_usable(store)
    assert restored(store, kept) == describe("other")


def test_puts_outlive_a_sector_that_is_lost_in_every_copy(store, encrypted):
    data = [b"put %d" % i for i in range(100)] + [noise(100_000)]
    with records_written() as records:
        kept = {store.put(one): one for one in data}
        store.flush()
    for path in record_copies(*records[b"SWRT"]):
        write_at(path, 2048, bytes(512))
    store = reattached()
    assert store.scrub(repair=True).data_lost
    collect_garbage(store)
    found = {entry.path for entry in store.ls("lost+found")}
    assert len(found) == len(kept) if encrypted else 1 <= len(found) <= 7
    for name, one in kept.items():
        assert name == hashlib.sha256(one).hexdigest()
        assert (store.cat("lost+found", name) if name in found else store.get(name)) == one
    with pytest.raises(sw.Unrecoverable, match=r"lost\+found"):
        store.get(found.pop())


def test_a_lost_term_or_tombstone_is_worked_out_from_its_name(store, saved):
    with records_written() as records:
        store.replace_device("disk0", "disk6")
    shutil.rmtree("disk0")
    other = store.backup(sample_tree("other", 1))
    with records_written() as forgetting:
        store.forget(other.id)
    whole = contents(*DEVICES, "disk6")
    scramble_records(*records[b"SWTM"], *forgetting[b"SWNT"])
    repair_and_verify(store := reattached())
    assert [one.name for one in store.snapshots()] == ["source"]
    assert contents(*DEVICES, "disk6") == whole


def test_a_lost_retirement_stops_nothing_after_a_repair(store, saved):
    store.forget(store.backup(sample_tree("other", 1)).id)
    with records_written() as records:
        store.gc()
    scramble_records(*records[b"SWNT"])
    repair_and_verify(store := reattached())
    assert store.status().survives_devices == 2
    store.backup("other")
    assert_still_usable(store)
    assert restored(store, "other") == describe("other")
    assert restored(store, "source") == saved


@pytest.mark.plain_only
def test_gc_deletes_nothing_once_its_retirement_is_lost():
    pool = MemoryPool(2, "mirror:2")
    pool.fill(1)
    pool.store.release(next(iter(pool.expected)))
    before = dict(pool[0].objects)
    lists = itertools.count()

    def spoil(disk, action, name):
        new = [one for one in disk.objects if one not in before and one.startswith("catalog")]
        if new and (action, name) == ("list", "arenas") and next(lists) == 0:
            for number in (0, 1):
                pool[number].objects[new[0]] = b"spoilt"

    pool.hook = spoil
    with pytest.raises(sw.Error, match="which it has just written"):
        collect_garbage(pool.store)
    assert pool[0].objects.items() >= before.items()


@pytest.mark.plain_only
def test_a_salvage_may_be_cut_short_at_any_write():
    pool = MemoryPool(2, "mirror:2")
    pool.fill(1)
    ((name, data),) = pool.expected.items()
    for disk in (pool[0], pool[1]):
        (root,) = (key for key, value in disk.objects.items() if value.startswith(b"SWRT"))
        disk.objects[root] = b"spoilt"
    start = pool.save()

    def unplug():
        pool[0].offline = pool[1].offline = True

    for step in itertools.count():
        pool.load(start)
        store = pool.open()
        reached = pool.before_write(step, unplug)
        try:
            store.scrub(repair=True)
        except sw.Error:
            assert reached
        pool.clear_hook()
        pool[0].offline = pool[1].offline = False
        try:
            collect_garbage(pool.open())
        except sw.Error as refusal:
            assert "scrub --repair" in str(refusal)
        pool.open().scrub(repair=True)
        collect_garbage(pool.open())
        (match,) = pool.open().find(name)
        assert pool.open().cat("lost+found", match.entry.path) == data
        assert pool.open().scrub().data_lost
        if not reached:
            break
    assert step > 8


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.plain_only
def test_gc_and_repair_may_come_at_any_write_of_a_backup(is_killed):
    pool = MemoryPool(2, "mirror:2")
    Path("file").write_bytes(noise(3000))
    pool.store.forget(pool.store.backup("file").id)
    start = pool.save()

    def interrupt():
        collect_garbage(pool.open())
        pool.open().scrub(repair=True)
        collect_garbage(pool.open())
        pool[0].offline = pool[1].offline = is_killed

    for step in itertools.count():
        pool.load(start)
        shutil.rmtree("store/cache")
        store = pool.open()
        reached = pool.before_write(step, interrupt)
        try:
            acknowledged = [store.backup("file").id]
        except sw.Error:
            assert is_killed
            acknowledged = None
        pool.clear_hook()
        pool[0].offline = pool[1].offline = False
        store = pool.open()
        assert not store.scrub(repair=True).data_lost
        collect_garbage(store)
        listed = [one.id for one in store.snapshots()]
        assert acknowledged in (None, listed)
        assert all(store.cat(one) == noise(3000) for one in listed)
        if not reached:
            break
    assert step >= 4


@pytest.mark.plain_only
def test_a_record_that_this_user_may_not_read_is_not_written_off():
    pool = MemoryPool(2, "mirror:2")
    pool.fill(1)
    before = pool.save()

    def forbid(disk, action, name):
        if action in ("get", "size") and disk.objects.get(name, b"").startswith(b"SWRT"):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))

    pool.hook = forbid
    assert "It may be intact" in pool.open().scrub(repair=True).damage[0].cause
    assert pool.save() == before


@pytest.mark.own_encryption
def test_a_lost_key_costs_one_password():
    with create_encrypted() as store:
        store.backup(sample_tree())
        with records_written() as records:
            store.add_key("spare", cost=1)
    scramble_records(*records[b"SWKY"])
    with pytest.raises(sw.PasswordError, match="Try another of the store's passwords"):
        open_unlocked(password="spare")
    before = contents(*DEVICES)
    assert "password" in open_locked().scrub(repair=True).damage[0].cause
    assert contents(*DEVICES) == before
    repair_and_verify(store := open_unlocked())
    assert_still_usable(store)


@pytest.mark.own_encryption
def test_a_write_off_hides_no_rollback():
    store = create_encrypted()
    snapshots = [store.backup(sample_tree(name)).id for name in ("one", "two")]
    with records_written() as records:
        store.forget(snapshots)
    scramble_records(*records[b"SWNT"])
    store = open_unlocked()
    store.scrub(repair=True)
    (warning,) = store.warnings()
    assert "older than one that this STORE has seen" in warning
    store.backup("one")
    Path(warning.rpartition(" remove ")[2]).unlink()
    assert_still_usable(store)
    assert store.warnings() == []


@pytest.mark.own_encryption
def test_only_a_holder_of_the_key_writes_off_a_record():
    with create_encrypted() as store:
        _, root, _ = back_up_sample(store)
    scramble_records(root)
    plant_record(b"SWWO\1" + (b"\1" + bytes.fromhex(root)) * 2 + b"\0", DEVICES)
    with pytest.raises(sw.FormatError, match="unreadable"):
        collect_garbage(open_unlocked())
    assert sum(root in text for text in open_unlocked().warnings()) == 1


@pytest.mark.parametrize("lose", [scramble_records, delete_records])
def test_arenas_that_only_a_lost_confirmation_committed_are_scrubbed_again(store, lose):
    first, _, confirmation = back_up_sample(store)
    store.backup("source")
    store.forget(first)
    lose(confirmation)
    store = reattached()
    store.scrub(repair=True)
    for shard in shards("disk0"):
        shard.unlink()
    repair_and_verify(store)
    with offline("disk1", "disk2"):
        assert restored(store) == describe("source")


@pytest.mark.plain_only
def test_a_root_record_that_was_removed_is_put_back(store):
    snapshot, root, _ = back_up_sample(store)
    delete_records(root)
    store = reopened()
    with pytest.raises(sw.Error, match="scrub --repair"):
        collect_garbage(store)
    repair_and_verify(store)
    assert restored(store, snapshot) == describe("source")
    store.forget(snapshot)
    assert_still_usable(store)
