"""Tests what the folders of links in a mounted volume refuse."""

import errno
import os

import pytest

import shardwell as sw
from shardwell._mount.link_folders import LinkFolders
from support.memory_pool import MemoryPool

pytestmark = pytest.mark.plain_only


@pytest.fixture
def volume():
    made = MemoryPool().store.volume("v")
    made.write("plot", b"")
    made.write("data", b"")
    made.add_link("plot", "data")
    return made


def test_a_folder_of_links_is_read_only_and_has_only_its_links(volume):
    folders = LinkFolders(volume, None)
    assert folders.readlink("/plot@links/data") == "../data"
    for number, call, *arguments in [
        (errno.ENOENT, folders.getattr, "/plot@links/absent"),
        (errno.ENOENT, folders.getattr, "/absent@links"),
        (errno.ENOENT, folders.getattr, "/" + "n" * 256 + "@links"),
        (errno.EPERM, folders.refuse, "/plot@links/data"),
        (errno.EACCES, folders.access, "/plot@links", os.W_OK),
        (errno.ENODATA, folders.getxattr, "/plot@links", "user.a"),
    ]:
        with pytest.raises(OSError) as caught:
            call(*arguments)
        assert caught.value.errno == number


def test_a_volume_that_cannot_be_read_is_not_one_without_links(volume, monkeypatch):
    def fail(*_):
        raise sw.IoError(errno.EIO, "the disk is bad")

    monkeypatch.setattr(volume, "entry", fail)
    with pytest.raises(sw.IoError, match="the disk is bad"):
        LinkFolders(volume, None).getattr("/plot@links")
