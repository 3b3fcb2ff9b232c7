"""Tests that the example reader, written from docs/formats/store.md, can read a store."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.files import sample_tree, write_tree
from support.stores import DEVICES

READER = Path(__file__).resolve().parents[3] / "examples/read_without_shardwell.py"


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
        found = subprocess.check_output([sys.executable, "-I", READER, "source", path, *DEVICES])
        assert found == Path("source", path).read_bytes(), path
