"""Tests that checkpoints keep the catalog small, and that nothing is lost or comes back."""

import random
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import (
    age,
    back_up_sample,
    checkpoints,
    delete_records,
    record_copies,
    scramble_records,
)
from support.files import noise, remove_tree, write_tree
from support.released_checks import attached
from support.stores import DEVICES, is_healthy, offline, reopened


def files_in(folder):
    return sum(path.is_file() for path in Path(folder).rglob("*"))


def back_up(store, name, seed=0):
    return store.backup(write_tree("source", {"file": noise(5000, seed)}), name=name)


def names(store):
    return sorted(snapshot.name for snapshot in store.snapshots())


def save(devices=DEVICES):
    for device in devices:
        shutil.copytree(device, f"{device}.old")


def put_back(devices=DEVICES):
    for device in devices:
        remove_tree(device)
        Path(f"{device}.old").rename(device)


@pytest.mark.parametrize("devices", [DEVICES, DEVICES[:1]], ids=len)
def test_a_store_that_was_emptied_and_collected_has_few_files(devices):
    store = sw.Store.create("store", devices, "rs:4+2")
    kept = []
    for number in range(60):
        kept.append(store.put(b"%d" % number))
        store.flush()
    for name in kept:
        store.release(name)
    store.gc()
    assert reopened().names() == []
    assert files_in("disk0") < 12


def test_the_catalog_and_the_store_folder_do_not_grow_with_history(store):
    back_up(store, "kept")
    sizes = []
    for _ in range(4):
        age(store)
        back_up(reopened(), "again")
        store.forget("again")
        sizes.append((files_in("disk0"), files_in("store")))
    assert sizes[-1] <= sizes[0]
    assert names(reopened()) == ["kept"]
    assert reopened().cat("kept", "file") == noise(5000, 0)
    assert is_healthy(reopened())


@pytest.mark.parametrize("roots", [0, 2100], ids=["named", "too many to name"])
def test_an_old_image_of_a_device_brings_nothing_back(store, roots):
    back_up(store, "forgotten", 1)
    both = [store.put(b"released"), store.put(b"kept")]  # They share a record.
    store.flush()
    save(["disk2"])
    store.forget("forgotten")
    store.release(both[0])
    age(store)
    age(store, roots)
    put_back(["disk2"])
    for opened in (store, reopened(), sw.Store.attach("elsewhere", DEVICES)):
        assert (names(opened), opened.names()) == ([], both[1:])
    assert store.scrub(repair=True).losses == []
    age(store)
    assert (names(reopened()), reopened().names()) == ([], both[1:])
    assert is_healthy(reopened())
    assert files_in("disk2") == files_in("disk3")


def test_a_backup_made_while_a_device_is_away_outlives_the_next_checkpoint(store):
    age(store)
    with offline("disk0"):
        back_up(reopened(), "meanwhile")
    store.scrub(repair=True)
    age(store)
    with offline("disk1", "disk2"):
        assert reopened().cat("meanwhile", "file") == noise(5000, 0)


def test_a_backup_to_old_images_outlives_a_device_with_a_later_checkpoint(store):
    others = DEVICES[1:]
    save(others)
    age(store)
    put_back(others)
    with offline("disk0"):
        back_up(sw.Store.attach("there", others), "meanwhile")
    assert names(reopened()) == ["meanwhile"]
    reopened().scrub(repair=True)
    age(reopened())
    assert reopened().cat("meanwhile", "file") == noise(5000, 0)
    assert is_healthy(reopened())


def test_a_new_device_gets_the_checkpoint(store):
    back_up(store, "kept")
    age(store)
    store.add_device("disk6")
    for device in DEVICES:
        remove_tree(f"{device}/catalog")
    assert names(reopened()) == ["kept"]


@pytest.mark.parametrize("lose", [scramble_records, delete_records])
def test_a_lost_checkpoint_loses_no_snapshot(store, lose):
    back_up(store, "kept")
    age(store)
    lose(*checkpoints())
    elsewhere = sw.Store.attach("elsewhere", DEVICES)
    assert elsewhere.scrub().damage
    for write in (elsewhere.gc, lambda: back_up(elsewhere, "next")):
        with pytest.raises(sw.FormatError, match="scrub --repair"):
            write()
    reopened().scrub(repair=True)
    Path("store/seen").unlink(missing_ok=True)
    age(reopened())
    assert reopened().cat("kept", "file") == noise(5000, 0)
    assert is_healthy(reopened())


@pytest.mark.plain_only
def test_what_was_written_off_outlives_checkpoints(store):
    _, record, _ = back_up_sample(store)
    copy = record_copies(record)[0]
    good = copy.read_bytes()
    scramble_records(record)
    store = sw.Store.attach("elsewhere", DEVICES)
    store.scrub(repair=True)
    store.forget("lost+found")
    for _ in range(2):
        age(store)
    copy.write_bytes(good)
    assert names(reopened("elsewhere")) == ["source"]
    scramble_records(*checkpoints())
    reopened("elsewhere").scrub(repair=True)
    assert not any("lost+found" in warning for warning in reopened("elsewhere").warnings())


def test_a_root_record_that_was_removed_after_a_checkpoint_is_missed(store, encrypted):
    before = set(Path("disk0/catalog").iterdir())
    back_up(store, "kept")
    added = set(Path("disk0/catalog").iterdir()) - before
    age(store)
    delete_records(*(path.name for path in added))
    with pytest.raises(sw.Error, match="only hidden" if encrypted else "record that is lost"):
        reopened().gc()


@pytest.mark.own_encryption
@pytest.mark.parametrize("name", ["plain-1", "encrypted-1"])
def test_a_store_of_format_1_gets_checkpoints_once_it_is_upgraded(name):
    with attached(name) as store:
        before = store.snapshots(), store.names()
        for number in range(16):
            store.release(store.put(b"%d" % number))
        store.gc()
        assert checkpoints("disk1") == []
        store.upgrade()
        assert len(checkpoints("disk1")) == 1
        assert (store.snapshots(), store.names()) == before
        assert store.scrub().damage == []
        assert store.warnings() == []


@pytest.mark.own_encryption
class TestRollback:
    @pytest.fixture
    def stores(self, monkeypatch):
        """The STORE folders of two machines."""
        monkeypatch.setenv("SHARDWELL_PASSWORD", "secret")
        here = sw.Store.create("store", DEVICES, "rs:4+2", encrypt=True, key_cost=1)
        return here, sw.Store.attach("there", DEVICES)

    @pytest.mark.parametrize("roots", [0, 2100], ids=["named", "too many to name"])
    def test_what_another_machine_collects_is_no_rollback(self, stores, roots):
        here, there = stores
        back_up(here, "forgotten")
        back_up(here, "kept", 1)
        there.forget("forgotten")
        for _ in range(2):
            age(there, roots)
        assert reopened().warnings() == []
        assert names(reopened()) == ["kept"]
        age(reopened())
        assert reopened("there").warnings() == []

    def test_it_shows_when_the_devices_go_back_before_a_checkpoint(self, stores):
        here, _ = stores
        back_up(here, "kept")
        save()
        age(here)
        put_back()
        assert "older than" in reopened().warnings()[0]

    def test_it_still_shows_after_another_machine_has_written_checkpoints(self, stores):
        here, there = stores
        save()
        back_up(here, "hidden")
        put_back()
        for _ in range(3):
            age(there)
            assert "snapshots and puts gone: 1" in reopened().warnings()[0]


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.full)])
def test_two_machines_follow_a_model_through_many_checkpoints(store, seed):
    chance = random.Random(seed)
    stores = [store, sw.Store.attach("there", DEVICES)]
    snapshots, puts, seen = {}, [], set()
    for step in range(150):
        one, action = chance.choice(stores), chance.random()
        if action < 0.25:
            snapshots[f"s{step}"] = chance.randrange(20)
            back_up(one, f"s{step}", snapshots[f"s{step}"])
        elif action < 0.45 and snapshots:
            one.forget(name := chance.choice(sorted(snapshots)))
            del snapshots[name]
        elif action < 0.6:
            puts += [one.put(b"%d" % chance.randrange(30)) for _ in range(2)]
            one.flush()
        elif action < 0.8 and puts:
            one.release(puts.pop(chance.randrange(len(puts))))
        elif action < 0.9:
            one.volume("work").write("file", b"%03d" % step)
            one.volume("work").pack()
        else:
            one.gc(max_unused=0, grace_seconds=0)
            seen.update(checkpoints())
        assert names(one) == sorted(snapshots)
        assert one.names() == sorted(set(puts))
        assert one.warnings() == []
    assert len(seen) > 3
    for name, content in snapshots.items():
        assert reopened().cat(name, "file") == noise(5000, content)
    assert reopened().scrub().damage == []
