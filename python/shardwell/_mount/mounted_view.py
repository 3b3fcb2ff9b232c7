"""The FUSE operations of `shardwell mount`, which show a View."""

import collections
import contextlib
import errno
import hashlib
import itertools
import os
import stat
from collections.abc import Callable, Iterator
from typing import TypeAlias

from shardwell import Entry, Error, SnapshotFile
from shardwell._mount.view import Node, View, os_error
from shardwell._store.results import EntryType

# The file at a path never changes, so the kernel may cache its content across opens.
MOUNT_OPTIONS = {"ro": True, "use_ino": True, "kernel_cache": True}

FILE_TYPE_BITS: dict[EntryType, int] = {
    "file": stat.S_IFREG,
    "folder": stat.S_IFDIR,
    "symlink": stat.S_IFLNK,
    "fifo": stat.S_IFIFO,
    "socket": stat.S_IFSOCK,
    "char-device": stat.S_IFCHR,
    "block-device": stat.S_IFBLK,
}

_Item: TypeAlias = tuple[str, dict[str, int], int]


def stat_of(entry: Entry) -> dict[str, int]:
    """Return an entry's `stat` fields, except for the inode and the link count."""
    size_bytes = entry.size_bytes or len(os.fsencode(entry.link_target))
    return {
        "st_mode": FILE_TYPE_BITS[entry.type] | entry.mode,
        "st_uid": entry.uid,
        "st_gid": entry.gid,
        "st_rdev": os.makedev(entry.device_major, entry.device_minor),
        "st_size": size_bytes,
        "st_blocks": -(-size_bytes // 512),
        "st_blksize": 128 << 10,
        **dict.fromkeys(("st_atime", "st_mtime", "st_ctime"), entry.mtime_ns),
    }


def attribute_of(entry: Entry, name: str, path: str) -> bytes:
    """Return an extended attribute of the entry at `path`, or raise ENODATA as getxattr does."""
    if name not in entry.attributes:
        raise os_error(errno.ENODATA, path)
    return entry.attributes[name]


def _stat(node: Node) -> dict[str, int]:
    snapshot, entry = node
    identity = f"{snapshot} {entry.link_group or '/' + entry.path}"
    return stat_of(entry) | {
        "st_ino": int(hashlib.blake2b(os.fsencode(identity), digest_size=8).hexdigest(), 16),
        # The true count is not stored. tar and cp preserve hard links only if it is above one.
        "st_nlink": 2 if entry.link_group else 1,
    }


class _Listing:
    """An open folder. The kernel may take only some of the entries that readdir yields and ask for
    the others again, so entries are kept until it asks for a later offset."""

    def __init__(self, view: View, path: str) -> None:
        self._view, self._path = view, path
        self._sent: collections.deque[_Item] = collections.deque()
        self._rest: Iterator[_Item] | None = None
        self._offset = 0

    def after(self, offset: int) -> Iterator[_Item]:
        if self._rest is None or offset == 0 or offset < self._offset:
            self._rest = self._items()
            self._sent.clear()
        self._offset = offset
        while self._sent and self._sent[0][2] <= offset:
            self._sent.popleft()
        yield from list(self._sent)
        try:
            for item in self._rest:
                if item[2] > offset:
                    self._sent.append(item)
                    yield item
        except Exception:
            self._rest = None  # A failed generator looks exhausted, so the next call restarts.
            raise

    def _items(self) -> Iterator[_Item]:
        dots = {".": self._path, "..": os.path.dirname(self._path)}
        nodes = itertools.chain(
            ((name, self._view.find(path)) for name, path in dots.items()),
            self._view.children(self._path),
        )
        for offset, (name, node) in enumerate(nodes, 1):
            yield name, _stat(node), offset


class MountedView:
    """The read-only FUSE operations on `view`.

    A program sees a failure of the store only as EIO, so `report` is called with the cause.
    """

    def __init__(self, view: View, report: Callable[[str], None]) -> None:
        self._view, self._report = view, report
        self._handles = itertools.count(1)
        self._files: dict[int, SnapshotFile] = {}
        self._listings: dict[int, _Listing] = {}

    @contextlib.contextmanager
    def _reporting_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self._report(f"cannot read {path.lstrip('/')}: {error}")
            raise os_error(errno.EIO, path) from None

    def _find(self, path: str) -> Node:
        with self._reporting_errors(path):
            return self._view.find(path)

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        return _stat(self._find(path))

    def readlink(self, path: str) -> str:
        return self._find(path).entry.link_target

    def listxattr(self, path: str) -> list[str]:
        return list(self._find(path).entry.attributes)

    def getxattr(self, path: str, name: str) -> bytes:
        return attribute_of(self._find(path).entry, name, path)

    def statfs(self, path: str) -> dict[str, int]:
        return {"f_bsize": 4096, "f_frsize": 4096, "f_namemax": 255}

    def opendir(self, path: str) -> int:
        handle = next(self._handles)
        self._listings[handle] = _Listing(self._view, path)
        return handle

    def readdir_with_offset(self, path: str, offset: int, handle: int) -> Iterator[_Item]:
        with self._reporting_errors(path):
            yield from self._listings[handle].after(offset)

    def releasedir(self, path: str, handle: int) -> None:
        del self._listings[handle]

    def open(self, path: str, flags: int) -> int:
        handle = next(self._handles)
        with self._reporting_errors(path):
            self._files[handle] = self._view.open(path)
        return handle

    def read(self, path: str, size_bytes: int, offset: int, handle: int) -> bytes:
        with self._reporting_errors(path):
            return self._files[handle].read_at(offset, size_bytes)

    def release(self, path: str, handle: int) -> None:
        self._files.pop(handle).close()
