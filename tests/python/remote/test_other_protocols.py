"""Tests that an unknown fsspec protocol is probed first, and refused if it is unsafe."""

import contextlib
import errno
import itertools
import os
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem

import shardwell as sw
from support.files import write_tree
from support.folder_protocol import register_protocol

pytestmark = pytest.mark.plain_only


def device_with(**methods):
    write_tree("d", {"label": b"here", "folder/name": b"here"})
    return sw.url_device(f"{register_protocol(**methods).url}/d?timeout=0.5")


def rename_as_smb(self, old, new):
    if os.path.exists(new):
        raise FileExistsError(errno.EEXIST, "name collision")
    os.rename(old, new)


def rename_in_silence(self, old, new):
    with contextlib.suppress(OSError):
        os.rename(old, new)


def keep_the_old_file(self, old, new):
    if not os.path.exists(new):
        os.rename(old, new)


def drop_the_new_file(self, old, new):
    keep_the_old_file(self, old, new)
    Path(old).unlink(missing_ok=True)


def read_from_the_start(self, path, start, end):
    return Path(path).read_bytes()[: end - start]


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({"mv": rename_as_smb}, "does not rename a file over another .name collision"),
        ({"mv": rename_in_silence}, "does not report a rename that fails"),
        ({"mv": keep_the_old_file}, "left the file where it was"),
        ({"mv": drop_the_new_file}, "does not replace a file"),
        ({"mv": fsspec.AbstractFileSystem.mv}, "cannot rename"),
        ({"ls": lambda *_, **options: []}, "does not list a file"),
        ({"cat_file": read_from_the_start}, "does not give the part"),
    ],
)
def test_a_protocol_with_a_flaw_is_refused_when_the_device_is_added(flaw, words):
    url = f"{register_protocol(**flaw).url}/d?timeout=0.5"
    with pytest.raises(sw.IoError, match=words):
        sw.Store.create("refused", [url])
    with sw.Store.create("store", ["disk"]) as store, pytest.raises(sw.IoError, match=words):
        store.add_device(url)
    assert os.listdir("d") == []


def test_a_device_that_cannot_replace_says_so_at_once_and_keeps_what_it_has():
    renames = []
    device = device_with(mv=lambda *paths: renames.append(paths) or rename_as_smb(*paths))
    device.put("label", b"here")
    with pytest.raises(OSError, match="Mount it"):
        device.put("label", b"other")
    assert (len(renames), sorted(os.listdir("d"))) == (2, ["folder", "label"])


def test_a_folder_that_is_listed_above_is_not_taken_for_empty():
    def ls(self, path, **options):
        if path.endswith("folder"):
            raise FileNotFoundError(path)
        return LocalFileSystem.ls(self, path, **options)

    with pytest.raises(OSError, match="FileNotFoundError"):
        device_with(ls=ls).list("folder")


def test_nothing_is_written_to_a_place_that_is_empty():
    with pytest.raises(OSError, match="is empty, and may be unmounted"):
        device_with(ls=lambda *_, **options: []).put("arenas/shard", b"")


def test_nothing_is_created_where_a_listing_hides_the_other_writers():
    def ls(self, path, **options):
        return [
            item for item in LocalFileSystem.ls(self, path, **options) if "/." not in item["name"]
        ]

    with pytest.raises(OSError, match="is not listed"):
        device_with(ls=ls).create("x", b"")


@pytest.mark.parametrize("rival_dies", [False, True])
@pytest.mark.parametrize("step", range(4))
def test_one_creator_wins_whenever_the_other_cuts_in(step, rival_dies):
    """A rival runs its whole `create` just before one of the first creator's renames or listings.

    With `rival_dies`, the rival stops just before its last rename.
    """

    class Died(BaseException):
        pass

    def cut_in(path):
        if "/folder" in path and next(steps) == step:
            with contextlib.suppress(Died):
                won[b"rival"] = device.create("folder/x", b"rival")

    def mv(self, old, new):
        cut_in(old)
        if rival_dies and new.endswith("/x") and Path(old).read_bytes() == b"rival":
            raise Died
        os.rename(old, new)

    def ls(self, path, **options):
        cut_in(path)
        return LocalFileSystem.ls(self, path, **options)

    steps, won = itertools.count(), {}
    device = device_with(mv=mv, ls=ls)
    won[b"first"] = device.create("folder/x", b"first")
    assert [data for data in won if won[data]] == [Path("d/folder/x").read_bytes()]
    device.sweep("folder")
    assert sorted(os.listdir("d/folder")) == ["name", "x"]


def test_an_object_store_with_no_exclusive_mode_cannot_create(monkeypatch, bucket):
    def refuse(self, path, data, mode):
        raise NotImplementedError(f"no mode {mode}")

    monkeypatch.setattr(MemoryFileSystem, "pipe_file", refuse)
    with pytest.raises(OSError, match="cannot create an object only if absent: no mode create"):
        sw.url_device(f"memory://{bucket}").create("new", b"")
