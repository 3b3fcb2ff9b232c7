"""Tests that the gc after a rewrite leaves nothing of what was removed, or says where it is.

The devices are searched by the tests' own readers of the formats.
"""

import collections
import hashlib
import itertools
import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import arenas
from support.clocks import clock_at
from support.commands import run
from support.encrypted_reader import EncryptedStoreReader, decompress, read_arena
from support.files import contents, noise, wait_for_mtime_tick, write_tree
from support.memory_pool import MemoryPool
from support.stores import CODE, DEVICES, listed, restored

SECRET = b"password=" + noise(24, 99).hex().encode()
TEXT = noise(6000, 98)  # Versions of a file that have this in common are stored as deltas.


def decoded(objects, reader=None):
    """Returns each object, and each chunk of each arena, dead or alive, as it is and decoded.

    `objects` has pairs of a path and its bytes.
    """
    shards, stored = collections.defaultdict(list), []
    for path, data in objects:
        if {"arenas", "shards"} & set(path.parts):
            shards[path.stem].append(data)
    for arena_id, some in shards.items():
        arena = bytes(CODE.decode(some))
        start = len(arena) - 4 - int.from_bytes(arena[-4:], "little")
        if reader:
            stored += reader.stored(arena, bytes.fromhex(arena_id)).items()
        else:
            stored += read_arena(arena[:start], arena[start:-4]).items()
    whole = {name: chunk.data for name, chunk in stored if not chunk.bases}
    found = [data for _, data in objects] + [chunk.data for _, chunk in stored]
    for _, chunk in stored:
        if chunk.bases and whole.keys() >= set(chunk.bases):
            prefix = b"".join(whole[base] for base in chunk.bases)
            found.append(decompress(chunk.data, chunk.size, prefix))
    return found


@pytest.fixture
def is_left(encrypted):
    """A function that says whether some bytes can be had from the devices or the STORE folder."""

    def search(needle=SECRET):
        password = os.environ.get("SHARDWELL_PASSWORD", "").encode()
        reader = EncryptedStoreReader("disk0", password) if encrypted else None
        objects = list(contents("store", *DEVICES).items())
        return any(needle in data for data in decoded(objects, reader))

    return search


def back_up(store, files, **options):
    write_tree("work", files)
    wait_for_mtime_tick()
    return store.backup("work", **options)


def test_a_secret_leaves_a_nearly_full_arena_and_the_cache(store, is_left):
    for day in range(3):
        back_up(store, {"keys/id_rsa": SECRET, f"photo {day}": noise(400_000, day)})
    others = [
        {path: facts for path, facts in restored(store, snapshot).items() if "id_rsa" not in path}
        for snapshot in store.snapshots()
    ]
    store.rewrite(exclude="id_rsa")
    assert store.gc(dry_run=True).arenas_repacked > 0 and is_left()

    report = store.gc()

    assert report.purged and report.remains == []
    for trace in (SECRET, hashlib.sha256(SECRET).digest()[:8], b"id_rsa"):
        assert not is_left(trace)
    assert [restored(store, snapshot) for snapshot in store.snapshots()] == others
    assert not store.scrub().damage and not store.gc().purged
    assert store.backup("work", exclude="id_rsa").read_bytes == 0


@pytest.mark.plain_only
def test_so_it_does_in_a_store_whose_catalog_has_pages(store, is_left):
    back_up(store, {"id_rsa": SECRET, "photo": noise(100_000)})
    for number in range(80):
        store.put(noise(100, number))
        store.flush()
    assert any(path.is_dir() for path in Path("disk0/catalog").iterdir())
    store.rewrite(exclude="id_rsa")
    assert store.gc().remains == []
    assert not is_left() and not is_left(hashlib.sha256(SECRET).digest())


def test_without_a_rewrite_gc_leaves_such_an_arena_alone_unless_told(store, is_left):
    first = back_up(store, {"id_rsa": SECRET, "photo": noise(400_000)})
    store.backup("work", exclude="id_rsa")
    store.forget(first)
    assert not store.gc().purged and is_left()
    assert store.gc(purge=True).purged and not is_left()


@pytest.mark.parametrize("keeps_deltas_on", [True, False])
def test_a_secret_does_not_stay_as_the_base_of_a_delta(store, is_left, keeps_deltas_on):
    back_up(store, {"config": TEXT + SECRET, "photo": noise(400_000)})
    sample = back_up(store, {"config.sample": TEXT + b"password="})
    assert sum(path.stat().st_size for path in arenas()[-1]) < len(TEXT)
    if not keeps_deltas_on:
        store.upgrade(deltas=False)
    store.rewrite(exclude="config")
    assert store.gc().remains == []
    assert not is_left() and not is_left(hashlib.sha256(TEXT + SECRET).digest())
    assert store.cat(sample.name, "config.sample") == TEXT + b"password="


def test_the_forgotten_version_that_a_secret_is_a_delta_of_goes_too(store, is_left):
    first = back_up(store, {"config": TEXT + SECRET, "photo": noise(400_000)})
    back_up(store, {"config": TEXT + SECRET + b" and a comment"})
    store.forget(first)
    store.gc()
    store.rewrite(exclude="config")
    store.gc()
    assert not is_left()


def test_other_holders_are_named_and_the_gc_after_they_go_is_a_purge_too(store, is_left):
    back_up(store, {"id_rsa": SECRET, "old/copy": SECRET, "photo": noise(400_000)})
    name = store.put(SECRET)
    store.flush()
    store.rewrite(exclude="id_rsa")

    warnings = run("gc", "store", status=3).stderr
    assert name[:8] in warnings and store.snapshot("work").id[:8] in warnings
    assert "in old/copy" in warnings
    later = run("gc", "store")
    assert "old/copy" in later.stdout and later.stderr == ""

    store.release(name)
    old = store.snapshot("work")
    store.backup("work", exclude=["id_rsa", "old"])
    store.forget(old)
    report = store.gc()
    assert report.purged and report.remains == [] and not is_left()


@pytest.mark.full
def test_a_harmless_copy_is_mentioned_for_thirty_days(store):
    back_up(store, {"huge/LICENSE": TEXT, "LICENSE": TEXT})
    store.rewrite(exclude="huge")
    assert len(store.gc().remains) == 1
    for days, is_mentioned in ((29, True), (31, True), (32, False)):
        shown = run("gc", "store", env=clock_at(datetime.now() + timedelta(days))).stdout
        assert ("LICENSE" in shown) == is_mentioned


def test_a_volume_that_has_not_packed_its_copy_is_named(store):
    back_up(store, {"id_rsa": TEXT, "other": b"other"})
    store.volume("notes").write("key", TEXT)
    store.rewrite(exclude="id_rsa")
    (sentence,) = store.gc().remains
    assert "notes" in sentence


@pytest.mark.plain_only
def test_a_backup_that_may_be_running_is_named_until_its_data_is_gone():
    pool = MemoryPool()
    write_tree("work", {"id_rsa": SECRET, "other": b"other"})
    pool.store.backup("work")
    write_tree("work", {"id_rsa": SECRET * 2})
    pool.inject_error("put", "catalog")
    with pytest.raises(sw.Error):
        pool.open().backup("work")
    pool.clear_hook()
    pool.store.rewrite(exclude="id_rsa")
    for _ in range(2):
        (sentence,) = pool.store.gc().remains
        assert "a backup that may be running" in sentence and is_in(pool)
    assert pool.store.gc(grace_seconds=0).remains == [] and not is_in(pool)


def test_a_bucket_with_versioning_is_named(store):
    class Bucket(sw.DirectoryDevice):
        def keeps_removed(self):
            return True

    def open_device(location):
        return (Bucket if location.endswith("disk2") else sw.DirectoryDevice)(location)

    back_up(store, {"id_rsa": SECRET, "other": b"other"})
    store.rewrite(exclude="id_rsa")
    (sentence,) = sw.Store.open("store", open_device=open_device).gc().remains
    assert "disk2" in sentence and "versioning" in sentence


def is_in(pool):
    objects = [
        (Path(name), data) for disk in pool.disks.values() for name, data in disk.objects.items()
    ]
    return any(SECRET in data for data in decoded(objects))


@pytest.fixture
def pool():
    """Two snapshots in memory. The secret is in both, and is the base of a file in the second."""
    pool = MemoryPool()
    back_up(pool.store, {"config": TEXT + SECRET, "photo": noise(20_000)})
    back_up(pool.store, {"config.sample": TEXT})
    return pool


def erase(store):
    store.rewrite(exclude="config")
    return store.gc(grace_seconds=0)


def at_each_write(pool, action, stride):
    """Calls `action` before one write of `erase` after another, and yields after each run."""
    start = pool.save()
    for number in itertools.count(0, stride):
        pool.load(start)
        shutil.rmtree("store/cache")
        reached = pool.before_write(number, action)
        try:
            erase(pool.open())
        except sw.Error:
            assert action == pool.crash
        pool.clear_hook()
        if not reached:
            assert number > 100
            return
        yield


# Each record and arena takes six writes, so a stride of five meets each, at one device or another.
STRIDES = [pytest.param(5), pytest.param(1, marks=pytest.mark.full)]


@pytest.mark.plain_only
@pytest.mark.parametrize("stride", STRIDES)
def test_a_kill_at_any_write_loses_nothing_and_the_same_commands_finish(pool, stride):
    times = [snapshot.time for snapshot in pool.store.snapshots()]
    for _ in at_each_write(pool, pool.crash, stride):
        store = pool.open()
        assert {snapshot.time for snapshot in store.snapshots()} == set(times)
        assert erase(store).remains == []
        assert [snapshot.time for snapshot in store.snapshots()] == times
        assert listed(store) == ["config.sample", "photo"] and not is_in(pool)
        assert store.cat("latest", "config.sample") == TEXT


@pytest.mark.plain_only
def test_a_backup_that_resembles_the_secret_may_come_at_any_moment(pool):
    write_tree("other", {"similar": b"new" + TEXT})
    for _ in at_each_write(pool, lambda: pool.open().backup("other"), 5):
        store = pool.open()
        assert not is_in(pool)
        assert store.cat("other", "similar") == b"new" + TEXT


@pytest.mark.plain_only
def test_of_two_rewrites_at_once_one_says_so_and_a_third_joins_their_results(pool):
    pool.before_write(0, lambda: pool.open().rewrite(exclude="photo"))
    problems = pool.open().rewrite(exclude="config").problems
    assert "another rewrite has changed" in problems[0].message
    store = pool.open()
    store.rewrite(exclude=["photo", "config"])
    assert [listed(store, snapshot) for snapshot in store.snapshots()] == [[], ["config.sample"]]


@pytest.mark.plain_only
def test_the_old_snapshots_may_be_forgotten_and_collected_at_any_moment(pool):
    old = {snapshot.id for snapshot in pool.store.snapshots()}

    def interfere():
        store = pool.open()
        store.forget([snapshot for snapshot in store.snapshots() if snapshot.id in old])
        store.gc(grace_seconds=0)

    for _ in at_each_write(pool, interfere, 5):
        assert not pool.open().scrub().data_lost
