"""A name that the terminal's encoding lacks is escaped, on both of its streams."""

import os
import subprocess
import sys

import pytest

import shardwell as sw

NAME = "it\u2019s caf\xe9"
ESCAPED = b"it\\u2019s caf\xe9"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("latin")
    (folder / "tree").mkdir()
    (folder / "tree" / NAME).write_text("text")
    with sw.Store.create(folder / "store") as store:
        store.backup(folder / "tree", name=NAME)
    return folder


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["ls", "store", "latest"], 0),
        (["snapshots", "store"], 0),
        (["encode", f"tree/{NAME}", "--out", NAME], 0),
        (["cat", "store", "latest", f"{NAME}.txt"], 1),
    ],
)
def test_what_latin_1_lacks_is_escaped(folder, words, status):
    done = subprocess.run(
        [sys.executable, "-m", "shardwell", *words],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
    )
    assert done.returncode == status, done.stderr
    assert ESCAPED in (done.stderr if status else done.stdout)
