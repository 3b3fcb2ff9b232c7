"""Tests files in a device's catalog that are not the store's records."""

import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import age, record_copies, records_written
from support.files import contents, noise, write_tree
from support.released_checks import unpack
from support.stores import DEVICES, is_healthy, reopened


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
    age(opened)
    assert [snapshot.id for snapshot in opened.snapshots()] == [first, second]
    assert (opened.names(), opened.status().code) == ([], "rs:4+2")
    opened.add_device("disk6")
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
