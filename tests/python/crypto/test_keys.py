"""Passwords: where they come from, adding and removing them, and what works without one."""

import codecs
import errno
import os
import pty
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.catalogs import plant_record
from support.commands import COMMAND, TIMEOUT_SECONDS, run, run_json
from support.encrypted_reader import signed_records
from support.encrypted_stores import PASSWORD, create_encrypted, open_locked, open_unlocked
from support.files import contents, describe, remove_tree, sample_tree
from support.stores import DEVICES, offline, restored, shards

pytestmark = pytest.mark.own_encryption

NO_INPUT = {"stdin": subprocess.DEVNULL}


@pytest.fixture
def store():
    with create_encrypted() as created:
        yield created


def opens_with(password):
    try:
        open_unlocked(password=password).close()
    except sw.PasswordError:
        return False
    return True


def test_a_wrong_or_lacking_password_is_one_line(store, monkeypatch):
    lacking = run("snapshots", "store", status=1, **NO_INPUT).stderr
    assert lacking.count("\n") == 1
    assert "store is encrypted. Set SHARDWELL_PASSWORD" in lacking
    monkeypatch.setenv("SHARDWELL_PASSWORD", "open barley")
    for command in ("snapshots", "scrub"):
        done = run(command, "store", status=1)
        assert (done.stdout, done.stderr) == ("", f"error: wrong password for {Path.cwd()}/store\n")


def test_passwords_come_from_a_file_a_command_or_the_environment(monkeypatch):
    password = " pässword "
    Path("unix").write_text(f"{password}\n", "utf-8")
    Path("longer").write_text(f"{password}\na second line\n", "utf-8")
    Path("notepad").write_bytes(codecs.BOM_UTF8 + f"{password}\r\n".encode())
    Path("powershell").write_text(f"{password}\r\n", "utf-16")
    made = run_json("init", "store", "--encrypt", "--password-file", "unix", "--key-cost", "3")
    assert made["encrypted"]
    assert [key.cost for key in open_unlocked(password=password).list_keys()] == [3]
    monkeypatch.setenv("SHARDWELL_PASSWORD", "an option comes first")
    run("snapshots", "store", "--password-file", "powershell")
    run("snapshots", "store", "--password-file", "longer")
    # The password command must leave the standard input to the backup.
    run("backup", "store", "-", "--password-command", "cat - notepad", input="data")
    assert open_unlocked(password=password).cat("latest") == b"data"
    monkeypatch.setenv("SHARDWELL_PASSWORD", password)
    sw.Store.open("store").close()
    monkeypatch.setenv("SHARDWELL_PASSWORD_FILE", "unix")
    assert "only one of" in run("snapshots", "store", status=2).stderr
    monkeypatch.delenv("SHARDWELL_PASSWORD")
    run("snapshots", "store")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 1, "no new password was given"),
        (["--password", PASSWORD], 2, "No such option"),
        (["--password-file", "absent"], 1, "cannot read the password file absent"),
        (["--password-file", os.devnull], 1, "is empty"),
        (["--password-command", "echo some; exit 7"], 1, "failed with status 7"),
    ],
)
def test_init_makes_nothing_without_a_password(options, status, message):
    assert message in run("init", "store", "--encrypt", *options, status=status, **NO_INPUT).stderr
    assert not Path("store").exists()


def at_a_terminal(*arguments, answers):
    """Runs the command at a terminal, typing `answers`. Returns its status and all that it
    showed."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    shown = b""
    with subprocess.Popen([*COMMAND, *arguments], start_new_session=True, **streams) as process:
        os.close(theirs)
        try:
            for answer in answers:
                shown += os.read(ours, 4096)
                while not shown.endswith(b": "):
                    shown += os.read(ours, 4096)
                os.write(ours, answer + b"\n")
            process.wait(TIMEOUT_SECONDS)
            shown += os.read(ours, 4096)
        finally:
            process.kill()
            os.close(ours)
    return process.returncode, shown


def test_a_prompt_asks_twice_for_a_new_password_and_shows_none():
    init = "init", "store", "--encrypt", "--key-cost", "1"
    status, shown = at_a_terminal(*init, answers=[b"swordfish", b"swordfisk"])
    assert status == 1
    assert b"differ" in shown
    assert at_a_terminal(*init, answers=[b"swordfish"] * 2)[0] == 0
    status, shown = at_a_terminal("key", "list", "store", answers=[b"swordfish"])
    assert status == 0
    assert b"swordfish" not in shown


def test_the_key_commands(store, monkeypatch):
    name = store.put(b"data")
    store.flush()
    for variable, value in {"PASSWORD": PASSWORD, "NEW_PASSWORD": "spare", "KEY_COST": "1"}.items():
        monkeypatch.setenv(f"SHARDWELL_{variable}", value)
    run("key", "add", "store", "--label", "in the safe")
    keys = run("key", "list", "store").stdout.splitlines()[1:]
    assert [(line[0], line.endswith("in the safe")) for line in keys] == [("*", False), (" ", True)]
    run("key", "change", "store", "--new-password-command", "echo third")
    assert [opens_with(word) for word in (PASSWORD, "spare", "third")] == [False, True, True]
    monkeypatch.setenv("SHARDWELL_PASSWORD", "third")
    with offline("disk1"):
        done = run("key", "remove", "store", "in the safe", status=3)
    assert "master key" in done.stdout
    assert not opens_with("spare")
    assert open_unlocked(password="third").get(name) == b"data"


def test_bad_requests_change_no_key(store):
    (first,) = store.list_keys()
    twins = [store.add_key(word, label="twin", cost=1) for word in ("one", "two")]
    for call, message in [
        (lambda: store.remove_key(first), "opened with the key"),
        (lambda: store.remove_key("twin"), "any of 2"),
        (lambda: store.remove_key(""), "no key has"),
        (lambda: store.remove_key(twins[0].id[:3]), "no key has"),
        (lambda: store.add_key("", cost=1), "empty"),
        (lambda: store.add_key(1234), "str or bytes"),
        (lambda: store.change_key("word", cost=23), "from 1 to 22"),
        (lambda: store.add_key("word", label="x" * 257, cost=1), "256 bytes"),
    ]:
        with pytest.raises(sw.Error, match=message):
            call()
    assert store.list_keys() == [first, *twins]
    assert store.remove_key(twins[0].id[:6]) == twins[0]


@pytest.mark.parametrize(
    "erase", [lambda: open_locked().scrub(repair=True), lambda: open_unlocked().gc()]
)
def test_a_removed_key_does_not_come_back_with_a_device_that_was_away(store, erase):
    spare = store.add_key("spare", cost=1)
    with offline("disk0"):
        store.remove_key(spare)
    store.backup(sample_tree())
    assert not opens_with("spare")
    assert [len(signed_records(device, b"SWKY")) for device in DEVICES] == [2, 1, 1, 1, 1, 1]
    assert "removed key" in store.warnings()[0]
    erase()
    assert [len(signed_records(device, b"SWKY")) for device in DEVICES] == [1] * 6
    assert open_unlocked().warnings() == []


def test_two_who_remove_each_others_key_do_not_lock_everyone_out(store):
    (first,) = store.list_keys()
    second = store.add_key("second", cost=1)
    with open_unlocked(password="second") as other:
        store.remove_key(second)
        with pytest.raises(sw.Error, match="still works"):
            other.remove_key(first)
    assert opens_with(PASSWORD)


def test_an_old_key_record_that_is_put_back_opens_nothing(store):
    (path,) = signed_records("disk0", b"SWKY")
    old = path.read_bytes()
    store.change_key("new", cost=1)
    plant_record(old, DEVICES)
    assert [opens_with(PASSWORD), opens_with("new")] == [False, True]


def test_a_locked_store_reads_adds_and_deletes_nothing(store):
    snapshot = store.backup(sample_tree())
    name = store.put(b"data")
    store.flush()
    before = contents(*DEVICES)
    with open_locked() as locked:
        assert (locked.encrypted, locked.locked, store.locked) == (True, True, False)
        for call in [
            locked.snapshots,
            locked.gc,
            locked.list_keys,
            lambda: locked.get(name),
            lambda: locked.put(b"more"),
            lambda: locked.release(name),
            lambda: locked.forget(snapshot.id),
            lambda: locked.backup("source"),
            lambda: locked.restore(snapshot.id, "target"),
            lambda: locked.add_key("mine", cost=1),
            lambda: locked.copy_to(store),
            lambda: store.copy_to(locked),
        ]:
            with pytest.raises(sw.PasswordError, match="needs its password"):
                call()
    assert contents(*DEVICES) == before


def test_attach_and_repair_need_no_password_and_say_what_went_unchecked(store):
    store.backup(sample_tree())
    before = contents(*DEVICES)
    remove_tree("store")
    for path in [*shards("disk1", "disk4"), *Path("disk2").glob("label*")]:
        path.unlink()
    assert "encrypted" in run("attach", "store", *DEVICES, **NO_INPUT).stdout
    assert "unchecked" in run("scrub", "store", "--repair", **NO_INPUT).stdout
    # Either of the two devices may get either of an arena's absent shards.
    assert sorted(contents(*DEVICES).values()) == sorted(before.values())
    assert restored(open_unlocked()) == describe("source")


@pytest.mark.parametrize("passwords", [("a", "b", "c"), (None, "b", "c"), ("a", "b", None)])
def test_an_init_that_failed_can_be_run_again(passwords):
    def failing_at(place):
        class Failing(sw.DirectoryDevice):
            def put(self, name, data):
                if self.is_broken and name.startswith("catalog"):
                    raise OSError(errno.EIO, "broken")
                super().put(name, data)

        def opener(location):
            device = Failing(location)
            device.is_broken = location.endswith(place)
            return device

        return opener

    for password, place in zip(passwords, ("disk4", "disk2"), strict=False):
        with pytest.raises(sw.IoError):
            create_encrypted(password=password, open_device=failing_at(place))
    with create_encrypted(password=passwords[2]) as store:
        store.backup(sample_tree())
        assert (store.scrub().damage, store.warnings()) == ([], [])
    with pytest.raises(sw.Error, match="existing store"):
        create_encrypted("other")


def test_a_password_for_a_plain_store_gives_a_warning(monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    assert "NOT encrypted" in run("init", "store", *DEVICES).stderr
    assert "NOT encrypted" in run("attach", "other", *DEVICES).stderr
    assert "not encrypted" in run("key", "add", "store", status=2).stderr
    with pytest.raises(sw.PasswordError, match="not encrypted"):
        open_unlocked()
    assert not sw.Store.open("store", password=pytest.fail).encrypted


def test_copy_takes_a_password_for_each_store(store, monkeypatch):
    store.backup(sample_tree())
    create_encrypted("there", [], "another").close()
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    assert "there" in run("copy", "store", "there", status=1).stderr
    run("copy", "store", "there", "--destination-password-command", "echo another")
    assert restored(open_unlocked("there", "another")) == describe("source")


def test_a_password_is_not_changed_on_too_few_devices(store):
    with offline(*DEVICES[:2]), pytest.raises(sw.Error, match="would lack the new key"):
        store.change_key("new", cost=1)
    assert opens_with(PASSWORD) and not opens_with("new")


def test_no_password_has_two_keys(store):
    with pytest.raises(sw.InvalidArgument, match="has that password already"):
        store.add_key(PASSWORD, cost=1)
    added = store.add_key("new", cost=1)
    assert store.change_key("new", cost=1).id == added.id
    assert [key.id for key in store.list_keys()] == [added.id]
    assert not opens_with(PASSWORD)


def test_a_key_file_cannot_set_a_password():
    sw.UserKey.generate().save("me.key")
    refusal = run("init", "store", "--encrypt", "--password-file", "me.key", status=1).stderr
    assert "me.key has several lines" in refusal
    assert not Path("store").exists()


def test_a_copy_into_the_clear_is_refused(store, monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    sw.Store.create("clear")
    assert "--decrypt" in run("copy", "store", "clear", status=2).stderr


def test_a_changed_key_keeps_its_cost_unless_another_is_given(store):
    assert store.change_key("second", cost=3).cost == 3
    assert store.change_key("third").cost == 3


def test_nothing_is_stored_in_the_clear_by_one_who_gives_a_password():
    plain = sw.Store.create("plain")
    Path("password").write_text(PASSWORD)
    error = run("backup", "plain", "password", "--password-file", "password", status=1).stderr
    assert "NOT encrypted" in error
    assert plain.snapshots() == []
