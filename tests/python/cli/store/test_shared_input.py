"""Tests commands that read a password, a list and the data from the same stream."""

import contextlib
import os
import pty
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import COMMAND, TIMEOUT_SECONDS
from support.files import noise, write_tree
from support.in_process import invoke_json

pytestmark = pytest.mark.own_encryption

DATA = b"".join(b"%d\n" % number for number in range(1, 5000))


@pytest.fixture
def store():
    with sw.Store.create("enc", password="pw", key_cost=1) as created:
        yield created


@contextlib.contextmanager
def descriptor_of(data, kind):
    if kind == "pipe":
        descriptor, writer = os.pipe()
        with open(writer, "wb") as file:
            file.write(data)
    else:
        Path("redirected").write_bytes(data)
        descriptor = os.open("redirected", os.O_RDONLY)
    with open(descriptor, "rb"):
        yield descriptor


def invoke_with_stdin(data, line, kind="pipe"):
    """Run a command in this process, with `data` on the real standard input."""
    saved = os.dup(0)
    try:
        with descriptor_of(data, kind) as descriptor, open(0, "rb", closefd=False) as stdin:
            os.dup2(descriptor, 0)
            return invoke_json(line, stdin=stdin)
    finally:
        os.dup2(saved, 0)
        os.close(saved)


@pytest.mark.parametrize("kind", ["pipe", "file"])
@pytest.mark.parametrize("name", ["/dev/stdin", "/dev/fd/0", "link"])
@pytest.mark.parametrize("source", ["-", "--from-command cat"])
def test_a_backup_has_every_byte_after_the_password(store, source, name, kind):
    os.symlink("/proc/self/fd/0", "link")
    invoke_with_stdin(b"pw\n" + DATA, f"backup enc --password-file {name} {source}", kind)
    assert store.cat("latest") == DATA


def test_more_than_a_pipe_holds_follows_the_password_in_a_shell(store):
    line = '(echo pw; seq 100000) | "$@" backup enc - --password-file /dev/stdin'
    subprocess.run(["sh", "-c", line, "sh", *COMMAND], check=True, timeout=TIMEOUT_SECONDS)
    assert store.cat("latest").split() == [b"%d" % number for number in range(1, 100001)]


def test_a_volume_gets_every_byte_after_the_password(store, monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD_FILE", "/dev/stdin")
    invoke_with_stdin(b"pw\n", "volume create enc work")
    assert invoke_with_stdin(b"pw\r\n" + DATA, "volume write enc work log")["size_bytes"] == len(
        DATA
    )


@pytest.mark.parametrize("kind", ["pipe", "file"])
def test_two_passwords_take_a_line_each(store, kind):
    sw.Store.create("other", password="second", key_cost=1).close()
    both = "--password-file /dev/stdin --{}-password-file /dev/fd/0"
    invoke_with_stdin(b"pw\nsecond\n", "copy enc other " + both.format("destination"), kind)
    with descriptor_of(b"pw\nnew\n", kind) as number:
        name = f"/dev/fd/{number}"
        invoke_json(f"key change enc --new-password-file {name} --password-file {name}")
    sw.Store.open("enc", password="new").close()


@pytest.mark.parametrize("first", ["pw\n".encode("utf-16"), b"pw\r"])
def test_a_password_whose_end_is_unclear_has_the_stream_to_itself(store, first):
    invoke_with_stdin(first, "volume create enc work --password-file /dev/stdin")
    with pytest.raises(sw.InvalidArgument, match="both the password file and the data"):
        invoke_with_stdin(first + DATA, "volume write enc work log --password-file /dev/stdin")


def test_a_password_that_a_plain_store_does_not_read_is_not_stored_as_data(monkeypatch):
    sw.Store.create("plain").close()
    invoke_json("volume create plain work")
    monkeypatch.setenv("SHARDWELL_PASSWORD_FILE", "/dev/stdin")
    with pytest.raises(sw.InvalidArgument, match="standard input cannot be both"):
        invoke_with_stdin(b"pw\n" + DATA, "volume write plain work log")


def test_a_private_file_is_not_read_again_from_the_password_on(store):
    sw.UserKey.generate("identity").save("me.key")
    line = "private put enc /dev/stdin --key me.key --password-file /dev/stdin"
    with pytest.raises(sw.InvalidArgument, match="standard input cannot be both"):
        invoke_with_stdin(b"pw\n" + DATA, line, "file")


def test_a_password_command_cannot_read_the_data(store):
    invoke_with_stdin(DATA, "backup enc - --password-command 'head -c 9 >/dev/null; echo pw'")
    assert store.cat("latest") == DATA


def test_without_a_terminal_to_ask_at_the_data_is_not_taken_for_a_password(store):
    """Messages go to a terminal, but the process has none of its own, as under setsid."""
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as screen, open(slave, "wb") as stderr:
        options = {"stderr": stderr, "start_new_session": True, "timeout": TIMEOUT_SECONDS}
        done = subprocess.run([*COMMAND, "backup", "enc", "-"], input=b"pw\n" + DATA, **options)
        assert done.returncode == 1
        assert b"is encrypted" in screen.read(1000)


@pytest.mark.parametrize("kind", ["pipe", "file"])
def test_a_list_follows_the_password(store, kind):
    write_tree("home", {"id_rsa": b"key", "pw": b"kept"})
    line = "backup enc --password-file /dev/stdin "
    invoke_with_stdin(b"pw\nid_rsa\n", line + "home --exclude-file /dev/stdin", kind)
    assert [entry.path for entry in store.ls("latest")] == ["pw"]
    Path("disk").write_bytes(noise(20_000))
    store.backup_image("disk")
    line += "--image disk --parent latest --changed "
    for name in ("-", "/dev/stdin"):
        assert invoke_with_stdin(b"pw\n5000 1\n", line + name, kind)["read_bytes"] == 4096


@pytest.mark.parametrize("kind", ["pipe", "file"])
@pytest.mark.parametrize(
    "words",
    [
        "- --exclude-file /dev/stdin",
        "--from-command cat --exclude-file /dev/fd/0",
        "--image disk --parent latest --changed - --exclude-file /dev/stdin",
    ],
)
def test_two_readers_of_all_of_standard_input_are_refused(words, kind):
    with sw.Store.create("plain") as plain:
        with pytest.raises(sw.InvalidArgument, match="standard input cannot be both"):
            invoke_with_stdin(DATA, f"backup plain {words}", kind)
        assert not plain.snapshots()


@pytest.mark.parametrize(
    ("listing", "read"), [(b"", 20_000), (b"offset,length\n", 20_000), (b"[]", 0)]
)
def test_a_list_of_changes_that_a_failed_export_left_hides_no_change(store, listing, read):
    Path("disk").write_bytes(noise(20_000))
    store.backup_image("disk")
    line = "backup enc --password-file /dev/stdin --image disk --parent latest --changed -"
    assert invoke_with_stdin(b"pw\n" + listing, line)["read_bytes"] == read
