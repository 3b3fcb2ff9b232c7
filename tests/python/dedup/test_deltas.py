"""Tests that near-copies take little space, by whichever way they come in."""

import io
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.edits import edited, versions
from support.files import MB, noise, write_tree
from support.mappings import everything_in, name_of, size_of
from support.stores import DEVICES, reopened, used_bytes


def as_tree(store, data):
    snapshot = store.backup(write_tree("source", {"file": data})).id
    return lambda store: store.cat(snapshot, "file")


def as_stream(store, data):
    snapshot = store.backup_stream(io.BytesIO(data), name="stream").id
    return lambda store: store.cat(snapshot)


def as_image(store, data):
    Path("disk.img").write_bytes(data)
    snapshot = store.backup_image("disk.img").id
    return lambda store: store.cat(snapshot)


def in_volume(store, data):
    volume = store.volume("work")
    version = volume.replace("file", data)
    volume.pack()
    return lambda store: store.volume("work").read("file", at=version)


def as_put(store, data):
    name = store.put(data)
    store.flush()
    return lambda store: store.get(name)


def growth_by(action, *arguments):
    before = used_bytes()
    action(*arguments)
    return used_bytes() - before


@pytest.mark.parametrize("save", [as_tree, as_stream, as_image, in_volume, as_put])
def test_a_near_copy_takes_a_small_share_of_the_space(store, save):
    history = versions(3, MB)
    readers = [save(store, history[0])]
    first = used_bytes()
    readers += [save(store, data) for data in history[1:]]
    assert used_bytes() - first < 2 * first / 10
    shutil.rmtree("store/cache")
    assert [read(reopened()) for read in readers] == history
    assert store.scrub().damage == []


def test_without_deltas_a_near_copy_takes_as_much_as_the_first():
    store = sw.Store.create("store", DEVICES, "rs:4+2", deltas=False)
    for data in versions(2):
        assert growth_by(as_tree, store, data) > 1.5 * len(data)


@pytest.mark.plain_only
def test_a_chunk_store_keeps_near_copies_as_deltas():
    items = {}
    history = versions(4)
    for data in history:
        with sw.ChunkStore(items) as content:
            content.put(data)
    assert size_of(items) < 1.2 * len(history[0])
    assert everything_in(items) == {name_of(data): data for data in history}
    with sw.ChunkStore(items) as content:
        assert content.get(name_of(history[2]), 123_456, 50_000) == history[2][123_456:173_456]


def test_sketches_find_an_edited_file_that_has_moved_even_without_the_cache(store):
    old, new = versions(2, MB)
    first = growth_by(as_tree, store, old)
    shutil.rmtree("store/cache")
    moved = write_tree("elsewhere", {"renamed": new[MB // 2 :] + new[: MB // 2]})
    assert growth_by(reopened().backup, moved) < first / 8


def test_the_previous_version_finds_what_sketches_miss(store):
    """Edits this dense change all of a sketch in one file of four."""
    files = {f"{number:03}": noise(3000, number) for number in range(200)}
    store.backup(write_tree("source", files))
    changed = {name: edited(files[name], name, every=32) for name in list(files)[::2]}
    assert growth_by(store.backup, write_tree("source", changed)) < 1.5 * 100 * 3000 * 0.3
    assert {name: store.cat("latest", name) for name in changed} == changed


def test_near_copies_within_one_backup_are_found():
    store = sw.Store.create("store", DEVICES, "rs:4+2", threads=1)
    old = noise(3 * MB).hex().encode()
    files = {"a": old, "b": edited(old, 1)}
    assert growth_by(store.backup, write_tree("source", files)) < 1.5 * 3 * MB * 1.35
    assert {name: store.cat("latest", name) for name in files} == files


@pytest.mark.parametrize("chunk_bytes", [1024, 1 << 20])
def test_deltas_work_with_chunks_of_any_size(chunk_bytes):
    store = sw.Store.create("store", DEVICES, "rs:4+2", chunk_bytes=chunk_bytes)
    old, new = versions(2, max(200_000, 3 * chunk_bytes))
    first = growth_by(as_tree, store, old)
    assert growth_by(as_tree, store, new) < first / 3
    assert reopened().cat("latest", "file") == new


@pytest.mark.parametrize("encrypts", [False, True], ids=["same names", "other names"])
@pytest.mark.own_encryption
def test_a_copy_needs_no_base_that_it_left_behind_and_makes_deltas_of_its_own(store, encrypts):
    history = versions(4)
    readers = [store.backup(write_tree("source", {"file": data})) for data in history]
    key = {"password": "secret", "key_cost": 1} if encrypts else {}
    other = sw.Store.create("other", ["far0", "far1"], "mirror:2", **key)
    first = store.copy_to(other, readers[1]).stored_bytes
    assert store.copy_to(other, readers[2:]).stored_bytes < first / 4
    for device in DEVICES:
        shutil.rmtree(device)
    assert [other.cat(snapshot, "file") for snapshot in other.snapshots()] == history[1:]
    assert other.scrub().damage == []


def test_a_copy_of_many_versions_is_about_as_small_as_its_source(store, encrypted):
    for data in versions(5, MB):
        as_tree(store, data)
    other = sw.Store.create("other", [f"far{number}" for number in range(6)], "rs:4+2")
    # Whole, the versions would take over four times as much.
    assert store.copy_to(other).stored_bytes < (1.5 if encrypted else 1.15) * used_bytes()
