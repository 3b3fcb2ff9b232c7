"""A file in a snapshot, as a Python file object."""

from __future__ import annotations

import errno
import io
import operator
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from shardwell._arguments import unsigned
from shardwell._core import browser as native
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Buffer


__all__ = ["SnapshotFile", "Stretch"]

_BUFFER_BYTES = 64 << 10


class Stretch(NamedTuple):
    """A range of a file that is either all data or all hole.

    A hole is zeros that are not stored.
    """

    offset: int
    size_bytes: int
    is_hole: bool


class _Unbuffered(io.RawIOBase):
    """The raw stream under a `SnapshotFile`. It adds a position to the native reader."""

    mode = "rb"

    def __init__(self, reader: native.FileReader, name: str) -> None:
        self._reader: native.FileReader | None = reader
        self._position = 0
        self.name = name

    @property
    def reader(self) -> native.FileReader:
        if (reader := self._reader) is None:
            raise InvalidArgument("the file is closed")
        return reader

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer, /) -> int:
        count = self.reader.read_into(self._position, buffer)
        self._position += count
        return count

    def readall(self) -> bytes:
        rest = self.reader.read(self._position, self.reader.size_bytes())
        self._position += len(rest)
        return rest

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        starts = {os.SEEK_CUR: self._position, os.SEEK_END: self.reader.size_bytes()}
        position = unsigned(starts.get(whence, 0) + operator.index(offset), "the position", 63)
        if whence in (os.SEEK_DATA, os.SEEK_HOLE):
            position = self._next(position, hole=whence == os.SEEK_HOLE)
        self._position = position
        return position

    def _next(self, position: int, *, hole: bool) -> int:
        """Find the next hole or data from `position`. As in lseek, the end counts as a hole."""
        end = self.reader.size_bytes()
        if position < end and self.reader.stretch_at(position, 1)[1] != hole:
            position += self.reader.stretch_at(position, end)[0]
            if hole:
                return position
        if position >= end:
            raise OSError(errno.ENXIO, os.strerror(errno.ENXIO))
        return position

    def close(self) -> None:
        self._reader = None
        super().close()


class SnapshotFile(io.BufferedReader):
    """A read-only, seekable binary file in a snapshot. Get one from `Store.open_file`.

    It fetches only the parts that are read, and reads ahead when reads are sequential. It stays
    usable after its store is closed.
    """

    def __init__(self, reader: native.FileReader, name: str) -> None:
        if not isinstance(reader, native.FileReader):
            raise InvalidArgument("get a SnapshotFile from Store.open_file(snapshot, path)")
        self._unbuffered = _Unbuffered(reader, name)
        super().__init__(self._unbuffered, _BUFFER_BYTES)

    @property
    def size_bytes(self) -> int:
        """The length of the file."""
        return self._unbuffered.reader.size_bytes()

    def read_at(self, offset: int, size_bytes: int) -> bytes:
        """Read a range without moving the position.

        Like `os.pread`, threads may call it in parallel.
        """
        return self._unbuffered.reader.read(
            unsigned(offset, "offset", 63), unsigned(size_bytes, "size_bytes", 63)
        )

    def stretches(self, offset: int = 0, size_bytes: int | None = None) -> Iterator[Stretch]:
        """Iterate over the data and the holes of a range, by default the whole file.

        No data is read.
        """
        reader, offset = self._unbuffered.reader, unsigned(offset, "offset", 63)
        end = reader.size_bytes()
        if size_bytes is not None:
            end = min(end, offset + unsigned(size_bytes, "size_bytes", 63))
        while offset < end:
            stretch = Stretch(offset, *reader.stretch_at(offset, end - offset))
            yield stretch
            offset += stretch.size_bytes
