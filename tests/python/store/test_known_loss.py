"""Tests how status reports data loss that a read has found, and scrubs that are incomplete."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import (
    arenas,
    corrupt_beyond_repair,
    fill_arenas,
    forge_first_block,
    interrupt_scrub,
    largest_arena,
)
from support.clocks import run_days_later
from support.commands import TIMEOUT_SECONDS, chown_to_ordinary_user, run
from support.files import flip_bit, noise, wait_for_mtime_tick, write_tree
from support.forgery import with_checksum
from support.stores import DEVICES, offline, reopened, restored


def findings(store=None):
    return (store or reopened()).status(min_free=0, max_backup_age=None).findings


def is_lost():
    """Returns whether a new process reports data loss. Its findings and its margin must agree."""
    status = reopened().status()
    said = any(finding.startswith("data is lost: ") for finding in status.findings)
    assert said == (status.survives_devices < 0), status.findings
    return said


def read_lost_data(read=restored):
    with pytest.raises(sw.Unrecoverable):
        read(reopened())


def test_status_says_that_data_is_lost_once_a_restore_has_met_that(store, saved):
    corrupt_beyond_repair(largest_arena())
    assert not is_lost()
    read_lost_data()
    words = run("status", "store", status=1).stdout
    assert f"data is lost: snapshot {store.snapshot('latest').id[:8]} (source)" in words
    assert "one more failure" not in words
    assert "data is lost" in run("status", "store", "--check", status=1).stderr


def read_file(store):
    with store.open_file("latest", "file") as file:
        file.read()


def copy(store):
    other = sw.Store.create("other")
    try:
        store.copy_to(other)
    finally:
        if not other.snapshots():
            raise sw.Unrecoverable("it was not copied")


READS = {"cat": lambda store: store.cat("latest", "file"), "open": read_file, "copy": copy}


@pytest.mark.parametrize("read", READS)
def test_every_kind_of_read_tells_status(store, read):
    store.backup(write_tree("source", {"file": noise(200_000)}))
    corrupt_beyond_repair(largest_arena())
    read_lost_data(READS[read])
    assert is_lost()


def corrupt_labels(paths):
    for path in paths:
        flip_bit(path, 20)
        flip_bit(path, -20)


def forge_all_shards(paths):
    for path in paths:
        forge_first_block(path)


@pytest.mark.parametrize("corrupt", [corrupt_beyond_repair, corrupt_labels, forge_all_shards])
def test_a_lost_put_is_reported_until_it_is_put_again(store, corrupt):
    data = noise(200_000)
    name = store.put(data)
    store.flush()
    corrupt(largest_arena())
    read_lost_data(lambda store: store.get(name))
    assert is_lost()
    assert name in findings()[0]
    with reopened() as again:
        again.put(data)
    assert not is_lost()
    assert reopened().get(name) == data


def remove_three(paths):
    for path in paths[:3]:
        path.unlink()


@pytest.mark.parametrize("corrupt", [corrupt_beyond_repair, remove_three])
@pytest.mark.parametrize("cure", ["backup", "forget"])
def test_the_alarm_ends_without_a_scrub_once_nothing_needs_what_is_lost(
    store, saved, corrupt, cure
):
    corrupt(largest_arena())
    assert reopened().scrub().data_lost
    assert is_lost()
    if cure == "backup":
        reopened().backup("source")
    else:
        reopened().forget(store.snapshot("latest"))
    assert not is_lost()
    assert reopened().status().survives_devices == 2


def test_the_loss_of_chunks_that_only_a_forgotten_snapshot_had_is_no_alarm(store):
    write_tree("source", {"a": noise(3_000_000), "b": noise(3_000_000, 1)})
    wait_for_mtime_tick()
    old = store.backup("source")
    os.remove("source/a")
    store.backup("source")
    for path in [largest_arena()[0], *largest_arena()[4:]]:
        flip_bit(path, 1000)
    read_lost_data(lambda store: restored(store, old))
    assert is_lost()
    store.forget(old)
    assert not is_lost()
    assert "b" in restored(reopened())


def test_devices_that_were_only_away_leave_no_alarm(store, saved):
    with offline(*DEVICES[:3]):
        read_lost_data()
    assert findings() == []
    assert reopened().warnings() == []


def test_damage_that_is_fatal_only_while_a_device_is_away_is_not_called_a_loss(store, saved):
    paths = largest_arena()
    for path in paths[:2]:
        flip_bit(path)
    with offline(paths[2].parts[0]):
        read_lost_data()
        assert "unless the missing devices come back" in findings()[0]
    assert not is_lost()


def test_a_lost_commit_to_a_volume_is_reported_until_the_volume_is_deleted(store):
    store.volume("work").write("file", noise(50_000))
    store.volume("work").write("more", noise(5000, 1))
    for path in Path().glob("disk[012]/journal/*"):
        if path.stat().st_size > 10_000:
            flip_bit(path)
    with pytest.raises(sw.Unrecoverable):
        reopened().volume("work").read("file")
    assert is_lost()
    assert reopened().scrub().data_lost
    assert is_lost()
    reopened().delete_volume("work")
    assert not is_lost()


@pytest.mark.parametrize("depth", ["quick", "missing"])
def test_a_shallow_scrub_does_not_pass_over_damage_that_is_known(store, saved, depth):
    paths = largest_arena()
    flip_bit(paths[0])
    restored(reopened())
    assert len(reopened().scrub(repair=False, **{depth: True}).damage) == 1
    corrupt_beyond_repair(paths[1:])
    read_lost_data()
    assert reopened().scrub(**{depth: True}).broken == [store.snapshot("latest").id]
    assert is_lost()


def test_a_scrub_without_some_device_does_not_count(store, saved):
    with offline("disk1"):
        store.scrub()
    assert reopened().status().last_scrub is None


def test_a_resumed_scrub_is_as_old_as_its_first_check(store):
    fill_arenas(store, 3)
    interrupt_scrub(arenas()[2])
    assert reopened().status().last_scrub is None
    between = store.backup(write_tree("source", {"file": b""})).time
    reopened().scrub(resume=True)
    assert reopened().status().last_scrub < between


def test_a_damaged_health_file_is_reported_until_all_is_scrubbed_again(store, saved):
    flip_bit(largest_arena()[0])
    restored(store)
    flip_bit(Path("store/health"))
    for part in (1, 2):
        assert "health could not be read" in findings()[0]
        reopened().scrub(repair=True, part=(part, 2))
    assert findings() == []


def test_a_lost_health_file_does_not_make_a_backup_trust_what_was_found_damaged(store):
    write_tree("source", {"file": noise(200_000)})
    wait_for_mtime_tick()
    store.backup("source")
    store.scrub()
    corrupt_beyond_repair(largest_arena())
    read_lost_data()
    os.remove("store/health")
    reopened().backup("source")
    assert "file" in restored(reopened())


def test_status_says_when_damage_cannot_be_remembered(saved):
    chown_to_ordinary_user()
    os.chmod("store", 0o555)
    words = run("status", "store", "--check", "--min-free=0", status=3, ordinary=True).stderr
    assert "is not remembered" in words


def test_writers_of_the_health_file_do_not_undo_each_other(store):
    names = []
    for seed in range(12):
        names.append(store.put(noise(3000, seed)))
        store.flush()
    for paths in arenas():
        flip_bit(paths[0])
    together = threading.Barrier(len(names), timeout=TIMEOUT_SECONDS)

    class Device(sw.DirectoryDevice):
        def get(self, name, offset, size):
            found = super().get(name, offset, size)
            if size == 1:  # A reader makes sure that a shard is still there before it logs damage.
                together.wait()
            return found

    readers = [sw.Store.open("store", threads=1, open_device=Device) for _ in names]
    with ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(sw.Store.get, readers, names))
    details = [device.detail for device in reopened().status().devices if device.state != "ok"]
    assert sum(int(detail.split()[0]) for detail in details) == len(names)


@pytest.mark.plain_only
def test_the_health_file_of_the_first_release_is_read():
    """It has a scrub at 1,700,000,000 seconds, no parts, six devices and one broken root."""
    sw.Store.create("store")
    body = b"SWHL\1" + b"\1\x80\xc4\x9f\xd5\x0c\0" + b"\0" + b"\6" + b"\1" + bytes(range(16))
    Path("store/health").write_bytes(with_checksum(body))
    assert reopened().status().last_scrub.timestamp() == 1_700_000_000
    assert [finding for finding in findings() if "the last scrub was" not in finding] == []


CHECK = ["status", "store", "--check", "--min-free=0", "--max-backup-age=never"]


@pytest.mark.full
def test_a_scrub_dated_in_the_future_hides_nothing(store, saved):
    run_days_later(9000, "scrub", "store")
    assert "dated in the future" in run_days_later(0, *CHECK, status=3)
    for part in (1, 2):
        store.scrub(part=(part, 2))
    run_days_later(0, *CHECK)
    assert "dated in the future" in run_days_later(-400, *CHECK, status=3)
    assert "the last scrub was 40 days ago" in run_days_later(40, *CHECK, status=3)


@pytest.mark.full
def test_a_part_dated_in_the_future_does_not_stand_in_for_ever(store, saved):
    store.scrub()
    run_days_later(9000, "scrub", "store", "--part", "1/2")
    run_days_later(40, "scrub", "store", "--part", "2/2")
    assert "the last scrub was 40 days ago" in run_days_later(40, *CHECK, status=3)


@pytest.mark.full
def test_a_store_that_is_never_scrubbed_is_reported_though_no_snapshot_gets_old(store, saved):
    run_days_later(40, "backup", "store", "source")
    run_days_later(40, "forget", "store", "--keep-last", "1")
    assert "there has been no scrub" in run_days_later(40, *CHECK, status=3)


@pytest.mark.full
def test_a_scrub_that_is_resumed_after_months_starts_again(store):
    fill_arenas(store, 3)
    interrupt_scrub(arenas()[2])
    flip_bit(arenas()[0][0])
    run_days_later(90, "scrub", "store", "--resume", status=3)
