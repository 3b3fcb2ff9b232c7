"""Runs the `shardwell` command in child processes, and controls and observes those processes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "shardwell"]
TIMEOUT_SECONDS = 120
EXTRA_OPTIONS = {}  # Maps a command to options that `run` adds to it.

IS_ROOT = os.geteuid() == 0
ORDINARY_ID = 54321

# The interpreter and the package may be where only root can read, so everything is imported first.
_WITHOUT_PRIVILEGES = f"""
import importlib, json, os, pkgutil, shutil, tempfile
from shardwell import *
from shardwell import cli
for module in pkgutil.walk_packages(cli.__path__, "shardwell.cli."):
    importlib.import_module(module.name)
os.setgroups([])
os.setgid({ORDINARY_ID})
os.setuid({ORDINARY_ID})
cli.main()
"""


def run(*arguments, status=0, ordinary=False, **options):
    """Runs the command, asserts its exit status and that it printed no traceback, and returns it.

    With `ordinary`, a test that runs as root drops to the user ORDINARY_ID. Other options go to
    `subprocess.run`.
    """
    command = [sys.executable, "-c", _WITHOUT_PRIVILEGES] if ordinary and IS_ROOT else COMMAND
    name, *rest = (str(word) if isinstance(word, int | float) else word for word in arguments)
    done = subprocess.run(
        [*command, name, *EXTRA_OPTIONS.get(name, []), *rest],
        **{"capture_output": True, "text": True, "timeout": TIMEOUT_SECONDS, **options},
    )
    assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
    assert "Traceback" not in str(done.stderr), done.stderr
    return done


def run_json(*arguments, **options):
    """Runs the command with --json, and returns the parsed output. NaN and Infinity fail."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json", **options).stdout, parse_constant=refuse)


@contextlib.contextmanager
def started(*arguments, **options):
    """Starts the command and yields its process, which is killed when the block ends."""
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
    """Polls until `condition()` is true, and fails after TIMEOUT_SECONDS."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def stop_when(process, condition, *, may_end=False):
    """Lets a process run in short steps, and leaves it suspended once `condition()` is true.

    Fails if the process ends first, unless `may_end` is set.
    """

    def has_stopped():
        process.send_signal(signal.SIGSTOP)
        changes = os.WSTOPPED | os.WEXITED | os.WNOWAIT
        return (
            process.returncode is None
            and os.waitid(os.P_PID, process.pid, changes).si_code == os.CLD_STOPPED
        )

    deadline = time.monotonic() + TIMEOUT_SECONDS
    while has_stopped():
        if condition():
            return
        assert time.monotonic() < deadline, "it never happened"
        process.send_signal(signal.SIGCONT)
        time.sleep(0.0003)
    assert may_end, "it ended first"


def resume(process):
    """Lets a suspended process finish, and returns its standard output and standard error."""
    process.send_signal(signal.SIGCONT)
    return process.communicate(timeout=TIMEOUT_SECONDS)


def bytes_read_by(pid):
    """Returns how many bytes a process has read so far, including those from the page cache."""
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def bytes_read_from_disk():
    """Returns how many bytes this process has caused to be read from block devices."""
    fields = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(fields["read_bytes"])


def chown_to_ordinary_user(folder="."):
    """Gives a tree to the user that `run(ordinary=True)` runs as. Does nothing unless root."""
    if IS_ROOT:
        subprocess.run(["chown", "-hR", f"{ORDINARY_ID}:{ORDINARY_ID}", folder], check=True)
