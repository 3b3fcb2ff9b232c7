"""System calls that fail only on a bad disk or an unusual file system."""

import errno
import fcntl
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.disks import fat12
from support.failing_calls import while_failing
from support.files import noise, write_tree
from support.memory_pool import MemoryPool
from support.stores import reopened

pytestmark = pytest.mark.plain_only


@pytest.fixture
def device():
    return sw.DirectoryDevice(write_tree("device", {"old": b"old"}))


@pytest.mark.parametrize(
    ("call", "argument", "use", "words"),
    [
        ("getdents64", None, lambda device: device.list(""), "cannot list .*device"),
        ("fcntl", fcntl.F_GETFL, lambda device: device.list(""), "cannot list .*device"),
        ("renameat2", None, lambda device: device.create("new", b""), "cannot write .*device/new"),
        ("fsync", None, lambda device: device.put("old", b"new"), "cannot sync .*device/old"),
    ],
)
def test_a_folder_device_reports_a_failure_and_stays_as_it_was(device, call, argument, use, words):
    with pytest.raises(sw.IoError, match=f"{words}: Input/output error"):
        while_failing(call, errno.EIO, lambda: use(device), argument)
    assert os.listdir("device") == ["old"]
    assert Path("device/old").read_bytes() == b"old"


def test_a_folder_need_not_be_able_to_sync_but_must_not_fail_to(device):
    while_failing("fsync", errno.EINVAL, lambda: device.remove("old"))
    device.put("old", b"")
    with pytest.raises(sw.IoError, match="cannot sync .*device"):
        while_failing("fsync", errno.EIO, lambda: device.remove("old"))


def test_creating_stays_exclusive_where_a_rename_cannot_be(device):
    def create():
        return device.create("old", b"new"), device.create("new", b"new")

    assert while_failing("renameat2", errno.EINVAL, create) == (False, True)
    assert {path.name: path.read_bytes() for path in Path("device").iterdir()} == {
        "old": b"old",
        "new": b"new",
    }


def test_a_restore_overwrites_nothing_where_a_rename_cannot_be_exclusive():
    pool = MemoryPool()
    pool.store.backup(write_tree("source", {"file": b"stored"}) / "file")
    pool.hook = lambda disk, action, name: name.startswith("arenas/") and Path("out").touch()
    with pytest.raises(sw.Error, match="cannot create .*out: File exists"):
        while_failing("renameat2", errno.EINVAL, lambda: pool.store.restore("file", "out"))
    assert Path("out").read_bytes() == b""


def test_a_write_that_is_refused_only_on_closing_leaves_no_file(store):
    store.backup(write_tree("source", {"file": b"stored"}))
    with pytest.raises(sw.Error, match="cannot write out/file: Input/output error"):
        while_failing("close", errno.EIO, lambda: store.restore("source", "out"))
    assert os.listdir("out") == []


@pytest.mark.parametrize("call", ["llistxattr", "lgetxattr"])
def test_a_file_whose_attributes_cannot_be_read_is_saved_and_named(store, call):
    file = write_tree("source", {"file": b"stored"}) / "file"
    os.setxattr(file, "user.note", b"text")
    (problem,) = while_failing(call, errno.EIO, lambda: store.backup(file)).problems
    assert "cannot read the attributes of" in problem.message
    assert store.cat("file") == b"stored"


@pytest.mark.full
def test_a_file_with_too_many_attributes_is_saved_and_named(store, mount_tmpfs):
    mount_tmpfs("source")
    file = write_tree("source", {"file": b"stored"}) / "file"
    for number in range(257):
        os.setxattr(file, f"trusted.{number}", bytes(65536))
    (problem,) = store.backup(file).problems
    assert "cannot keep the attributes of" in problem.message
    assert store.cat("file") == b"stored"


def test_an_image_is_taken_where_the_kernel_does_not_list_its_disks():
    disk, clean = fat12({0: noise(1000)})
    Path("disk.img").write_bytes(disk)
    store = MemoryPool().store
    assert not while_failing(
        "getdents64", errno.EACCES, lambda: store.backup_image("disk.img")
    ).problems
    assert store.cat("disk.img") == clean


def test_an_index_with_nowhere_else_to_go_is_kept_in_memory(store, monkeypatch):
    name = store.put(b"data")
    store.flush()
    shutil.rmtree("store/cache")
    Path("store/cache").touch()
    monkeypatch.setenv("TMPDIR", "nowhere")
    again = reopened()
    with pytest.raises(sw.IoError, match="cannot create an index in memory"):
        while_failing("memfd_create", errno.EMFILE, lambda: again.get(name))
    assert again.get(name) == b"data"


def test_a_vault_is_not_written_without_its_lock():
    vault = sw.Vault.create("vault", list("abcdef"), object_bytes=1024)
    with pytest.raises(sw.IoError, match="cannot lock .*: No locks available"):
        while_failing("flock", errno.ENOLCK, lambda: vault.put("name", b"data"))
    assert vault.list() == []


def test_a_key_too_costly_for_the_memory_makes_no_store(monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", "made up")

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    done = run("init", "store", "--encrypt", "--key-cost", "22", status=1, preexec_fn=limit)
    assert "could not derive a key from the password" in done.stderr
    assert not os.listdir()


def test_a_python_device_is_not_called_once_python_has_begun_to_exit(store):
    script = """
import atexit
atexit.register(lambda: print(store.snapshots()))
import shardwell as sw
store = sw.Store.open("store", open_device=sw.DirectoryDevice)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert "Python is exiting" in done.stderr


def test_a_thread_that_cannot_start_is_an_error_that_names_the_limit(store):
    def leave_no_room_for_a_thread():
        # A new thread's stack is as large as this limit.
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 33, 1 << 33))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 32, 1 << 32))

    write_tree("source", {"file": b"data"})
    done = run("backup", "store", "source", status=1, preexec_fn=leave_no_room_for_a_thread)
    assert "cannot start a thread" in done.stderr
    assert reopened().snapshots() == []
