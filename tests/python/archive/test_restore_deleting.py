"""What `restore --delete` deletes, and above all what it does not."""

import fcntl
import os
import shutil
import tarfile
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run, run_json
from support.files import contents, describe, noise, wait_for_mtime_tick, write_tree
from support.stores import is_healthy, offline


def mirror(store, target, **options):
    return store.restore("latest", target, overwrite=True, delete=True, **options)


def spared(report):
    return [problem.path for problem in report.spared]


def test_the_target_becomes_the_snapshot(store, saved):
    os.unlink("source/notes.txt")
    shutil.rmtree("source/photos/2025")
    extra = ("new", "photos/deep/er/file", "notes.txt/in/the/way", "photos/2025")
    write_tree("source", dict.fromkeys(extra, b"x"))
    os.mkfifo("source/nothing here/pipe")
    assert mirror(store, "source").deleted == 9
    assert describe("source") == saved


def test_deleting_needs_overwrite(store, saved):
    write_tree("out", {"precious": b"x"})
    with pytest.raises(sw.Error, match="not empty.*--overwrite"):
        store.restore("latest", "out", delete=True)
    assert os.listdir("out") == ["precious"]


@pytest.mark.parametrize(("target", "path"), [("home/work", "src"), ("home", "src"), ("home", "")])
def test_a_target_above_the_saved_folder_is_refused(store, target, path):
    before = describe(write_tree("home", {"work/src/main.c": b"x", "work/notes": b"y"}))
    store.backup("home/work")
    with pytest.raises(sw.InvalidArgument, match=r"home/work(/src)? held.*give it as the target"):
        mirror(store, target, path=path)
    assert describe("home") == before


def test_dry_run_has_its_short_name(store, saved):
    write_tree("source", {"new": b"x"})
    report = run_json("restore", "store", "latest", "source", "--overwrite", "--delete", "-n")
    assert report["deleted"] == 1 and Path("source/new").exists()


def test_a_symlink_is_deleted_and_not_followed(store, saved):
    before = describe(write_tree("outside", {"2025/precious": b"x"}))
    shutil.rmtree("source/photos")
    os.mkdir("source/new")
    for link in ("source/photos", "source/extra", "source/new/link"):
        os.symlink(os.path.abspath("outside"), link)
    mirror(store, "source")
    assert describe("source") == saved
    assert describe("outside") == before


def test_nothing_is_deleted_beyond_a_link_that_the_backup_followed(store):
    write_tree(".", {"data/file": b"saved", "top/etc/file": b"x"})
    os.symlink("../data", "top/home")
    store.backup(["top/etc", "top/home"])
    write_tree("data", {"new": b"x"})
    assert spared(mirror(store, "top")) == ["top/home"]
    assert Path("data/new").exists()


def test_only_the_paths_that_were_asked_for_are_touched(store, saved):
    extra = ("new", "photos/new", "photos/2025/new", "nothing here/new")
    write_tree("source", dict.fromkeys(extra, b"x"))
    mirror(store, "source/notes.txt", path="notes.txt")
    mirror(store, "source", path=["photos/2025", "notes.txt"])
    assert describe("source").keys() - saved.keys() == {*extra} - {"photos/2025/new"}
    mirror(store, "source/photos", path="photos")
    assert describe("source").keys() - saved.keys() == {"new", "nothing here/new"}


@pytest.mark.parametrize("target", ["top", "elsewhere"])
def test_what_lies_beside_the_sources_stays(store, target):
    write_tree("top", {"a/file": b"a", "way/b/file": b"b"})
    store.backup(["top/a", "top/way/b"])
    write_tree(target, dict.fromkeys(("beside", "way/beside", "a/new", "way/b/new"), b"x"))
    mirror(store, f"{target}/way", path="way")
    mirror(store, target)
    left = {path for path in describe(target) if Path(target, path).is_file()}
    assert left == {"a/file", "way/b/file", "beside", "way/beside"}


def test_the_store_and_the_way_to_it_stay():
    write_tree("home", {"file": b"x"})
    with sw.Store.create("home/new/store", ["home/new/disks/a", "home/b"], "rs:1+1") as made:
        made.backup(write_tree("other", {"file": b"y", "b/file": b"z"}))
    os.symlink("new", "home/link")
    write_tree("home/new", {"extra": b"x"})
    with sw.Store.open("home/link/store") as store:
        report = mirror(store, "home")
        assert report.deleted == 1 and not Path("home/new/extra").exists()
        assert {*spared(report)} == {f"home/{p}" for p in ("link", "new/store", "new/disks/a")}
        assert Path("home/b/label").exists()
        before = contents("home/b")
        with pytest.raises(sw.InvalidArgument, match="part of the store"):
            mirror(store, "home/b/inside")
        assert contents("home/b") == before
        assert store.cat("latest", "file") == b"y"


def test_a_device_that_counts_as_missing_stays(store, tmp_path_factory):
    store.backup(write_tree(tmp_path_factory.mktemp("elsewhere"), {"file": b"x"}))
    os.rename("disk0/label", "label")
    before = contents("disk0")
    assert "./disk0" in spared(mirror(store, ".", dry_run=True))
    assert contents("disk0") == before
    os.rename("label", "disk0/label")
    assert is_healthy(store)


def test_what_the_backup_could_not_read_stays(store):
    write_tree("top", {"closed/secret": b"x", "unreadable": b"y", "plain": b"z"})
    chown_to_ordinary_user()
    for path in ("top/closed", "top/unreadable"):
        os.chmod(path, 0)
    run("backup", "store", "top", ordinary=True, status=3)
    os.chmod("top/closed", 0o700)
    write_tree("top", {"new": b"x", "closed/new": b"x"})
    os.chmod("top/unreadable", 0o600)
    report = mirror(store, "top")
    os.chmod("top/closed", 0o700)
    assert spared(report) == ["top/closed", "top/unreadable"] and report.deleted == 1
    assert sorted(os.listdir("top/closed")) == ["new", "secret"]


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_what_was_excluded_stays_even_if_it_has_changed_since(store, is_rewritten):
    excluded = {"videos/old": b"y", "deep/live.db": b"z"}
    write_tree("top", {"file": b"x", **excluded})
    patterns = ["videos", "*.db"]
    store.backup("top", exclude=[] if is_rewritten else patterns, host="container")
    if is_rewritten:
        store.rewrite(exclude=patterns)
    write_tree("top", {"new": b"x", "videos/new": b"x", **excluded})
    assert spared(mirror(store, "top/deep", path="deep")) == ["top/deep/live.db"]
    report = mirror(store, "top")
    assert sorted(spared(report)) == ["top/deep/live.db", "top/videos"] and report.deleted == 1
    assert sorted(os.listdir("top/videos")) == ["new", "old"]


def test_what_a_marker_or_its_size_excluded_stays(store):
    files = {"marked/.nobackup": b"", "marked/file": b"x", "large": bytes(2000)}
    options = {"exclude_if_present": ".nobackup", "exclude_larger_than_bytes": 1000}
    store.backup(write_tree("top", files), **options)
    write_tree("top", files)
    assert mirror(store, "top").deleted == 0


def test_a_folder_that_was_renamed_goes_with_its_old_files(store, saved):
    wait_for_mtime_tick()
    store.backup("source")
    os.rename("source/photos", "source/renamed")
    assert spared(mirror(store, "source")) == []
    assert describe("source") == saved


def test_an_excluded_file_in_a_folder_that_was_renamed_stays(store):
    write_tree("top", {"project/.env": b"the only copy", "project/src/main.c": b"x"})
    wait_for_mtime_tick()
    store.backup("top", exclude=".env")
    os.rename("top/project", "top/broken")
    assert spared(mirror(store, "top")) == ["top/broken/.env"]
    assert os.listdir("top/broken") == [".env"]


def test_with_too_many_excluded_paths_to_record_the_old_ones_stay(store):
    write_tree("top", {f"{number}.o": b"" for number in range(4100)})
    wait_for_mtime_tick()
    store.backup("top", exclude="*.o")
    write_tree("top", {"new": b"x"})
    assert mirror(store, "top").deleted == 1 and len(os.listdir("top")) == 4100


def test_a_new_file_in_a_folder_that_a_tar_stream_lacked_does_not_take_the_old_ones(store):
    write_tree("top", {"file": b"x", "videos/old": b"y", "videos/2020/old": b"z"})
    wait_for_mtime_tick()
    store.backup_tar_command(["tar", "-c", "--exclude=videos", "top"], paths="top")
    write_tree("top", {"videos/new": b"x"})
    for dry_run in (True, False):
        report = mirror(store, "top", dry_run=dry_run)
        assert spared(report) == ["top/videos/2020", "top/videos/old"] and report.deleted == 1
    assert describe("top/videos").keys() == {".", "old", "2020", "2020/old"}


def test_a_folder_that_a_tar_stream_only_implies_keeps_its_mode_and_its_files(store):
    write_tree("top", {"home/ann/notes": b"x"})
    with tarfile.open("ann.tar", "w") as stream:
        stream.add("top/home/ann")
    run("backup", "store", "ann.tar", "--tar", "--as", "top")
    write_tree("top", dict.fromkeys(("etc/passwd", "home/bob/notes", "home/ann/new"), b"y"))
    for folder in ("top", "top/home"):
        os.chmod(folder, 0o700)
    report = mirror(store, "top")
    assert sorted(spared(report)) == ["top", "top/home"] and report.deleted == 1
    assert os.listdir("top/home/ann") == ["notes"]
    assert [os.stat(folder).st_mode & 0o777 for folder in ("top", "top/home")] == [0o700, 0o700]


def test_nothing_is_deleted_if_a_file_could_not_be_restored(store):
    store.backup(write_tree("top", {"a": noise(2_000_000), "b": b"b"}))
    os.rename("top/a", "top/renamed")
    os.unlink("top/b")
    write_tree("top", {"b/in the way": b"x"})
    for shard in Path(".").glob("disk*/**/*"):
        if shard.is_file() and shard.stat().st_size > 400_000:
            shard.unlink()
    with pytest.raises(sw.Unrecoverable, match="(?s)top/a: too few.*nothing was deleted"):
        mirror(store, "top")
    assert describe("top").keys() == {".", "renamed", "b", "b/in the way"}


def test_a_missing_device_does_not_stop_it(store, saved):
    write_tree("source", {"new": b"x"})
    with offline("disk1"):
        assert mirror(store, "source").deleted == 1


def test_a_locked_file_and_lost_and_found_stay(store, saved):
    write_tree("source", {"vm/disk": b"x", "vm/log": b"y", "lost+found/#12": b"z"})
    with open("source/vm/disk", "r+b") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert spared(mirror(store, "source")) == ["source/lost+found", "source/vm/disk"]
    assert os.listdir("source/vm") == ["disk"]


def test_an_ordinary_user_deletes_in_its_own_read_only_folders(store):
    top = write_tree("top", {"closed/file": b"x"})
    os.chmod("top/closed", 0o555)
    store.backup(top)
    saved = describe(top)
    os.chmod("top/closed", 0o755)
    write_tree(top, {"closed/new/file": b"y"})
    for path in ("top/closed/new", "top/closed"):
        os.chmod(path, 0o555)
    chown_to_ordinary_user()
    done = run_json("restore", "store", "latest", "top", "--overwrite", "--delete", ordinary=True)
    assert done["deleted"] == 2
    assert describe(top) == saved


@pytest.mark.full
def test_no_other_mount_is_entered(store, saved, mount_tmpfs):
    os.rmdir("source/nothing here")
    mounts = ["source/new/mount", "source/nothing here"]
    for folder in mounts:
        mount_tmpfs(folder)
        write_tree(folder, {"precious": b"x"})
    assert sorted(spared(mirror(store, "source"))) == mounts
    assert all(Path(folder, "precious").exists() for folder in mounts)
