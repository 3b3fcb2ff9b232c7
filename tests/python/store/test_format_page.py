"""Tests the example reader, which is written from docs/formats, and what those pages promise."""

import contextlib
import io
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support import released_stores as released
from support.arenas import arenas, stored_in
from support.catalogs import age, plant_record
from support.edits import interleaved
from support.files import noise, sample_tree, write_tree
from support.private_reader import publish_root
from support.released_checks import DEVICES as RELEASED_DEVICES
from support.released_checks import NEW_STORES, unpack
from support.store_reader import StoreReader
from support.stores import DEVICES, collect_garbage, reopened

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


def test_a_field_that_is_added_to_a_root_is_ignored(store):
    store.backup(write_tree("source", {"file": b"content", "other": b""}), exclude=["other"])
    (root,) = StoreReader(DEVICES).roots
    publish_root(root + b"a field of a later release")
    assert [store.cat(snapshot, "file") for snapshot in reopened().snapshots()] == [b"content"] * 2


def test_a_record_of_an_unknown_kind_stops_writers_and_not_readers(store):
    store.backup(write_tree("source", {"file": b"content"}))
    plant_record(b"SWZZ\1", DEVICES)
    assert reopened().cat("source", "file") == b"content"
    for write in (reopened().gc, lambda: reopened().backup("source")):
        with pytest.raises(sw.FormatError, match="Upgrade shardwell"):
            write()


@pytest.mark.parametrize("name", ["plain-1", "plain-2"])
def test_it_reads_the_files_and_the_image_of_a_released_store(name):
    unpack(name)
    # The example is run here, to spare the start of a process for each file.
    main = runpy.run_path(READER)["main"]
    cases = [("files", *file) for file in released.FILES.items()]
    for snapshot, path, content in [*cases, ("image", ".", released.IMAGE)]:
        with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out:
            main(snapshot, path, *RELEASED_DEVICES)
        assert out.buffer.getvalue() == content, path


@pytest.mark.parametrize("name", [name for name in NEW_STORES if name.startswith("plain")])
def test_it_reads_each_plain_store_of_format_2(name):
    unpack(name)
    Path("disk1/arenas").mkdir(exist_ok=True)
    Path("disk1/arenas/moved." + "0" * 32).touch()  # As while shards are being moved.
    assert read("drafts", "linked/text", RELEASED_DEVICES) == released.DRAFTS[1]


def test_it_says_that_a_store_is_encrypted():
    unpack("encrypted-2")
    with pytest.raises(SystemExit, match="is encrypted"):
        runpy.run_path(READER)["main"]("files", "empty", *RELEASED_DEVICES)


def test_it_joins_the_segments_and_lanes_of_shards():
    unpack("loose-2")
    assert runpy.run_path(READER)["arena"](frozenset(Path("lanes").iterdir())) == released.LOOSE
