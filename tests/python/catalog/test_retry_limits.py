"""Tests that a command that loses every race gives up with an error, and loses no data."""

import os

import pytest

import shardwell as sw
from support.encrypted_reader import without_origin
from support.files import write_tree
from support.forgery import sha256
from support.memory_pool import MemoryPool

pytestmark = pytest.mark.plain_only


@pytest.fixture
def pool():
    return MemoryPool(1, "mirror:2")


def plant_twice(disk, record):
    """Writes both copies of a record, as a store with one device does, and returns its id."""
    for suffix in ("", ".copy"):
        disk.objects[f"catalog/{sha256(record)[:16].hex()}{suffix}"] = record
    return sha256(record)[:16]


def root_records(disk):
    return [data for data in disk.objects.values() if data.startswith(b"SWRT")]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda files, file: files.remove(file), "the private file"),
        (lambda files, file: files.share(file, sw.UserKey.generate().public_key), "the readers of"),
    ],
)
def test_a_change_to_a_private_file_gives_up_if_others_keep_sharing_it(pool, change, words):
    files = pool.store.private_files(sw.UserKey.generate())
    file = files.put(write_tree("source", {"file": b"data"}))
    record = without_origin(root_records(pool[0])[0])

    def share_again(disk, action, name):
        if action == "put" and name.endswith(".copy"):
            root = plant_twice(disk, record[:5] + os.urandom(16) + record[21:])
            plant_twice(disk, b"SWNT\1\1" + root + bytes(4))

    pool.hook = share_again
    with pytest.raises(sw.Conflict, match=f"kept changing {words} {file.id}"):
        change(files, file)
    assert [one.id for one in files.list()] == [file.id]


def test_a_put_gives_up_if_gc_always_marks_it_suspect(pool):
    def mark_suspect(disk, action, name):
        if action == "put":
            for record in root_records(disk):
                plant_twice(disk, b"SWNT\1\0\1" + sha256(record)[:16] + bytes(3))

    pool.hook = mark_suspect
    pool.store.put(b"data")
    with pytest.raises(sw.Error, match="kept undoing this write. Nothing was saved"):
        pool.store.flush()
    assert pool.open().status().puts == 0


def test_a_change_gives_up_if_its_log_position_is_always_taken(pool):
    pool[0].create = lambda name, data: False
    with pytest.raises(sw.Error, match="other commands kept changing the store first"):
        pool.store.set_device(0, "site=home")
    assert pool.open().devices()[0].site == ""


def test_a_recode_gives_up_if_backups_keep_finishing_behind_it(pool):
    late, visible = [], dict(pool[0].objects)
    for _ in range(10):
        pool.fill(1, store=pool.open())
        late.append(pool[0].objects)
        pool[0].objects = dict(visible)
    arenas = {name for objects in late for name in objects if name.endswith(".0")}

    def finish_one():
        pool[0].objects |= late.pop()

    pool.hook = lambda disk, action, name: action == "remove" and name in arenas and finish_one()
    finish_one()
    with pytest.raises(sw.Error, match="kept undoing the recode"):
        pool.store.recode("mirror:3")
    pool.clear_hook()
    finish_one()
    pool.assert_readable()


def test_a_volume_read_gives_up_if_the_catalog_keeps_changing(pool):
    volume = pool.store.volume("v")
    volume.write("file", b"data")
    pool.hook = lambda disk, action, name: (
        name == "catalog" and plant_twice(disk, b"SWNT\1\0\0\1" + os.urandom(16) + bytes(2))
    )
    with pytest.raises(sw.Error, match="catalog kept changing"):
        volume.read("file")
    pool.clear_hook()
    assert volume.read("file") == b"data"
