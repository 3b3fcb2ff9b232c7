"""Real processes that are killed, suspended, or run against each other."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import TIMEOUT_SECONDS, resume, run, started, stop_when, wait_until
from support.files import MB, describe, noise, write_tree
from support.stores import DEVICES, offline, reopened, restored, shards, used_bytes


def names_on_devices():
    return {path for device in DEVICES for path in Path(device).glob("*/*")}


def has_written(count):
    """Returns a condition that holds once `count` files on the devices have appeared or gone."""
    before = names_on_devices()
    return lambda: len(names_on_devices() ^ before) >= count


def assert_intact(expected):
    """Asserts that a machine with no cache finds no damage, and can restore with two disks gone."""
    shutil.rmtree("observer", ignore_errors=True)
    observer = sw.Store.attach("observer", DEVICES)
    assert observer.scrub().damage == []
    with offline("disk1", "disk2"):
        assert {each.name: restored(observer, each) for each in observer.snapshots()} == expected


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_the_next_backup_reuses_what_an_interrupted_one_wrote(store, stop):
    data = noise(30 * MB)
    with started("backup", "store", "-", "--threads=1") as backup:
        backup.stdin.write(data)
        wait_until(lambda: len(shards()) == 6)
        backup.send_signal(stop)
        backup.wait(TIMEOUT_SECONDS)
    assert store.snapshots() == []
    assert store.scrub().damage == []
    assert store.gc().arenas_spared == 1

    assert store.backup(write_tree("source", {"file": data})).new_bytes < 15 * MB

    store.gc(grace_seconds=0)
    assert_intact({"source": describe("source")})


@pytest.mark.full
@pytest.mark.parametrize("files_written", [1, 4, 7, 12, 14, 18, 20])
def test_the_next_command_goes_on_after_a_killed_backup(store, saved, files_written):
    write_tree("more", {"file": noise(MB, 1)})
    with started("backup", "store", "more", "--threads=1") as backup:
        stop_when(backup, has_written(files_written), may_end=True)
    expected = {"source": saved, "more": describe("more")}
    assert_intact(expected if len(store.snapshots()) == 2 else {"source": saved})
    run("backup", "store", "more")
    run("gc", "store", "--grace=0", "--max-unused=0")
    assert_intact(expected)
    assert used_bytes() < 3.4 * MB
    assert list(Path().rglob(".shardwell-*")) == []


def leave_work_for_gc(store):
    """Makes a dead arena and a half-dead one, and returns the snapshots that must survive gc."""
    store.forget(store.backup(write_tree("dead", {"file": noise(MB, 1)})))
    first = store.backup(write_tree("source", {"kept": noise(MB, 2), "old": noise(MB, 3)}))
    os.unlink("source/old")
    store.backup("source")
    store.forget(first)
    return {"source": describe("source")}


@pytest.mark.parametrize(
    "files_changed",
    [20, *(pytest.param(count, marks=pytest.mark.full) for count in range(1, 56, 5))],
)
def test_a_killed_gc_loses_nothing_and_the_next_keeps_its_work(store, files_changed):
    expected = leave_work_for_gc(store)
    before = set(shards())
    with started("gc", "store", "--threads=1") as gc:
        stop_when(gc, has_written(files_changed), may_end=True)
    assert_intact(expected)
    copied = [path for path in set(shards()) - before if path.stat().st_size > MB / 5]

    report = reopened().gc(grace_seconds=0)

    if len(copied) == 6:
        assert report.written_bytes < MB / 10
    assert used_bytes() < 1.6 * MB
    assert_intact(expected)


def test_what_a_failed_gc_had_yet_to_move_is_still_looked_after(store):
    expected = leave_work_for_gc(store)
    half_live = sorted(shards(), key=lambda path: path.stat().st_size)[-6:]
    # With this limit gc can write a record, but no shard.
    limit = resource.RLIMIT_FSIZE, (100_000, 100_000)
    run("gc", "store", status=1, preexec_fn=lambda: resource.setrlimit(*limit))
    for path in half_live[:2]:
        path.unlink()

    assert store.status().survives_devices == 0
    store.scrub(repair=True)

    assert_intact(expected)


@pytest.mark.parametrize(
    "files_written",
    [1, *(pytest.param(count, marks=pytest.mark.full) for count in (5, 8, 12, 14, 18, 20))],
)
def test_a_backup_that_sleeps_through_forget_and_gc_is_whole(store, saved, files_written):
    first = store.snapshot("latest")
    write_tree("source", {"new": noise(MB, 1)})
    sw.Store.attach("laptop", DEVICES)
    with started("backup", "laptop", "source", "--threads=1") as backup:
        stop_when(backup, has_written(files_written), may_end=True)
        store.forget(first)
        store.gc(max_unused=0, grace_seconds=0)
        _, messages = resume(backup)
    assert (backup.returncode, messages) == (0, b"")
    assert len(store.snapshots()) == 1
    assert_intact({"source": describe("source")})


def test_a_stream_that_conflicts_with_gc_is_whole_or_fails(store):
    data = noise(6 * MB)
    first = store.backup(write_tree("source", {"file": data}))
    with started("backup", "store", "-") as backup:
        backup.stdin.write(data)
        store.forget(first)
        store.gc()
        _, messages = backup.communicate(timeout=TIMEOUT_SECONDS)
    if backup.returncode == 0:
        assert store.cat("latest") == data
    else:
        assert b"Nothing was saved: run it again" in messages
        assert store.snapshots() == []


WRITER = """
import pathlib, random, sys, shardwell
me = sys.argv[1]
store = shardwell.Store.open(me)
choose = random.Random(me)
source = pathlib.Path(me + "-source")
source.mkdir()
for _ in range(25):
    # The writers draw on the same few contents, which thus keep dying and coming back.
    files = {name: random.Random(choose.randrange(8)).randbytes(100_000) for name in "ab"}
    for name, content in files.items():
        (source / name).write_bytes(content)
    snapshot = store.backup(source, name=me)
    store.forget([old for old in store.snapshots() if old.name == me and old.id != snapshot.id])
    for name, content in files.items():
        assert store.cat(snapshot, name) == content
"""

COLLECTOR = """
import os, sys, shardwell
store = shardwell.Store.open(sys.argv[1])
deleted = 0
while not os.path.exists("finished"):
    try:
        deleted += store.gc(max_unused=0, grace_seconds=0).deleted_bytes
    except shardwell.Error as error:
        if "Run it again" not in str(error):
            raise
assert deleted > 0
"""


@pytest.mark.full
@pytest.mark.parametrize("collectors", [1, 2])
def test_processes_with_their_own_store_folders_race_backup_forget_and_gc(store, collectors):
    def start(script, folder):
        sw.Store.attach(folder, DEVICES)
        return subprocess.Popen([sys.executable, "-c", script, folder])

    writers = [start(WRITER, name) for name in ("one", "two")]
    others = [start(COLLECTOR, f"collector{number}") for number in range(collectors)]
    try:
        assert [writer.wait(TIMEOUT_SECONDS) for writer in writers] == [0, 0]
        Path("finished").touch()
        assert [other.wait(TIMEOUT_SECONDS) for other in others] == [0] * collectors
    finally:
        for process in writers + others:
            process.kill()
            process.wait()
    assert_intact({name: describe(f"{name}-source") for name in ("one", "two")})
