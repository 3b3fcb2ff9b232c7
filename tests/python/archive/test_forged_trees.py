"""Tests snapshots, arenas and records that have valid checksums but invalid contents."""

import io
import os
import resource
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import plant_record
from support.encrypted_reader import EncryptedStoreReader, read_varint, signed_records
from support.encrypted_stores import PASSWORD, create_encrypted, open_unlocked
from support.files import contents, describe, noise, sample_tree
from support.forgery import (
    DATA,
    FILE,
    FOLDER,
    HOLE,
    LIST,
    PAGE,
    Extent,
    Forger,
    node,
    sha256,
    write_arena,
)
from support.in_process import invoke_json
from support.private_reader import encode_varint, length_prefixed, seal
from support.stores import DEVICES, reopened, restored, shards

pytestmark = pytest.mark.plain_only


@pytest.fixture
def forger(store):
    return Forger()


READERS = {
    "cat": lambda store: store.cat("forged"),
    "open_file": lambda store: store.open_file("forged").read(),
    "deploy": lambda store: store.deploy("forged", "disk.img"),
    "restore": lambda store: store.restore("forged", "out"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda f: f.node(PAGE, 4, b"F"), "not a chunk of data"),
        (lambda f: f.node(LIST, 4, b"F"), "another kind of node"),
        (lambda f: f.node(LIST, 4, b"L", DATA, 4), "more names than it lists"),
        (lambda f: f.node(LIST, 4, b"L", f.data(b"longer")), "a size is wrong"),
        (lambda f: f.node(LIST, 4, b"L", f.data(b"x")), "a size is wrong"),
        (lambda f: f.data(b"longer")._replace(size=4), "size in it is wrong|too few good shards"),
    ],
)
def test_a_file_whose_recipe_is_wrong_is_not_read(store, forger, content, words, reader):
    forger.snapshot(FILE, content(forger))
    with pytest.raises((sw.FormatError, sw.Unrecoverable), match=words):
        READERS[reader](store)
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda f: f.data(b"x"), "a part of it is no page"),
        (lambda f: f.folder(b"a", FILE, f.data(b"x"))._replace(size=2), "wrong number of entries"),
    ],
)
def test_a_folder_that_is_wrong_is_not_listed(store, forger, content, words):
    forger.snapshot(FOLDER, content(forger))
    with pytest.raises(sw.FormatError, match=words):
        list(store.ls("forged"))


def test_a_time_beyond_the_calendar_is_listed_in_seconds(store, forger):
    from shardwell.cli._entries import long_entry

    forger.snapshot(FOLDER, forger.folder(b"a", FILE, forger.data(b"x"), seconds=2**61))
    assert f"@{2**61}" in long_entry(next(store.ls("forged")))
    assert invoke_json("ls store forged")


def nest(forger, depth):
    content = Extent(HOLE, 0)
    for _ in range(depth):
        content = forger.folder(b"d", FOLDER, content)
    forger.snapshot(FOLDER, content)


@pytest.mark.full
def test_folders_are_followed_1024_deep_and_no_further(store, forger):
    nest(forger, 1030)
    with pytest.raises(sw.FormatError, match="nested too deeply"):
        list(store.ls("forged", recursive=True))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    try:
        with pytest.raises(sw.Unrecoverable, match="nested too deeply"):
            store.restore("forged", "out")
        assert os.listdir("out" + "/d" * 1024) == []
        (problem,) = store.backup("out").problems
        assert "nested too deeply" in problem.message
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        subprocess.run(["rm", "-rf", "out"], check=True)


@pytest.mark.parametrize(
    ("forge", "error", "words"),
    [
        (lambda f: nest(f, 4100), sw.FormatError, "too deep to copy"),
        (
            lambda f: f.snapshot(FILE, Extent(DATA, 1, bytes(32))),
            sw.Unrecoverable,
            "chunks cannot be read",
        ),
    ],
)
def test_a_copy_that_renames_chunks_takes_only_whole_trees(store, forger, forge, error, words):
    forge(forger)
    with create_encrypted("other", None) as other:
        with pytest.raises(error, match=words):
            store.copy_to(other)
        assert other.snapshots() == []


def test_an_image_whose_blocks_are_not_aligned_is_no_parent(store, forger):
    disk = noise(4096)
    Path("disk.img").write_bytes(disk)
    content = forger.node(LIST, 4096, b"L", forger.data(disk[:100]), forger.data(disk[100:]))
    forger.snapshot(FILE, content, 4096, forger.data(b"SWAM\1\0" + encode_varint(4096)))
    with pytest.raises(sw.FormatError, match="not an aligned block"):
        store.backup_image("disk.img", exact=True, parent="forged", changed=[])


def test_an_allocation_map_is_not_read_if_it_would_fill_the_memory(store, forger):
    forger.snapshot(FILE, forger.data(b"x"), 4096, Extent(HOLE, 2**50))
    with pytest.raises(sw.FormatError, match="allocation map: it is too long"):
        store.deploy("forged", "disk.img")
    assert not os.path.exists("disk.img")


@pytest.mark.parametrize(
    ("group", "summary"),
    [
        (b"data", b"\4\0\1" + sha256(b"data") + b"\4" + b"\0\0\0"),
        (b"data!", b"\5\0\1" + sha256(b"data") + b"\4"),
        (b"data", b"\4\1\1" + sha256(b"data") + b"\4"),
    ],
    ids=["an empty group", "a group too long", "a group that is not zstd"],
)
def test_a_wrong_arena_gives_nothing_and_hides_no_good_copy(store, forger, group, summary):
    write_arena(group, summary)
    forger.snapshot(FILE, Extent(DATA, 4, sha256(b"data")))
    for reader in ("cat", "deploy"):
        with pytest.raises(sw.Unrecoverable, match="too few good shards"):
            READERS[reader](store)
    write_arena(b"data", b"\4\0\1" + sha256(b"data") + b"\4")
    assert store.cat("forged") == b"data"


@pytest.mark.parametrize(
    ("forge", "words"),
    [
        (lambda f: f.snapshot(FOLDER, Extent(PAGE, 1, f.chunk(b"no node"))), "whole:\nsnap"),
        (lambda f: f.root(node(b"S", Extent(DATA, 1, bytes(32)))), "root .*: bad snapshot"),
        (lambda f: f.root(b"no node"), "bad node"),
    ],
)
def test_gc_frees_nothing_while_it_cannot_tell_what_a_root_needs(store, forger, forge, words):
    store.forget(store.backup(sample_tree()).id)
    forge(forger)
    before = shards()
    with pytest.raises((sw.Unrecoverable, sw.FormatError), match=words):
        store.gc(grace_seconds=0)
    assert shards() == before


def test_a_root_that_is_no_node_is_named_by_a_scrub(store, forger):
    forger.root(b"no node")
    (name,) = store.scrub().broken_names
    assert "bad node" in name


def device_record(place, capacity=0):
    return (
        place.to_bytes(16, "big")
        + encode_varint(place)
        + b"\0\0"
        + encode_varint(capacity)
        + bytes(3)
    )


def plant_configuration(more=(), inner_parity=b"\0\0", chunk_format=b"\2\3\1", keep=True):
    """Plants a second configuration, with the first one's devices if `keep`, plus `more`."""
    (first,) = (data for data in contents("disk0/catalog").values() if data.startswith(b"SWCF"))
    fields = io.BytesIO(first[39:-8])
    settings = length_prefixed(fields.read(read_varint(fields))) + encode_varint(
        read_varint(fields)
    )
    count, devices = (read_varint(fields), fields.read()) if keep else (0, b"")
    devices = encode_varint(count + len(more)) + devices + b"".join(more)
    plant_record(
        first[:38] + b"\2" + settings + devices + b"\0\0" + inner_parity + chunk_format, DEVICES
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"more": [device_record(6, 2**61)]}, "a capacity must be from 1 byte"),
        ({"more": [device_record(6)] * 2}, "it names a device twice"),
        ({"more": list(map(device_record, range(6, 4097)))}, "it names too many devices"),
        ({"inner_parity": b"\1\2"}, "its inner parity is impossible"),
        ({"chunk_format": b"\3\3\1"}, "bad configuration record"),
        ({"chunk_format": b"\2\x14\1"}, "bad configuration record"),
        ({"keep": False}, "it names no device"),
    ],
)
def test_an_impossible_configuration_stops_backups_and_no_restore(saved, fields, words):
    plant_configuration(**fields)
    store = reopened()
    with pytest.raises(sw.FormatError, match=words):
        store.backup("source")
    assert restored(store) == saved


def test_a_record_of_an_unknown_kind_stops_backups(store, saved):
    plant_record(b"SWXX\1")
    with pytest.raises(sw.FormatError, match="of a kind that this release does not know"):
        store.backup("source")


def test_a_store_takes_no_device_beyond_its_limit(store):
    plant_configuration(list(map(device_record, range(6, 4096))))
    with pytest.raises(sw.Error, match="at most 4096 devices"):
        store.add_device("one more")
    assert not os.path.exists("one more")


def test_a_record_too_long_to_be_one_stops_no_restore(store, saved):
    path = Path("disk0/catalog", "0" * 32)
    path.touch()
    os.truncate(path, (256 << 20) + 1)
    assert "0" * 32 in reopened().warnings()[0]


@pytest.fixture
def keys():
    with create_encrypted() as store:
        store.backup(sample_tree())
    return EncryptedStoreReader("disk0", PASSWORD.encode())


def plant_signed(keys, record):
    plant_record(b"SWSG\1" + keys.proof(record) + record, DEVICES)


@pytest.mark.parametrize(
    ("secret", "words"),
    [
        (lambda keys, head: noise(100), "it does not decrypt"),
        (lambda keys, head: seal(keys.sealing, b"SWRT\1", head), "bad padding"),
    ],
)
def test_a_signed_root_that_does_not_open_stops_gc_and_no_restore(keys, secret, words):
    head = b"SWRS\1\1" + bytes(16)
    plant_signed(keys, head + secret(keys, head))
    store = open_unlocked()
    assert words in store.warnings()[0]
    assert restored(store) == describe("source")
    with pytest.raises(sw.FormatError, match=words):
        store.gc()


def test_a_key_whose_label_does_not_open_still_opens_the_store(keys):
    (record,) = signed_records("disk0", b"SWKY").values()
    plant_signed(keys, record[:94] + noise(100))
    with pytest.raises(sw.FormatError, match="its label does not decrypt"):
        open_unlocked().list_keys()
    assert restored(open_unlocked()) == describe("source")


def test_the_loss_of_every_key_is_not_called_a_wrong_password(keys):
    for device in DEVICES:
        for path in signed_records(device, b"SWKY"):
            path.unlink()
    with pytest.raises(sw.Unrecoverable, match="no device has a readable key"):
        open_unlocked()
