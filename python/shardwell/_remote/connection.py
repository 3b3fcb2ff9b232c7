"""One connection to a server of files, and how objects are made whole there by renaming."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from shardwell._remote.link import Final, Transient
from shardwell._remote.remote_device import HIDDEN_PREFIX

_CLAIM_SUFFIX = ".shardwell-claim"
_CLAIM_ATTEMPTS = 100


class Connection(ABC):
    """One thread uses it at a time. FileNotFoundError says that a path may be absent, and `Final`
    that the server has refused. Paths are the server's."""

    root: str
    """The path of the device's folder."""

    @abstractmethod
    def list(self, path: str) -> dict[str, int | None]:
        """Each name in a folder, with its size if it is a file's."""

    @abstractmethod
    def read(self, path: str, offset: int, size: int) -> bytes:
        """`size` bytes, or fewer if the file ends first."""

    @abstractmethod
    def size(self, path: str) -> int: ...

    @abstractmethod
    def put(self, path: str, data: bytes) -> None:
        """As `Device.put`, in a folder that exists."""

    @abstractmethod
    def create(self, path: str, data: bytes) -> bool:
        """As `Device.create`, in a folder that exists."""

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def has_folder(self, path: str) -> bool: ...

    @abstractmethod
    def make_folders(self, path: str) -> None:
        """With its missing parents. It may exist."""

    def sync_folder(self, path: str) -> None:  # noqa: B027
        """Make its list of names durable, where the protocol has a way to."""

    def check(self) -> None:  # noqa: B027
        """Raise `unfit` for a flaw that writing and reading an object would not show."""

    def close(self) -> None:  # noqa: B027
        """It may be broken."""

    def holds(self, path: str, data: bytes) -> bool:
        try:
            return self.read(path, 0, len(data) + 1) == data
        except FileNotFoundError:
            return False


class RenamingConnection(Connection):
    """A file shows while it is being written, so it gets its name only once it is whole."""

    @abstractmethod
    def upload(self, path: str, data: bytes) -> None:
        """Write a new file, and sync it where the protocol has a way to."""

    @abstractmethod
    def rename(self, old: str, new: str) -> None:
        """In one step. It replaces `new`, if the server can."""

    def replace(self, old: str, new: str) -> None:
        """`rename`, where `new` may exist."""
        self.rename(old, new)

    def link(self, old: str, new: str) -> bool:
        """Whether a hard link was made. None is if `new` is taken, or the server has none."""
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
                if not self.holds(path, data):
                    cause = error.strerror or error
                    raise unfit(f"it does not rename a file over another ({cause})") from error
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
        raise unfit("it does not report a rename that fails")

    @contextlib.contextmanager
    def _temporary(self, folder: str, data: bytes) -> Iterator[str]:
        """A whole file, which is removed if it or its use fails."""
        path = temporary_path(folder)
        try:
            self.upload(path, data)
            if (size := self.size(path)) != len(data):
                raise Final(errno.EIO, f"the server kept {size} of {len(data)} bytes. Is it full?")
            yield path
        except Exception:
            self._discard(path, path + _CLAIM_SUFFIX)
            raise

    def _discard(self, *paths: str) -> None:
        """What cannot be removed now is left to gc."""
        for path in paths:
            with contextlib.suppress(Exception):
                self.remove(path)

    def _rename_by_claim(self, temporary: str, path: str) -> bool:
        """Rename unless `path` is taken, with plain renames alone. These are the steps of
        `rename_by_claim` in os/detail/exclusive_rename.hpp, which says why one writer wins. Here
        only a listing is believed about what is absent."""
        folder, name = posixpath.split(path)
        claim = temporary + _CLAIM_SUFFIX
        own_claim, own_file = posixpath.basename(claim), posixpath.basename(temporary)
        for attempt in range(1, _CLAIM_ATTEMPTS + 1):
            start = time.monotonic()
            with contextlib.suppress(FileNotFoundError):  # The last attempt's claim may stand.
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
                raise Transient(errno.EIO, "a file that was just written is not listed")
            time.sleep((time.monotonic() - start) * random.uniform(0, 2 * attempt))
        raise Transient(errno.EBUSY, "others keep writing to its folder")


def make_missing_folders(connection: Connection, path: str, make: Callable[[str], None]) -> None:
    """`make_folders` for a protocol that makes one folder at a time, through `make`."""
    parent = posixpath.dirname(path)
    if parent != path and not connection.has_folder(path):
        make_missing_folders(connection, parent, make)
        make(path)


def temporary_path(folder: str) -> str:
    return posixpath.join(folder, HIDDEN_PREFIX + os.urandom(8).hex())


def unfit(cause: str) -> Final:
    return Final(
        errno.ENOTSUP,
        f"this server cannot keep a store safe: {cause}. Mount it and use the folder as the device,"
        " or reach it by another protocol",
    )
