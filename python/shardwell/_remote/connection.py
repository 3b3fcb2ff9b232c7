"""The interface of one connection to a file server, and atomic writes by way of renames."""

import contextlib
import errno
import os
import posixpath
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from shardwell._remote.remote_device import HIDDEN_PREFIX
from shardwell._remote.request_runner import PermanentError, TransientError

_CLAIM_SUFFIX = ".shardwell-claim"
_CLAIM_ATTEMPTS = 100


class Connection(ABC):
    """One connection to a file server, used by one thread at a time. Paths are the server's own.

    Methods raise FileNotFoundError if a path may be absent, and `PermanentError` if the server has
    refused the request.
    """

    root: str
    """The path of the device's folder."""

    @abstractmethod
    def list(self, path: str) -> dict[str, int | None]:
        """Map each name in a folder to its size, or to None if it is not a regular file."""

    @abstractmethod
    def read(self, path: str, offset: int, size: int) -> bytes:
        """Return `size` bytes, or fewer if the file ends first."""

    @abstractmethod
    def size(self, path: str) -> int: ...

    @abstractmethod
    def put(self, path: str, data: bytes) -> None:
        """Do what `Device.put` does. The file's folder exists."""

    @abstractmethod
    def create(self, path: str, data: bytes) -> bool:
        """Do what `Device.create` does. The file's folder exists."""

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def has_folder(self, path: str) -> bool: ...

    @abstractmethod
    def make_folders(self, path: str) -> None:
        """Create a folder and its missing parents. Do nothing if it exists."""

    def remove_if_empty(self, path: str) -> bool:
        """Remove a folder, and say whether it did. Override this only if the protocol is sure to
        refuse a folder that has files."""
        return False

    def sync_folder(self, path: str) -> None:  # noqa: B027
        """Make a folder's entries durable, if the protocol can."""

    def check(self) -> None:  # noqa: B027
        """Raise `unsafe_server` for a flaw that writing and reading an object would not show."""

    def close(self) -> None:  # noqa: B027
        """Close the connection, which may be broken already."""

    def has_content(self, path: str, data: bytes) -> bool:
        """Whether the file exists and contains exactly `data`."""
        try:
            return self.read(path, 0, len(data) + 1) == data
        except FileNotFoundError:
            return False


class RenamingConnection(Connection):
    """A connection to a server on which a file is visible while it is being written.

    `put` and `create` upload under a temporary name, and give the file its name once it is whole.
    """

    @abstractmethod
    def upload(self, path: str, data: bytes) -> None:
        """Write a new file, and sync it if the protocol can."""

    @abstractmethod
    def rename(self, old: str, new: str) -> None:
        """Rename a file atomically, replacing `new` if the server can."""

    def replace(self, old: str, new: str) -> None:
        """Rename a file when `new` may exist."""
        self.rename(old, new)

    def link(self, old: str, new: str) -> bool:
        """Make a hard link. Return False if `new` exists or the server has no hard links."""
        return False

    def put(self, path: str, data: bytes) -> None:
        folder, name = posixpath.split(path)
        with self._temporary(folder, data) as temporary:
            try:
                self.replace(temporary, path)
            except (ConnectionError, TimeoutError):
                raise
            except OSError as error:
                if not {posixpath.basename(temporary), name} <= self.list(folder).keys():
                    raise
                if not self.has_content(path, data):
                    cause = error.strerror or error
                    raise unsafe_server(
                        f"it does not rename a file over another ({cause})"
                    ) from error
                self._discard(temporary)
        self.sync_folder(folder)

    def create(self, path: str, data: bytes) -> bool:
        folder = posixpath.dirname(path)
        with self._temporary(folder, data) as temporary:
            if self.link(temporary, path):
                self._discard(temporary)
            elif not self._rename_by_claim(temporary, path):
                self._discard(temporary + _CLAIM_SUFFIX, temporary)
                return False
        self.sync_folder(folder)
        return True

    def check(self) -> None:
        try:
            self.rename(temporary_path(self.root), temporary_path(self.root))
        except FileNotFoundError:
            return
        raise unsafe_server("it does not report a rename that fails")

    @contextlib.contextmanager
    def _temporary(self, folder: str, data: bytes) -> Iterator[str]:
        """Upload `data` to a temporary file and yield its path. Remove the file on failure."""
        path = temporary_path(folder)
        try:
            self.upload(path, data)
            if (size := self.size(path)) != len(data):
                raise PermanentError(
                    errno.EIO, f"the server kept {size} of {len(data)} bytes. Is it full?"
                )
            yield path
        except Exception:
            self._discard(path, path + _CLAIM_SUFFIX)
            raise

    def _discard(self, *paths: str) -> None:
        """Remove files and ignore failures, since gc sweeps up what remains."""
        for path in paths:
            with contextlib.suppress(Exception):
                self.remove(path)

    def _rename_by_claim(self, temporary: str, path: str) -> bool:
        """Rename `temporary` to `path` with plain renames alone. Return False if `path` exists.

        This follows `rename_by_claim` in os/detail/exclusive_rename.hpp, which explains why only
        one writer wins. It takes a file for absent only if a listing lacks it, because servers
        report "no such file" for other failures too.
        """
        folder, name = posixpath.split(path)
        claim = temporary + _CLAIM_SUFFIX
        own_claim, own_file = posixpath.basename(claim), posixpath.basename(temporary)
        for attempt in range(1, _CLAIM_ATTEMPTS + 1):
            start = time.monotonic()
            with contextlib.suppress(FileNotFoundError):  # The file may still be a claim.
                self.rename(temporary, claim)
            names = self.list(folder)
            if name in names:
                return False
            if own_claim in names:
                rivals = {other for other in names if other.endswith(_CLAIM_SUFFIX)} - {own_claim}
                for rival in (posixpath.join(folder, other) for other in rivals):
                    with contextlib.suppress(FileNotFoundError):
                        self.rename(rival, rival.removesuffix(_CLAIM_SUFFIX))
                names = self.list(folder)
                if name in names:
                    return False
                if rivals.isdisjoint(names):
                    with contextlib.suppress(FileNotFoundError):
                        self.rename(claim, path)
                        return True
            elif own_file not in names:
                raise TransientError(errno.EIO, "a file that was just written is not listed")
            time.sleep((time.monotonic() - start) * random.uniform(0, 2 * attempt))
        raise TransientError(errno.EBUSY, "others keep writing to its folder")


def make_missing_folders(connection: Connection, path: str, make: Callable[[str], None]) -> None:
    """Implement `make_folders` with `make`, which creates one folder at a time."""
    parent = posixpath.dirname(path)
    if parent != path and not connection.has_folder(path):
        make_missing_folders(connection, parent, make)
        make(path)


def temporary_path(folder: str) -> str:
    return posixpath.join(folder, HIDDEN_PREFIX + os.urandom(8).hex())


def unsafe_server(cause: str) -> PermanentError:
    """The error for a server that lacks a guarantee on which a store relies."""
    return PermanentError(
        errno.ENOTSUP,
        f"this server cannot keep a store safe: {cause}. Mount it and use the folder as the device,"
        " or reach it by another protocol",
    )
