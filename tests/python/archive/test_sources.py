"""Tests what a backup accepts: several paths, streams, and files that change while it reads."""

import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import (
    COMMAND,
    bytes_read_by,
    chown_to_ordinary_user,
    resume,
    run,
    started,
    stop_when,
)
from support.files import MB, describe, noise, sample_tree, write_tree
from support.stores import listed, restored


def test_a_path_given_twice_or_inside_another_is_stored_once(store):
    sample_tree("source")
    report = store.backup(["source/photos", "source", "./source/", "source/photos/one.raw"])
    assert (report.files, report.read_bytes) == (5, 1_245_000)
    assert restored(store) == describe("source")


def test_several_paths_keep_their_places_under_the_folder_that_holds_them(store):
    write_tree("home", dict.fromkeys(["a/1", "a-b/2", "c/d/3", "c/unasked", "unasked"], b"x"))
    report = store.backup(["home/a", "home/a-b", "home/c/d/3"])
    assert report.name == "home"
    assert listed(store) == ["a", "a/1", "a-b", "a-b/2", "c", "c/d", "c/d/3"]


def test_a_single_file_is_restored_as_that_file(store):
    sample_tree("source")
    store.backup("source/notes.txt")
    store.restore("notes.txt", "new/folder/copy")
    assert describe("new/folder/copy") == describe("source/notes.txt")


def test_a_path_that_does_not_exist_makes_no_snapshot(store):
    error = run("backup", "store", sample_tree("source"), "absent", status=1).stderr
    assert "'absent': it does not exist" in error
    assert store.snapshots() == []


def test_a_store_and_its_devices_inside_the_source_are_left_out(store, saved):
    Path("by another name").symlink_to(".")
    store.backup("by another name")
    assert {path.split("/")[0] for path in listed(store)} == {"source", "by another name"}


def test_standard_input_is_one_file(store):
    data = noise(3 * MB)
    run("backup", "store", "-", "--name", "dump", input=data, text=False)
    assert run("cat", "store", "dump", text=False).stdout == data
    store.restore("dump", "out")
    assert Path("out").read_bytes() == data
    assert store.cat(store.backup_stream(io.BytesIO())) == b""


def test_a_named_pipe_alone_stands_for_its_content(store):
    os.mkfifo("pipe")
    writer = threading.Thread(target=Path("pipe").write_bytes, args=[noise(MB)], daemon=True)
    writer.start()
    assert store.cat(store.backup("pipe")) == noise(MB)


def test_the_output_of_a_command_is_kept(store):
    run("backup", "store", "--from-command", "--", "printf", "%s", "--json $HOME")
    assert store.cat("printf") == b"--json $HOME"
    run("backup", "store", "--from-command", "echo one | tr a-z A-Z")
    assert store.cat("echo") == b"ONE\n"


def test_a_command_that_fails_makes_no_snapshot(store):
    failures = {
        "failed with status 7": ["sh", "-c", "echo half; exit 7"],
        "status 9": ["sh", "-c", "echo all; exec >&-; sleep 0.1; exit 9"],
        "killed by signal 9": ["sh", "-c", "echo half; kill -9 $$"],
        "cannot run ./absent": ["./absent"],
    }
    for message, command in failures.items():
        with pytest.raises(sw.Error, match=message):
            store.backup_command(command)
    error = run("backup", "store", "--from-command", "false | cat", status=1).stderr
    assert "no snapshot was made" in error
    assert store.snapshots() == []


def test_what_cannot_be_read_is_named_and_the_rest_saved(store):
    top = write_tree("source", dict.fromkeys(["fine", "private", "closed/file", "last"], b"x"))
    chown_to_ordinary_user()
    for name in ("private", "closed"):
        (top / name).chmod(0)
    done = run("backup", "store", top, "--json", status=3, ordinary=True)
    for name in ("source/private", "source/closed"):
        assert name in done.stderr
        assert name in done.stdout
    assert listed(store) == ["closed", "fine", "last"]

    top.chmod(0)
    run("backup", "store", top, status=1, ordinary=True)
    assert len(store.snapshots()) == 1


@pytest.mark.parametrize("new_size", [0, 501 * MB], ids=["shrinks", "grows"])
def test_files_that_change_or_vanish_meanwhile_are_named_and_the_rest_saved(store, new_size):
    write_tree("source", {"gone": b"x", "steady": b"steady"})
    with open("source/busy", "wb") as file:
        os.posix_fallocate(file.fileno(), 0, 500 * MB)
    with started("backup", "store", "source", "--threads", "1", text=True) as backup:
        # Starting Python reads much less than this.
        stop_when(backup, lambda: bytes_read_by(backup.pid) > 30 * MB)
        os.truncate("source/busy", new_size)
        os.unlink("source/gone")
        _, warnings = resume(backup)
    assert backup.returncode == 3
    assert "source/busy changed while it was read" in warnings
    assert "source/gone vanished" in warnings
    assert store.cat("latest", "steady") == b"steady"


@pytest.mark.full
def test_one_file_system_keeps_a_mount_point_but_not_what_is_mounted(store, mount_tmpfs):
    mount_tmpfs("source/mounted")
    write_tree("source", {"file": b"x", "mounted/file": b"y"})
    run("backup", "store", "source", "--one-file-system")
    assert listed(store) == ["file", "mounted"]
    store.backup(["source", "source/mounted"], one_file_system=True)
    assert listed(store) == ["file", "mounted", "mounted/file"]
    store.backup("source")
    assert listed(store) == ["file", "mounted", "mounted/file"]


def peak_bytes(*arguments):
    """Returns the command's peak memory. A new parent process keeps pytest's out of the figure."""
    script = """if True:
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""
    return int(subprocess.check_output([sys.executable, "-c", script, *COMMAND, *arguments]))


@pytest.mark.full
def test_a_million_files_in_one_folder_take_bounded_memory(store, mount_tmpfs):
    mount_tmpfs("many", "16m,nr_inodes=0")
    os.mkdir("many/source")
    for number in range(1_000_000):
        os.mknod(f"many/source/{number}")
    assert peak_bytes("backup", "store", "many/source", "--threads=2") < 300 << 20
    assert peak_bytes("restore", "store", "latest", "many/out", "--threads=2") < 300 << 20
    assert sorted(map(int, os.listdir("many/out"))) == list(range(1_000_000))


def test_a_source_that_has_become_empty_is_warned_of_while_its_files_are_kept(store):
    Path("never").mkdir()
    run("backup", "store", "never")
    full = store.backup(write_tree("mount", {"file": b"precious"}))
    Path("mount/file").unlink()
    for _ in range(2):
        assert "is that mounted?" in run("backup", "store", "mount", status=3).stderr
    store.forget(full)
    run("backup", "store", "mount")
