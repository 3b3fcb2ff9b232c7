"""Content-addressed storage of byte strings."""

from __future__ import annotations

import contextlib
import functools
import importlib
import threading
from typing import TYPE_CHECKING

from shardwell._arguments import ProgressCallback, as_bytes
from shardwell._core import store as native
from shardwell._store.open_store import OpenStore

if TYPE_CHECKING:
    from typing_extensions import Buffer


@functools.cache
def flush_before_threads_end() -> None:
    """Arrange, once, for pending puts to be flushed when the main thread ends.

    `atexit` is not enough. It runs after `concurrent.futures` has stopped accepting work, which an
    S3 client needs, and a `multiprocessing` child skips it. So this uses the same hook as
    `concurrent.futures`. That module is imported first, because the hooks run in reverse order.
    """
    with contextlib.suppress(RuntimeError):  # The main thread has ended already.
        importlib.import_module("concurrent.futures.thread")
        threading._register_atexit(native.flush_puts)  # type: ignore[attr-defined]


class Puts(OpenStore):
    """The methods of `Store` that keep byte strings under their SHA-256."""

    def put(self, data: Buffer, *, progress: ProgressCallback | None = None) -> str:
        """Store `data` and return its name, which is its SHA-256 in hexadecimal.

        The data is durable after `flush` or `close`. It is kept until `release` has been called
        once for each put of it. Like a file, a store is also flushed when it is garbage-collected
        or the program exits; a failure is then printed on standard error.
        """
        flush_before_threads_end()
        return self._native.put(data, progress)

    def flush(self) -> None:
        """Make every put so far durable."""
        self._native.flush()

    def get(self, name: str, *, progress: ProgressCallback | None = None) -> bytes:
        """Return the data for which `put` returned `name`. Raises `NotFound` if there is none."""
        return self._native.get(as_bytes(name, "the name"), progress)

    def release(self, name: str) -> None:
        """Undo one put of the named data. After the last one is undone, `gc` may free the data."""
        self._native.release(as_bytes(name, "the name"))
