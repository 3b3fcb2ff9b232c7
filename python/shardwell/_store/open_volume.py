"""The base of `Volume`: the engine's handle, and the arguments that most methods take."""

from datetime import datetime
from typing import TypeAlias

from shardwell._arguments import Path, as_bytes, unsigned
from shardwell._core import volume as native
from shardwell._store.options import seconds_and_nanoseconds

When: TypeAlias = int | datetime | None

NEWEST = 2**64 - 1


def native_path(path: Path) -> bytes:
    return as_bytes(path, "the path")


class OpenVolume:
    """What the classes that make up `Volume` have in common."""

    _native: native.Volume

    def _at(self, at: When) -> int:
        if isinstance(at, datetime):
            return self._native.version_at(seconds_and_nanoseconds(at))
        return NEWEST if at is None else unsigned(at, "a version, if it is no datetime,", 63)
