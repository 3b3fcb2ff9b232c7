"""Tests stores whose devices are full or read-only."""

import shutil
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run, run_json
from support.files import MB, contents, describe, flip_bit, noise, sample_tree, write_tree
from support.stores import DEVICES, restored, shards


def assert_readable_but_not_writable(saved, **options):
    before = contents("store", *DEVICES)
    assert len(run_json("snapshots", "store", **options)) == 1
    run("restore", "store", "latest", "out", **options)
    assert describe("out") == saved
    run("scrub", "store", status=3, **options)
    assert "not repaired" in run("scrub", "store", "--repair", status=3, **options).stdout
    assert "disk" in run("backup", "store", "source", status=1, **options).stderr
    assert contents("store", *DEVICES) == before


def test_a_user_who_may_not_write_can_list_and_restore(saved):
    flip_bit(shards()[0])
    shutil.rmtree("store/cache")
    chown_to_ordinary_user()
    subprocess.run(["chmod", "-R", "a-w", "store", *DEVICES], check=True)
    assert_readable_but_not_writable(saved, ordinary=True)


@pytest.mark.full
def test_read_only_file_systems_can_be_listed_and_restored(mount_tmpfs):
    for folder in ("store", *DEVICES):
        mount_tmpfs(folder)
    sw.Store.create("store", DEVICES).backup(sample_tree("source"))
    flip_bit(shards()[0])
    for folder in ("store", *DEVICES):
        subprocess.run(["mount", "-o", "remount,ro", Path(folder).resolve()], check=True)
    assert_readable_but_not_writable(describe("source"))


@pytest.fixture(params=["a disk each", "all on one disk"])
def small_store(request, mount_tmpfs):
    """The path of a store with room for about 30 MB."""
    if request.param == "all on one disk":
        mount_tmpfs("disk", "48m")
        sw.Store.create("disk/store")
        return "disk/store"
    for device in DEVICES:
        mount_tmpfs(device, "8m")
    sw.Store.create("store", DEVICES)
    return "store"


@pytest.mark.full
def test_a_backup_that_does_not_fit_fails_and_gc_takes_back_its_space(small_store):
    store = sw.Store.open(small_store)
    store.backup(sample_tree("source"))
    write_tree("big", {"file": noise(60 * MB, 1)})
    error = run("backup", small_store, "big", status=1).stderr
    assert "is full" in error
    assert "forget and gc" in error
    assert restored(store) == describe("source")
    run("gc", small_store)
    run("backup", small_store, write_tree("fits", {"file": noise(20 * MB, 2)}))


@pytest.mark.full
def test_a_store_filled_to_the_brim_can_still_forget_and_collect(small_store):
    store = sw.Store.open(small_store)
    made = {}
    for size_bytes in (8 * MB, MB, 100_000, 10_000, 100):
        with pytest.raises(sw.IoError, match="is full|No space left"):
            for _ in range(1000):
                data = noise(size_bytes, len(made))
                made[store.backup(write_tree("source", {"file": data})).id] = data
    oldest, *others = made

    run("forget", small_store, oldest)
    assert run_json("gc", small_store)["freed_bytes"] > 11 * MB

    store.backup(write_tree("source", {"file": noise(5 * MB, -1)}))
    assert all(store.cat(snapshot, "file") == made[snapshot] for snapshot in others)
    assert store.scrub().damage == []


@pytest.mark.full
def test_a_full_store_folder_costs_only_the_cache(mount_tmpfs):
    mount_tmpfs("store", "4k")
    sw.Store.create("first", DEVICES)
    sw.Store.attach("store", DEVICES)
    run("backup", "store", sample_tree("source"))
    run("restore", "store", "latest", "out")
    assert describe("out") == describe("source")


@pytest.mark.full
def test_a_full_target_is_left_with_whole_files_only(saved, mount_tmpfs):
    mount_tmpfs("out", "512k")
    assert "No space left" in run("restore", "store", "latest", "out", status=1).stderr
    for path, facts in describe("out").items():
        assert facts[2] == saved[path][2]
