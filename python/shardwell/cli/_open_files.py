"""The process's limit on open files."""

import contextlib
import resource


def raise_open_file_limit() -> None:
    """Raise the soft limit to the hard limit, if the system allows it."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
