"""Tests the reconstruction of records and labels whose copies are all damaged in different
places."""

import errno
import hashlib
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import record_copies, record_names, records_written, scramble_records
from support.files import contents, flip_bit, noise, sample_tree, scramble, write_at
from support.memory_pool import MemoryPool
from support.stores import DEVICES, reattached, reopened, repair_and_verify, restored


def put_many(store, count):
    """Puts `count` values in one flush. Returns them by name, and the name of their root record."""
    with records_written() as records:
        kept = {store.put(b"put %d" % i): b"put %d" % i for i in range(count)}
        store.flush()
    (record,) = records[b"SWRT"]
    return kept, record


def test_a_thousand_puts_with_a_bit_flipped_in_each_copy(store):
    kept, record = put_many(store, 1000)
    whole = contents(*DEVICES)
    for number, path in enumerate(record_copies(record)):
        flip_bit(path, 100 + 9000 * number)
    store = reattached()
    assert {name: store.get(name) for name in kept} == kept
    assert "pieced together" in store.warnings()[0]
    assert len(store.scrub().damage) == 6
    repair_and_verify(store)
    assert store.warnings() == []
    assert contents(*DEVICES) == whole


def flip(offset, bit=1):
    return lambda path: write_at(path, offset, bytes([path.read_bytes()[offset] ^ bit]))


def overwrite(offset, data):
    return lambda path: write_at(path, offset, data)


def truncate(size_bytes):
    return lambda path: os.truncate(path, size_bytes)


# What happens to the first copy, and to the second.
PAIRS = {
    "bits far apart": ([flip(50)], [flip(9000)]),
    "neighbouring bytes": ([flip(700), flip(702)], [flip(701)]),
    "a zeroed sector in each": ([overwrite(0, bytes(4096))], [overwrite(4096, bytes(4096))]),
    "a sector of noise in each": ([overwrite(512, noise(512))], [overwrite(1024, noise(512, 1))]),
    "noise and bits": ([overwrite(4096, noise(4096)), flip(20)], [flip(3000), flip(8999)]),
    "one cut short": ([truncate(5000)], [flip(77)]),
    "one grown": ([overwrite(30_000, b"more")], [flip(77)]),
}


@pytest.mark.parametrize("case", PAIRS)
@pytest.mark.parametrize("devices", [1, 2])
def test_two_copies_are_enough(devices, case):
    with sw.Store.create("store", DEVICES[:devices]) as store:
        kept, record = put_many(store, 120)
    whole = contents(*DEVICES)
    for path, steps in zip(record_copies(record), PAIRS[case], strict=True):
        for step in steps:
            step(path)
    store = reopened()
    assert {name: store.get(name) for name in kept} == kept
    repair_and_verify(store)
    assert contents(*DEVICES) == whole


def test_each_copy_may_have_a_sector_that_cannot_be_read():
    pool = MemoryPool(2, "mirror:2")
    names = [pool.store.put(b"put %d" % i) for i in range(100)]
    pool.store.flush()
    record = max(pool[0].objects, key=lambda name: ("catalog" in name, len(pool[0].objects[name])))

    def with_bad_sector(read, start):
        def get(name, offset, size):
            if name == record and offset < start + 512 and offset + size > start:
                raise OSError(errno.EIO, "a bad sector")
            return read(name, offset, size)

        return get

    pool[0].get = with_bad_sector(pool[0].get, 1024)
    pool[1].get = with_bad_sector(pool[1].get, 1536)
    store = pool.open()
    assert [store.get(name) for name in names] == [b"put %d" % i for i in range(100)]


def test_every_small_record_survives_the_same_bit_flipped_in_all_copies(store, saved):
    store.forget(store.backup(sample_tree("other", 1)).id)
    store.set_device(0, "site=home")
    whole = contents(*DEVICES)
    for name in record_names():
        for path in record_copies(name):
            flip_bit(path)
    store = reattached()
    assert len(store.snapshots()) == 1
    assert restored(store) == saved
    repair_and_verify(store)
    assert contents(*DEVICES) == whole


def test_a_store_that_is_open_finds_what_rotted_after_it_was_read(store, saved):
    whole = contents(*DEVICES)
    for name in record_names():
        for number, path in enumerate(record_copies(name)):
            flip_bit(path, number)
    repair_and_verify(store)
    assert contents(*DEVICES) == whole


def test_what_is_really_lost_is_unrecoverable(store):
    kept, record = put_many(store, 3)
    never_put = hashlib.sha256(b"never put").hexdigest()
    with pytest.raises(sw.NotFound):
        store.get(never_put)
    scramble_records(record)
    for name in kept:
        with pytest.raises(sw.Unrecoverable, match=record):
            reopened().get(name)


def test_a_snapshot_or_volume_whose_root_is_lost_is_unrecoverable(store):
    with records_written() as records:
        store.backup(sample_tree())
        store.volume("work").pack()
    scramble_records(*records[b"SWRT"])
    with pytest.raises(sw.Unrecoverable, match="scrub --repair"):
        reopened().restore("source", "target")
    with pytest.raises(sw.Unrecoverable, match="scrub --repair"):
        reopened().volume("work", create=False)


def erase_identity(device, corrupt, configurations):
    for path in [*Path(device).glob("label*"), *Path(device).glob("catalog/*")]:
        if path.name.startswith("label") or path.name[:32] in configurations:
            corrupt(path)


@pytest.mark.parametrize("corrupt", [flip_bit, scramble, Path.unlink])
def test_a_device_with_no_label_and_no_configuration_is_relabelled(corrupt):
    store = sw.Store.create("store", DEVICES, "rs:4+2")
    first = record_names()
    store.backup(sample_tree())
    whole = contents(*DEVICES)
    for device in ("disk1", "disk2", "disk4"):  # More than the code can do without.
        erase_identity(device, corrupt, first)
    store = reattached()
    assert [device.number for device in store.status().devices if device.state != "ok"] == [1, 2, 4]
    assert store.cat("latest", "notes.txt") == Path("source/notes.txt").read_bytes()
    repair_and_verify(store)
    assert contents(*DEVICES) == whole


def test_a_device_is_known_by_its_shards_alone(saved):
    whole = contents(*DEVICES)
    erase_identity("disk3", scramble, ())
    shutil.rmtree("disk3/catalog")
    repair_and_verify(reopened())
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("known_by", ["the STORE", "its label"])
def test_a_lone_device_with_no_label_and_no_configuration(known_by):
    store = sw.Store.create("store", DEVICES[:1])
    (config,) = (name for name in record_names() if b"SWCF" in record_copies(name)[0].read_bytes())
    name = store.put(b"the only copy")
    store.flush()
    scramble_records(config)
    if known_by == "its label":
        shutil.rmtree("store/cache")
    erase_identity("disk0", scramble if known_by == "the STORE" else overwrite(30, bytes(23)), ())
    assert reopened().get(name) == b"the only copy"
    repair_and_verify(reopened())


@pytest.mark.parametrize("stranger", ["an empty folder", "another store's device"])
def test_repair_writes_to_no_medium_that_is_not_the_stores(saved, stranger):
    shutil.rmtree("disk3")
    if stranger == "an empty folder":
        os.mkdir("disk3")
    else:
        with sw.Store.create("other", ["disk3", "its twin"]) as other:
            other.backup("source")
        erase_identity("disk3", scramble, os.listdir("disk3/catalog"))
    before = contents("disk3")
    store = reopened()
    store.scrub(repair=True)
    assert store.status().devices[3].state == "missing"
    assert contents("disk3") == before
