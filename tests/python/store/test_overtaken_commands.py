"""Tests commands whose data another command removes, or a disk loses, while they are running."""

import io
import itertools

import pytest

import shardwell as sw
from support.files import noise
from support.memory_pool import MemoryPool
from support.stores import collect_garbage, is_healthy
from support.tars import symlink, tar_of

pytestmark = pytest.mark.plain_only


@pytest.fixture
def pool():
    return MemoryPool(2, "mirror:2")


def test_a_put_whose_chunks_gc_has_taken_fails_and_can_be_made_again(pool):
    data = noise(5000)
    name = pool.store.put(data)
    pool.store.flush()
    pool.store.release(name)
    assert pool.store.put(data) == name
    pool.before_write(0, lambda: collect_garbage(pool.open()))
    with pytest.raises(sw.Conflict, match="gc removed data .* Nothing was saved"):
        pool.store.flush()
    assert pool.open().status().puts == 0
    pool.store.put(data)
    pool.store.flush()
    assert pool.open().get(name) == data


def rewrite_after_its_plan(pool, interfere):
    """Rewrites a folder that is too large for the cache, and so is read a second time. It calls
    `interfere` as that begins."""
    links = (symlink(f"{number}", noise(2000, number).hex()) for number in range(500))
    pool.store.backup_tar(io.BytesIO(tar_of("secret", *links)))

    def rewrite(last_read, **options):
        def hook(disk, action, name):
            if action == "get" and name.startswith("arenas/") and next(reads) == last_read:
                interfere()

        store = sw.Store.open("store", threads=1, memory_bytes=16 << 20, open_device=pool.disks.get)
        reads, pool.hook = itertools.count(), hook
        return store.rewrite(exclude="secret", **options), next(reads)

    _, planning_reads = rewrite(None, dry_run=True)
    return rewrite(planning_reads)[0]


def test_a_rewrite_does_not_bring_back_a_snapshot_that_was_collected_meanwhile(pool):
    def forget():
        other = pool.open()
        other.forget(other.snapshot("latest"))
        collect_garbage(other)

    assert rewrite_after_its_plan(pool, forget).rewritten == []
    assert pool.open().snapshots() == []
    assert is_healthy(pool.open())


def test_a_rewrite_keeps_a_snapshot_that_becomes_unreadable_meanwhile(pool):
    with pytest.raises(sw.Unrecoverable, match="too few good shards"):
        rewrite_after_its_plan(pool, lambda: pool.inject_error("get", "arenas/"))
    pool.clear_hook()
    assert len(pool.open().snapshots()) == 1
    assert pool.open().cat("latest", "secret") == b"secret"


def test_gc_goes_on_if_a_volume_is_deleted_as_it_expires_its_versions(pool):
    def make_anew():
        other = pool.open()
        other.delete_volume("v")
        other.volume("v").write("file", b"new")

    pool.store.volume("v", window=0).write("file", b"old")
    reached = pool.before_write(0, make_anew)
    collect_garbage(pool.store)
    assert reached[0].startswith("journal/")
    assert pool.open().volume("v").read("file") == b"new"
    assert is_healthy(pool.open())


def test_gc_leaves_alone_a_copy_that_takes_the_name_of_the_volume_that_it_expires(pool):
    def replace(disk, action, name):
        if action == "get" and name.startswith("journal/"):
            pool.clear_hook()
            other = pool.open()
            other.delete_volume("v")
            source.copy_to(other)

    source = sw.Store.create("source", ["near"], "mirror:2")
    source.volume("v").write("file", b"new")
    pool.store.volume("v", window=0).write("file", b"old")
    pool.hook = replace
    collect_garbage(pool.store)
    assert pool.open().volume("v").read("file") == b"new"
    assert is_healthy(pool.open())


def test_a_volume_with_lost_chunks_is_not_copied_in_part(pool):
    volume = pool.store.volume("v")
    volume.write("file", noise(600_000))
    volume.pack()
    for disk in pool.disks.values():
        del disk.objects[max(disk.shards, key=lambda name: len(disk.objects[name]))]
    other = sw.Store.create("other", ["far"], "mirror:2")
    with pytest.raises(sw.Unrecoverable, match="volume v.* some of its chunks cannot be read"):
        pool.open().copy_to(other)
    assert other.volumes() == []


def test_a_copy_of_a_volume_gives_up_if_it_is_always_deleted_again(pool):
    source = sw.Store.create("source", ["near"], "mirror:2")
    source.volume("v").write("file", b"data")

    def delete(disk, action, name):
        if action == "list" and name.startswith("journal"):
            pool.clear_hook()
            if other.volumes():
                other.delete_volume("v")
            pool.hook = delete

    other = pool.open()
    pool.hook = delete
    with pytest.raises(sw.Error, match="kept changing volume v"):
        source.copy_to(pool.store)
    pool.clear_hook()
    source.copy_to(pool.store)
    assert pool.open().volume("v").read("file") == b"data"
