"""The base of the classes that make up `Store`. It owns the handle of the native store."""

from __future__ import annotations

import atexit
from typing import TYPE_CHECKING

from shardwell._core import store as native
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Self


# atexit runs this before the extension's own handler, which forbids calls to Python devices.
atexit.register(native.flush_at_exit)


class OpenStore:
    """Holds a native store until it is closed. After that, using it raises `InvalidArgument`."""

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
        """Flush pending puts, and release the store's memory and files.

        Closing again does nothing.
        """
        opened, self._opened = self._opened, None
        if opened is not None:
            opened.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
