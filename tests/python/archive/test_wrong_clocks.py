"""Tests that a snapshot dated by a wrong clock displaces no other, and causes a warning."""

from datetime import datetime, timedelta

import pytest

import shardwell as sw
from support.clocks import clock_at
from support.commands import run, run_json
from support.files import write_tree

NOW = datetime.now().replace(microsecond=0)
DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def _source(scratch):
    write_tree("source", {"file": b"x"})


def backup_at(moment):
    return run_json("backup", "store", "source", env=clock_at(moment))["id"]


def ids(store):
    return {snapshot.id for snapshot in store.snapshots()}


def test_a_time_in_the_future_displaces_nothing(store):
    store.backup("source")
    real = store.backup("source")
    future = store.backup("source", time=datetime(2090, 1, 1))
    assert store.snapshot("latest").id == store.snapshot("source").id == real.id
    assert future.id[:8] in run("forget", "store", "--keep-last", "1").stderr
    assert ids(store) == {real.id, future.id}
    assert future.id[:8] in run("status", "store", "--check", "--min-free=0", status=3).stderr


def test_the_links_named_latest_pass_over_a_time_in_the_future(store):
    from shardwell.filesystem import SnapshotFileSystem

    store.backup("source")
    store.backup(write_tree("source", {"file": b"y"}), time=datetime(2090, 1, 1))
    files = SnapshotFileSystem("store", skip_instance_cache=True)
    assert files.cat("latest/file") == files.cat("names/source/latest/file") == b"x"


def test_a_given_time_in_the_past_means_what_it_says(store):
    newest = store.backup("source")
    assert not store.backup("source", time=datetime(2020, 1, 1)).problems
    assert store.snapshot("latest").id == newest.id
    store.retain(sw.Retention(last=1))
    assert ids(store) == {newest.id}


@pytest.mark.full
def test_a_clock_that_was_ahead_for_a_night_stops_no_thinning(store):
    future = backup_at(datetime(2090, 1, 1))
    *_, newest = [store.backup("source").id for _ in range(3)]
    assert store.snapshot("latest").id == newest
    store.retain(sw.Retention(last=1))
    assert ids(store) == {future, newest}


@pytest.mark.full
@pytest.mark.parametrize(
    ("rule", "ahead"),
    [
        ("--keep-within=7d", 60 * DAY),
        ("--keep-within=1y", 365 * DAY),
        ("--keep-daily=3", 9000 * DAY),
    ],
)
def test_a_clock_that_is_still_ahead_drops_no_history(store, rule, ahead):
    made = {backup_at(NOW - days * DAY) for days in (3, 2, 1)}
    made.add(backup_at(NOW + ahead))
    run("forget", "store", rule, env=clock_at(NOW + ahead + DAY / 24))
    assert ids(store) == made


@pytest.mark.full
def test_a_clock_that_is_set_back_costs_neither_the_new_snapshot_nor_the_old(store):
    made = [backup_at(NOW - days * DAY) for days in (3, 2, 1)]
    long_ago = datetime(2020, 1, 1)
    made.append(backup_at(long_ago))
    for environment in (clock_at(long_ago + DAY / 24), None):
        assert "clock" in run("forget", "store", "--keep-daily=3", env=environment).stderr
        assert ids(store) == set(made)
    assert store.snapshot("latest").id == made[-1]
    assert any("clock" in finding for finding in store.status().findings)

    later = [NOW + days * DAY for days in (1, 2, 3)]
    made = {backup_at(moment) for moment in later}
    assert run("forget", "store", "--keep-daily=3", env=clock_at(later[-1] + DAY / 24)).stderr == ""
    assert ids(store) == made


@pytest.mark.full
def test_a_long_pause_is_believed_after_a_month_and_a_gap_that_retention_left_is_none(store):
    run("backup", "store", "source", "--tag=keep", env=clock_at(NOW - 500 * DAY))
    for days in (35, 25, 15, 2, 1):
        backup_at(NOW - days * DAY)
        verdicts = store.retain(sw.Retention(last=2, tags=["keep"]))
        assert any(verdict.warnings for verdict in verdicts) == (days > 5)
    assert len(ids(store)) == 3
