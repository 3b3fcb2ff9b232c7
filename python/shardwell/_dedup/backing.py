"""The interface through which a `ChunkStore` reaches its storage."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

__all__ = ["Backing"]


class Backing(ABC):
    """Storage for a `ChunkStore`: a set of objects, with names such as `name`, `folder/name` and
    `folder/inner/name`.

    Unlike a mapping, it can read a part of an object. Every `Device` is one.

    Methods are called from many threads, and several processes may use the same medium. Each call
    must see the changes that were finished before it began. Raise `shardwell.NotFound` only for an
    object that is certainly absent. Any other exception, `FileNotFoundError` included, counts as a
    failure of the storage.
    """

    is_remote: bool = False
    """Whether each call is a network round trip. Fewer calls are then made, in parallel."""

    @abstractmethod
    def put(self, name: str, data: bytes) -> None:
        """Store or replace an object. Readers see all of it or none; it is durable on return."""

    @abstractmethod
    def get(self, name: str, offset: int, size_bytes: int) -> bytes:
        """Return exactly `size_bytes` bytes from `offset`. Raise if the object is too short."""

    def get_start(self, name: str, most_bytes: int) -> bytes:
        """Return the whole object, or its first `most_bytes` if it is longer."""
        return self.get(name, 0, min(self.size_bytes(name), most_bytes))

    def uncache(self, name: str) -> None:  # noqa: B027
        """Drop any cached copy of an object, or of every object in a folder ("" for the top), so
        that the next read comes from the medium. This is never called on a remote backing."""

    @abstractmethod
    def size_bytes(self, name: str) -> int:
        """Return an object's size. The answer may be as old as the last `list` that named it."""

    @abstractmethod
    def list(self, folder: str) -> Iterable[str]:
        """Return the names in `folder` ("" for the top), without the folder and in any order.

        They include the folders directly inside. An absent folder is empty. Raise `NotFound` if the
        medium itself is absent.
        """

    @abstractmethod
    def remove(self, name: str) -> None:
        """Remove an object. Do nothing if it is absent."""

    def remove_many(self, names: Iterable[str]) -> None:
        """Like `remove` for each name. Override it if the medium can delete many at once."""
        for name in names:
            self.remove(name)

    def sweep(self, folder: str) -> None:  # noqa: B027
        """Remove the temporary files of unfinished puts in `folder`, without harm to a running
        put."""
