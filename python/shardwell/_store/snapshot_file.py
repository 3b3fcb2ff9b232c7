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
from shardwell._store import options as to
from shardwell._store.open_store import OpenStore
from shardwell._store.options import Path, SnapshotRef
from shardwell._store.results import Entry, build

if TYPE_CHECKING:
    from typing_extensions import Buffer

__all__ = ["SnapshotFile", "Stretch"]

_BUFFER_BYTES = 64 << 10


class Stretch(NamedTuple):
    """A range of a file that is all data, or all hole: zeros that are not stored."""

    offset: int
    size_bytes: int
    is_hole: bool


class _Unbuffered(io.RawIOBase):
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
        """As for lseek, the end of the file counts as a hole."""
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
    """A read-only, seekable binary file. Get one from `Store.open_file`.

    It fetches only what is read, and reads ahead when reads follow one another. It stays usable
    after its store is closed.
    """

    def __init__(self, reader: native.FileReader, name: str) -> None:
        if not isinstance(reader, native.FileReader):
            raise InvalidArgument("get a SnapshotFile from Store.open_file(snapshot, path)")
        self._unbuffered = _Unbuffered(reader, name)
        super().__init__(self._unbuffered, _BUFFER_BYTES)

    @property
    def size_bytes(self) -> int:
        return self._unbuffered.reader.size_bytes()

    def read_at(self, offset: int, size_bytes: int) -> bytes:
        """Like `os.pread`: it leaves the position alone, and threads may call it in parallel."""
        return self._unbuffered.reader.read(
            unsigned(offset, "offset", 63), unsigned(size_bytes, "size_bytes", 63)
        )

    def stretches(self, offset: int = 0, size_bytes: int | None = None) -> Iterator[Stretch]:
        """The data and the holes of a range, by default of all the file. No data is read."""
        reader, offset = self._unbuffered.reader, unsigned(offset, "offset", 63)
        end = reader.size_bytes()
        if size_bytes is not None:
            end = min(end, offset + unsigned(size_bytes, "size_bytes", 63))
        while offset < end:
            stretch = Stretch(offset, *reader.stretch_at(offset, end - offset))
            yield stretch
            offset += stretch.size_bytes


class RandomAccess(OpenStore):
    """The methods of `Store` that go straight to one file."""

    def entry(self, snapshot: SnapshotRef, path: Path = "") -> Entry:
        """The entry at `path`. Links are not followed."""
        where = to.reference(snapshot), to.text(path, "the path")
        return build(Entry, native.Browser(self._native).entry(*where))

    def open_file(
        self, snapshot: SnapshotRef, path: Path = "", *, cache_bytes: int = 32 << 20
    ) -> SnapshotFile:
        """A regular file, open for reading. A snapshot of one file needs no `path`.

        `cache_bytes` bounds what is read ahead.
        """
        where = to.reference(snapshot), to.text(path, "the path")
        browser = native.Browser(self._native, unsigned(cache_bytes, "cache_bytes", 63))
        return SnapshotFile(browser.open(*where), os.fsdecode(path))
