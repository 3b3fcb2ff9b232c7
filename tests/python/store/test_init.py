"""Tests what `init` says about a new store's redundancy, and what it refuses."""

import os

import pytest

import shardwell as sw
from support.commands import run
from support.files import describe


def test_init_says_that_folders_on_one_disk_do_not_survive_that_disk():
    words = run("init", "store").stdout
    assert "rs:4+2 on 6 devices" in words
    assert "inside the store" in words
    assert "any 2 of its 6 devices" in words
    assert "survives bit rot, NOT the loss of that disk" in words
    assert sorted(os.listdir("store/devices")) == list("012345")


def test_init_says_when_a_lost_device_is_fatal():
    assert "NOT the loss of a device" in run("init", "store", "a", "b", "--code", "rs:4+2").stdout


@pytest.mark.full
def test_init_counts_disks_and_not_folders(mount_tmpfs):
    for disk in "abc":
        mount_tmpfs(disk)
    words = run("init", "apart", "a/1", "b/1", "c/1").stdout
    assert "any 1 of its 3 devices" in words
    assert "But" not in words
    words = run("init", "shared", "a/2", "a/3", "b/2", "b/3", "c/2", "c/3").stdout
    assert "share 3 disks, so it survives the loss of only 1 disk" in words


def test_a_refused_init_changes_nothing(store, saved):
    before = describe(".")
    refusals = {
        "a store already": ("store", None),
        "device of an existing store": ("new", ["fresh", "disk0"]),
        "source is not empty. Give": ("new", ["fresh", "source"]),
        "needs a folder of its own": ("source", None),
        "are one folder": ("new", ["fresh", "./fresh/"]),
        "one is inside the other": ("new", ["fresh", "fresh/inner"]),
        "no such protocol": ("new", ["fresh", "nowhere://bucket"]),
    }
    for message, arguments in refusals.items():
        with pytest.raises(sw.Error, match=message):
            sw.Store.create(*arguments)
    with pytest.raises(sw.InvalidArgument):
        sw.Store.create("new", code="rs:4+0")
    assert describe(".") == before
