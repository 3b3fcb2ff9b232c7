"""Tests `status` and `status --check`."""

import shutil
from datetime import datetime, timedelta, timezone

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import MB, contents, describe, noise, write_tree
from support.stores import DEVICES, offline, reopened, restored, shards


def test_sizes_are_given_after_each_step(store):
    letters = noise(MB).hex().encode()  # Four bits in each byte.
    write_tree("source", {"one": letters, "same": letters})
    store.backup("source")
    store.backup("source")
    status = run_json("status", "store")
    assert status["logical_bytes"] == 8 * MB
    assert status["deduplicated_bytes"] == pytest.approx(2 * MB, rel=0.02)
    assert status["compressed_bytes"] == pytest.approx(1.07 * MB, rel=0.1)
    assert status["stored_bytes"] == pytest.approx(1.5 * status["compressed_bytes"], rel=0.02)
    on_disk = [sum(path.stat().st_size for path in shards(device)) for device in DEVICES]
    assert [device["used_bytes"] for device in status["devices"]] == on_disk
    text = run("status", "store").stdout
    for words in ("2 snapshots", "8.0 MB", "deduplication", "compression", "rs:4+2", "disk5"):
        assert words in text


def test_the_weakest_object_decides_what_is_survived(store, saved):
    for lost, survives in enumerate([2, 1, 0, -1]):
        with offline(*DEVICES[:lost]):
            status = store.status()
        assert status.survives_devices == survives
        assert [device.state for device in status.devices].count("missing") == lost
    store.backup(write_tree("more", {"file": noise(5000, 1)}))
    shards()[-1].unlink()
    assert store.status().survives_devices == 1


def test_check_is_silent_until_something_needs_attention(store, saved):
    check = ["status", "store", "--check", "--min-free", "0"]
    done = run(*check)
    assert done.stdout + done.stderr == ""
    with offline("disk4"):
        assert "disk4) is missing" in run(*check, status=3).stderr
        run("status", "store")
    assert "low on space" in run(*check[:-1], "100%", status=3).stderr


def test_check_notices_an_old_backup_and_an_overdue_scrub(store):
    def findings(**limits):
        return store.status(min_free=0, **limits).findings

    assert findings() == ["there has been no backup"]
    long_ago = datetime.now(timezone.utc) - timedelta(days=40, hours=2)
    store.backup(write_tree("source", {"file": b""}), time=long_ago)
    assert findings() == ["the last backup was 40 days ago", "there has been no scrub"]
    assert findings(max_backup_age="6w", max_scrub_age="2mo") == []
    check = ["status", "store", "--check", "--min-free=0", "--max-backup-age=never"]
    run(*check, status=3)
    store.scrub()
    run(*check)


def test_a_snapshot_from_the_future_does_not_hide_that_backups_stopped(store):
    write_tree("source", {"file": b""})
    for days in (-10, 1000):
        store.backup("source", time=datetime.now(timezone.utc) + timedelta(days=days))
    future, overdue = store.status(min_free=0).findings
    assert "is dated in the future" in future
    assert overdue == "the last backup was 10 days ago"


def test_readers_write_nothing_to_the_devices(store, saved):
    shards()[0].unlink()
    shutil.rmtree("store/cache")
    before = contents(*DEVICES), [describe(device) for device in DEVICES]
    store = reopened()
    restored(store)
    store.status()
    store.scrub()
    store.copy_to(sw.Store.create("other"))
    assert (contents(*DEVICES), [describe(device) for device in DEVICES]) == before


def test_check_names_a_series_that_has_stopped_until_it_is_ended(store):
    def findings():
        return store.status(min_free=0, max_scrub_age=None).findings

    long_ago = datetime.now(timezone.utc) - timedelta(days=210, hours=1)
    web = store.backup(write_tree("web", {"file": b"x"}), time=long_ago)
    store.backup(write_tree("db", {"file": b"x"}))
    (finding,) = findings()
    assert "backup of web" in finding
    assert "210 days ago" in finding
    assert f"end-series STORE {web.id[:8]}" in finding

    run("end-series", "store", web.id[:8])
    store.gc(grace_seconds=0)
    assert findings() == []
    assert {series.name: series.ended for series in store.status().series} == {
        "db": False,
        "web": True,
    }
    assert "ended" in run("status", "store").stdout

    store.backup("web", time=long_ago + timedelta(days=1))
    assert "209 days ago" in findings()[0]


def test_a_series_that_gained_a_path_carries_on_the_old_one(store):
    write_tree(".", {"a/file": b"x", "b/file": b"x"})
    long_ago = datetime.now(timezone.utc) - timedelta(days=9)
    store.backup("a", name="grew", time=long_ago)
    store.backup(["a", "b"], name="shrank", time=long_ago)
    store.backup(["a", "b"], name="grew")
    store.backup("a", name="shrank")
    (finding,) = store.status(min_free=0).findings
    assert "backup of shrank" in finding
