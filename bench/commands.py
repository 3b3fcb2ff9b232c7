"""Runs a command and measures its time and memory. Also makes scratch folders."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
MEMORY = Path("/dev/shm")
SHARDWELL = (sys.executable, "-m", "shardwell")

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Resident memory. Linux starts a child's count at its parent's peak, so callers stay small."""
    start: float
    """When the command started, by `time.monotonic`, a clock that all processes share."""


def run(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Cost:
    """Runs `command` and returns its cost. If it fails, exits with the command's output."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start = time.monotonic()
        with subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as child:
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.monotonic() - start
        if status != 0:
            output.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{output.read(4096)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, start)


def remove(path: Path) -> None:
    """Unlike shutil.rmtree, this does not hold a folder's names in this process's memory."""
    run(["rm", "-rf", path])


@contextlib.contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="shardwell-bench-", dir=parent))
    try:
        yield folder
    finally:
        remove(folder)


def in_memory() -> contextlib.AbstractContextManager[Path]:
    return scratch(MEMORY)


def require_same(original: Path, restored: Path) -> None:
    run(["diff", "--recursive", "--brief", original, restored])
