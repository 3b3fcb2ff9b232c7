"""The interface for shards that are neither in memory nor in files."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from shardwell._arguments import real, unsigned
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

__all__ = ["ShardSource"]


class ShardSource(ABC):
    """Gives `ShardSet.from_sources` the bytes of one shard. Subclass it to read from anywhere.

    Its methods may be called from any thread. If one raises an exception, the range that was asked
    for counts as damaged.
    """

    name: str = ""
    """The shard's name in error messages."""
    read_cost: float = 1
    """The relative cost of reading this shard. It is not read while cheaper ones suffice."""

    @abstractmethod
    def size_bytes(self) -> int:
        """Return the length of the shard."""

    @abstractmethod
    def read(self, offset: int, size_bytes: int) -> ReadableBuffer:
        """Return exactly `size_bytes` bytes, starting at `offset`."""


def _result_or_message(call: Callable[[], object]) -> object:
    try:
        return call()
    except Exception as error:
        return f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()


class Adapter:
    """Calls a `ShardSource` for the engine. Each method returns a str to report a failure."""

    def __init__(self, source: ShardSource) -> None:
        if not isinstance(source, ShardSource):
            raise InvalidArgument(f"a source is a ShardSource or None, not {type(source).__name__}")
        self._source = source
        self.name = str(source.name).encode(errors="backslashreplace")
        self.read_cost = real(source.read_cost, "a read cost")

    def size_bytes(self) -> object:
        return _result_or_message(lambda: unsigned(self._source.size_bytes(), "a shard's size", 63))

    def read(self, offset: int, size_bytes: int) -> object:
        return _result_or_message(lambda: memoryview(self._source.read(offset, size_bytes)))
