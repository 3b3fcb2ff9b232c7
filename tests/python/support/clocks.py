"""Runs commands under a clock that is wrong, through libfaketime.

The library is preloaded directly. The `faketime` command refuses to start if an earlier process
with its id has left a semaphore behind, whereas the library then does without one.
"""

import os
from pathlib import Path


def wrong_clock(setting):
    """The variables that change the date, but not the times of files.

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
    """An environment in which the clock starts at `moment`, a local datetime, and runs on."""
    return os.environ | wrong_clock(f"@{moment:%Y-%m-%d %H:%M:%S}")
