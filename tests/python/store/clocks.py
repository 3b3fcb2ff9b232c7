"""Runs commands under a clock that is wrong, through libfaketime."""

import functools
import os
import subprocess


@functools.cache
def _library():
    shown = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"])
    return shown.decode().strip()


def clock_at(moment):
    """An environment in which the clock starts at `moment`, a local datetime, and runs on."""
    return {
        **os.environ,
        "LD_PRELOAD": _library(),
        "FAKETIME": f"@{moment:%Y-%m-%d %H:%M:%S}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }
