"""What is particular to ChunkStore: its backings, settings, space and stored format."""

import dbm.dumb
import hashlib
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support.files import MB, MIB, noise
from support.mappings import Watched, everything_in, name_of, size_of

pytestmark = pytest.mark.plain_only


def test_shared_chunks_are_kept_once_and_gc_frees_the_rest():
    items = {}
    old = noise(MB)
    new = old[: MB // 2] + noise(MB // 2, 1)
    with sw.ChunkStore(items) as content:
        for data in (old, new):
            content.put(data)
            content.flush()
        assert 1.5 * MB < size_of(items) < 1.6 * MB
        content.release(name_of(old))
        assert content.gc(max_unused=0.5).arenas_repacked == 0
        assert content.gc(dry_run=True).freed_bytes == pytest.approx(MB / 2, rel=0.1)
        assert size_of(items) > 1.5 * MB

        before = size_of(items)
        report = content.gc()

        assert MB < size_of(items) < 1.02 * MB
        assert report.freed_bytes == before - size_of(items)
        assert everything_in(items) == {name_of(new): new}
        content.release(name_of(new))
        content.gc()
    assert list(items) == ["shardwell-chunk-store"]


def test_small_puts_share_objects_even_if_each_is_looked_up_first():
    items = {}
    with sw.ChunkStore(items) as content:
        for number in range(300):
            data = str(number).encode()
            assert name_of(data) not in content
            content.put([data])
    assert len(items) == 3
    assert len(everything_in(items)) == 300


def test_a_range_reads_little_of_the_backing():
    class Counting(sw.DirectoryDevice):
        read_bytes = 0

        def get(self, name, offset, size_bytes):
            self.read_bytes += size_bytes
            return super().get(name, offset, size_bytes)

    with sw.ChunkStore("folder") as content:
        name = content.put(data := noise(6 * MIB))
    device = Counting("folder")
    assert sw.ChunkStore(device).get(name, 3 * MB, 10) == data[3 * MB :][:10]
    assert device.read_bytes < 2.2 * MIB


def test_it_needs_no_local_folder_but_uses_one(monkeypatch):
    monkeypatch.setenv("TMPDIR", "absent")
    items, read = {}, []
    with sw.ChunkStore(items) as content:
        name = content.put(noise(MB))
    assert everything_in(items) == {name: noise(MB)}
    assert os.listdir() == []
    for _ in range(2):
        read.clear()
        mapping = Watched(items, lambda verb, key: read.append(key))
        assert sw.ChunkStore(mapping, cache_folder="cache").missing([name]) == [name]
    assert not [key for key in read if key.startswith("chunks/")]


class Table:
    """The least that passes for a mapping. SQLite refuses a call from another thread."""

    def __init__(self):
        self.database = sqlite3.connect(":memory:")
        self.run = self.database.execute
        self.run("create table items (key primary key, value)")

    def __getitem__(self, key):
        return dict(self.run("select * from items where key = ?", [key]))[key]

    def __setitem__(self, key, value):
        self.run("replace into items values (?, ?)", [key, value])

    def __delitem__(self, key):
        self.run("delete from items where key = ?", [key])

    def keys(self):
        return [key for (key,) in self.run("select key from items")]

    def close(self):
        self.database.close()


@pytest.mark.parametrize("make", [Table, lambda: dbm.dumb.open("dbm")])  # noqa: SIM115
def test_a_database_serves_as_a_mapping(make):
    mapping = make()
    with sw.ChunkStore(mapping) as content:
        names = [content.put(noise(size), progress=lambda *_: None) for size in (5 * MB, 6 * MB)]
        content.release(names[1])
        assert content.gc().arenas_repacked > 0
    with sw.ChunkStore(mapping) as content:
        assert content.get(names[0]) == content.open_content(names[0]).read() == noise(5 * MB)
    mapping.close()


def test_settings_are_saved_and_an_option_holds_for_one_handle():
    items = {}
    sw.ChunkStore(items, chunk_bytes=2048, chunker="gear", compression=7, deltas=False).close()

    def settings(**options):
        content = sw.ChunkStore(items, **options)
        return content.chunk_bytes, content.chunker, content.compression, content.deltas

    assert settings(compression=1) == (2048, "gear", 1, False)
    assert settings() == (2048, "gear", 7, False)
    with sw.ChunkStore(items) as content:
        assert len(content.chunks(content.put(noise(MB)))) == pytest.approx(MB / 2048, rel=0.2)


@pytest.mark.parametrize("algorithm", ["gear", "fixed", "minimum"])
def test_it_cuts_as_a_chunker_does_and_takes_no_larger_chunk(algorithm):
    chunker, data = sw.Chunker(MIB, algorithm=algorithm), noise(5 * MIB)
    with sw.ChunkStore({}, chunk_bytes=MIB, chunker=algorithm) as content:
        ids = [chunk.id for chunk in content.chunks(content.put(data))]
        assert ids == [chunk.id for chunk in chunker.split(data)]
        fits, too_large = (bytes(chunker.max_bytes + more) for more in (0, 1))
        assert content.get(content.put_chunks([name_of(fits)], lambda _: fits)) == fits
        with pytest.raises(sw.InvalidArgument, match="at most"):
            content.put_chunks([name_of(too_large)], lambda _: too_large)


def test_a_bad_argument_makes_nothing():
    mistakes = {
        "from 1 KiB to 1 MiB": {"chunk_bytes": 10},
        "from 0 to 19": {"compression": 20},
        "best": {"chunker": "best"},
        "at most 1024": {"threads": 2000},
        "at least 16 MiB": {"memory_bytes": 1},
    }
    for message, options in mistakes.items():
        with pytest.raises(sw.InvalidArgument, match=message):
            sw.ChunkStore("folder", **options)
    for message, backing in {"not list": [], "is empty": "", "not a URL": "s3://a"}.items():
        with pytest.raises(sw.InvalidArgument, match=message):
            sw.ChunkStore(backing)
    assert os.listdir() == []
    Path("file").touch()
    with pytest.raises(sw.IoError, match="file"):
        sw.ChunkStore("file")


def test_puts_are_flushed_at_exit_and_a_forked_child_has_its_own():
    script = """if True:
        import os, shardwell
        content = shardwell.ChunkStore("folder")
        name = content.put(b"parent")
        if os.fork() == 0:
            with content:
                content.put(str(name in content).encode())
            os._exit(0)
        os.wait()"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert sw.ChunkStore("folder").names() == sorted(map(name_of, [b"parent", b"False"]))


def test_the_objects_follow_the_format_page():
    def fields(record, magic):
        assert record[:5] == magic + b"\1"
        assert record[-16:] == hashlib.sha256(record[:-16]).digest()[:16]
        return record[5:-16]

    items = {}
    with sw.ChunkStore(items, chunk_bytes=1024, chunker="fixed", compression=5) as content:
        content.release(content.put(b"abc"))
    _, put, release, settings = sorted(items)
    assert fields(items[settings], b"SWCS") == bytes([0x80, 8, 1, 5, 1])
    digest = hashlib.sha256(b"abc").digest()
    node = b"SN\1\0\1" + digest + b"P" + digest + b"\1\3"
    ids = bytes.fromhex(put.removeprefix("puts/") + release.removeprefix("releases/"))
    assert fields(items[put], b"SWPR") == ids + bytes([len(node)]) + node
    assert items[release] == b""
