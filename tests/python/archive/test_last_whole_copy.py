"""Tests that retention keeps the last complete snapshot of a source until it is forgotten by id."""

import io
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run
from support.files import noise, write_tree
from support.stores import shards

FILES = {f"{number}.jpg": noise(3000, number) for number in range(12)}


def back_up_with_retention(store, count, back_up):
    """Backs up `count` times, keeping the last two after each, and returns the last report."""
    for _ in range(count):
        report = back_up()
        store.retain(sw.Retention(last=2))
    return report


def ids(store):
    return [snapshot.id for snapshot in store.snapshots()]


def empty(folder):
    shutil.rmtree(folder)
    os.mkdir(folder)


def test_each_source_is_judged_apart(store):
    write_tree("m/etc", {f"{number}.conf": noise(9000, number) for number in range(50)})
    write_tree("m/data", {"only": b"my only copy"})
    whole = store.backup(["m/etc", "m/data"])
    empty("m/data")
    warning = run("backup", "store", "m/etc", "m/data", status=3).stderr
    assert "m/data is empty" in warning
    back_up_with_retention(store, 3, lambda: store.backup(["m/etc", "m/data"]))

    said = run("forget", "store", "--keep-daily", "3").stderr
    store.gc(grace_seconds=0, max_unused=0)

    assert "m/data" in said
    assert whole.id[:8] in said
    assert store.cat(whole, "data/only") == b"my only copy"
    assert any(whole.id[:8] in finding for finding in store.status().findings)


LEFT_OVER = {
    "nothing": {},
    "a stray file": {"app.log": noise(90_000)},
    "empty files": dict.fromkeys(FILES, b""),
    "empty folders": {"a/b/.keep": b""},
}


@pytest.mark.parametrize("left", LEFT_OVER)
def test_a_source_that_is_nearly_empty_counts_as_emptied(store, left):
    whole = store.backup(write_tree("source", FILES))
    empty("source")
    write_tree("source", LEFT_OVER[left])
    assert back_up_with_retention(store, 3, lambda: store.backup("source")).problems
    assert ids(store)[0] == whole.id
    assert len(ids(store)) == 3


def test_a_stream_a_file_and_a_link_are_judged_alike(store):
    write_tree(".", {"file": noise(5000), **{f"v1/{name}": data for name, data in FILES.items()}})
    os.symlink("v1", "link")
    whole = [
        store.backup_stream(io.BytesIO(noise(5000)), name="dump").id,
        *(store.backup(path).id for path in ("file", "link")),
    ]
    Path("file").write_bytes(b"")
    os.mkdir("v2")
    os.unlink("link")
    os.symlink("v2", "link")
    assert back_up_with_retention(
        store, 3, lambda: store.backup_stream(io.BytesIO(b"-- 0"), name="dump")
    ).problems
    assert back_up_with_retention(store, 3, lambda: store.backup("file")).problems
    assert back_up_with_retention(store, 3, lambda: store.backup("link")).problems
    assert ids(store)[:3] == whole
    assert len(ids(store)) == 9


def test_a_source_that_only_shrinks_or_comes_back_is_thinned_as_usual(store):
    store.backup(write_tree("source", FILES))
    empty("source")
    back_up_with_retention(store, 2, lambda: store.backup("source"))
    write_tree("source", dict(list(FILES.items())[:4]))
    assert not back_up_with_retention(store, 2, lambda: store.backup("source")).problems
    assert [snapshot.files for snapshot in store.snapshots()] == [4, 4]
    assert store.status(min_free=0).findings == []


def test_forgetting_it_by_its_id_puts_no_older_one_in_its_place(store):
    write_tree("m/a", FILES)
    write_tree("m/b", FILES)
    *_, last_with_a = [store.backup(["m/a", "m/b"]) for _ in range(3)]
    empty("m/a")
    last_with_b = store.backup(["m/a", "m/b"])
    empty("m/b")
    assert len(store.backup(["m/a", "m/b"]).problems) == 2

    store.forget(last_with_a)

    (problem,) = back_up_with_retention(store, 2, lambda: store.backup(["m/a", "m/b"])).problems
    assert problem.path.endswith("m/b")
    assert ids(store)[0] == last_with_b.id
    assert len(ids(store)) == 3


def test_a_source_that_is_emptied_a_second_time_is_held_again(store):
    _, first = [store.backup(write_tree("source", FILES)) for _ in range(2)]
    empty("source")
    store.backup("source")
    store.forget(first)
    second = store.backup(write_tree("source", FILES))
    empty("source")
    back_up_with_retention(store, 3, lambda: store.backup("source"))
    assert ids(store)[0] == second.id


def test_the_last_copy_of_a_file_that_cannot_be_read_is_kept(store):
    write_tree("source", {"always": b"x", "later": b"precious", "fine": b"x"})
    chown_to_ordinary_user()
    os.chmod("source/always", 0)
    run("backup", "store", "source", status=3, ordinary=True)
    (whole,) = store.snapshots()
    os.chmod("source/later", 0)
    for _ in range(3):
        run("backup", "store", "source", status=3, ordinary=True)
    verdicts = store.retain(sw.Retention(last=1))
    assert "source/later could not be read" in verdicts[0].warnings[0]
    assert len(ids(store)) == 2
    assert store.cat(whole, "later") == b"precious"


def test_an_intact_snapshot_outlasts_later_ones_that_are_lost(store):
    intact = store.backup(write_tree("source", FILES))
    before = set(shards())
    store.backup(write_tree("source", {"new": noise(90_000, 99)}))
    for shard in set(shards()) - before:
        shard.write_bytes(b"")
    assert store.scrub().broken
    store.retain(sw.Retention(last=1))
    assert intact.id in ids(store)


@pytest.mark.full
def test_a_disk_that_is_not_mounted_is_noticed_however_much_is_left(store, mount_tmpfs):
    for folder in ("named", "home/inner", "home/stick"):
        if folder == "home/inner":
            os.makedirs(f"under/{folder}")  # A bind mount within one file system.
        else:
            mount_tmpfs(f"under/{folder}")
        os.makedirs(folder)
        subprocess.run(["mount", "--bind", f"under/{folder}", folder], check=True)
        write_tree(folder, FILES)
    try:
        whole = [store.backup(path).id for path in ("named", "home")]
    finally:
        subprocess.run(["umount", "named", "home/inner", "home/stick"], check=True)
    os.rmdir("home/stick")
    for folder in ("named", "home/inner"):
        write_tree(folder, {f"stray {name}": data for name, data in FILES.items()})
    for path, count in (("named", 1), ("home", 2)):
        problems = back_up_with_retention(store, 3, lambda path=path: store.backup(path)).problems
        assert ["is that mounted?" in problem.message for problem in problems] == [True] * count
    assert ids(store)[:2] == whole
    assert len(ids(store)) == 6


def test_series_that_are_thinned_together_keep_their_last_whole_copy(store):
    write_tree("dumps", {"db-0.sql": noise(5000), "db-1.sql": b"", "db-2.sql": b""})
    whole, _, newest = (store.backup(f"dumps/db-{night}.sql", name="db") for night in range(3))
    store.retain(sw.Retention(last=1, group_by=["host", "name"]))
    assert ids(store) == [whole.id, newest.id]
    assert [series.ended for series in store.status().series] == [True, False]


def test_each_source_is_judged_apart_across_names_too(store):
    write_tree("m/etc", FILES)
    write_tree("m/data", {"only": b"my only copy"})
    whole = store.backup(["m/etc", "m/data"], name="monday")
    empty("m/data")
    *_, newest = (store.backup(["m/etc", "m/data"], name=day) for day in ("tuesday", "friday"))
    store.retain(sw.Retention(last=1, group_by=["host", "paths"]))
    assert ids(store) == [whole.id, newest.id]


def test_a_series_that_has_ended_keeps_its_last_whole_copy_in_silence(store):
    whole = store.backup(write_tree("source", FILES))
    empty("source")
    store.end_series(store.backup("source"))
    assert not any(verdict.warnings for verdict in store.retain(sw.Retention(last=1)))
    assert whole.id in ids(store)
