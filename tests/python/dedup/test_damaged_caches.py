"""Tests that a store works whatever happens to its folder, as long as store.txt is intact."""

import os
import shutil
import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.encrypted_stores import create_encrypted, open_unlocked
from support.files import describe, flip_bit, noise, wait_for_mtime_tick, write_tree
from support.shard_reader import h64
from support.stores import DEVICES, reopened, restored

pytestmark = pytest.mark.plain_only


def index_run(entries, bloom):
    """Returns an index file of one page that lists no arena."""
    tail = b"SWIX\2" + bytes([0, len(entries) // 12]) + entries[:8] + b"\0"
    payload = entries + bloom + tail + struct.pack("<Q", len(entries + bloom))
    page = payload.ljust(4080, b"\0") + struct.pack("<Q", len(payload))
    return page + struct.pack("<Q", h64(page))


@pytest.mark.parametrize("bloom", [b"", b"\xff" * 64], ids=["no filter", "an unknown arena"])
def test_an_index_file_that_makes_no_sense_is_dropped(store, bloom):
    name = store.put(b"data")
    store.flush()
    path = Path("store/cache/index/" + "0" * 32 + ".run")
    path.write_bytes(index_run(bytes.fromhex(name[:16]) + bytes(4), bloom))
    assert reopened().get(name) == b"data"
    assert not path.exists()


def test_an_index_file_whose_arena_has_no_code_is_dropped(store):
    name = store.put(b"data")
    store.flush()
    (path,) = Path("store/cache/index").glob("*.run")
    run = path.read_bytes()
    page = run[:16] + b"\x09" + run[17:4088]
    path.write_bytes(page + struct.pack("<Q", h64(page)) + run[4096:])
    assert reopened().get(name) == b"data"
    assert not path.exists()


def test_an_index_that_is_damaged_again_and_again_is_given_up_on():
    for seed, path in enumerate(["other", "store"]):
        with sw.Store.create(path, chunk_bytes=1024) as store:
            name = store.put(noise(500_000, seed))
    (damaged,) = Path("other/cache/index").glob("*.run")
    flip_bit(damaged, 4096)  # The first page of its entries.
    shutil.rmtree("store/cache/index")
    write_tree("store/cache/index", {f"{i:032}.run": damaged.read_bytes() for i in range(70)})
    with pytest.raises(sw.Error, match="keeps getting damaged"):
        reopened().get(name)
    assert reopened().get(name) == noise(500_000, 1)


def test_a_damaged_list_of_unchanged_files_costs_only_reading_them(store):
    write_tree("source", {f"{i}": b"%d" % i for i in range(200)})
    wait_for_mtime_tick()
    store.backup("source")
    assert store.backup("source").files_unchanged == 200
    flip_bit(next(Path("store/cache").glob("*.files")), 5000)
    assert store.backup("source").files_unchanged == 0
    assert restored(store) == describe("source")


def test_an_encrypted_store_opens_though_it_cannot_note_what_it_has_seen():
    with create_encrypted() as store:
        name = store.put(b"data")
    os.remove("store/seen")
    os.mkdir("store/seen")
    assert open_unlocked().get(name) == b"data"


def test_a_store_that_is_open_outlives_its_file(store, saved):
    os.remove("store/store.txt")
    assert restored(store) == saved


@pytest.mark.parametrize(
    ("size_bytes", "error", "words"),
    [
        (0, sw.FormatError, "lacks its first two lines. Fix it, or move it out"),
        (1 << 30, sw.IoError, "store.txt: File too large"),
    ],
)
def test_a_ruined_store_file_is_named_and_can_be_made_again(saved, size_bytes, error, words):
    os.truncate("store/store.txt", size_bytes)
    with pytest.raises(error, match=words):
        reopened()
    os.remove("store/store.txt")
    assert restored(sw.Store.attach("store", DEVICES)) == saved
