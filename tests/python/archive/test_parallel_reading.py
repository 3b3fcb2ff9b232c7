"""Tests that reading on many threads stores what one thread would."""

import io
import os
import resource
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.edits import prose
from support.files import MB, describe, noise, write_tree
from support.stores import DEVICES, listed, restored


@pytest.mark.parametrize("chunker", ["minimum", "gear", "fixed"])
def test_the_chunks_are_those_of_a_stream_whatever_the_threads(chunker):
    """Zeros and repeats keep the cuts of two parts from meeting."""
    large = noise(MB) + bytes(1_300_001) + b"abc" * 500_000 + prose(MB) + noise(300_000, 1)
    files = {"large": large, "medium": noise(1_500_000, 2), "small": noise(50_000, 3)}
    store = sw.Store.create("store", DEVICES, "rs:4+2", chunker=chunker)
    for name, data in files.items():
        store.backup_stream(io.BytesIO(data), name=name)
    write_tree("source", files)
    for threads in (1, 3, 16):
        with sw.Store.open("store", threads=threads) as opened:
            report = opened.backup("source", compare_by_value=True)
        # Only the nodes of the folder are new, and they are smaller than any chunk.
        assert report.read_bytes == sum(map(len, files.values()))
        assert report.new_bytes < 1000
    assert restored(store) == describe("source")


def test_many_threads_and_folders_stay_within_a_low_limit_on_open_files(store):
    write_tree("source", {f"{number}/file": b"%d" % number for number in range(600)})

    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    run("backup", "store", "source", "--threads", 8, preexec_fn=lower_limit)
    assert restored(store) == describe("source")


def test_the_walk_finds_the_same_whatever_the_threads(store):
    """There are more folders than are listed ahead, and one with more names than a listing has."""
    files = {
        f"{a}/{b}{end}/f": b"" for a in range(25) for b in range(12) for end in ("", "-", ".x")
    }
    write_tree("source", files | {f"7/wide/{number}": b"" for number in range(8200)})
    os.mkdir("source/7/wide/last")
    everything = [os.path.relpath(path, "source") for path in Path("source").rglob("*")]
    for threads in (1, 4):
        with sw.Store.open("store", threads=threads) as opened:
            opened.backup(["source", "source/3/5"], exclude=["*.x"])
        assert sorted(listed(store)) == sorted(path for path in everything if ".x" not in path)


def test_an_excluded_folder_is_not_listed_ahead(store):
    """It may be excluded because listing it hangs, or wakes a disk."""
    write_tree("source", {f"a/{name}/file": b"" for name in ("excluded", "included")})
    for folder in Path("source/a").iterdir():
        os.utime(folder, (0, 1))
    sw.Store.open("store", threads=4).backup("source", exclude=["excluded"])
    if os.stat("source/a/included").st_atime == 0:
        pytest.skip("this file system keeps no access times")
    assert os.stat("source/a/excluded").st_atime == 0
