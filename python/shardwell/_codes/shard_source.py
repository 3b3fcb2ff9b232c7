"""Shards that are neither in memory nor in files, and how the engine reads one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from shardwell._arguments import real, unsigned
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ShardSource(ABC):
    """The bytes of one shard, wherever they are, for `ShardSet.from_sources`.

    Its methods may be called from any thread. An exception counts as damage to what was asked for.
    """

    name: str = ""
    """What to call it in errors."""
    read_cost: float = 1
    """In any unit. A shard is not read while cheaper ones suffice."""

    @abstractmethod
    def size_bytes(self) -> int:
        """The length of the shard."""

    @abstractmethod
    def read(self, offset: int, size_bytes: int) -> ReadableBuffer:
        """Exactly `size_bytes` from `offset`."""


def _attempt(call: Callable[[], object]) -> object:
    try:
        return call()
    except Exception as error:
        return f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()


class Adapter:
    """Calls a source for the engine. A result that is text says why it failed."""

    def __init__(self, source: ShardSource) -> None:
        if not isinstance(source, ShardSource):
            raise InvalidArgument(f"a source is a ShardSource or None, not {type(source).__name__}")
        self._source = source
        self.name = str(source.name).encode(errors="backslashreplace")
        self.read_cost = real(source.read_cost, "a read cost")

    def size_bytes(self) -> object:
        return _attempt(lambda: unsigned(self._source.size_bytes(), "a shard's size", 63))

    def read(self, offset: int, size_bytes: int) -> object:
        return _attempt(lambda: memoryview(self._source.read(offset, size_bytes)))
