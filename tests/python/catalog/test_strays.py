"""Tests files in a device's catalog that are not the store's records."""

import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import age, record_copies, records_written
from support.files import contents, noise, write_tree
from support.released_checks import attached, unpack
from support.stores import DEVICES, is_healthy, offline, reopened


def empty_file():
    Path("disk1/catalog", "ab" * 16).touch()


def garbage():
    for name in ("01" * 16, "02" * 16 + ".copy"):
        Path("disk1/catalog", name).write_bytes(noise(300))


def newer_store(**options):
    """Its configuration and its checkpoint are later than ours, and would win."""
    other = sw.Store.create("other", ["far0", "far1"], "mirror:2", **options)
    other.backup(write_tree("theirs", {"file": b"theirs"}))
    other.add_device("far2")
    age(other)
    shutil.copytree("far0/catalog", "disk1/catalog", dirs_exist_ok=True)


def encrypted_store():
    newer_store(password="theirs", key_cost=1)


def store_of_format_1():
    """Only its configuration says whose it is."""
    Path("released").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("released")
        unpack("plain-1")
    shutil.copytree("released/disk1/catalog", "disk1/catalog", dirs_exist_ok=True)


@pytest.mark.parametrize(
    "plant", [empty_file, garbage, newer_store, encrypted_store, store_of_format_1]
)
def test_they_stop_nothing_are_not_adopted_and_are_set_aside(store, plant):
    source = write_tree("source", {"file": noise(5000)})
    first = store.backup(source).id
    own = set(contents("disk1/catalog"))
    plant()
    planted = {Path(p).name: data for p, data in contents("disk1/catalog").items() if p not in own}
    opened = reopened()
    assert "is ignored" in opened.warnings()[0]
    second = opened.backup(source).id
    if plant in (empty_file, garbage):  # They could have been records.
        with pytest.raises(sw.Error, match="stray file"):
            opened.gc()
    else:
        age(opened)
        opened.add_device("disk6")
    assert [snapshot.id for snapshot in opened.snapshots()] == [first, second]
    assert (opened.names(), opened.status().code) == ([], "rs:4+2")
    assert not any(len(record_copies(name)) > 1 for name in planted)

    assert {Path(one.object).name for one in opened.scrub().damage} == set(planted)
    assert all(one.repaired for one in opened.scrub(repair=True).damage)
    assert {path.name: path.read_bytes() for path in Path("disk1/stray").iterdir()} == planted
    assert reopened().warnings() == []
    assert is_healthy(reopened())


def test_the_last_copy_of_a_root_record_is_no_stray_however_damaged(store):
    with records_written() as records:
        store.backup(write_tree("source", {"file": noise(5000)}))
    last, *others = record_copies(*records[b"SWRT"])
    last.write_bytes(b"")
    for path in others:
        path.unlink()
    with pytest.raises(sw.Error, match="unreadable"):
        sw.Store.attach("elsewhere", DEVICES).gc(grace_seconds=0)


@pytest.fixture
def mirror():
    store = sw.Store.create("store", DEVICES[:2], "mirror:2")
    store.backup(write_tree("source", {"file": noise(5000)}), name="first")
    return store


def empty(records):
    for names in records.values():
        for name in names:
            record_copies(name)[0].write_bytes(b"")


def test_a_tombstone_that_only_one_device_got_is_reconstructed(mirror):
    with records_written() as records, offline("disk0"):
        reopened().forget("first")
    empty(records)
    store = sw.Store.attach("elsewhere", DEVICES[:2])
    store.scrub(repair=True)
    assert store.snapshots() == []


def test_a_backup_that_only_one_device_got_is_salvaged_if_both_its_records_are_lost(mirror):
    with records_written() as records, offline("disk0"):
        reopened().backup(write_tree("source", {"file": noise(5000, 1)}), allow_unprotected=True)
    empty(records)
    store = sw.Store.attach("elsewhere", DEVICES[:2])
    with pytest.raises(sw.Error, match="scrub --repair"):
        store.gc(grace_seconds=0)
    store.scrub(repair=True)
    assert "lost+found" in [snapshot.name for snapshot in store.snapshots()]


@pytest.mark.plain_only
def test_a_store_of_one_device_adopts_nothing_of_format_1():
    store = sw.Store.create("store", ["disk1"])
    store_of_format_1()
    assert store.snapshots() == []
    assert all(one.repaired for one in store.scrub(repair=True).damage)
    assert reopened().warnings() == []


@pytest.mark.own_encryption
def test_own_records_of_format_1_among_those_of_another_store_are_reclaimed():
    with attached("plain-1") as store:
        before = {snapshot.id for snapshot in store.snapshots()}
        with records_written() as records:
            own = store.backup(write_tree("source", {"file": noise(5000)})).id
    for name in records[b"SWRT"] + records[b"SWNT"]:
        for path in record_copies(name)[1:]:  # As if the others had been away.
            path.unlink()
    newer_store()
    store = sw.Store.attach("elsewhere", ["disk1", "disk2", "disk3"])
    with pytest.raises(sw.Error, match="stray file"):
        store.gc(grace_seconds=0)
    store.scrub(repair=True)
    store.gc(grace_seconds=0)
    assert {snapshot.id for snapshot in store.snapshots()} == before | {own}
    assert store.cat(own, "file") == noise(5000)


@pytest.mark.parametrize("count", [1, 3])
def test_a_folder_with_the_name_of_a_record_stops_nothing(count):
    store = sw.Store.create("store", DEVICES[:count])
    kept = write_tree(f"disk0/catalog/{'ab' * 16}", {"file": b"somebody's"})
    store.backup(write_tree("work", {"file": b"ours"}))
    (warning,) = store.warnings()
    assert (
        f"{kept.name} on {os.path.abspath('disk0')} is ignored, because it is a folder" in warning
    )
    age(store)
    store.gc()
    assert store.scrub(repair=True).damage == []
    assert store.status().survives_devices >= 0
    assert reopened().cat("latest", "file") == b"ours"
    assert (kept / "file").read_bytes() == b"somebody's"
