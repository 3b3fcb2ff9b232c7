"""Tests that a backup reads each file to its end, and notices changes that timestamps hide."""

import mmap
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.commands import COMMAND, bytes_read_by, resume, run, started, stop_when
from support.files import MB, wait_for_mtime_tick, write_tree
from support.stores import listed


@pytest.mark.parametrize("path", ["/proc/version", "/sys/devices/system/cpu/possible"])
def test_a_file_whose_size_is_misstated_is_read_to_its_end(store, path):
    content = Path(path).read_bytes()
    assert len(content) != os.stat(path).st_size
    for _ in range(2):
        report = store.backup(path)
        assert (report.problems, report.files_unchanged) == ([], 0)
        assert store.cat(report) == content


def test_a_private_file_whose_size_is_misstated_is_read_to_its_end(store):
    run("private", "keygen", "me.key")
    run("private", "put", "store", "--key", "me.key", "/proc/version")
    run("private", "get", "store", "--key", "me.key", "version", "out")
    assert Path("out").read_bytes() == Path("/proc/version").read_bytes()


@pytest.mark.parametrize("folder", [".", None], ids=["scratch", "the temporary folder"])
def test_a_second_write_to_a_dirty_mapped_page_is_seen(store, folder):
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        file.truncate(4096)
        with mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:3] = b"old"
            wait_for_mtime_tick()
            assert store.cat(store.backup(file.name))[:3] == b"old"
            mapped[:3] = b"new"
        assert store.cat(store.backup(file.name))[:3] == b"new"


@pytest.mark.full
def test_images_that_keep_no_change_times_are_not_taken_for_each_other(store):
    """squashfs, like FAT, reports the modification time as the change time."""
    os.mkdir("mounted")
    for content in (b"old", b"new"):
        write_tree("tree", {"file": content})
        options = ["-quiet", "-noappend", "-all-time", "1000", "-noI", "-noD", "-noF"]
        subprocess.run(["mksquashfs", "tree", content, *options], check=True, capture_output=True)
        subprocess.run(["mount", "-o", "loop,ro", content, "mounted"], check=True)
        try:
            assert store.cat(store.backup("mounted"), "file") == content
        finally:
            subprocess.run(["umount", "mounted"], check=True)


def changed_while_read(change):
    """Calls `change` on a large file part-way through its backup. Returns the status and stderr."""
    os.mkdir("source")
    with open("source/log", "wb", buffering=0) as file:
        os.posix_fallocate(file.fileno(), 0, 80 * MB)
        with started("backup", "store", "source", "--threads", "1", text=True) as backup:
            # Starting Python reads much less than this.
            stop_when(backup, lambda: bytes_read_by(backup.pid) > 20 * MB)
            change(file.fileno())
            _, warnings = resume(backup)
    return backup.returncode, warnings


def test_a_folder_that_is_replaced_before_the_walk_comes_is_stored_as_it_is_then(store):
    """There are more folders than are listed ahead, so some of the old tree are still waiting."""
    for top, name in (("source/z", "old"), ("next", "new")):
        write_tree(top, {f"{number}/{name}": b"" for number in range(700)})
    write_tree("source", {f"b{number}": b"" for number in range(2000)})  # They hold up the walk.
    with open("source/a", "wb") as file:
        os.posix_fallocate(file.fileno(), 0, 200 * MB)
    with started("backup", "store", "source", "--threads", "2", text=True) as backup:
        stop_when(backup, lambda: bytes_read_by(backup.pid) > 20 * MB)
        os.rename("source/z", "gone")
        os.rename("next", "source/z")
        time.sleep(2.1)  # What was listed ahead is good for two seconds.
        resume(backup)
    assert sum(path.endswith("/new") for path in listed(store)) == 700


def test_a_log_that_grows_while_it_is_read_is_no_problem(store):
    assert changed_while_read(lambda log: os.pwrite(log, b"a line\n", 80 * MB)) == (0, "")
    assert store.snapshot("latest").size_bytes == 80 * MB
    assert store.backup("source").size_bytes == 80 * MB + 7


def test_a_file_that_grows_and_is_also_rewritten_is_named(store):
    status, warnings = changed_while_read(
        lambda log: [os.pwrite(log, b"x", at) for at in (0, 80 * MB)]
    )
    assert status == 3
    assert "changed while it was read" in warnings


def test_a_pipe_among_other_paths_is_not_passed_off_as_its_content(store):
    write_tree("source", {"file": b"x"})
    os.mkfifo("pipe")
    (problem,) = store.backup(["source", "pipe"]).problems
    assert "only the name" in problem.message
    assert (
        "it is a stream"
        in run("backup", "store", "source", "/dev/stdin", input="", status=2).stderr
    )


@pytest.mark.full
def test_a_mounted_store_inside_a_source_is_left_out(store, saved):
    os.makedirs("home/mnt")
    backup = shlex.join([*COMMAND, "backup", "store", "home"])
    run("mount", "store", "home/mnt", "--run", backup)
    assert listed(store, "home") == ["mnt"]
