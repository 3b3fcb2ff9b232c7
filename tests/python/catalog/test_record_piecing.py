"""Records and labels of which every copy is damaged, each in its own way."""

import errno
import hashlib
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import copies, destroy, elsewhere, names, overwrite, repair, written
from support.shelf import Shelf
from support.stores import DEVICES, contents, noise, reopened, restored, rot, sample_tree


def put_many(store, count):
    """Returns the data by name, and the name of their one root record."""
    with written() as records:
        kept = {store.put(b"put %d" % i): b"put %d" % i for i in range(count)}
        store.flush()
    (record,) = records[b"SWRT"]
    return kept, record


def test_a_thousand_puts_with_a_bit_flipped_in_each_copy(store):
    kept, record = put_many(store, 1000)
    whole = contents(*DEVICES)
    for number, path in enumerate(copies(record)):
        rot(path, 100 + 9000 * number)
    store = elsewhere()
    assert {name: store.get(name) for name in kept} == kept
    assert "pieced together" in store.warnings()[0]
    assert len(store.scrub().damage) == 6
    repair(store)
    assert store.warnings() == []
    assert contents(*DEVICES) == whole


def flip(offset, bit=1):
    return lambda path: overwrite(path, offset, bytes([path.read_bytes()[offset] ^ bit]))


def fill(offset, data):
    return lambda path: overwrite(path, offset, data)


def cut(size_bytes):
    return lambda path: os.truncate(path, size_bytes)


# What happens to the first copy, and to the second.
PAIRS = {
    "bits far apart": ([flip(50)], [flip(9000)]),
    "neighbouring bytes": ([flip(700), flip(702)], [flip(701)]),
    "a zeroed sector in each": ([fill(0, bytes(4096))], [fill(4096, bytes(4096))]),
    "a sector of noise in each": ([fill(512, noise(512))], [fill(1024, noise(512, 1))]),
    "noise and bits": ([fill(4096, noise(4096)), flip(20)], [flip(3000), flip(8999)]),
    "one cut short": ([cut(5000)], [flip(77)]),
    "one grown": ([fill(30_000, b"more")], [flip(77)]),
}


@pytest.mark.parametrize("harms", PAIRS)
@pytest.mark.parametrize("devices", [1, 2])
def test_two_copies_are_enough(devices, harms):
    with sw.Store.create("store", DEVICES[:devices]) as store:
        kept, record = put_many(store, 120)
    whole = contents(*DEVICES)
    for path, steps in zip(copies(record), PAIRS[harms], strict=True):
        for step in steps:
            step(path)
    store = reopened()
    assert {name: store.get(name) for name in kept} == kept
    repair(store)
    assert contents(*DEVICES) == whole


def test_each_copy_may_have_a_sector_that_cannot_be_read():
    shelf = Shelf(2, "mirror:2")
    names = [shelf.store.put(b"put %d" % i) for i in range(100)]
    shelf.store.flush()
    record = max(
        shelf[0].objects, key=lambda name: ("catalog" in name, len(shelf[0].objects[name]))
    )

    def with_bad_sector(read, start):
        def get(name, offset, size):
            if name == record and offset < start + 512 and offset + size > start:
                raise OSError(errno.EIO, "a bad sector")
            return read(name, offset, size)

        return get

    shelf[0].get = with_bad_sector(shelf[0].get, 1024)
    shelf[1].get = with_bad_sector(shelf[1].get, 1536)
    store = shelf.open()
    assert [store.get(name) for name in names] == [b"put %d" % i for i in range(100)]


def test_every_small_record_survives_the_same_bit_flipped_in_all_copies(store, saved):
    store.forget(store.backup(sample_tree("other", 1)).id)
    store.set_device(0, "site=home")
    whole = contents(*DEVICES)
    for name in names():
        for path in copies(name):
            rot(path)
    store = elsewhere()
    assert len(store.snapshots()) == 1
    assert restored(store) == saved
    repair(store)
    assert contents(*DEVICES) == whole


def test_a_store_that_is_open_finds_what_rotted_after_it_was_read(store, saved):
    whole = contents(*DEVICES)
    for name in names():
        for number, path in enumerate(copies(name)):
            rot(path, number)
    repair(store)
    assert contents(*DEVICES) == whole


def test_what_is_really_lost_is_unrecoverable(store):
    kept, record = put_many(store, 3)
    never_put = hashlib.sha256(b"never put").hexdigest()
    with pytest.raises(sw.NotFound):
        store.get(never_put)
    destroy(record)
    for name in kept:
        with pytest.raises(sw.Unrecoverable, match=record):
            reopened().get(name)


def test_a_snapshot_or_volume_whose_root_is_lost_is_unrecoverable(store):
    with written() as records:
        store.backup(sample_tree())
        store.volume("work").pack()
    destroy(*records[b"SWRT"])
    with pytest.raises(sw.Unrecoverable, match="scrub --repair"):
        reopened().restore("source", "target")
    with pytest.raises(sw.Unrecoverable, match="scrub --repair"):
        reopened().volume("work", create=False)


def erase_identity(device, harm, configurations):
    for path in [*Path(device).glob("label*"), *Path(device).glob("catalog/*")]:
        if path.name.startswith("label") or path.name[:32] in configurations:
            harm(path)


def scramble(path):
    path.write_bytes(noise(path.stat().st_size))


@pytest.mark.parametrize("harm", [rot, scramble, Path.unlink])
def test_a_device_with_no_label_and_no_configuration_is_relabelled(harm):
    store = sw.Store.create("store", DEVICES, "rs:4+2")
    first = names()
    store.backup(sample_tree())
    whole = contents(*DEVICES)
    for device in ("disk1", "disk2", "disk4"):  # More than the code can do without.
        erase_identity(device, harm, first)
    store = elsewhere()
    assert [device.number for device in store.status().devices if device.state != "ok"] == [1, 2, 4]
    assert store.cat("latest", "notes.txt") == Path("source/notes.txt").read_bytes()
    repair(store)
    assert contents(*DEVICES) == whole


def test_a_device_is_known_by_its_shards_alone(saved):
    whole = contents(*DEVICES)
    erase_identity("disk3", scramble, ())
    shutil.rmtree("disk3/catalog")
    repair(reopened())
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("known_by", ["the STORE", "its label"])
def test_a_lone_device_with_no_label_and_no_configuration(known_by):
    store = sw.Store.create("store", DEVICES[:1])
    (config,) = (name for name in names() if b"SWCF" in copies(name)[0].read_bytes())
    name = store.put(b"the only copy")
    store.flush()
    destroy(config)
    if known_by == "its label":
        shutil.rmtree("store/cache")
    erase_identity("disk0", scramble if known_by == "the STORE" else fill(30, bytes(23)), ())
    assert reopened().get(name) == b"the only copy"
    repair(reopened())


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
