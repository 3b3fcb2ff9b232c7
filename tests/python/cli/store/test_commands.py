"""Tests what every command shares: JSON, exit statuses, progress bars and interruption."""

import base64
import contextlib
import json
import os
import pty
import re
import signal
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import TIMEOUT_SECONDS, resume, run, run_json, started, stop_when, wait_until
from support.files import MB, noise, sample_tree, write_tree
from support.stores import DEVICES


def test_each_command_prints_one_json_value_and_no_progress():
    def value(command, *arguments):
        done = run(command, *arguments, "--json")
        assert done.stderr == ""
        return json.loads(done.stdout)

    sample_tree("source")
    assert value("init", "store", *DEVICES)["code"] == "rs:4+2"
    assert value("snapshots", "store") == []
    assert value("backup", "store", "source", "--dry-run")["read_bytes"] == 1_245_000
    made = value("backup", "store", "source", "--name", "home")["snapshot"]
    (snapshot,) = value("snapshots", "store")
    assert (snapshot["id"], snapshot["name"]) == (made, "home")
    assert datetime.fromisoformat(snapshot["time"]).tzinfo is not None
    assert value("attach", "second", *DEVICES)["snapshots"] == 1
    assert value("restore", "store", made[:8], "out")["snapshot"] == made
    assert len(value("ls", "store", "home")) == 8
    content = value("cat", "store", "home", "photos/one.raw")["base64"]
    assert base64.b64decode(content) == noise(900_000)
    assert value("diff", "store", made, "latest") == []
    assert value("find", "store", "*.txt")[0]["entry"]["path"] == "notes.txt"
    sw.Store.create("other")
    assert value("copy", "store", "other")["copied"][0]["name"] == "home"
    assert value("status", "store")["survives_devices"] == 2
    assert value("scrub", "store")["data_lost"] is False
    assert value("forget", "store", made)["forgotten"] == [snapshot]
    assert value("gc", "store")["freed_bytes"] > 1.8 * MB


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("init store", 1, "is a store already"),
        ("init new --code rs:4", 2, "rs:4"),
        ("init new --chunk-size huge", 2, "not a size"),
        ("snapshots absent", 1, "not a store"),
        ("snapshots disk0", 1, "shardwell attach"),
        ("restore store unknown out", 1, "'unknown'"),
        ("restore store latest -", 2, "shardwell cat"),
        ("backup store", 2, "PATH"),
        ("backup store - source", 2, "standard input"),
        ("backup store source --time yesterday", 2, "yesterday"),
        ("forget store --keep-within 5", 2, "not a period"),
        ("status store --check --min-free nan", 2, "such as 1.5%"),
    ],
)
def test_a_failure_has_its_exit_status_and_is_one_json_value_too(saved, line, status, words):
    done = run(*line.split(), "--json", status=status)
    assert words in done.stderr
    assert words in json.loads(done.stdout)["error"]


def test_output_that_cannot_be_written_is_a_failure(saved):
    cat = ["cat", "store", "latest", "photos/one.raw"]
    with started(*cat) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == 1
    with open("/dev/full", "wb") as full:
        for line in (cat, ["ls", "store", "latest"], ["snapshots", "store", "--json"]):
            done = run(*line, status=1, capture_output=False, stdout=full, stderr=subprocess.PIPE)
            assert re.fullmatch("error: .*No space left on device\n", done.stderr)


def test_a_closed_standard_input_is_not_an_empty_backup(store):
    assert "closed" in run("backup", "store", "-", status=2, preexec_fn=lambda: os.close(0)).stderr
    assert store.snapshots() == []


def on_a_terminal(*arguments):
    """Runs the command with a terminal as stderr, and returns what it drew there and its stdout."""
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    drawn = b""
    with started(*arguments, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
            while piece := os.read(screen, 65536):
                drawn += piece
        os.close(screen)
        assert process.wait() == 0, drawn
        return drawn.decode(), process.stdout.read()


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("backup store source", "Backing up"),
        ("restore store latest out", "Restoring"),
        ("scrub store", "Scrubbing"),
    ],
)
def test_a_terminal_shows_a_progress_bar(saved, line, label):
    drawn, printed = on_a_terminal(*line.split(), "--json")
    assert re.search(f"{label}.*1.[23]/.* MB", drawn)
    assert drawn.rindex("\x1b[?25h") > drawn.rindex("\x1b[?25l"), "the cursor stays hidden"
    assert isinstance(json.loads(printed), dict)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "kill"])
def test_an_interrupted_backup_stops_its_command_and_makes_no_snapshot(store, stop):
    feed = ["sh", "-c", "echo $$ >pid.new; mv pid.new pid; echo some; exec sleep 600"]
    with started("backup", "store", "--json", "--from-command", "--", *feed, text=True) as backup:
        wait_until(Path("pid").exists)
        backup.send_signal(stop)
        printed, messages = backup.communicate(timeout=TIMEOUT_SECONDS)
    assert (backup.returncode, messages.strip()) == (1, "error: interrupted")
    assert json.loads(printed) == {"error": "interrupted"}
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    assert run_json("snapshots", "store") == []


def test_ctrl_c_does_not_pass_for_the_end_of_standard_input(store):
    with started("backup", "store", "-") as backup:
        backup.stdin.write(noise(MB))
        backup.stdin.flush()
        backup.send_signal(signal.SIGINT)
        backup.communicate(timeout=TIMEOUT_SECONDS)
    assert backup.returncode == 1
    assert store.snapshots() == []


def test_an_interrupted_restore_leaves_no_part_of_a_file(store):
    store.backup(write_tree("source", {"big": noise(MB) * 200}))
    with started("restore", "store", "latest", "out", "--threads=1") as restore:
        stop_when(restore, lambda: any(Path().glob("out/*")))
        restore.send_signal(signal.SIGINT)
        resume(restore)
    assert restore.returncode == 1
    assert {path.name: path.stat().st_size for path in Path("out").iterdir()} in (
        {},
        {"big": 200 * MB},
    )
