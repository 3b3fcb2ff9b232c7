"""Tests how the command line reports failures of its surroundings, such as a closed stdin."""

import getpass
import subprocess
import sys

import pytest

import shardwell as sw
from shardwell.cli import _passwords
from shardwell.cli._child_command import ChildCommand
from shardwell.cli.commands.encode import encode

pytestmark = pytest.mark.plain_only


def test_a_command_that_cannot_be_started_is_a_failure(capsys):
    ended = []
    with ChildCommand("#" * (4 << 20), as_json=False) as child:
        child.start({}, lambda: ended.append(True))
        child._thread.join()
    assert (ended, child.exit_status()) == ([True], 1)
    assert "could not be started: [Errno 7]" in capsys.readouterr().err


def test_ctrl_d_at_the_prompt_is_no_password(monkeypatch):
    def end_of_input(question):
        raise EOFError

    monkeypatch.setattr(getpass, "getpass", end_of_input)
    assert _passwords._prompt("Password") == b""


def test_a_closed_standard_input_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(sw.Error, match="standard input is closed"):
        encode.main(["-", "--out", "shards"], standalone_mode=False)


def test_running_out_of_memory_is_no_traceback():
    script = """
import shardwell.cli
shardwell.Store.open = lambda *_, **options: bytes(1 << 62)
shardwell.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script, "gc", "s"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "error: out of memory\n")
