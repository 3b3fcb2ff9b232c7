"""Stores that have outgrown one folder of records and one of shards, at the real limits."""

import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.files import noise
from support.memory_pool import MemoryDevice, MemoryPool
from support.stores import reopened


def fill(store, count, first=0):
    contents = {}
    for seed in range(first, first + count):
        contents[store.put(noise(100, seed))] = noise(100, seed)
        store.flush()
    return contents


def expect(store, contents):
    assert store.names() == sorted(contents)
    assert all(store.get(name) == content for name, content in contents.items())


def test_no_folder_gets_crowded_and_gc_leaves_none_behind(store):
    contents = fill(store, 300)
    folders = [path for path in Path("disk0").rglob("*") if path.is_dir()]
    assert max(sum(path.is_file() for path in folder.iterdir()) for folder in folders) <= 128
    expect(reopened(), contents)
    for name in contents:
        store.release(name)
    store.gc()
    assert len(list(Path("disk0").rglob("*"))) < 12


def test_a_dead_disk_is_replaced_and_two_more_may_then_die(store):
    contents = fill(store, 150)
    shutil.rmtree("disk0")
    contents |= fill(store, 5, first=150)
    store.replace_device("disk0", "new")
    assert store.scrub().damage == []
    for disk in ("disk1", "disk2"):
        shutil.rmtree(disk)
    expect(reopened(), contents)


@pytest.mark.plain_only
def test_puts_and_releases_neither_delete_nor_create_conditionally(monkeypatch):
    pool = MemoryPool()
    calls = []
    for method in ("create", "remove"):
        monkeypatch.setattr(MemoryDevice, method, lambda _, name, *rest: calls.append(name))
    contents = fill(pool.store, 100)
    pool.store.release(contents.popitem()[0])
    expect(pool.open(), contents)
    assert any(name.startswith("catalog/0.0/") for name in pool[0].objects)
    assert calls == []
    pool.store.gc()
    assert calls != []


def test_a_lost_cache_is_made_again(store):
    contents = fill(store, 150)
    shutil.rmtree("store/cache")
    shards = sorted(Path("disk0").glob("[as]*/**/*"))
    with reopened() as again:
        expect(again, contents)
        fill(again, 150)
    assert sorted(Path("disk0").glob("[as]*/**/*")) == shards


@pytest.mark.parametrize("is_open", [False, True])
def test_a_rollback_of_the_latest_puts_shows(is_open):
    with sw.Store.create("sealed", password="secret") as store:
        fill(store, 100)
        shutil.copytree("sealed/devices", "earlier")
        fill(store, 2, first=100)
        shutil.rmtree("sealed/devices")
        shutil.copytree("earlier", "sealed/devices")
        witness = store if is_open else sw.Store.open("sealed", password="secret")
        witness.names()
        assert "snapshots and puts gone: 2" in " ".join(witness.warnings())
        Path("sealed/seen").unlink()
    assert sw.Store.open("sealed", password="secret").warnings() == []


def test_a_file_in_the_place_of_a_page_is_set_aside(store):
    contents = fill(store, 70)
    Path("disk0/catalog/0.0/5").write_text("stray")
    assert reopened().status().devices[0].state == "ok"
    store.gc()
    Path("disk0/catalog/9.0").write_text("stray")
    repaired = {damage.object for damage in store.scrub(repair=True).damage if damage.repaired}
    assert repaired == {"catalog/0.0/5", "catalog/9.0"}
    expect(reopened(), contents)


@pytest.mark.plain_only
def test_a_rebalance_without_the_password_does_not_let_writers_overfill_a_device():
    with sw.Store.create(
        "s", [f"{name},capacity=4MB" for name in "abc"], "rs:2+1", password="secret"
    ) as store:
        fill(store, 70)
        for seed in range(30):
            store.put(noise(100_000, seed))
            store.flush()
        store.add_device("d,capacity=1MB")
    sw.Store.open("s", allow_locked=True).rebalance()
    with sw.Store.open("s", password="secret") as store:
        moved_bytes = store.status().devices[3].used_bytes
        for seed in range(30, 70):
            store.put(noise(100_000, seed))
            store.flush()
        assert 0 < moved_bytes < store.status().devices[3].used_bytes <= 1_000_000
