"""Each command that writes, as a real process: killed, or on disks that fill up."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import COMMAND, TIMEOUT_SECONDS, run, started, stop_when
from support.files import MB, describe, flip_bit, noise, write_tree
from support.stores import reopened, restored, shards

pytestmark = pytest.mark.full

# The last disk is a spare, which only the replace command uses.
DISKS = [f"disk{number}" for number in range(7)]
COMMANDS = {
    "init": ["init", "store", *DISKS[:6]],
    "backup": ["backup", "store", "more", "--threads=1"],
    "forget": ["forget", "store", "old", "--threads=1"],
    "gc": ["gc", "store", "--max-unused=0", "--grace=0", "--threads=1"],
    "repair": ["scrub", "store", "--repair", "--threads=1"],
    "replace": ["device", "replace", "store", "disk0", "disk6", "--threads=1"],
    "recode": ["recode", "store", "--code=rs:3+3", "--threads=1"],
}
ALREADY_DONE = {"init": "is a store already", "forget": "no snapshot has the name"}


def leave_work_for(command):
    """Prepares a store in which `command` has work to do. Returns the snapshots that must
    survive."""
    if command == "init":
        return {}
    store = sw.Store.create("store", DISKS[:6])
    write_tree("more", {"file": noise(MB, 1)})
    store.backup(write_tree("source", {"kept": noise(MB, 2), "old": noise(MB, 3)}), name="old")
    os.unlink("source/old")
    store.backup("source")
    if command == "gc":
        store.forget("old")
    if command == "repair":
        for path in shards("disk1"):
            flip_bit(path)
        for path in shards("disk2"):
            path.unlink()
    if command == "replace":
        subprocess.run("rm -r disk0/*", shell=True, check=True)
    return {"source": describe("source")}


def attempt(command):
    done = subprocess.run(
        [*COMMAND, *COMMANDS[command]], capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert "Traceback" not in done.stderr
    return done


def assert_recovers(command, expected):
    for name, tree in expected.items():
        assert restored(reopened(), name) == tree
    again = attempt(command)
    assert again.returncode == 0 or ALREADY_DONE.get(command, "\0") in again.stderr, again.stderr

    store = reopened()
    names = {snapshot.name for snapshot in store.snapshots()}
    assert ("old" in names) == (command not in ("init", "forget", "gc"))
    assert store.status().code == ("rs:3+3" if command == "recode" else "rs:4+2")
    run("scrub", "store")
    if command == "backup":
        expected |= {"more": describe("more")}
    for disk in DISKS[3:6] if command == "recode" else DISKS[3:5]:
        for folder in Path(disk).iterdir():
            shutil.rmtree(folder) if folder.is_dir() else folder.unlink()
    for name, tree in expected.items():
        assert restored(reopened(), name) == tree


def files_on_disks():
    return {(path, path.lstat().st_ino) for disk in DISKS for path in Path(disk).rglob("*")}


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        *((command, 3) for command in COMMANDS),
        *((command, 11) for command in COMMANDS if command != "forget"),
        *((command, 30) for command in ("gc", "replace", "recode")),
        ("recode", 50),
    ],
)
def test_after_kill_9_nothing_is_lost_and_the_same_command_finishes(command, changes):
    expected = leave_work_for(command)
    before = files_on_disks()
    with started(*COMMANDS[command]) as process:
        stop_when(process, lambda: len(files_on_disks() ^ before) >= changes, may_end=True)
    assert_recovers(command, expected)


@pytest.mark.parametrize("free_bytes", [0, 20_000])
@pytest.mark.parametrize("command", COMMANDS)
def test_on_full_disks_nothing_is_lost_and_the_same_command_finishes(
    mount_tmpfs, command, free_bytes
):
    mount_tmpfs("all", "32m")
    for disk in DISKS:
        os.mkdir(f"all/{disk}")
        os.symlink(f"all/{disk}", disk)
    expected = leave_work_for(command)
    with open("all/ballast", "wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage("all").free - free_bytes)

    done = attempt(command)

    assert done.returncode in (1, 3)
    assert any(text in done.stdout + done.stderr for text in ("No space left", "is full"))
    os.unlink("all/ballast")
    assert_recovers(command, expected)
