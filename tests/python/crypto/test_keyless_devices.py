"""Tests that replacing a device is the only change of devices that needs no password."""

import shutil
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import plant_record
from support.commands import run
from support.encrypted_reader import signed_records
from support.encrypted_stores import create_encrypted, open_locked, open_unlocked
from support.files import contents, describe, remove_tree, sample_tree
from support.stores import DEVICES, offline, restored

pytestmark = pytest.mark.own_encryption

SEVEN = [*DEVICES, "disk6"]
CHANGES = {
    "add": lambda store: store.add_device("new"),
    "set": lambda store: store.set_device(1, "capacity=1GB"),
    "retire": lambda store: store.retire_device(1),
    "move to another site": lambda store: store.replace_device(1, "new,site=elsewhere"),
}


@pytest.fixture
def tree():
    with create_encrypted(devices=SEVEN) as store:
        store.backup(sample_tree())
    return describe("source")


def catalogs():
    return contents(*(f"{device}/catalog" for device in SEVEN))


def layout(store):
    return [(one.location, one.state, one.site, one.capacity_bytes) for one in store.devices()]


def unsigned_result_of(change):
    """Returns the configuration record that `change` writes, unsigned, and undoes the change."""
    before = signed_records("disk0", b"SWCF")
    for folder in ("store", *SEVEN):
        shutil.copytree(folder, f"old/{folder}")
    with open_unlocked() as store:
        change(store)
    configs = [new for path, new in signed_records("disk0", b"SWCF").items() if path not in before]
    for folder in ("store", *SEVEN):
        remove_tree(folder)
        Path("old", folder).rename(folder)
    return max(configs, key=lambda config: config[21:39])  # The latest log position.


def test_dead_devices_are_replaced_without_the_password(tree):
    remove_tree("disk0")  # This device is the leader.
    remove_tree("disk3")
    done = run("device", "replace", "store", "0", "new0", status=3, stdin=subprocess.DEVNULL)
    assert "unchecked" in done.stdout
    with open_locked() as store:
        store.replace_device(3, "new3")
    with open_unlocked() as store:
        assert (store.scrub().damage, store.warnings()) == ([], [])
        with offline("disk1", "disk2"):
            assert restored(store) == tree
        store.set_device(1, "capacity=1GB")
        store.gc()
    # The key is on the new devices too.
    with sw.Store.attach("again", ["new0"], password="open sesame") as store:
        assert len(store.snapshots()) == 1


@pytest.mark.parametrize("change", CHANGES)
def test_other_changes_need_the_password(tree, change):
    before = catalogs()
    with open_locked() as store, pytest.raises(sw.PasswordError):
        CHANGES[change](store)
    assert catalogs() == before


@pytest.mark.parametrize("change", CHANGES)
def test_other_changes_are_ignored_if_they_are_planted(tree, change):
    with open_unlocked() as store:
        devices = layout(store)
    plant_record(unsigned_result_of(CHANGES[change]))
    with open_unlocked() as store:
        assert layout(store) == devices
        assert "forged" in store.warnings()[0]


def test_a_planted_replacement_stops_gc_and_sends_no_data_elsewhere(tree):
    (path,) = plant_record(unsigned_result_of(lambda store: store.replace_device(1, "new")))
    theirs = contents("new")
    with open_unlocked() as store:
        assert "device 1" in store.warnings()[0]
        with pytest.raises(sw.Error, match="gc needs every device"):
            store.gc()
        store.backup(sample_tree("more", seed=1))
    assert contents("new") == theirs
    for device in SEVEN:
        Path(device, "catalog", path.name).unlink(missing_ok=True)
    with open_unlocked() as store:
        assert all(device.state != "missing" for device in store.devices())
        assert restored(store, "source") == tree
