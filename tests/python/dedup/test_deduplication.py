"""Tests what a second backup stores and reads, and that the cache never changes the result."""

import os
import random
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import bytes_read_by
from support.files import (
    MB,
    contents,
    describe,
    flip_bit,
    noise,
    sample_tree,
    wait_for_mtime_tick,
    write_tree,
)
from support.stores import DEVICES, reopened, restored, used_bytes


def test_an_unchanged_backup_stores_under_one_percent(store, saved):
    before = used_bytes()
    shutil.rmtree("store/cache")
    reopened().backup("source")
    assert used_bytes() - before < before / 100


def test_one_byte_at_the_front_of_100_mb_stores_under_one_percent(store):
    data = noise(100 * MB)
    store.backup(write_tree("source", {"big": data}))
    before = used_bytes()
    assert 150 * MB < before < 153 * MB
    store.backup(write_tree("source", {"big": b"!" + data}))
    assert used_bytes() - before < MB
    assert store.cat("latest", "big") == b"!" + data


def test_a_large_file_pieced_from_several_backups_is_restored_exactly(store):
    pieces = [noise(300_000, seed) for seed in range(30)]
    for start in range(3):
        store.backup(write_tree("source", {"image": b"".join(pieces[start::3])}))
    with open("source/image", "wb") as image:
        for piece in random.Random(1).choices([*pieces, bytes(5 * MB)], k=90):
            image.write(piece)
            image.seek(piece[0] % 2 * 65536, os.SEEK_CUR)
        image.write(bytes(5 * MB))
        image.truncate(image.tell() + MB)
    store.backup("source")
    assert restored(store) == describe("source")


def test_copies_and_renamed_files_are_stored_once(store):
    data = noise(MB)
    report = store.backup(write_tree("source", {"a": data, "b": data, "deep/c": data}))
    assert MB <= report.new_bytes < 1.02 * MB
    os.rename("source/deep", "source/moved")
    assert store.backup("source").new_bytes < 1000


def test_unchanged_files_are_not_read(store):
    write_tree("source", {"big": noise(8 * MB), "small": b"one"})
    wait_for_mtime_tick()
    start = bytes_read_by(os.getpid())
    store.backup("source")
    assert bytes_read_by(os.getpid()) - start >= 8 * MB
    write_tree("source", {"small": b"two", "added": b"three"})

    start = bytes_read_by(os.getpid())
    report = reopened().backup("source")

    assert bytes_read_by(os.getpid()) - start < MB
    assert (report.files_unchanged, report.read_bytes) == (1, 8)
    assert restored(store) == describe("source")


@pytest.mark.parametrize("pause", [wait_for_mtime_tick, lambda: None], ids=["later", "at once"])
def test_a_change_that_keeps_size_and_time_is_noticed(store, pause):
    for content in (b"one", b"two", b"six"):
        write_tree("source", {"file": content})
        os.utime("source/file", ns=(0, 10**18))
        pause()
        assert store.cat(store.backup("source"), "file") == content


def test_a_dry_run_names_what_would_be_read_and_stores_nothing(store):
    sample_tree("source")
    wait_for_mtime_tick()
    store.backup("source")
    write_tree("source", {"photos/new": b"12345", "skipped.tmp": b"x"})
    before = contents("store", *DEVICES)
    preview = store.preview_backup("source", exclude="*.tmp")
    assert (preview.to_read, preview.read_bytes) == ([os.path.abspath("source/photos/new")], 5)
    assert contents("store", *DEVICES) == before


def cache_files():
    return sorted(contents("store/cache"))


def replace_by_a_file(folder):
    shutil.rmtree(folder)
    Path(folder).write_text("not a folder")


def rotate_contents(paths):
    held = [path.read_bytes() for path in paths]
    for path, content in zip(paths, held[1:] + held[:1], strict=True):
        path.write_bytes(content)


CACHE_DAMAGE = {
    "deleted": lambda: shutil.rmtree("store/cache"),
    "a file": lambda: replace_by_a_file("store/cache"),
    "rotten at the start": lambda: [flip_bit(path, 0) for path in cache_files()],
    "rotten in the middle": lambda: [flip_bit(path) for path in cache_files()],
    "rotten at the end": lambda: [flip_bit(path, -1) for path in cache_files()],
    "emptied": lambda: [os.truncate(path, 0) for path in cache_files()],
    "cut short": lambda: [os.truncate(path, path.stat().st_size // 2) for path in cache_files()],
    "noise": lambda: [path.write_bytes(noise(path.stat().st_size)) for path in cache_files()],
    "mixed up": lambda: rotate_contents(cache_files()),
}


@pytest.mark.parametrize("case", CACHE_DAMAGE)
def test_a_damaged_cache_costs_neither_data_nor_space(store, case):
    sample_tree("source")
    wait_for_mtime_tick()
    store.backup("source")
    store.scrub()
    assert {path.suffix for path in cache_files()} >= {".files", ".run", ".log"}
    CACHE_DAMAGE[case]()
    store = reopened()
    assert store.backup("source").new_bytes == 0
    assert store.gc(max_unused=0, grace_seconds=0).deleted_bytes == 0
    assert restored(store) == describe("source")
    assert store.scrub().damage == []


@pytest.mark.parametrize("stays_open", [False, True])
def test_a_cache_that_remembers_collected_data_is_not_believed(store, stays_open):
    sample_tree("source")
    wait_for_mtime_tick()
    first = store.backup("source")
    elsewhere = sw.Store.attach("elsewhere", DEVICES)
    elsewhere.forget(first)
    elsewhere.gc()
    assert used_bytes() < 20_000

    second = (store if stays_open else reopened()).backup("source")

    assert second.new_bytes == first.new_bytes
    assert restored(elsewhere) == describe("source")


def test_a_cache_that_has_not_seen_new_data_learns_of_it(store, saved):
    sw.Store.attach("elsewhere", DEVICES).backup(sample_tree("more", seed=1))
    assert restored(store, "more") == describe("more")
    assert store.backup("more").new_bytes == 0


def test_the_cache_of_another_store_is_not_believed(store):
    sample_tree("source")
    wait_for_mtime_tick()
    first = store.backup("source")
    sw.Store.create("second")
    shutil.copytree("store/cache", "second/cache", dirs_exist_ok=True)
    assert reopened("second").backup("source").read_bytes == first.read_bytes
    assert restored(reopened("second")) == describe("source")
