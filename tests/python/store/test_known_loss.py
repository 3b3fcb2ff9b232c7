"""What status says of loss that has been met, and of scrubs that did not earn its trust."""

import hashlib
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import arenas, fill, largest, miscompute, ruin
from support.clocks import wrong_clock
from support.stores import (
    COMMAND,
    DEVICES,
    PATIENCE_SECONDS,
    away,
    hand_over,
    noise,
    reopened,
    restored,
    rot,
    run,
    settle,
    write_tree,
)


def findings(store=None):
    return (store or reopened()).status(min_free=0, max_backup_age=None).findings


def is_lost():
    """By the status of a new process, whose number and words must agree."""
    status = reopened().status()
    said = any(finding.startswith("data is lost: ") for finding in status.findings)
    assert said == (status.survives_devices < 0), status.findings
    return said


def meet_loss(read=restored):
    with pytest.raises(sw.Unrecoverable):
        read(reopened())


def test_status_says_that_data_is_lost_once_a_restore_has_met_that(store, saved):
    ruin(largest())
    assert not is_lost()
    meet_loss()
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
    ruin(largest())
    meet_loss(READS[read])
    assert is_lost()


def spoil_labels(paths):
    for path in paths:
        rot(path, 20)
        rot(path, -20)


def miscompute_all(paths):
    for path in paths:
        miscompute(path)


@pytest.mark.parametrize("harm", [ruin, spoil_labels, miscompute_all])
def test_a_lost_put_is_reported_until_it_is_put_again(store, harm):
    data = noise(200_000)
    name = store.put(data)
    store.flush()
    harm(largest())
    meet_loss(lambda store: store.get(name))
    assert is_lost()
    assert name in findings()[0]
    with reopened() as again:
        again.put(data)
    assert not is_lost()
    assert reopened().get(name) == data


def remove_three(paths):
    for path in paths[:3]:
        path.unlink()


@pytest.mark.parametrize("harm", [ruin, remove_three])
@pytest.mark.parametrize("cure", ["backup", "forget"])
def test_the_alarm_ends_without_a_scrub_once_nothing_needs_what_is_lost(store, saved, harm, cure):
    harm(largest())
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
    settle()
    old = store.backup("source")
    os.remove("source/a")
    store.backup("source")
    for path in [largest()[0], *largest()[4:]]:
        rot(path, 1000)
    meet_loss(lambda store: restored(store, old))
    assert is_lost()
    store.forget(old)
    assert not is_lost()
    assert "b" in restored(reopened())


def test_devices_that_were_only_away_leave_no_alarm(store, saved):
    with away(*DEVICES[:3]):
        meet_loss()
    assert findings() == []
    assert reopened().warnings() == []


def test_damage_that_is_fatal_only_while_a_device_is_away_is_not_called_a_loss(store, saved):
    paths = largest()
    for path in paths[:2]:
        rot(path)
    with away(paths[2].parts[0]):
        meet_loss()
        assert "unless the missing devices come back" in findings()[0]
    assert not is_lost()


def test_a_lost_commit_to_a_volume_is_reported_until_the_volume_is_deleted(store):
    store.volume("work").write("file", noise(50_000))
    store.volume("work").write("more", noise(5000, 1))
    for path in Path().glob("disk[012]/journal/*"):
        if path.stat().st_size > 10_000:
            rot(path)
    with pytest.raises(sw.Unrecoverable):
        reopened().volume("work").read("file")
    assert is_lost()
    assert reopened().scrub().data_lost
    assert is_lost()
    reopened().delete_volume("work")
    assert not is_lost()


@pytest.mark.parametrize("depth", ["quick", "missing"])
def test_a_shallow_scrub_does_not_pass_over_damage_that_is_known(store, saved, depth):
    paths = largest()
    rot(paths[0])
    restored(reopened())
    assert len(reopened().scrub(repair=False, **{depth: True}).damage) == 1
    ruin(paths[1:])
    meet_loss()
    assert reopened().scrub(**{depth: True}).broken == [store.snapshot("latest").id]
    assert is_lost()


def test_a_scrub_without_some_device_does_not_count(store, saved):
    with away("disk1"):
        store.scrub()
    assert reopened().status().last_scrub is None


def interrupt_scrub(arena):
    class Unplugged(sw.DirectoryDevice):
        def get(self, name, offset, size):
            if arena[0].stem in name and size > 256:
                raise KeyboardInterrupt
            return super().get(name, offset, size)

    with pytest.raises(KeyboardInterrupt):
        sw.Store.open("store", threads=1, open_device=Unplugged).scrub()


def test_a_resumed_scrub_is_as_old_as_its_first_check(store):
    fill(store, 3)
    interrupt_scrub(arenas()[2])
    assert reopened().status().last_scrub is None
    between = store.backup(write_tree("source", {"file": b""})).time
    reopened().scrub(resume=True)
    assert reopened().status().last_scrub < between


def test_a_damaged_health_file_is_reported_until_all_is_scrubbed_again(store, saved):
    rot(largest()[0])
    restored(store)
    rot(Path("store/health"))
    for part in (1, 2):
        assert "health could not be read" in findings()[0]
        reopened().scrub(repair=True, part=(part, 2))
    assert findings() == []


def test_a_lost_health_file_does_not_make_a_backup_trust_what_was_found_damaged(store):
    write_tree("source", {"file": noise(200_000)})
    settle()
    store.backup("source")
    store.scrub()
    ruin(largest())
    meet_loss()
    os.remove("store/health")
    reopened().backup("source")
    assert "file" in restored(reopened())


def test_status_says_when_damage_cannot_be_remembered(saved):
    hand_over()
    os.chmod("store", 0o555)
    words = run("status", "store", "--check", "--min-free=0", status=3, ordinary=True).stderr
    assert "is not remembered" in words


def test_writers_of_the_health_file_do_not_undo_each_other(store):
    names = []
    for seed in range(12):
        names.append(store.put(noise(3000, seed)))
        store.flush()
    for paths in arenas():
        rot(paths[0])
    together = threading.Barrier(len(names), timeout=PATIENCE_SECONDS)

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
    Path("store/health").write_bytes(body + hashlib.sha256(body).digest()[:16])
    assert reopened().status().last_scrub.timestamp() == 1_700_000_000
    assert [finding for finding in findings() if "the last scrub was" not in finding] == []


def at(offset, *arguments, status=0):
    """Run a command with the clock that many days off, and return its messages."""
    clock = os.environ | wrong_clock(f"{offset:+}d")
    done = subprocess.run([*COMMAND, *arguments], env=clock, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


CHECK = ["status", "store", "--check", "--min-free=0", "--max-backup-age=never"]


@pytest.mark.full
def test_a_scrub_dated_in_the_future_hides_nothing(store, saved):
    at(9000, "scrub", "store")
    assert "dated in the future" in at(0, *CHECK, status=3)
    for part in (1, 2):
        store.scrub(part=(part, 2))
    at(0, *CHECK)
    assert "dated in the future" in at(-400, *CHECK, status=3)
    assert "the last scrub was 40 days ago" in at(40, *CHECK, status=3)


@pytest.mark.full
def test_a_part_dated_in_the_future_does_not_stand_in_for_ever(store, saved):
    store.scrub()
    at(9000, "scrub", "store", "--part", "1/2")
    at(40, "scrub", "store", "--part", "2/2")
    assert "the last scrub was 40 days ago" in at(40, *CHECK, status=3)


@pytest.mark.full
def test_a_store_that_is_never_scrubbed_is_reported_though_no_snapshot_gets_old(store, saved):
    at(40, "backup", "store", "source")
    at(40, "forget", "store", "--keep-last", "1")
    assert "there has been no scrub" in at(40, *CHECK, status=3)


@pytest.mark.full
def test_a_scrub_that_is_resumed_after_months_starts_again(store):
    fill(store, 3)
    interrupt_scrub(arenas()[2])
    rot(arenas()[0][0])
    at(90, "scrub", "store", "--resume", status=3)
