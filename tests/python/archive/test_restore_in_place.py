"""Restores over files that are there: what stays, what is fixed, dry runs, and resuming."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run, run_json
from support.failing_calls import while_failing
from support.files import MIB, describe, flip_bit, noise, write_at, write_sparse, write_tree
from support.in_process import invoke_json
from support.stores import open_counting_reads

LEFTOVER = ".shardwell-" + "0f" * 10


def stamps(top):
    """The inode and ctime of everything in a tree. No change to a file leaves both as they were."""
    return {str(p): (p.lstat().st_ino, p.lstat().st_ctime_ns) for p in Path(top).rglob("*")}


def spoil_unseen(path):
    """Changes a file's content, and leaves its size and time."""
    before = os.stat(path)
    flip_bit(Path(path))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def counts(report):
    return report.written, report.replaced, report.fixed, report.unchanged, report.deleted


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.full)])
def test_of_many_files_only_the_changed_one_is_written(store, count):
    store.backup(write_tree("top", {f"{i % 20}/{i}": b"file %d" % i for i in range(count)}))
    saved = describe("top")
    spoil_unseen("top/7/107")
    before = stamps("top")

    report = store.restore("latest", "top", overwrite=True)

    assert counts(report) == (0, 1, 0, count - 1, 0)
    assert describe("top") == saved
    changed = [path for path, stamp in stamps("top").items() if stamp != before[path]]
    assert [path for path in changed if os.path.isfile(path)] == ["top/7/107"]


def test_files_that_match_are_not_read_from_the_store(saved):
    sizes = []
    with open_counting_reads(sizes) as counted:
        assert counted.restore("latest", "source", overwrite=True).unchanged == 5
        assert sum(sizes) < 200_000
        counted.restore("latest", "out")
        assert sum(sizes) > 1_200_000


@pytest.mark.parametrize("at", [0, MIB, 3 * MIB - 1])
def test_a_change_anywhere_in_a_file_is_seen(store, at):
    store.backup(write_tree("top", {"big": noise(3 * MIB)}))
    flip_bit(Path("top/big"), at)
    assert store.restore("latest", "top", overwrite=True).replaced == 1
    assert Path("top/big").read_bytes() == noise(3 * MIB)


def test_metadata_is_put_right_without_writing_the_file(store):
    top = write_tree("top", dict.fromkeys(("mode", "time", "lost", "extra"), b"data"))
    os.setxattr("top/lost", "user.kept", b"1")
    store.backup(top)
    saved = describe(top)
    os.chmod("top/mode", 0o400)
    os.utime("top/time", (1, 1))
    os.removexattr("top/lost", "user.kept")
    for path in ("top/extra", "top"):
        os.setxattr(path, "user.new", b"2")
    inodes = [inode for inode, _ in stamps(top).values()]

    assert counts(store.restore("latest", top, overwrite=True)) == (0, 0, 4, 0, 0)

    assert describe(top) == saved
    assert [inode for inode, _ in stamps(top).values()] == inodes
    assert os.getxattr("top/lost", "user.kept") == b"1"
    assert "user.new" not in os.listxattr("top/extra") + os.listxattr("top")


def test_an_ordinary_user_finds_its_own_restore_unchanged_and_fixes_read_only_files(store):
    top = write_tree("top", {"file": b"data"})
    os.setxattr("top/file", "user.kept", b"1")
    os.chmod("top/file", 0o444)
    store.backup(top)
    chown_to_ordinary_user()
    again = "restore", "store", "latest", "out", "--overwrite"
    run(*again, ordinary=True)
    assert run_json(*again, ordinary=True)["unchanged"] == 1
    os.chmod("out/file", 0o644)
    os.removexattr("out/file", "user.kept")
    os.chmod("out/file", 0o444)
    assert run_json(*again, ordinary=True)["fixed"] == 1
    assert os.getxattr("out/file", "user.kept") == b"1"
    assert describe("out") == describe(top)


@pytest.fixture
def linked(store):
    """Backs up `top`, in which a and sub/b are one file, and c and d are equal but separate."""
    top = write_tree("top", {"a": b"pair", "sub/c": b"twin", "d": b"twin"})
    os.link("top/a", "top/sub/b")
    shutil.copystat("top/d", "top/sub/c")
    store.backup(top)
    return describe(top)


def test_hard_links_are_joined_and_parted_as_they_were(store, linked):
    os.unlink("top/sub/b")
    shutil.copy2("top/a", "top/sub/b")
    os.unlink("top/sub/c")
    os.link("top/d", "top/sub/c")
    store.restore("latest", "top", overwrite=True)
    assert describe("top") == linked
    assert os.path.samefile("top/a", "top/sub/b")
    assert not os.path.samefile("top/d", "top/sub/c")
    assert counts(store.restore("latest", "top", overwrite=True)) == (0, 0, 0, 4, 0)


def test_a_file_whose_names_are_all_restored_is_fixed_in_place(store, linked):
    os.chmod("top/a", 0o400)
    assert counts(store.restore("latest", "top", overwrite=True)) == (0, 0, 2, 2, 0)
    assert describe("top") == linked


@pytest.mark.parametrize("name", ["a", "d"])
def test_a_fix_does_not_reach_outside_through_a_hard_link(store, linked, name):
    os.link(f"top/{name}", "outside")
    os.chmod("outside", 0o400)
    before = describe("outside")
    store.restore("latest", "top", overwrite=True)
    assert describe("outside") == before
    assert describe("top") == linked
    assert os.path.samefile("top/a", "top/sub/b")


def test_a_fix_does_not_reach_a_name_that_was_not_asked_for(store, linked):
    os.chmod("top/a", 0o400)
    store.restore("latest", "top", path=["a", "d"], overwrite=True)
    assert describe("top/a")["."] == linked["a"]
    assert os.stat("top/sub/b").st_mode & 0o777 == 0o400


def test_holes_must_be_holes(store):
    os.mkdir("top")
    for name in ("same", "filled", "written"):
        write_sparse(f"top/{name}", 8 * MIB, {2 * MIB: b"data"})
    store.backup("top")
    saved = describe("top")
    Path("top/filled").write_bytes(Path("top/same").read_bytes())
    write_at("top/written", 8 * MIB - 1, b"x")
    assert counts(store.restore("latest", "top", overwrite=True)) == (0, 2, 0, 1, 0)
    assert describe("top") == saved
    assert os.stat("top/filled").st_blocks * 512 < 4 * MIB


def test_a_dry_run_lists_what_the_restore_then_does_and_touches_nothing(store, saved):
    spoil_unseen("source/photos/one.raw")
    os.chmod("source/notes.txt", 0o600)
    shutil.rmtree("source/photos/2025")
    write_tree("source", {"new/file": b"x", LEFTOVER: b"half"})
    os.chmod("source/nothing here", 0o500)
    before = stamps(".")
    line = "restore store latest source --overwrite --delete"

    plan = invoke_json(f"{line} --dry-run")

    assert {p: s for p, s in stamps(".").items() if p.startswith("source")} == {
        p: s for p, s in before.items() if p.startswith("source")
    }
    assert {action["path"]: action["kind"] for action in plan["actions"]} == {
        "source": "fix",
        f"source/{LEFTOVER}": "delete",
        "source/new": "delete",
        "source/new/file": "delete",
        "source/notes.txt": "fix",
        "source/nothing here": "fix",
        "source/photos": "fix",
        "source/photos/2025": "write",
        "source/photos/2025/two.raw": "write",
        "source/photos/one.raw": "replace",
    }
    assert "replace source/photos/one.raw\n" in run(*line.split(), "--dry-run").stdout
    assert invoke_json(line) == {**plan, "actions": []}
    assert describe("source") == saved


def test_a_dry_run_makes_no_target(store, saved):
    whole = store.restore("latest", "new/out", dry_run=True)
    assert {os.path.relpath(action.path, "new/out") for action in whole.actions} == saved.keys()
    (one,) = store.restore("latest", "new/", path="notes.txt", dry_run=True).actions
    assert one == sw.RestoreAction("write", "new/notes.txt", "file", 45_000)
    assert not Path("new").exists()
    with pytest.raises(sw.Error, match="not empty"):
        store.restore("latest", "source", dry_run=True)


def test_a_dry_run_warns_of_a_failure_that_it_foresees(store, saved):
    write_tree("out", {"notes.txt/precious": b"mine"})
    (problem,) = store.restore("latest", "out", overwrite=True, dry_run=True).problems
    assert problem.path == "out/notes.txt" and "not empty" in problem.message


@pytest.mark.parametrize("was_there", [False, True])
def test_an_interrupted_restore_resumes_and_its_leftovers_go(saved, was_there):
    if was_there:
        os.mkdir("out")
    single = sw.Store.open("store", threads=1)
    with pytest.raises(sw.IoError):
        while_failing("pwrite64", errno.ENOSPC, lambda: single.restore("latest", "out"))
    write_tree("out", {f"photos/{LEFTOVER}": b"half"})

    report = single.restore("latest", "out", overwrite=True)

    assert counts(report) == (3, 0, 0, 2, 1)
    assert describe("out") == saved


def test_only_abandoned_temporary_files_are_leftovers(store, saved):
    busy = ".shardwell-" + "a" * 20
    write_tree("out", dict.fromkeys((LEFTOVER, busy, ".shardwell-notes"), b"x"))
    with open(f"out/{busy}", "ab"):
        store.restore("latest", "out/", path="notes.txt", overwrite=True)
    assert set(os.listdir("out")) == {busy, ".shardwell-notes", "notes.txt"}
