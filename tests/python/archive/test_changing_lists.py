"""Retention, status and the file cache, when a list of paths changes between backups."""

import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run
from support.files import wait_for_mtime_tick, write_tree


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


@pytest.mark.full
@pytest.mark.parametrize("listed", ["m/disk/x", "m"])
def test_the_files_of_a_disk_that_is_not_mounted_do_not_count_as_deleted(
    store, mount_tmpfs, listed
):
    mount_tmpfs("work/m/disk")
    write_tree("work/m/disk", {"x": b"content"})
    first = back_up(store, ["a", "b", listed])
    subprocess.run(["umount", "work/m/disk"], check=True)
    try:
        back_up(store, ["a", "b", "c", "m"] if listed == "m" else "abc")
    finally:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "work/m/disk"], check=True)
    store.retain(sw.Retention(last=1))
    assert store.cat(first, "m/disk/x") == b"content"
