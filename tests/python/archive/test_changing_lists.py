"""Retention, status and the file cache, when a list of paths changes between backups."""

import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run
from support.files import noise, wait_for_mtime_tick, write_tree
from support.stores import DEVICES, shards


@pytest.fixture(autouse=True)
def work(scratch):
    write_tree("work", dict.fromkeys("abcd", b"content"))
    wait_for_mtime_tick()


def back_up(store, names, **options):
    return store.backup([f"work/{name}" for name in names], is_list=True, **options)


def kept(store):
    """Keeps only the last of each group, and returns the names that each survivor lists."""
    store.retain(sw.Retention(last=1))
    return ["".join(map(os.path.basename, one.paths)) for one in store.snapshots()]


def test_a_list_that_gains_files_and_loses_deleted_ones_is_thinned_as_one(store):
    back_up(store, "ab", time=datetime(2020, 1, 1))
    back_up(store, "abc", time=datetime(2020, 1, 2))
    os.remove("work/a")
    run("backup", "store", "--files-from", "-", input="work/*")
    assert store.status(max_scrub_age=None).findings == []
    assert kept(store) == ["bcd"]


@pytest.mark.full
def test_a_changed_list_reads_only_what_is_new(store):
    subprocess.run(["sleep", "2"], check=True)  # The times of newer files are not trusted.
    back_up(store, "ab")
    assert store.preview_backup(["work/a", "work/b", "work/c"], is_list=True).read_bytes == 7
    assert back_up(store, "abc").files_unchanged == 2


@pytest.mark.parametrize("jobs", [["ab", "ac"], ["abc", "ab"]])
def test_two_jobs_are_thinned_and_neither_displaces_the_other(store, jobs):
    for _ in range(3):
        for names in jobs:
            back_up(store, names)
        assert kept(store) == jobs


def test_paths_that_are_not_of_a_list_stay_a_series_of_their_own(store):
    store.backup(["work/a", "work/b"])
    back_up(store, "abc")
    store.backup(["work/a", "work/b", "work/c", "work/d"])
    assert kept(store) == ["ab", "abc", "abcd"]


def test_the_last_copy_of_a_file_that_has_become_unreadable_stays(store):
    write_tree("work/d.d", {str(number): b"content" for number in range(3)})
    back_up(store, ["a", "d.d"])
    chown_to_ordinary_user()
    Path("work/d.d/0").chmod(0)
    lines = "work/a\nwork/b\nwork/d.d\n"
    run("backup", "store", "--files-from", "-", input=lines, ordinary=True, status=3)
    assert kept(store) == ["ad.d", "abd.d"]


def test_a_file_that_became_unreadable_before_the_list_changed_stays(store):
    write_tree("work/d.d", {str(number): b"content" for number in range(3)})
    first = back_up(store, ["a", "d.d"])
    chown_to_ordinary_user()
    Path("work/d.d/0").chmod(0)
    for lines in ("work/a\nwork/d.d\n", "work/a\nwork/b\nwork/d.d\n"):
        run("backup", "store", "--files-from", "-", input=lines, ordinary=True, status=3)
    kept(store)
    kept(store)
    assert store.cat(first, "d.d/0") == b"content"


def test_a_list_of_a_folder_does_not_displace_one_of_paths_in_it(store):
    for _ in range(3):
        back_up(store, "ab")
        store.backup(["work"], is_list=True, exclude=["b"])
        assert kept(store) == ["ab", "work"]


def test_a_source_that_is_emptied_as_the_list_changes_is_reported_and_kept(store):
    write_tree("work/d.d", {"file": b"content"})
    first = back_up(store, ["a", "d.d"])
    os.remove("work/d.d/file")
    (problem,) = back_up(store, ["a", "b", "d.d"]).problems
    assert first.id[:8] in problem.message
    assert back_up(store, ["a", "b", "c", "d.d"]).problems == [problem]
    assert problem.message in run("status", "store", "--check", status=3).stderr
    store.retain(sw.Retention(last=1, group_by=["name"]))
    assert kept(store) == ["ad.d", "abcd.d"]
    Path("work/d.d/new").write_bytes(b"the only copy")
    with pytest.raises(sw.InvalidArgument, match=first.id[:8]):
        store.restore("latest", "work", overwrite=True, delete=True)
    assert Path("work/d.d/new").exists()


def test_a_truncated_log_is_held_only_until_it_has_grown_again(store):
    for night, name in enumerate("efghijk"):
        write_tree("work", {name: b"content", "a": b"" if night % 2 else b"many lines"})
        back_up(store, "abcdefghijk"[: 5 + night])
    assert kept(store) == ["abcdefghijk"]


def test_a_hold_follows_its_source_when_the_top_of_the_list_moves(store):
    write_tree("work/d.d/inner", {"file": b"content"})
    write_tree("work/d.d", {"other": b"content"})
    back_up(store, ["d.d/inner"], name="job")
    held = back_up(store, ["d.d/inner", "d.d/other"], name="job")
    os.remove("work/d.d/inner/file")
    (problem,) = back_up(store, ["a", "d.d/inner", "d.d/other"], name="job").problems
    assert problem.path == os.path.abspath("work/d.d/inner")
    assert held.id[:8] in problem.message
    store.forget(held.id)
    assert kept(store) == ["ainnerother"]


def test_a_list_that_loses_nearly_all_of_its_paths_is_held_until_that_is_accepted(store):
    names = [str(number) for number in range(20)]
    write_tree("work", dict.fromkeys(names, b"content"))
    back_up(store, ["a", "b", *names])
    held = back_up(store, ["a", "b", *names])
    for name in names:
        os.remove(f"work/{name}")
    (problem,) = back_up(store, "ab").problems
    assert held.id[:8] in problem.message
    assert len(kept(store)) == 2
    back_up(store, "ab")
    store.forget(held.id)
    assert kept(store) == ["ab"]


@pytest.mark.full
def test_a_deleted_file_in_a_listed_folder_is_not_taken_for_a_mount_point(store, mount_tmpfs):
    mount_tmpfs("work/m")
    write_tree("work/m", dict.fromkeys("xy", b"content"))
    back_up(store, ["m", "m/x", "m/y"])
    os.remove("work/m/x")
    assert back_up(store, ["m", "m/y"]).problems == []
    assert len(kept(store)) == 1


def test_the_last_intact_backup_of_a_list_stays(store):
    back_up(store, "ab")
    before = set(shards(*DEVICES))
    write_tree("work", {"c": noise(9000)})
    back_up(store, "abc")
    for shard in set(shards(*DEVICES)) - before:
        shard.unlink()
    store.scrub()
    assert kept(store) == ["ab", "abc"]


@pytest.mark.full
@pytest.mark.parametrize("listed", ["m/disk/x", "m/disk", "m"])
def test_the_files_of_a_disk_that_is_not_mounted_do_not_count_as_deleted(
    store, mount_tmpfs, listed
):
    mount_tmpfs("work/m/disk")
    write_tree("work/m/disk", dict.fromkeys("xy", b"content"))
    first = back_up(store, ["a", "b", listed, *["m/disk/y"] * (listed == "m/disk/x")])
    subprocess.run(["umount", "work/m/disk"], check=True)
    write_tree("work/m/disk", {"beneath": b"content"})
    try:
        (problem,) = back_up(store, "abc" if listed == "m/disk/x" else [*"abc", listed]).problems
        assert problem.path == os.path.abspath("work/m/disk")
    finally:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "work/m/disk"], check=True)
    store.retain(sw.Retention(last=1))
    assert store.cat(first, "m/disk/x") == b"content"


@pytest.mark.full
@pytest.mark.parametrize("finds", [[], ["-type", "f"]])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_dead_disk_is_reported_every_night_until_its_files_are_back(
    store, mount_tmpfs, finds, is_replaced
):
    def night():
        found = subprocess.check_output(["find", "work", *finds], text=True).split()
        return store.backup(found, is_list=True)

    def mount():
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "work/disk"], check=True)

    mount_tmpfs("work/disk")
    for _ in range(2):
        write_tree("work/disk", dict.fromkeys("xy", b"content"))
        whole = night()
        assert (whole.problems, len(kept(store))) == ([], 1)
        subprocess.run(["umount", "work/disk"], check=True)
        if is_replaced:
            mount()
        for _ in range(2):
            assert [one.path for one in night().problems] == [os.path.abspath("work/disk")]
            assert len(kept(store)) == 2
        if not is_replaced:
            mount()
        assert store.cat(whole, "disk/x") == b"content"
        with pytest.raises(sw.InvalidArgument, match=whole.id[:8]):
            store.restore("latest", "work", overwrite=True, delete=True)
