"""Tests that a write verifies the arenas that it reuses, and stores corrupt chunks again."""

import io
import os
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import TracedStore, arenas, corrupt_beyond_repair, largest_arena
from support.clocks import run_days_later, wrong_clock
from support.commands import COMMAND
from support.files import MB, describe, flip_bit, noise, wait_for_mtime_tick, write_tree
from support.memory_pool import MemoryDevice, MemoryPool
from support.stores import DEVICES, reopened, restored

DATA = noise(200_000)


def source(data=DATA):
    write_tree("source", {"file": data})
    wait_for_mtime_tick()
    return "source"


@pytest.mark.parametrize("touched", [True, False])
@pytest.mark.parametrize("arena", [0, 1], ids=["data", "nodes"])
def test_a_backup_over_rot_that_no_scrub_has_met_can_be_restored(touched, arena):
    store = sw.Store.create("store", DEVICES, "rs:4+2", chunk_bytes=1024)
    store.backup(source(noise(MB)))
    for path in arenas()[arena]:
        flip_bit(path, 200)
    if touched:
        Path("source/file").touch()
    reopened().backup("source")
    assert restored(reopened()) == describe("source")
    assert len(reopened().snapshots()) == 2


def test_in_a_small_store_a_touched_file_is_checked_even_just_after_a_scrub(store):
    store.backup(source())
    store.scrub()
    corrupt_beyond_repair(largest_arena())
    Path("source/file").touch()
    reopened().backup("source")
    assert restored(reopened()) == describe("source")


def put(store):
    name = store.put(DATA)
    store.flush()
    return lambda store: store.get(name)


def stream(store):
    snapshot = store.backup_stream(io.BytesIO(DATA))
    return lambda store: store.cat(snapshot)


def image(store):
    Path("disk.img").write_bytes(DATA)
    snapshot = store.backup_image("disk.img", exact=True)
    return lambda store: store.cat(snapshot)


def copy(store):
    if not os.path.exists("other"):
        sw.Store.create("other")
    reopened("other").backup(source())
    reopened("other").copy_to(store)
    return lambda store: store.cat("latest", "file")


@pytest.mark.parametrize("write", [put, stream, image, copy])
def test_every_kind_of_write_stores_again_what_has_rotted(store, write):
    write(store)
    corrupt_beyond_repair(largest_arena())
    read = write(reopened())
    assert read(reopened()) == DATA


def test_rot_that_parity_still_covers_is_stored_again_and_reported(store):
    store.backup(source())
    victim = largest_arena()[5]
    flip_bit(victim)
    store = reopened()
    assert store.backup("source").new_bytes >= len(DATA)
    assert [victim.parts[0] in warning for warning in store.warnings()] == [True]


def test_status_learns_of_a_loss_that_a_backup_has_met_and_cannot_heal(store):
    write_tree("source", {"gone": noise(MB, 1), "kept": DATA})
    wait_for_mtime_tick()
    old = store.backup("source")
    os.remove("source/gone")
    corrupt_beyond_repair(largest_arena())
    reopened().backup("source")
    assert restored(reopened()) == describe("source")
    lost = [finding for finding in reopened().status().findings if "data is lost" in finding]
    assert [old.id[:8] in finding for finding in lost] == [True]


def checked_by_backup():
    """Runs a backup, and returns the data arenas that it verified.

    Only verification reads an arena's last parity shard, so those reads identify them.
    """
    watched = TracedStore()
    watched.store.backup("source")
    last = {
        (paths[5].parts[0], paths[5].stem) for paths in arenas() if paths[5].stat().st_size > 9999
    }
    return {arena for device, arena, _ in watched.bulk_reads() if (device, arena) in last}


def test_an_unchanged_backup_checks_an_arena_once(store):
    store.backup(source())
    assert checked_by_backup() == {largest_arena()[0].stem}
    assert checked_by_backup() == set()


@pytest.mark.own_encryption
def test_partial_scrubs_count_as_checks_even_without_the_password(monkeypatch):
    sw.Store.create("store", DEVICES, password="secret", key_cost=1).backup(source())
    for part in range(1, 8):
        sw.Store.open("store", allow_locked=True).scrub(repair=True, part=(part, 7))
    monkeypatch.setenv("SHARDWELL_PASSWORD", "secret")
    assert checked_by_backup() == set()


def test_shallow_scrubs_do_not_count_as_checks(store):
    store.backup(source())
    store.scrub(quick=True)
    store.scrub(missing=True)
    assert checked_by_backup() == {largest_arena()[0].stem}


def test_a_new_store_folder_knows_of_no_checks(store):
    store.backup(source(noise(9 * MB)))
    store.scrub()
    corrupt_beyond_repair(largest_arena())
    sw.Store.attach("attached", DEVICES).backup("source")
    assert restored(reopened("attached")) == describe("source")


@pytest.mark.parametrize("corrupt", [flip_bit, lambda path: os.truncate(path, 50)])
def test_a_damaged_log_of_checks_is_made_again(store, corrupt):
    store.backup(source())
    corrupt(Path("store/cache/checks.log"))
    assert checked_by_backup() == {largest_arena()[0].stem}
    assert checked_by_backup() == set()


def test_remote_devices_are_not_read_for_checks(monkeypatch):
    pool = MemoryPool()
    for number in (4, 5):
        monkeypatch.setattr(pool[number], "is_remote", True, raising=False)
    assert not MemoryDevice.is_remote
    store = pool.open()
    store.backup(source())
    pool.read_bytes()
    store.backup("source")
    read = pool.read_bytes()
    assert all(read[str(number)] > len(DATA) / 4 for number in range(4))
    assert read["4"] + read["5"] < len(DATA) / 20
    assert store.warnings() == []


def can_restore():
    try:
        return restored(reopened(), reopened().snapshots()[-1]) == describe("source")
    except sw.Unrecoverable:
        return False


@pytest.mark.full
def test_a_check_lasts_for_a_scrub_period(store):
    store.backup(source())
    store.scrub()
    corrupt_beyond_repair(largest_arena())
    run_days_later(34, "backup", "store", "source")
    assert reopened().warnings() == []
    run_days_later(36, "backup", "store", "source")
    assert can_restore()


@pytest.mark.full
def test_a_check_dated_in_the_future_is_no_check(store):
    store.backup(source())
    run_days_later(3, "scrub", "store")
    assert checked_by_backup() == {largest_arena()[0].stem}


@pytest.mark.full
def test_a_check_expires_though_the_clock_stands_still(store):
    store.backup(source())
    frozen = os.environ | wrong_clock("2040-01-01 00:00:00")
    scrub = "import shardwell; shardwell.Store.open('store').scrub()"
    subprocess.run([COMMAND[0], "-c", scrub], env=frozen, check=True)
    corrupt_beyond_repair(largest_arena())
    nights = "import shardwell\nfor _ in range(36): shardwell.Store.open('store').backup('source')"
    subprocess.run([COMMAND[0], "-c", nights], env=frozen, check=True)
    assert can_restore()


@pytest.mark.full
def test_the_checks_of_a_large_store_are_spread_over_its_runs(store):
    store.backup(source(noise(120 * MB)))
    data = {paths[0].stem for paths in arenas() if paths[0].stat().st_size > MB}
    os.remove("store/cache/checks.log")
    runs = [checked_by_backup() & data for _ in range(7)]
    assert max(map(len, runs)) <= len(data) / 2
    assert sorted(arena for run in runs for arena in run) == sorted(data)


@pytest.mark.full
def test_runs_that_are_further_apart_than_a_scrub_period_still_get_round(store):
    store.backup(source(noise(120 * MB)))
    for paths in arenas():
        if paths[0].stat().st_size > MB:
            flip_bit(paths[5])
    for months in range(2, 12, 2):
        run_days_later(months * 30, "backup", "store", "source")
    store = reopened()
    known = [device.detail for device in store.status().devices]
    store.scrub()
    assert known == [device.detail for device in store.status().devices]


@pytest.mark.full
def test_a_large_touched_file_is_checked_whole_when_its_checks_are_overdue(store):
    store.backup(source(noise(150 * MB)))
    corrupt_beyond_repair([paths for paths in arenas() if paths[0].stat().st_size > MB][-1])
    Path("source/file").touch()
    run_days_later(40, "backup", "store", "source")
    assert can_restore()
