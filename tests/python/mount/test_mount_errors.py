"""Tests how the mounts and the NBD server report failures."""

import errno
import os
import socket
import struct
import sys
import types

import pytest

import shardwell as sw
from shardwell._mount import mounted_volume as _mounted_volume
from shardwell._mount import mounting as _mounting
from shardwell._mount import nbd_server as _nbd_server
from shardwell._mount.mounted_view import MountedView
from shardwell._mount.nbd_protocol import Export, NbdSession
from shardwell._mount.view import View
from support.files import sample_tree
from support.stores import DEVICES, offline

pytestmark = pytest.mark.plain_only


def errno_of(call, *arguments):
    with pytest.raises(OSError) as caught:
        call(*arguments)
    return caught.value.errno


def test_a_mounted_view_gives_eio_for_what_is_lost_and_reports_why(store):
    top = "/ids/" + store.backup(sample_tree()).id
    view, reports = View(sw.Store.open("store"), 60), []
    mount = MountedView(view, reports.append)
    handle = mount.opendir(top)
    with offline(*DEVICES[:3]):
        assert errno_of(mount.getattr, top + "/photos") == errno.EIO
        for _ in range(2):
            assert errno_of(list, mount.readdir_with_offset(top, 0, handle)) == errno.EIO
    assert len(reports) == 3
    assert all("too few good shards" in report for report in reports)
    assert "photos" in [name for name, *_ in mount.readdir_with_offset(top, 0, handle)]
    assert errno_of(mount.getxattr, top, "user.absent") == errno.ENODATA
    assert errno_of(view.children, top + "/empty") == errno.ENOTDIR


def test_a_mounted_volume_answers_as_a_file_system_does(store, monkeypatch):
    monkeypatch.setattr(_mounted_volume, "caller", lambda: (0, 0))
    volume = store.volume("v")
    options = {"at": None, "publish": "close", "on_conflict": "error"}
    mount = _mounted_volume.MountedVolume(volume, pytest.fail, lambda: (0, 0), **options)
    handle = mount.create("/file", 0o644, os.O_EXCL)
    mount.setxattr("/file", "user.a", b"", 0)
    assert mount.create("/file", 0o644, 0) == handle
    for number, call, *arguments in [
        (errno.EEXIST, mount.create, 0o644, os.O_EXCL),
        (errno.EACCES, mount.access, os.X_OK),
        (errno.ENODATA, mount.getxattr, "user.b"),
        (errno.EEXIST, mount.setxattr, "user.a", b"", os.XATTR_CREATE),
        (errno.ENOTSUP, mount.setxattr, "system.posix_acl_access", b"", 0),
    ]:
        assert errno_of(call, "/file", *arguments) == number
    volume.remove("file")
    assert errno_of(mount.getattr, "/file") == errno.ENOENT
    assert errno_of(mount.getattr, "/file", handle) == errno.ESTALE


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("raise ImportError", r"pip install 'shardwell\[mount\]'"),
        ("raise OSError('no libfuse')", "Install the package fuse3 .no libfuse"),
    ],
)
def test_a_mount_says_what_is_not_installed(scratch, monkeypatch, module, words):
    (scratch / "mfusepy.py").write_text(module)
    monkeypatch.syspath_prepend(scratch)
    monkeypatch.delitem(sys.modules, "mfusepy", raising=False)
    monkeypatch.setenv("FUSE_LIBRARY_NAME", "fuse3")
    with pytest.raises(sw.Error, match=words):
        _mounting.run_mount(None, ".", pytest.fail)


def test_a_mount_that_fuse_refuses_says_what_it_needs(monkeypatch):
    class Refusing:
        ftruncate = None

        def __init__(self, *arguments, **options):
            raise RuntimeError(1)

    monkeypatch.setattr(_mounting, "_fuse", lambda: types.SimpleNamespace(FUSE=Refusing))
    with pytest.raises(sw.Error, match="FUSE refused to mount on .* needs /dev/fuse"):
        _mounting.run_mount(None, ".", pytest.fail)


def test_a_mount_that_fails_but_is_not_dead_is_not_taken_away(monkeypatch):
    monkeypatch.setattr(_mounting, "_is_ours", lambda mountpoint: True)
    os.symlink("loop", "loop")
    assert errno_of(_mounting._prepare, "loop") == errno.ELOOP


def test_a_port_that_is_taken_is_named():
    with _nbd_server.on_port("127.0.0.1", 0) as first:
        port = first.listener.getsockname()[1]
        second = _nbd_server.on_port("127.0.0.1", port)
        with pytest.raises(sw.IoError, match=f"cannot listen on port {port} .* in use"), second:
            pass


def test_a_client_that_asks_for_another_export_is_told_so():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(struct.pack(">I8sIII5sH", 3, b"IHAVEOPT", 7, 11, 5, b"other", 0))
        ours.shutdown(socket.SHUT_WR)
        NbdSession(theirs, Export(None, b"name", pytest.fail)).run()
        assert struct.unpack(">18xQIII", ours.recv(99))[1:] == (7, 0x8000_0006, 0)
