"""Where a restore writes, and what it leaves alone."""

import os
import shutil
from pathlib import Path

import pytest
from stores import describe, hand_over, run, write_tree

import shardwell as sw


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
    hand_over()
    run("restore", "store", "latest", "out", "--overwrite", ordinary=True)
    assert describe("out") == describe(top)
