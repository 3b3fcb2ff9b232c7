"""What the store's tests share: running the command, making and comparing trees, doing damage."""

import contextlib
import hashlib
import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import shardwell as sw

MB = 1_000_000
COMMAND = [sys.executable, "-m", "shardwell"]
DEVICES = [f"disk{number}" for number in range(6)]
PATIENCE_SECONDS = 120
EXTRA_OPTIONS = {}  # For `run` to give to each use of some command.

IS_ROOT = os.geteuid() == 0
ORDINARY_ID = 54321

# The interpreter and the package may be where only root can read, so everything is imported first.
_WITHOUT_PRIVILEGES = f"""
import importlib, json, os, pkgutil, shutil, tempfile
from shardwell import *
from shardwell import cli
for module in pkgutil.iter_modules(cli.__path__):
    importlib.import_module("shardwell.cli." + module.name)
os.setgroups([])
os.setgid({ORDINARY_ID})
os.setuid({ORDINARY_ID})
cli.main()
"""


def run(*arguments, status=0, ordinary=False, **options):
    """Run the command, as an ordinary user if asked, and require its exit status."""
    command = [sys.executable, "-c", _WITHOUT_PRIVILEGES] if ordinary and IS_ROOT else COMMAND
    done = subprocess.run(
        [
            *command,
            *arguments[:1],
            *EXTRA_OPTIONS.get(next(iter(arguments), None), []),
            *arguments[1:],
        ],
        **{"capture_output": True, "text": True, "timeout": PATIENCE_SECONDS, **options},
    )
    assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
    assert "Traceback" not in str(done.stderr), done.stderr
    return done


def run_json(command, *arguments, **options):
    return json.loads(run(command, "--json", *arguments, **options).stdout)


@contextlib.contextmanager
def started(*arguments, **options):
    """The command, running. It is killed if it outlives the block."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, *arguments],
        # A background job of a shell ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        **{**pipes, **options},
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def stop_when(process, condition, *, may_end=False):
    """Let a process run in short steps, and leave it suspended once `condition` holds."""

    def has_stopped():
        process.send_signal(signal.SIGSTOP)
        changes = os.WSTOPPED | os.WEXITED | os.WNOWAIT
        return (
            process.returncode is None
            and os.waitid(os.P_PID, process.pid, changes).si_code == os.CLD_STOPPED
        )

    deadline = time.monotonic() + PATIENCE_SECONDS
    while has_stopped():
        if condition():
            return
        assert time.monotonic() < deadline, "it never happened"
        process.send_signal(signal.SIGCONT)
        time.sleep(0.0003)
    assert may_end, "it ended first"


def resume(process):
    """Let a suspended process run to its end, and return its output and messages."""
    process.send_signal(signal.SIGCONT)
    return process.communicate(timeout=PATIENCE_SECONDS)


def bytes_read_by(pid):
    """As the kernel counts them."""
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def hand_over(folder="."):
    """Give a tree to the user whom `run(ordinary=True)` runs as."""
    if IS_ROOT:
        subprocess.run(["chown", "-hR", f"{ORDINARY_ID}:{ORDINARY_ID}", folder], check=True)


def noise(size_bytes, seed=0):
    """Bytes that neither compress nor repeat."""
    return random.Random(seed).randbytes(size_bytes)


def write_tree(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return Path(folder)


def sample_tree(folder="source", seed=0):
    """Enough for every shard of an arena to have several blocks."""
    files = {
        "empty": b"",
        "notes.txt": b"a line of text\n" * 3000,
        "photos/one.raw": noise(900_000, seed),
        "photos/2025/two.raw": noise(300_000, seed + 1000),
    }
    top = write_tree(folder, files)
    (top / "link").symlink_to("notes.txt")
    (top / "nothing here").mkdir()
    (top / "notes.txt").chmod(0o640)
    return top


def settle():
    """Wait out the tick of the file system's clock, in which a file is too new to be trusted."""
    time.sleep(0.05)


def describe(top):
    """The type, mode, time and content of everything in a tree, by its path."""

    def facts(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else None
        if stat.S_ISREG(status.st_mode):
            content = hashlib.sha256(path.read_bytes()).hexdigest()
        return stat.filemode(status.st_mode), status.st_mtime_ns, content

    top = Path(top)
    return {str(path.relative_to(top)): facts(path) for path in [top, *top.rglob("*")]}


def remove(folder):
    subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)
    shutil.rmtree(folder)


def restored(store, snapshot="latest"):
    """The description of what a snapshot restores to."""
    target = Path(f"restored-{os.urandom(4).hex()}")
    store.restore(snapshot, target)
    found = describe(target)
    remove(target)
    return found


def listed(store, snapshot="latest"):
    return [entry.path for entry in store.ls(snapshot, recursive=True)]


def reopened(path="store"):
    """The store as a new process finds it."""
    return sw.Store.open(path)


def shards(*devices):
    """The shard files on some devices, by default all, oldest first."""
    found = (path for device in devices or DEVICES for path in Path(device).glob("arenas/[!.]*"))
    return sorted(found, key=lambda path: path.name)


def used_bytes():
    """The size of every file on the devices."""
    paths = (path for device in DEVICES for path in Path(device).rglob("*"))
    return sum(path.stat().st_size for path in paths if path.is_file())


def contents(*folders):
    paths = (path for folder in folders for path in Path(folder).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def rot(path, at=None):
    """Flip one bit, by default in the middle."""
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2 if at is None else at] ^= 0x10
    path.write_bytes(damaged)


@contextlib.contextmanager
def away(*devices):
    """Take devices away for the length of a block."""
    for device in devices:
        os.rename(device, f"{device}.away")
    try:
        yield
    finally:
        for device in devices:
            os.rename(f"{device}.away", device)
