"""Tests recovery when the store's configuration record is lost on every device."""

import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import (
    back_up_sample,
    delete_records,
    record_copies,
    record_kind,
    record_names,
    records_written,
    scramble_records,
)
from support.files import contents, describe, noise, sample_tree, write_tree
from support.stores import (
    DEVICES,
    assert_still_usable,
    offline,
    reattached,
    reopened,
    repair_and_verify,
    restored,
)


def configuration():
    (name,) = (name for name in record_names() if record_kind(record_copies(name)[0]) == b"SWCF")
    return name


def test_the_store_folder_has_a_copy_of_the_configuration(saved):
    whole = contents(*DEVICES)
    scramble_records(configuration())
    assert restored(reopened()) == saved
    repair_and_verify(reopened())
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("corrupt", [scramble_records, delete_records])
def test_the_only_configuration_is_lost(corrupt):
    store = sw.Store.create("store", DEVICES, "rs:3+3")
    store.backup(sample_tree())
    store.volume("work").write("file", b"in the journal")
    corrupt(configuration())
    damaged = contents(*DEVICES)
    store = reattached()
    assert restored(store) == describe("source")
    assert store.volume("work").read("file") == b"in the journal"
    with pytest.raises(sw.FormatError, match="scrub --repair"):
        store.backup("source")
    assert store.scrub().damage
    assert contents(*DEVICES) == damaged
    repair_and_verify(store)
    store = reopened()
    assert (store.status().code, store.status().survives_devices) == ("rs:3+3", 3)
    store.volume("work").write("more", b"after it")
    assert_still_usable(store)
    assert store.volume("work").read("file") == b"in the journal"
    assert restored(store, "source") == describe("source")


def test_a_lost_configuration_and_a_dead_device(saved):
    scramble_records(configuration())
    shutil.rmtree("store/cache")
    Path("store/seen").unlink(missing_ok=True)
    shutil.rmtree("disk0")
    store = reopened()
    assert restored(store) == saved
    store.scrub(repair=True)
    store.replace_device("disk0", "disk6")
    assert_still_usable(store)
    with offline("disk1", "disk2"):
        assert restored(reopened(), "source") == saved


@pytest.mark.parametrize("corrupt", [scramble_records, delete_records])
def test_the_devices_that_a_lost_configuration_added_are_found(corrupt):
    store = sw.Store.create("store", DEVICES[:2], "rs:4+2")
    with records_written() as records:
        for device in DEVICES[2:]:
            store.add_device(device)
    store.backup(sample_tree())
    corrupt(*records[b"SWCF"])
    store = reattached()
    assert restored(store) == describe("source")
    repair_and_verify(store)
    assert_still_usable(store)
    with offline("disk0", "disk1"):
        assert restored(reopened(), "source") == describe("source")


def test_a_lost_recode_does_not_bring_back_the_weaker_code(store, saved):
    with records_written() as records:
        store.recode("rs:3+3")
    scramble_records(*records[b"SWCF"])
    repair_and_verify(store := reattached())
    assert store.status().code == "rs:3+3"


def test_a_lost_record_does_not_bring_back_the_code_of_fewer_devices():
    store = sw.Store.create("store", ["disk0"])
    snapshots = [store.backup(write_tree("source", {"file": noise(5000, n)})) for n in range(3)]
    with records_written() as records:
        store.forget(snapshots[:2])
    store.add_device("disk1")
    scramble_records(*records[b"SWNT"])
    store = reattached()
    store.scrub(repair=True)
    assert store.status().code == "rs:1+1"


def test_a_configuration_that_turns_up_gives_back_what_its_stand_in_lacked():
    devices = [f"disk{number},site=s{number}" for number in range(3)]
    with records_written() as records:
        store = sw.Store.create("store", devices, strong_code="mirror:3")
    back_up_sample(store)
    shutil.rmtree("store/cache")
    os.rename("disk2", "away")
    scramble_records(*records[b"SWCF"])
    reopened().scrub(repair=True)
    os.rename("away", "disk2")
    store = reopened()
    store.scrub(repair=True)
    assert [device.site for device in store.devices()] == ["s0", "s1", "s2"]
    assert store.recode().strong_code == "mirror:3"
    assert_still_usable(store)
