"""forget, by name and by restic's --keep rules."""

import json
import os
import random
import subprocess
import time
from datetime import datetime, timedelta

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import write_tree


@pytest.fixture(autouse=True)
def _zone_with_summer_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


def back_up_at(store, *times, **options):
    write_tree("source", {"file": b"x"})
    return [store.backup("source", time=datetime.fromisoformat(at), **options) for at in times]


def local(snapshot):
    return f"{snapshot.time.astimezone():%Y-%m-%d %H:%M}"


def kept(store, **rules):
    verdicts = store.retain(sw.Retention(**rules), dry_run=True)
    return [local(verdict.snapshot) for verdict in verdicts if verdict.reasons]


def test_each_rule_keeps_the_newest_of_its_periods(store):
    times = [
        "2023-06-01 12:00",
        "2023-12-31 23:30",  # A Sunday.
        "2024-01-01 00:30",
        "2024-01-31 09:00",
        "2024-02-02 08:10",
        "2024-02-02 08:50",
        "2024-02-02 20:00",
    ]
    back_up_at(store, *times)
    cases = [
        ({"last": 3}, [4, 5, 6]),
        ({"hourly": 3}, [3, 5, 6]),
        ({"daily": 3}, [2, 3, 6]),
        ({"weekly": 3}, [1, 2, 6]),
        ({"monthly": 2}, [3, 6]),
        ({"yearly": 2}, [1, 6]),
        ({"yearly": -1}, [0, 1, 6]),
        ({"within": "3d"}, [3, 4, 5, 6]),
        ({"within_daily": "1m2d"}, [1, 2, 3, 6]),
        ({"last": 2, "yearly": 2}, [1, 5, 6]),
    ]
    for rules, expected in cases:
        assert kept(store, **rules) == [times[i] for i in expected], rules
    assert len(store.snapshots()) == len(times)


def test_the_command_forgets_what_its_dry_run_showed(store):
    tagged, dropped, newest = (
        *back_up_at(store, "2024-01-01", tags={"why": "upgrade"}),
        *back_up_at(store, "2024-01-02", "2024-01-03", tags={"why": "nightly"}),
    )
    rules = ["--keep-last", "1", "--keep-tag", "why=upgrade"]
    shown = run_json("forget", "store", *rules, "--dry-run")
    assert [snapshot["id"] for snapshot in shown["forgotten"]] == [dropped.id]
    assert [snapshot["reasons"] for snapshot in shown["kept"]] == [["tag why=upgrade"], ["last"]]
    assert len(store.snapshots()) == 3
    assert "Forgot 1 snapshot." in run("forget", "store", *rules).stdout
    assert [snapshot.id for snapshot in store.snapshots()] == [tagged.id, newest.id]


def test_rules_apply_apart_to_each_series(store):
    back_up_at(store, "2024-01-01 01:00", "2024-01-02 01:00", name="rare")
    back_up_at(store, "2024-03-01 01:00", "2024-03-02 01:00", name="often")
    assert kept(store, last=1) == ["2024-01-02 01:00", "2024-03-02 01:00"]
    assert kept(store, last=1, group_by=[]) == ["2024-03-02 01:00"]
    store.retain(sw.Retention(last=1), name="often")
    assert [snapshot.name for snapshot in store.snapshots()] == ["rare", "rare", "often"]
    with pytest.raises(sw.NotFound, match="no snapshot has the name 'oftne'"):
        store.retain(sw.Retention(last=1), name="oftne")


def test_a_clock_that_ran_ahead_pushes_nothing_out(store):
    back_up_at(store, "2024-01-01 01:00", "2024-01-02 01:00", "2999-01-01 01:00")
    assert len(kept(store, within="7d")) == 3


def test_an_ambiguous_request_forgets_nothing(store):
    first, _ = back_up_at(store, "2024-01-01", "2024-01-02")
    for rules in ({}, {"last": 0}, {"tags": ["misspelt"]}):
        with pytest.raises(sw.InvalidArgument, match="would keep no snapshot"):
            store.retain(sw.Retention(**rules))
    with pytest.raises(sw.InvalidArgument, match="could mean any of 2"):
        store.forget("source")
    with pytest.raises(sw.NotFound):
        store.forget([first, "unknown"])
    assert store.forget([]) == []
    run("forget", "store", status=2)
    run("forget", "store", first.id, "--keep-last", "1", status=2)
    assert len(store.snapshots()) == 2


def test_a_short_name_that_is_gone_is_not_taken_for_the_start_of_an_id(store):
    (snapshot,) = back_up_at(store, "2024-01-01")
    with pytest.raises(sw.Error):
        store.forget(snapshot.id[:2])
    assert store.forget(snapshot.id[:8])[0].id == snapshot.id


def restic(*arguments):
    options = ["--repo", "restic", "--insecure-no-password", "--no-cache", "--quiet"]
    environment = {key: os.environ[key] for key in ("PATH", "TZ")}
    return subprocess.check_output(["restic", *options, *arguments], env=environment)


POLICIES = [
    "--keep-last 2 --keep-hourly 4",
    "--keep-daily 6",
    "--keep-weekly 5",
    "--keep-monthly 4 --keep-tag pinned",
    "--keep-yearly unlimited",
    "--keep-daily 2 --keep-weekly 2 --keep-monthly 30",
    "--keep-within 1m",
    "--keep-within-hourly 1d12h --keep-within-monthly 1y",
    "--keep-within-daily 3m2d",
    "--keep-within-weekly 4m --keep-within-yearly 9y",
]


@pytest.mark.full
def test_the_rules_keep_what_restic_keeps(store):
    """Across the start of summer time, a leap day, and a week that spans two years."""
    newest = datetime(2024, 3, 31, 12)
    edges = ["2024-03-31 01:59", "2024-03-31 03:00", "2024-03-30 00:00", "2024-03-02 12:00"]
    edges += ["2024-02-29 13:00", "2023-12-31 23:30", "2024-01-01 00:30", "2021-01-02 10:00"]
    edges += ["2020-12-30 10:00", "2020-12-29 10:00"]
    choose = random.Random(2)
    times = [newest, *map(datetime.fromisoformat, edges)]
    times += [newest - timedelta(minutes=int(choose.uniform(1, 2) * 4**n)) for n in range(1, 10)]
    restic("init")
    for number, at in enumerate(times):
        tag = "pinned" if number % 7 == 3 else "plain"
        back_up_at(store, str(at), tags={tag: ""})
        restic("backup", "source", "--time", str(at), "--tag", tag)

    def moments(snapshots):
        return sorted(datetime.fromisoformat(snapshot["time"]) for snapshot in snapshots)

    for policy in POLICIES:
        (theirs,) = json.loads(restic("forget", "--dry-run", "--json", *policy.split()))
        ours = run_json("forget", "store", "--dry-run", *policy.split())
        assert moments(ours["kept"]) == moments(theirs["keep"]), policy
        assert moments(ours["forgotten"]) == moments(theirs["remove"]), policy


def test_a_tag_that_no_snapshot_has_is_refused(store):
    back_up_at(store, "2024-01-01", tags={"keep": ""}, name="tagged")
    back_up_at(store, "2024-01-02", "2024-01-03", name="tagged")
    back_up_at(store, "2024-01-02", "2024-01-03", name="other")
    for tag in ("kepe", "keep=yes", "keep,other"):
        error = run("forget", "store", "--keep-tag", tag, "--keep-last", "1", status=2).stderr
        assert f"no snapshot has the tag '{tag}'" in error
    assert len(store.snapshots()) == 5
    store.retain(sw.Retention(last=1, tags=["keep"]), name="other")
    assert len(store.snapshots()) == 4


def test_a_tag_cannot_be_given_two_values(store):
    write_tree("source", {"file": b"x"})
    assert (
        "given twice" in run("backup", "store", "source", "--tag=a=1", "--tag=a=2", status=2).stderr
    )
