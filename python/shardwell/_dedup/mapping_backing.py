"""Lets any mutable mapping serve as a `Backing`."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Iterable, MutableMapping

from shardwell._dedup.backing import Backing
from shardwell._errors import NotFound

_CACHED_VALUES = 2


class MappingBacking(Backing):
    """Keeps each object as one item of a mapping, which one thread uses at a time.

    A mapping gives only whole values, so the last few arenas are cached for the reads of their
    other parts. An arena never changes.
    """

    def __init__(self, mapping: MutableMapping[str, bytes]) -> None:
        self._mapping = mapping
        self._lock = threading.RLock()
        self._cache: dict[str, bytes] = {}

    def _value(self, name: str) -> bytes:
        with self._lock:
            value = self._cache.pop(name, None)
            if value is None:
                try:
                    value = self._mapping[name]
                except KeyError:
                    raise NotFound(f"the mapping has no key {name}") from None
                if not isinstance(value, bytes):
                    value = bytes(memoryview(value))
            if name.startswith("chunks/"):
                self._cache[name] = value
                if len(self._cache) > _CACHED_VALUES:
                    del self._cache[next(iter(self._cache))]
            return value

    def put(self, name: str, data: bytes) -> None:
        with self._lock:
            self._mapping[name] = data

    def get(self, name: str, offset: int, size_bytes: int) -> bytes:
        part = self._value(name)[offset : offset + size_bytes]
        if len(part) != size_bytes:
            raise OSError(errno.ENODATA, os.strerror(errno.ENODATA))
        return part

    def get_start(self, name: str, most_bytes: int) -> bytes:
        return self._value(name)[:most_bytes]

    def uncache(self, name: str) -> None:
        with self._lock:
            self._cache.clear()

    def size_bytes(self, name: str) -> int:
        return len(self._value(name))

    def list(self, folder: str) -> Iterable[str]:
        with self._lock:
            self._cache.clear()
            mapping = self._mapping
            keys = [*(mapping if hasattr(mapping, "__iter__") else mapping.keys())]
        # The dbm modules may have no iterator. They take str keys, and list them as bytes.
        names = (os.fsdecode(key) for key in keys if isinstance(key, str | bytes))
        prefix = folder and f"{folder}/"
        found = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
        return {name.partition("/")[0] for name in found if name.isascii()}

    def remove(self, name: str) -> None:
        with self._lock:
            self._cache.pop(name, None)
            try:
                del self._mapping[name]
            except KeyError:
                return
