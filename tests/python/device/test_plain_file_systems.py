"""Folder devices on file systems that lack exclusive renames, hard links, or a sync of folders."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.failing_calls import while_failing
from support.files import write_tree

pytestmark = pytest.mark.plain_only


def with_plain_renames(work, error=errno.EPERM):
    """As on a FUSE file system for exFAT, whose answer to `link` is `error`."""
    return while_failing("renameat2", errno.EINVAL, lambda: while_failing("link", error, work))


@pytest.fixture
def device():
    return sw.DirectoryDevice(write_tree("device", {"label": b"here"}))


@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOTSUP, errno.ENOSYS])
def test_devices_and_volumes_need_neither_exclusive_renames_nor_links(error):
    def use():
        with sw.Store.create("store", ["a"]) as store:
            store.add_device("b")
            store.volume("notes").replace("file", b"text")

    with_plain_renames(use, error)
    with sw.Store.open("store") as store:
        assert (len(store.status().devices), store.volume("notes").read("file")) == (2, b"text")


def test_one_of_many_creators_wins_with_plain_renames(device):
    together = threading.Barrier(6)

    def create(letter):
        won = []
        for name in range(150):
            together.wait(60)
            won.append(device.create(str(name), bytes([letter])))
        return won

    def race():
        with ThreadPoolExecutor(6) as threads:
            return list(zip(*threads.map(create, range(6)), strict=True))

    for name, won in enumerate(with_plain_renames(race)):
        assert won.count(True) == 1
        assert Path(f"device/{name}").read_bytes() == bytes([won.index(True)])
    assert len(os.listdir("device")) == 151


def test_a_creator_that_stopped_before_its_last_rename_cannot_make_it(device):
    claim = Path("device/.shardwell-0123.shardwell-claim")
    claim.write_bytes(b"theirs")
    assert with_plain_renames(lambda: device.create("x", b"ours")) is True
    with pytest.raises(FileNotFoundError):
        claim.rename("device/x")
    device.sweep("")
    assert sorted(os.listdir("device")) == ["label", "x"]


def test_a_link_that_fails_for_another_reason_is_a_failure(device):
    with pytest.raises(sw.IoError, match="cannot write .*device/x: Input/output error"):
        with_plain_renames(lambda: device.create("x", b""), errno.EIO)
    assert os.listdir("device") == ["label"]


@pytest.mark.parametrize("error", [errno.ENOTSUP, errno.ENOSYS])
def test_a_folder_that_cannot_be_synced_will_do_but_such_a_file_will_not(device, error):
    while_failing("fsync", error, sw.DirectoryDevice("new/device").prepare)
    while_failing("fsync", error, lambda: device.remove("label"))
    assert os.listdir("new/device") == os.listdir("device") == []
    with pytest.raises(sw.IoError, match="cannot sync"):
        while_failing("fsync", error, lambda: device.put("label", b""))
