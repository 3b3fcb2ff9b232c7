"""Where a restore writes, and what it leaves alone."""

import errno
import fcntl
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run
from support.failing_calls import while_failing
from support.files import describe, write_tree


def test_part_of_a_snapshot_becomes_the_target(store, saved):
    run("restore", "store", "latest", "out", "--path", "photos")
    assert describe("out") == describe("source/photos")
    ways = ["./photos/2025/", os.path.abspath("source/photos/2025"), "photos/one.raw", "link"]
    for number, path in enumerate(ways):
        store.restore("latest", f"out{number}", path=path)
        assert describe(f"out{number}") == describe(Path("source", path))


@pytest.mark.parametrize("path", ["absent", "notes.txt/below", "../source", "photos/.."])
def test_a_part_that_the_snapshot_lacks_makes_nothing(store, saved, path):
    with pytest.raises(sw.NotFound, match="has nothing at"):
        store.restore("latest", "out", path=path)
    assert not Path("out").exists()


def test_one_name_of_a_hard_linked_file_can_be_restored_alone(store):
    top = write_tree("source", {"a/first": b"shared", "b/other": b""})
    os.link(top / "a/first", top / "b/second")
    store.backup(top)
    store.restore("latest", "out", path="b")
    assert Path("out/second").read_bytes() == b"shared"


def test_nothing_is_overwritten_unless_asked(store, saved):
    write_tree("out", {"notes.txt": b"mine", "unrelated": b"mine too"})
    before = describe("out")
    assert "--overwrite" in run("restore", "store", "latest", "out", status=1).stderr
    with pytest.raises(sw.Error, match="exists"):
        store.restore("latest", "out/notes.txt", path="notes.txt")
    assert describe("out") == before

    run("restore", "store", "latest", "out", "--overwrite")

    assert describe("out") == {**saved, "unrelated": before["unrelated"]}


def test_an_empty_folder_or_a_fresh_file_system_is_a_fine_target(store, saved):
    os.makedirs("out/lost+found")
    store.restore("latest", "out")
    assert describe("out").items() > saved.items()


def test_links_in_the_way_are_replaced_and_never_followed(store, saved):
    store.restore("latest", "out")
    write_tree("outside", {"one.raw": b"precious", "linked": b"precious", "hard": b"precious"})
    shutil.rmtree("out/photos")
    os.symlink("../outside", "out/photos")
    os.unlink("out/notes.txt")
    os.symlink("../outside/linked", "out/notes.txt")
    os.unlink("out/empty")
    os.link("outside/hard", "out/empty")
    before = describe("outside")

    store.restore("latest", "out", overwrite=True)

    assert describe("out") == saved
    assert describe("outside") == before


def test_a_folder_with_files_in_it_is_not_replaced_by_a_file(store, saved):
    write_tree("out", {"notes.txt/precious": b"mine"})
    with pytest.raises(sw.Error, match="except for 1 file.*\n.*out/notes.txt"):
        store.restore("latest", "out", overwrite=True)
    assert Path("out/notes.txt/precious").read_bytes() == b"mine"
    assert describe("out").keys() == {*saved, "notes.txt/precious"}


def test_an_ordinary_user_restores_over_its_own_read_only_folders(store):
    top = write_tree("source", {"locked/file": b"data"})
    for path in (top / "locked/file", top / "locked", top):
        path.chmod(0o555)
    store.backup(top)
    store.restore("latest", "out")
    chown_to_ordinary_user()
    run("restore", "store", "latest", "out", "--overwrite", ordinary=True)
    assert describe("out") == describe(top)


def mode_owner_time(path):
    status = os.stat(path)
    return status.st_mode, status.st_uid, status.st_mtime_ns


@pytest.mark.parametrize("mode", [0o1777, 0o750])
def test_a_folder_that_was_there_keeps_its_own_mode_and_time(store, saved, mode):
    write_tree("scratch", {"theirs": b"x"}).chmod(mode)
    os.utime("scratch", (1e9, 1e9))
    before = mode_owner_time("scratch")
    store.restore("latest", "scratch", overwrite=True)
    assert mode_owner_time("scratch") == before
    assert describe("scratch/photos") == describe("source/photos")


def test_an_empty_target_is_never_opened_to_more_users_and_a_shared_one_stays_shared(store, saved):
    for name, mode in (("private", 0o700), ("shared", 0o1777)):
        os.mkdir(name)
        os.chmod(name, mode)
        store.restore("latest", name)
        assert os.stat(name).st_mode & 0o7777 == mode


def test_in_place_only_the_folders_that_were_backed_up_are_set_back(store):
    write_tree("top", {"a/file": b"a", "way/b/file": b"b"})
    store.backup(["top/a", "top/way/b"])
    saved = mode_owner_time("top/a"), mode_owner_time("top/way/b")
    for folder in ("top", "top/way", "top/a", "top/way/b"):
        os.chmod(folder, 0o711)
        os.utime(folder, (1e9, 1e9))
    passed = mode_owner_time("top"), mode_owner_time("top/way")
    store.restore("latest", "top", overwrite=True)
    assert (mode_owner_time("top/a"), mode_owner_time("top/way/b")) == saved
    assert (mode_owner_time("top"), mode_owner_time("top/way")) == passed

    os.chmod("top/a", 0o711)
    store.restore("latest", "top/a", path="a", overwrite=True)
    assert mode_owner_time("top/a") == saved[0]


def test_in_place_a_link_that_the_backup_followed_is_followed_again(store):
    write_tree(".", {"data/u/file": b"saved", "top/etc/file": b"x", "other/u/file": b"precious"})
    os.symlink("../data", "top/home")
    store.backup(["top/etc", "top/home/u"])
    Path("data/u/file").write_bytes(b"spoilt")
    store.restore("latest", "top", overwrite=True)
    assert Path("top/home").is_symlink()
    assert Path("data/u/file").read_bytes() == b"saved"

    os.unlink("top/home")
    os.symlink("../other", "top/home")
    store.restore("latest", "top", overwrite=True)
    assert Path("other/u/file").read_bytes() == b"precious"
    assert Path("top/home/u/file").read_bytes() == b"saved"


def test_several_parts_go_to_their_places(store, saved):
    run("restore", "store", "latest", "out", "--path", "notes.txt", "--path", "photos/2025")
    wanted = {".", "notes.txt", "photos", "photos/2025", "photos/2025/two.raw"}
    assert describe("out") == {path: saved[path] for path in wanted}
    for path, error in ((["notes.txt", "absent"], sw.NotFound), ([], sw.InvalidArgument)):
        with pytest.raises(error):
            store.restore("latest", "none", path=path)
    assert not Path("none").exists()


def test_a_file_goes_into_a_target_that_ends_in_a_slash(store, saved):
    run("restore", "store", "latest", "new/", "--path", "photos/one.raw")
    store.restore("latest", "new/.", path="notes.txt")
    store.restore(store.backup_command(["echo"], name="dump"), "new/")
    assert sorted(os.listdir("new")) == ["dump", "notes.txt", "one.raw"]
    assert describe("new/one.raw") == describe("source/photos/one.raw")


def test_no_file_is_replaced_before_its_new_content_is_durable(store, saved):
    write_tree("out", {"notes.txt": b"old"})
    single = sw.Store.open("store", threads=1)
    with pytest.raises(sw.Error, match="cannot sync .*notes.txt"):
        while_failing("fsync", errno.EIO, lambda: single.restore("latest", "out", overwrite=True))
    assert Path("out/notes.txt").read_bytes() == b"old"


def test_a_restore_that_cannot_be_made_durable_fails(store, saved):
    with pytest.raises(sw.IoError, match="cannot sync out"):
        while_failing("syncfs", errno.EIO, lambda: store.restore("latest", "out"))


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_private_folder_stays_private_in_an_empty_target(store, overwrite):
    write_tree("home", {"diary": b"x"}).chmod(0o700)
    store.backup("home")
    os.mkdir("out")
    os.chmod("out", 0o2755)
    store.restore("latest", "out", overwrite=overwrite)
    assert os.stat("out").st_mode & 0o777 == 0o700


def test_a_file_that_a_program_has_locked_is_not_replaced(store, saved):
    write_tree("out", {"notes.txt": b"in use"})
    with open("out/notes.txt", "r+b") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(sw.Error, match="except for 1 file.*\n.*has locked"):
            store.restore("latest", "out", overwrite=True)
    assert Path("out/notes.txt").read_bytes() == b"in use"
