"""Tests which paths a rewrite takes out of snapshots, and what it leaves as it was."""

import os
import random
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import corrupt_beyond_repair, largest_arena
from support.commands import run, run_json
from support.files import contents, noise, write_tree
from support.stores import DEVICES, listed, offline, restored

FILES = {
    "home/ann/.ssh/id": b"ann's key",
    "home/ann/notes.txt": b"notes",
    "home/ann/build/a.o": noise(3000, 1),
    "home/bob/.ssh/id": b"bob's key",
    "home/bob/src/b.o": noise(4000, 2),
    "home/bob/src/keep.o": noise(5000, 3),
    "home/bob/src/build": b"a file",
    "etc/shadow": b"hashes",
    "etc/build/conf": b"conf",
}
PATTERNS = [".ssh", "*.o", "!keep.o", "build/", "/build", "ann/.ssh", "/*/src", "**/src/b*", "id"]


@pytest.fixture
def tree():
    return write_tree(".", FILES)


def messages(report):
    return [problem.message for problem in report.problems]


def test_it_gives_the_snapshot_that_a_backup_with_those_patterns_would_have(store, tree):
    chance = random.Random(1)
    patterns = [*PATTERNS, os.path.abspath("etc/shadow"), "home/bob/src"]
    changed = 0
    for number in range(25):
        sources = chance.choice([["home"], ["home", "etc"], ["home/ann", "home/bob", "etc"]])
        sources += ["home/bob/src"] * (number % 5 == 0)
        exclude = chance.sample(patterns[: -1 if number % 5 == 0 else None], 3)
        wanted = store.backup(sources, exclude=exclude, name="wanted")
        report = store.rewrite(store.backup(sources, name="found"), exclude=exclude)
        found = store.snapshot("found")
        assert list(store.diff(wanted, found)) == [], (sources, exclude)
        assert (found.files, found.size_bytes) == (wanted.files, wanted.size_bytes)
        changed += len(report.rewritten)
    assert changed > 20


def test_all_but_the_id_and_the_totals_stays_and_so_does_the_order(store, tree):
    then = datetime(2020, 2, 3, 4, 5, 6, tzinfo=timezone.utc)
    store.backup("home", host="web", tags={"kind": "daily"}, time=then)
    store.backup("home")
    store.backup("etc")
    before = store.snapshots()
    kept = {path: facts for path, facts in restored(store, "home").items() if ".ssh" not in path}

    report = store.rewrite(exclude=".ssh")

    after = store.snapshots()
    assert after[2] == before[2] == store.snapshot("latest") and report.unchanged == 1
    for old, new, told in zip(before, after, report.rewritten, strict=False):
        assert new == replace(old, id=new.id, files=old.files - 2, size_bytes=old.size_bytes - 18)
        assert (told.old_id, told.id, told.removed_files) == (
            old.id,
            new.id,
            2,
        ) and new.id != old.id
        assert restored(store, new) == kept
    assert report.removed == [os.path.abspath(f"home/{user}/.ssh") for user in ("ann", "bob")]
    assert report.problems == []


def test_a_dry_run_reports_the_same_and_writes_nothing(store, tree):
    store.backup("home")
    before = contents(*DEVICES)
    planned = store.rewrite(exclude="*.o", dry_run=True)
    assert contents(*DEVICES) == before
    done = store.rewrite(exclude="*.o")
    assert planned == replace(done, rewritten=[replace(done.rewritten[0], id="")])


def test_only_the_chosen_snapshots_change(store, tree):
    for host in ("a", "a", "b"):
        store.backup("etc", host=host)

    def holders():
        return ["shadow" in listed(store, snapshot) for snapshot in store.snapshots()]

    store.rewrite("latest", exclude="shadow", host="a")
    assert holders() == [True, False, True]
    store.rewrite(exclude="shadow", host="b")
    assert holders() == [True, False, False]
    with pytest.raises(sw.InvalidArgument, match="list of snapshots is empty"):
        store.rewrite([], exclude="shadow")


def test_retention_does_not_take_a_removed_folder_for_a_lost_one(store):
    write_tree("work", {"small": b"x", "huge/data": noise(50_000)})
    sources = ["work", write_tree("other", {"file": b"y"})]
    store.backup(sources)
    store.rewrite(exclude="huge")
    assert store.backup(sources, exclude="huge").problems == []
    store.retain(sw.Retention(last=1))
    assert len(store.snapshots()) == 1


def test_a_source_goes_if_it_is_a_file_or_its_path_is_given(store, tree):
    store.backup(["etc/shadow", "home/ann/build", "home/ann/notes.txt", "etc/build"])
    report = store.rewrite(exclude=["shad*", "build", "home"])
    assert report.removed == [os.path.abspath("etc/shadow")]
    kept = [os.path.abspath(path) for path in ("etc/build", "home/ann/notes.txt", "home/ann/build")]
    assert [problem.path for problem in report.problems] == kept
    assert store.rewrite(exclude=os.path.abspath("etc/build")).problems == []
    assert [path for path in listed(store) if path.startswith("etc")] == ["etc"]
    assert store.snapshot("latest").files == 2


@pytest.mark.parametrize(
    ("sources", "pattern"),
    [
        (["home/ann/.ssh/id"], "id"),
        (["home/ann/.ssh/id"], "{}/home/ann/.ssh/*"),
        (["home/ann/.ssh"], ".ssh"),
        (["home/ann/.ssh/id", "etc"], "{}/home/ann/.ssh"),
        (["home"], "/*"),
        (["home", "etc"], "**"),
    ],
)
def test_what_matches_and_is_kept_is_named(store, tree, sources, pattern):
    before = store.backup(sources)
    report = store.rewrite(exclude=pattern.format(os.getcwd()))
    assert messages(report) and all("was kept" in message for message in messages(report))
    assert report.removed == [] and store.snapshot("latest").id == before.id
    assert not store.gc().purged


def test_where_a_symlink_leads_today_says_nothing_of_an_old_snapshot(store, tree):
    os.symlink("home/ann", "current")
    store.backup("current")
    os.remove("current")
    os.symlink("home/bob", "current")
    assert store.rewrite(exclude=os.path.abspath("home/bob/.ssh")).removed == []
    assert len(store.rewrite(exclude=os.path.abspath("current/.ssh")).removed) == 1


def test_an_absolute_path_is_not_also_taken_out_of_a_chroot(store, tree):
    shadow = os.path.abspath("etc/shadow")
    store.backup("etc")
    store.backup(write_tree("chroot", {shadow[1:]: b"another", "file": b"kept"}))
    with pytest.raises(sw.InvalidArgument, match="nothing was changed"):
        store.rewrite(exclude=shadow)
    assert store.rewrite(exclude=shadow, name="etc").removed == [shadow]


def test_a_pattern_with_two_meanings_changes_nothing(store):
    write_tree("site", {"key": b"outer", "old/site/key": b"inner"})
    write_tree("old", {"site/key": b"another"})
    before = store.backup(["site", "old"])
    with pytest.raises(sw.InvalidArgument, match="nothing was changed"):
        store.rewrite(exclude="site/key")
    with pytest.raises(sw.InvalidArgument, match="no pattern"):
        store.rewrite(exclude="# a comment")
    assert [snapshot.id for snapshot in store.snapshots()] == [before.id]


def test_a_damaged_snapshot_is_named_and_can_be_mended_by_removing_what_is_lost(store, tree):
    store.backup(write_tree("first", {"lost": noise(300_000)}), name="doomed")
    doomed = largest_arena()
    store.backup(write_tree("first", {"shadow": b"copy", "kept": b"kept"}))
    store.backup("etc")
    corrupt_beyond_repair(doomed)
    store.scrub()
    store.forget("doomed")
    with pytest.raises(sw.Unrecoverable, match=r"others were rewritten(.|\n)*\(first\)"):
        store.rewrite(exclude="shadow")
    assert "shadow" in listed(store, "first") and "shadow" not in listed(store, "etc")
    store.rewrite(exclude=["shadow", "lost"])
    store.gc()
    assert listed(store, "first") == ["kept"] and not store.scrub().damage


def test_a_copy_that_was_rewritten_alike_needs_nothing_more(store, tree):
    store.backup("home")
    other = sw.Store.create("other", ["elsewhere"])
    store.copy_to(other)
    for one in (store, other):
        one.rewrite(exclude=".ssh")
    report = store.copy_to(other)
    assert (report.copied, report.skipped) == ([], 1)


def test_it_works_with_a_device_away(store, tree):
    store.backup("home")
    with offline("disk3"):
        store.rewrite(exclude=".ssh")
    assert len(store.snapshots()) == 1 and "ann/.ssh" not in listed(store)


def test_the_command_lists_what_goes_and_warns_of_a_pattern_that_matched_nothing(store, tree):
    store.backup("home")
    Path("patterns").write_text("*.o\n")
    planned = run("rewrite", "store", "--exclude-file", "patterns", "-n").stdout
    assert f"- {os.path.abspath('home/bob/src/b.o')}\n" in planned and "Would remove 3" in planned
    assert "matched nothing" in run("rewrite", "store", "--exclude", "id_rsa", status=3).stderr
    report = run_json("rewrite", "store", "home", "--exclude", "id")
    assert report["rewritten"][0]["removed_files"] == 2 and not report["dry_run"]
    assert "is gone from the devices" in run("gc", "store").stdout
