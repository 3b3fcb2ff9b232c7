"""What gc frees, and what it must not."""

import io
import shutil

import pytest

import shardwell as sw
from support.commands import run_json
from support.files import MB, contents, describe, flip_bit, noise, sample_tree, write_tree
from support.stores import DEVICES, offline, reopened, restored, shards, used_bytes


def test_dead_arenas_are_freed_without_copying_and_as_the_dry_run_said(store, saved):
    needed = contents(*DEVICES)
    store.forget(store.backup(sample_tree("more", seed=1)))
    before = contents(*DEVICES)
    estimate = run_json("gc", "store", "--dry-run")
    assert contents(*DEVICES) == before

    report = run_json("gc", "store")

    assert (report["arenas_deleted"], report["written_bytes"]) == (2, 0)
    assert report["freed_bytes"] == estimate["freed_bytes"] > 1.8 * MB
    assert set(shards()) == {path for path in needed if "arenas" in path.parts}
    assert restored(reopened()) == saved


def test_a_sparse_arena_is_repacked_only_past_the_limit(store):
    first = store.backup(write_tree("source", {"kept": noise(MB, 1), "old/file": noise(MB, 2)}))
    shutil.rmtree("source/old")
    store.backup("source")
    store.forget(first)
    assert store.gc(max_unused=0.6).arenas_repacked == 0
    assert store.gc(max_unused=0.4).arenas_repacked > 0
    assert 1.5 * MB < used_bytes() < 1.6 * MB
    with offline("disk0", "disk1"):
        assert restored(reopened()) == describe("source")
    assert store.gc(max_unused=0.4).deleted_bytes == 0


def test_small_arenas_are_joined(store):
    snapshots = [store.backup_stream(io.BytesIO(noise(3000, seed))) for seed in range(10)]
    assert len(shards("disk0")) == 10
    store.gc()
    assert len(shards("disk0")) == 1
    assert [reopened().cat(each) for each in snapshots] == [noise(3000, seed) for seed in range(10)]


def test_a_reader_that_is_open_follows_what_gc_moves(store):
    write_tree("source", {f"{number}/file": noise(300, number) for number in range(400)})
    first = store.backup("source")
    shutil.rmtree("source/0")
    store.backup("source")
    expected = list(store.ls("latest", recursive=True))
    listing = reopened().ls("latest", recursive=True)
    begun = [next(listing)]
    store.forget(first)
    assert store.gc(max_unused=0).arenas_repacked == 2
    assert [*begun, *listing] == expected


def test_gc_needs_every_device(store, saved):
    store.forget("latest")
    before = contents(*DEVICES)
    with offline("disk3"), pytest.raises(sw.Error, match="needs every device.*\n.*disk3"):
        store.gc()
    assert contents(*DEVICES) == before


def test_gc_names_the_snapshot_whose_data_it_cannot_move(store):
    first = store.backup(write_tree("source", {"kept": noise(2 * MB, 1), "old": noise(2 * MB, 2)}))
    second = store.backup("source/kept")
    store.forget(first)
    for path in sorted(shards(), key=lambda path: path.stat().st_size)[-6:]:
        flip_bit(path)
    with pytest.raises(sw.Unrecoverable, match=second.id[:8]):
        store.gc()
    assert store.scrub().broken == [second.id]
    assert reopened().status().survives_devices == -1


def test_gc_deletes_nothing_while_a_live_folder_is_unreadable(store, saved):
    broken = store.snapshot("latest")
    for path in sorted(shards(), key=lambda path: path.stat().st_size)[:3]:
        path.unlink()
    store.forget(store.backup(sample_tree("more", seed=1)))
    before = contents(*DEVICES)
    with pytest.raises(sw.Unrecoverable, match=f"{broken.id[:8]} .source."):
        store.gc(grace_seconds=0)
    assert contents(*DEVICES) == before

    store.forget(broken)
    store.gc(grace_seconds=0)
    assert shards() == []
    assert store.scrub().damage == []
