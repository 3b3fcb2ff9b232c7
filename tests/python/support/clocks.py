"""Runs commands under a clock that is wrong, through libfaketime.

The library is preloaded directly. The `faketime` command refuses to start if an earlier process
with its id has left a semaphore behind, whereas the library then does without one.
"""

import os
from pathlib import Path

from support.commands import run


def wrong_clock(setting):
    """Returns environment variables that change the date, but not the timestamps of files.

    `setting` is in libfaketime's syntax: an offset such as "+40d", or a time that stands still.
    """
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME": setting,
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }


def clock_at(moment):
    """Returns an environment in which the clock starts at `moment`, a local datetime."""
    return os.environ | wrong_clock(f"@{moment:%Y-%m-%d %H:%M:%S}")


def run_days_later(days, *arguments, status=0):
    """Runs the command with the clock moved by `days`, and returns its standard error."""
    return run(*arguments, status=status, env=os.environ | wrong_clock(f"{days:+}d")).stderr
