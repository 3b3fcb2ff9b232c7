"""A command that loses every race gives up, says so, and loses nothing."""

import os

import pytest

import shardwell as sw
from support.forgery import sha256
from support.shelf import Shelf
from support.stores import write_tree

pytestmark = pytest.mark.plain_only


@pytest.fixture
def shelf():
    return Shelf(1, "mirror:2")


def plant(disk, record):
    """Twice, as a lone device keeps it. Returns its id."""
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
def test_a_private_file_that_others_keep_sharing(shelf, change, words):
    files = shelf.store.private_files(sw.UserKey.generate())
    file = files.put(write_tree("source", {"file": b"data"}))
    record, _ = root_records(shelf[0])

    def share_again(disk, action, name):
        if action == "put" and name.endswith(".copy"):
            root = plant(disk, record[:5] + os.urandom(16) + record[21:])
            plant(disk, b"SWNT\1\1" + root + bytes(4))

    shelf.hook = share_again
    with pytest.raises(sw.Conflict, match=f"kept changing {words} {file.id}"):
        change(files, file)
    assert [one.id for one in files.list()] == [file.id]


def test_a_put_that_gc_always_doubts(shelf):
    def doubt(disk, action, name):
        if action == "put":
            for record in root_records(disk):
                plant(disk, b"SWNT\1\0\1" + sha256(record)[:16] + bytes(3))

    shelf.hook = doubt
    shelf.store.put(b"data")
    with pytest.raises(sw.Error, match="kept undoing this write. Nothing was saved"):
        shelf.store.flush()
    assert shelf.open().status().puts == 0


def test_a_change_whose_turn_is_always_taken(shelf):
    shelf[0].create = lambda name, data: False
    with pytest.raises(sw.Error, match="other commands kept changing the store first"):
        shelf.store.set_device(0, "site=home")
    assert shelf.open().devices()[0].site == ""


def test_a_recode_behind_which_backups_keep_finishing(shelf):
    late, visible = [], dict(shelf[0].objects)
    for _ in range(10):
        shelf.fill(1, store=shelf.open())
        late.append(shelf[0].objects)
        shelf[0].objects = dict(visible)
    arenas = {name for objects in late for name in objects if name.endswith(".0")}

    def finish_one():
        shelf[0].objects |= late.pop()

    shelf.hook = lambda disk, action, name: action == "remove" and name in arenas and finish_one()
    finish_one()
    with pytest.raises(sw.Error, match="kept undoing the recode"):
        shelf.store.recode("mirror:3")
    shelf.calm()
    finish_one()
    shelf.check()


def test_a_volume_under_a_catalog_that_never_rests(shelf):
    volume = shelf.store.volume("v")
    volume.write("file", b"data")
    shelf.hook = lambda disk, action, name: (
        name == "catalog" and plant(disk, b"SWNT\1\0\0\1" + os.urandom(16) + bytes(2))
    )
    with pytest.raises(sw.Error, match="catalog kept changing"):
        volume.read("file")
    shelf.calm()
    assert volume.read("file") == b"data"
