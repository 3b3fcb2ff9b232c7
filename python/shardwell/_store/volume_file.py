"""A file in a volume, as a Python file object."""

from __future__ import annotations

import io
import operator
import os
import threading
from typing import TYPE_CHECKING

from shardwell._arguments import unsigned
from shardwell._core import volume as native
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Buffer


__all__ = ["VolumeFile"]


class VolumeFile(io.RawIOBase):
    """A seekable binary file in a volume, which stays open across renames. See `Volume.open`.

    Reads and writes are never short. `flush` and `close` commit the buffered writes as one version,
    which is then durable. If they raise `Conflict`, none of those writes was committed.
    """

    def __init__(self, file: native.VolumeFile, name: str, mode: str) -> None:
        self._file: native.VolumeFile | None = None
        if not isinstance(file, native.VolumeFile):
            raise InvalidArgument("get a VolumeFile from Volume.open(path)")
        self._file, self.name, self.mode = file, name, mode
        self._locks: dict[int, threading.RLock] = {}
        self._position = file.size_bytes() if "a" in mode else 0
        self._version = file.version()

    @property
    def _lock(self) -> threading.RLock:
        """This process's lock. A forked child needs its own, as the parent's may have been held."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    @property
    def version(self) -> int:
        """The version of the volume that this file last read or made."""
        return self._file.version() if self._file else self._version

    def _opened(self, *, to: str = "") -> native.VolumeFile:
        if self._file is None:
            raise InvalidArgument("the file is closed")
        if to and not (self.readable() if to == "read" else self.writable()):
            raise io.UnsupportedOperation(f"a file of mode {self.mode!r} is not open to {to}")
        return self._file

    def readable(self) -> bool:
        """Whether the mode allows reading."""
        return "r" in self.mode or "+" in self.mode

    def writable(self) -> bool:
        """Whether the mode allows writing."""
        return "r" not in self.mode or "+" in self.mode

    def seekable(self) -> bool:
        """Always true."""
        return True

    def readinto(self, buffer: Buffer, /) -> int:
        """Fill `buffer` from the current position, and return the number of bytes read."""
        with self._lock:
            count = self._opened(to="read").read_into(self._position, buffer)
            self._position += count
            return count

    def readall(self) -> bytes:
        """Read from the current position to the end of the file."""
        with self._lock:
            return self.read(max(self._opened().size_bytes() - self._position, 0)) or b""

    def peek(self, size: int = 0, /) -> bytes:
        """Return some of the next bytes without moving the position.

        `readline` is slow without this.
        """
        with self._lock:
            buffer = bytearray(1024)
            return bytes(buffer[: self._opened(to="read").read_into(self._position, buffer)])

    def write(self, data: Buffer, /) -> int:
        """Write all of `data`, and return its length.

        In append mode it goes at the end of the file.
        """
        with self._lock:
            file, appends = self._opened(to="write"), "a" in self.mode
            count = file.write(None if appends else self._position, data)
            self._position = file.size_bytes() if appends else self._position + count
            return count

    def truncate(self, size: int | None = None, /) -> int:
        """Set the file's length, by default to the current position, and return it."""
        with self._lock:
            size = self._position if size is None else unsigned(size, "the size", 63)
            self._opened(to="write").truncate(size)
            return size

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """Move the position as `io.IOBase.seek` does, and return it."""
        with self._lock:
            file = self._opened()
            if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
                raise InvalidArgument(f"whence must be 0, 1 or 2, not {whence!r}")
            start = file.size_bytes() if whence == os.SEEK_END else whence * self._position
            self._position = unsigned(start + operator.index(offset), "the position", 63)
            return self._position

    def flush(self) -> None:
        """Commit the buffered writes as one version."""
        with self._lock:
            self._version = self._opened().flush()

    def __del__(self) -> None:
        self.close()  # The base class's __del__ would hide an error from the flush.

    def close(self) -> None:
        """Flush and close the file. It is closed even if the flush fails."""
        if self._file is not None:
            try:
                super().close()
            finally:
                self._file = None
