"""Of all changes to an encrypted store's devices, only replacement needs no password."""

import shutil
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.sealed import create, locked, plant, unlocked
from support.sealed_reader import records
from support.stores import DEVICES, away, contents, describe, remove, restored, run, sample_tree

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
    with create(devices=SEVEN) as store:
        store.backup(sample_tree())
    return describe("source")


def catalogs():
    return contents(*(f"{device}/catalog" for device in SEVEN))


def layout(store):
    return [(one.location, one.state, one.site, one.capacity_bytes) for one in store.devices()]


def unsigned_result_of(change):
    """The configuration that `change` leads to, without its signature. The change is undone."""
    before = records("disk0", b"SWCF")
    for folder in ("store", *SEVEN):
        shutil.copytree(folder, f"old/{folder}")
    with unlocked() as store:
        change(store)
    configs = [new for path, new in records("disk0", b"SWCF").items() if path not in before]
    for folder in ("store", *SEVEN):
        remove(folder)
        Path("old", folder).rename(folder)
    return max(configs, key=lambda config: config[21:39])  # By their turns.


def test_dead_devices_are_replaced_without_the_password(tree):
    remove("disk0")  # It decides the order of changes.
    remove("disk3")
    done = run("device", "replace", "store", "0", "new0", status=3, stdin=subprocess.DEVNULL)
    assert "unchecked" in done.stdout
    with locked() as store:
        store.replace_device(3, "new3")
    with unlocked() as store:
        assert (store.scrub().damage, store.warnings()) == ([], [])
        with away("disk1", "disk2"):
            assert restored(store) == tree
        store.set_device(1, "capacity=1GB")
        store.gc()
    # The key is on the new devices too.
    with sw.Store.attach("again", ["new0"], password="open sesame") as store:
        assert len(store.snapshots()) == 1


@pytest.mark.parametrize("change", CHANGES)
def test_other_changes_need_it(tree, change):
    before = catalogs()
    with locked() as store, pytest.raises(sw.PasswordError):
        CHANGES[change](store)
    assert catalogs() == before


@pytest.mark.parametrize("change", CHANGES)
def test_and_count_for_nothing_if_they_are_planted(tree, change):
    with unlocked() as store:
        devices = layout(store)
    plant(unsigned_result_of(CHANGES[change]))
    with unlocked() as store:
        assert layout(store) == devices
        assert "forged" in store.warnings()[0]


def test_a_planted_replacement_stops_gc_and_sends_no_data_elsewhere(tree):
    (path,) = plant(unsigned_result_of(lambda store: store.replace_device(1, "new")))
    theirs = contents("new")
    with unlocked() as store:
        assert "device 1" in store.warnings()[0]
        with pytest.raises(sw.Error, match="gc needs every device"):
            store.gc()
        store.backup(sample_tree("more", seed=1))
    assert contents("new") == theirs
    for device in SEVEN:
        Path(device, "catalog", path.name).unlink(missing_ok=True)
    with unlocked() as store:
        assert all(device.state != "missing" for device in store.devices())
        assert restored(store, "source") == tree
