"""Tests that the example reader, written from docs/formats/store.md, can read a store."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import released_stores as released
from support.arenas import arenas, stored_in
from support.catalogs import age
from support.edits import interleaved
from support.files import noise, sample_tree, write_tree
from support.stores import DEVICES, collect_garbage

READER = Path(__file__).resolve().parents[3] / "examples/read_without_shardwell.py"

pytestmark = pytest.mark.plain_only


def read(name, path, devices=DEVICES):
    return subprocess.check_output([sys.executable, "-I", READER, name, path, *devices])


@pytest.mark.full
def test_a_reader_without_shardwell_gets_the_files_of_the_newest_snapshot(store):
    store.backup(sample_tree())
    write_tree(
        "source", {"notes.txt": b"newer\n" * 5000, **{f"many/{n}": b"%d" % n for n in range(500)}}
    )
    with open("source/sparse", "wb") as sparse:
        sparse.seek(1 << 20)
        sparse.write(b"end")
    store.backup("source")
    store.forget(store.backup(write_tree("other", {"notes.txt": b"forgotten"}), name="source"))
    for path in ("notes.txt", "empty", "sparse", "many/499", "photos/one.raw"):
        assert read("source", path) == Path("source", path).read_bytes(), path


def test_it_reads_deltas_that_have_several_bases(store):
    old = b"\x37\xa4\x30\xec" + noise(200_000)  # It starts as a zstd dictionary does.
    new = interleaved(old)
    first = store.backup(write_tree("source", {"file": old, "short": old[:4000]}))
    store.backup(write_tree("source", {"file": new, "short": new[:4000]}))
    stored = [chunk for paths in arenas() for chunk in stored_in(paths).values()]
    assert max(len(chunk.bases) for chunk in stored) > 1
    assert read("source", "file") == new
    assert read("source", "short") == new[:4000]
    store.forget(first)
    collect_garbage(store)
    assert read("source", "file") == new


def test_it_follows_checkpoints(store):
    store.backup(write_tree("source", {"file": b"kept"}))
    forgotten = store.backup(write_tree("source", {"file": b"forgotten"}))
    shutil.copytree("disk0", "image")
    store.forget(forgotten)
    age(store)
    assert read("source", "file", [*DEVICES, "image"]) == b"kept"


@pytest.mark.full
def test_it_reads_a_large_store(store):
    for number in range(70):
        store.put(b"%d" % number)
        store.flush()
    store.backup(write_tree("source", {"file": b"in a page and a subfolder"}))
    assert read("source", "file") == b"in a page and a subfolder"
    store.gc()
    assert read("source", "file") == b"in a page and a subfolder"


def test_it_reads_a_store_of_format_1():
    subprocess.run(["tar", "-xf", released.FOLDER / "plain-1.tar.xz"], check=True)
    for path, content in released.FILES.items():
        assert read("files", path, ["disk1", "disk2", "disk3"]) == content, path
