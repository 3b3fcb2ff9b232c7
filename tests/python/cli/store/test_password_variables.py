"""The commands that shardwell starts get no password unless the user passes it on."""

import os
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.in_process import invoke_json

pytestmark = pytest.mark.own_encryption

SHOW = "env | grep -e ^SHARDWELL -e ^PG > seen"


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", "hunter2")
    for other in ("NEW_PASSWORD", "DESTINATION_PASSWORD_FILE", "NEW_PASSWORD_COMMAND"):
        monkeypatch.setenv(f"SHARDWELL_{other}", "hunter3")
    monkeypatch.setenv("PGPASSWORD", "the command's own")
    with sw.Store.create("store", encrypt=True, key_cost=1) as created:
        created.backup_command(["echo", "an image"], name="image")
        yield created


def assert_no_password_was_seen():
    seen = Path("seen").read_text()
    assert "hunter" not in seen
    assert "PGPASSWORD=the command's own" in seen
    assert os.environ["SHARDWELL_PASSWORD"] == "hunter2"


def test_a_command_that_python_backs_up(store):
    store.backup_command(["sh", "-c", SHOW])
    assert_no_password_was_seen()


@pytest.mark.parametrize(
    "line",
    [
        f"backup store --from-command '{SHOW}'",
        f"snapshots store --password-command '{SHOW}; echo hunter2'",
    ],
)
def test_a_command_on_the_command_line(store, line):
    invoke_json(line)
    assert_no_password_was_seen()


@pytest.mark.parametrize(
    "words",
    [
        ["serve", "store", "image", "--socket", "s"],
        pytest.param(["mount", "store", "mnt"], marks=pytest.mark.full),
    ],
)
def test_the_command_of_run(store, words):
    os.mkdir("mnt")
    run(*words, "--run", SHOW)
    assert_no_password_was_seen()


def test_a_password_can_be_passed_on_under_another_name(store, monkeypatch):
    monkeypatch.setenv("PASS", os.environ["SHARDWELL_PASSWORD"])
    invoke_json(
        "backup store --from-command 'SHARDWELL_PASSWORD=$PASS printenv SHARDWELL_PASSWORD'"
    )
    assert store.cat("latest") == b"hunter2\n"
