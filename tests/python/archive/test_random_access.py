"""Reading any part of a file in a snapshot."""

import collections
import io
import os
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import wait_until
from support.files import MB, MIB, flip_bit, noise, write_tree
from support.stores import DEVICES, offline, shards


class CountingDevice(sw.DirectoryDevice):
    gets = collections.deque()  # noqa: RUF012

    def get(self, name, offset, size):
        if name.startswith("arenas"):
            self.gets.append(size)
        return super().get(name, offset, size)


@pytest.fixture
def content(store):
    """Stores the snapshot `big`, which is one file, and returns that file's bytes."""
    data = noise(9 * MB)
    store.backup_stream(io.BytesIO(data), name="big")
    return data


def test_cat_tells_its_progress_and_a_file_needs_no_cache(store, content):
    told = []
    assert store.cat("big", progress=lambda *counts: told.append(counts)) == content
    assert len(told) > 1 and told == sorted(told) and told[-1] == (9 * MB, 9 * MB)
    with store.open_file("big", cache_bytes=0) as file:
        file.seek(5 * MB)
        assert file.read(70_000) == content[5 * MB :][:70_000]


def test_behaves_as_a_real_file_does(store):
    data = noise(2 * MB) + b"line\n" * 1000 + noise(MB, 1)
    store.backup(write_tree("source", {"a/b": data}))
    choose = random.Random(1)
    with (
        offline(*DEVICES[:2]),
        store.open_file("latest", "a/b") as ours,
        open("source/a/b", "rb") as real,
    ):
        for _ in range(300):
            size = choose.randrange(10 ** choose.randrange(1, 7))
            method, *arguments = choose.choice(
                [
                    ("seek", choose.randrange(len(data) + 1000)),
                    ("seek", -size, os.SEEK_END),
                    ("seek", size, os.SEEK_CUR),
                    ("read", size),
                    ("read", size),
                    ("readline",),
                ]
            )
            assert getattr(ours, method)(*arguments) == getattr(real, method)(*arguments)
            assert ours.tell() == real.tell()
        ours.seek(5)
        assert ours.read() == data[5:]
        assert ours.size_bytes == len(data)
        assert ours.read_at(len(data) - 3, 1 << 60) == data[-3:]
        assert ours.read_at(1 << 62, 10) == b""


def test_other_libraries_can_use_it(store):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("inside", b"found")
    store.backup("a.zip")
    file = store.open_file("a.zip")
    store.close()
    assert zipfile.ZipFile(file).read("inside") == b"found"


def test_threads_share_a_file(store, content):
    file = store.open_file("big")

    def read_on_from(start):
        return b"".join(file.read_at(start + at, 100_000) for at in range(0, 3 * MB, 100_000))

    starts = [0, MB + 1, 4 * MB, 7 * MB]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read_on_from, starts)) == [content[s : s + 3 * MB] for s in starts]


def test_a_lone_read_fetches_little_and_sequential_reads_read_ahead(content):
    file = sw.Store.open("store", threads=2, open_device=CountingDevice).open_file("big")
    file.read_at(8 * MB, 1)
    CountingDevice.gets.clear()
    assert file.read_at(6 * MB, 100) == content[6 * MB :][:100]
    assert 0 < sum(CountingDevice.gets) < 1.5 * MIB
    CountingDevice.gets.clear()
    for at in range(0, 3 * MIB // 2, MIB // 8):
        file.read_at(at, MIB // 8)
    wait_until(lambda: sum(CountingDevice.gets.copy()) >= 4 * MIB)


def test_holes_are_reported_and_read_as_zeros(store):
    with open("sparse", "wb") as sparse:
        for offset in (MIB, 1 << 36):
            sparse.seek(offset)
            sparse.write(noise(MIB // 4))
        sparse.truncate(1 << 37)
    store.backup("sparse")
    file = store.open_file("sparse")
    ends = [MIB, MIB + MIB // 4, 1 << 36, (1 << 36) + MIB // 4, 1 << 37]
    assert [(s.offset + s.size_bytes, s.is_hole) for s in file.stretches()] == [
        (end, number % 2 == 0) for number, end in enumerate(ends)
    ]
    assert list(file.stretches(MIB - 2, 5)) == [(MIB - 2, 2, True), (MIB, 3, False)]
    assert file.read_at((1 << 36) - 5, MIB) == bytes(5) + noise(MIB // 4) + bytes(MIB * 3 // 4 - 5)

    def seek(file, *where):
        try:
            return file.seek(*where)
        except OSError as error:
            return error.strerror

    with open("sparse", "rb", buffering=0) as real:
        for offset in [0, *ends, *(end - 1 for end in ends)]:
            for whence in (os.SEEK_DATA, os.SEEK_HOLE):
                assert seek(file, offset, whence) == seek(real, offset, whence)


def test_only_the_reads_that_need_lost_data_fail(store, content):
    for shard in shards():
        if shard.stat().st_size > MB:
            flip_bit(shard)
    file = store.open_file("big")
    failures = 0
    for at in range(0, len(content), MB // 2):
        try:
            assert file.read_at(at, MB // 2) == content[at : at + MB // 2]
        except sw.Unrecoverable:
            failures += 1
    assert 4 <= failures <= 15


def test_reads_go_on_when_devices_come_back(store, content):
    file = store.open_file("big")
    with offline(*DEVICES[:4]), pytest.raises(sw.Error):
        file.read_at(0, len(content))
    assert file.read() == content


def test_an_open_file_follows_its_chunks_through_gc(store):
    write_tree("source", {"gone": noise(2 * MB, 1), "kept": noise(MB)})
    first = store.backup("source")
    Path("source/gone").unlink()
    store.backup("source")
    reader = sw.Store.open("store")
    kept, gone = reader.open_file("latest", "kept"), reader.open_file(first, "gone")
    store.forget(first)
    assert store.gc(grace_seconds=0).arenas_repacked > 0
    assert kept.read() == noise(MB)
    with pytest.raises(sw.NotFound, match="has been forgotten"):
        gone.read()


def test_entries_and_mistakes(store, saved):
    assert store.entry("latest", "photos/one.raw").size_bytes == 900_000
    assert store.entry("latest", "link").link_target == "notes.txt"
    assert store.entry("latest").type == "folder"
    assert store.open_file("latest", "empty").read() == b""
    with pytest.raises(sw.NotFound, match="nothing at notes.txt/x"):
        store.entry("latest", "notes.txt/x")
    with pytest.raises(sw.InvalidArgument, match="photos of .* is not a regular file"):
        store.open_file("latest", "photos")
    with store.open_file("latest", "notes.txt") as file:
        with pytest.raises(ValueError, match="position"):
            file.seek(-1)
        with pytest.raises(io.UnsupportedOperation):
            file.write(b"x")
    with pytest.raises(ValueError, match="closed"):
        file.read_at(0, 1)
