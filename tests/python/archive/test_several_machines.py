"""Tests choosing snapshots by host, name and tag, in a store that several machines share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import write_tree

GUIDE = Path(__file__).resolve().parents[3] / "docs/guides/backups.md"
MADE = [
    ("web", "site", {"kind": "daily"}),
    ("web", "site", {"kind": "daily", "checked": ""}),
    ("db", "site", {"kind": "daily"}),
    ("web", "logs", {"kind": "hourly"}),
    ("db", "site", {}),
]


@pytest.fixture
def ids(store):
    """Makes the snapshots of MADE. Each has one file, which holds its number."""
    return [
        store.backup(write_tree("work", {"n": b"%d" % n}), host=host, name=name, tags=tags).id
        for n, (host, name, tags) in enumerate(MADE)
    ]


@pytest.mark.parametrize(
    ("only", "numbers"),
    [
        ({"host": "web"}, [0, 1, 3]),
        ({"host": ["web", "db"], "name": "site"}, [0, 1, 2, 4]),
        ({"tag": "kind"}, [0, 1, 2, 3]),
        ({"tag": "kind=daily"}, [0, 1, 2]),
        ({"tag": ["kind=daily", "checked"]}, [1]),
    ],
)
def test_a_filter_hides_the_other_snapshots(store, ids, only, numbers):
    wanted = [ids[number] for number in numbers]
    assert [snapshot.id for snapshot in store.snapshots(**only)] == wanted
    assert store.snapshot("latest", **only).id == wanted[-1]
    assert [match.snapshot for match in store.find("n", **only)] == wanted
    report = store.copy_to(sw.Store.create("other", ["elsewhere"]), **only)
    assert len(report.copied) == len(wanted)


def test_a_filter_that_matches_nothing_is_an_error_that_lists_the_hosts(store, ids):
    assert store.snapshots(host="www") == []
    for attempt in (
        lambda: store.snapshot("latest", host="www"),
        lambda: store.retain(sw.Retention(last=1), host="www"),
        lambda: store.rewrite(exclude="n", host="www"),
    ):
        with pytest.raises(sw.NotFound, match="the host 'www'. There are snapshots of db, web"):
            attempt()
    with pytest.raises(sw.NotFound, match="of those with the host 'db'"):
        store.forget(ids[0], host="db")
    with pytest.raises(sw.InvalidArgument, match="could mean any of 2"):
        store.forget("site", host="db")
    with pytest.raises(sw.InvalidArgument, match="host is empty"):
        store.backup("work", host="")
    with pytest.raises(sw.InvalidArgument, match="Give None"):
        store.retain(sw.Retention(last=1), host=[])
    assert len(store.snapshots()) == len(MADE)


def test_every_command_that_takes_a_snapshot_takes_the_filters(store, ids):
    only = ["--host", "web", "--name", "site"]
    assert run("cat", "store", "latest", "n", *only).stdout == "1"
    assert run_json("restore", "store", "latest", "out", *only)["snapshot"] == ids[1]
    assert run("diff", "store", ids[1], "latest", *only).stdout == ""
    assert [one["id"] for one in run_json("snapshots", "store", *only)] == ids[:2]
    assert [one["snapshot"] for one in run_json("find", "store", "n", *only)] == ids[:2]
    gone = run_json("forget", "store", "--keep-last", 1, *only)["forgotten"]
    assert [one["id"] for one in gone] == ids[:1]


@pytest.mark.plain_only
def test_no_command_that_takes_a_snapshot_lacks_the_filters():
    import click

    from shardwell.cli import _COMMANDS, _shardwell

    for name in _COMMANDS:
        parameters = {
            one.name for one in _shardwell.get_command(click.Context(_shardwell), name).params
        }
        if parameters & {"snapshot", "snapshots", "before"} or name == "mount":
            assert parameters >= {"host", "name", "tag"}, name


def test_the_nightly_job_thins_only_its_own_machines_series(store, scratch):
    write_tree("work", {"file": b"content"})
    for host in ["other", None] * 3:
        store.backup("work", host=host)
    (job,) = re.findall(r"^0 2 \* \* \* +(.*)$", GUIDE.read_text(), re.MULTILINE)
    script = f'shardwell() {{ "{sys.executable}" -m shardwell "$@"; }}; {job}'
    subprocess.run(["sh", "-c", script], env=os.environ | {"HOME": str(scratch)}, check=True)
    assert len(store.snapshots(host="other")) == 3
    # The rule keeps the newest of the day, and the oldest.
    assert len(store.snapshots(host=os.uname().nodename)) < 4
