"""Tests that options which do not go together are refused before anything changes."""

import os
import pty
import subprocess

import pytest

from support.commands import run
from support.files import contents, write_tree
from support.in_process import invoke_json
from support.stores import DEVICES

pytestmark = pytest.mark.plain_only


def test_each_is_explained(store):
    write_tree(".", {"list": b"list\n", "pattern": b"a**b\n"})
    store.backup("list")
    before = sorted(os.listdir()), contents(*DEVICES)
    for line, words in [
        ("backup store --tar --files-from list", "--tar takes no list of paths"),
        ("backup store --image --files-from list", "goes with neither --from-command nor --image"),
        ("backup store --files-from pattern", r"pattern, line 1: cannot back up 'a\*\*b'"),
        ("cat store latest --tar --partition 1", "--tar does not go with --partition"),
        ("multicast store latest --interface lo --run true --stop-after 1", "not both"),
        (f"receive {'0' * 64} - --interface lo", "cannot go to standard output"),
        ("status store --prometheus metrics", "--prometheus goes with neither"),
        ("plan --mttf 0y", "must be a time above zero"),
        ("recode store --code ''", "the code is empty"),
    ]:
        with pytest.raises(Exception, match=words):
            invoke_json(line)
    assert (sorted(os.listdir()), contents(*DEVICES)) == before


def test_a_tar_stream_is_not_sent_to_a_terminal(store):
    store.backup(write_tree("source", {"file": b"data"}))
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "wb") as out:
        streams = {"capture_output": False, "stdout": out, "stderr": subprocess.PIPE}
        done = run("cat", "store", "latest", "--tar", status=2, **streams)
    assert "not for a terminal" in done.stderr
