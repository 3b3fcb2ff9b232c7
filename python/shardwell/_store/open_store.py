"""What every group of `Store`'s methods builds on."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import threading
from typing import TYPE_CHECKING

from shardwell._core import store as native
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Self

# This runs before the extension's own handler, after which no device in Python can be called.
atexit.register(native.flush_at_exit)


@functools.cache
def flush_before_threads_end() -> None:
    """Have puts flushed when the main thread ends, as `atexit` is too late or never comes.

    By then `concurrent.futures` takes no more work, such as the look-ups of an S3 client, and a
    child of `multiprocessing` skips it. This is the hook that `concurrent.futures` itself uses, and
    the last to be registered runs first.
    """
    with contextlib.suppress(RuntimeError):  # The main thread has ended already.
        importlib.import_module("concurrent.futures.thread")
        threading._register_atexit(native.flush_puts)  # type: ignore[attr-defined]


class OpenStore:
    """The life of a native store."""

    def __init__(self, opened: native.Store) -> None:
        if not isinstance(opened, native.Store):
            raise InvalidArgument("get a Store from Store.create(path) or Store.open(path)")
        self._opened: native.Store | None = opened

    @property
    def _native(self) -> native.Store:
        if self._opened is None:
            raise InvalidArgument("the store is closed")
        return self._opened

    def close(self) -> None:
        """Flush, and let go of the store's memory and files. Closing again does nothing."""
        opened, self._opened = self._opened, None
        if opened is not None:
            opened.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
