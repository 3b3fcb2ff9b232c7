"""The FUSE operations that show a volume: writable, or read-only at a past version."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import stat
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shardwell import Conflict, Error, InvalidArgument, IoError, NotFound, Volume, VolumeEntry
from shardwell._core import volume as native
from shardwell._mount.link_folders import LinkFolders
from shardwell._mount.mounted_view import FILE_TYPE_BITS, attribute_of, stat_of
from shardwell._mount.mounting import caller
from shardwell._mount.view import os_error
from shardwell._store.open_volume import NEWEST
from shardwell._store.results import EntryType
from shardwell._store.volume import OnConflict, Publish, choice

_UTIME_NOW, _UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
_UNCHANGED_ID = 2**32 - 1

# These errors are the calling program's own mistakes, so they are returned and not reported.
_CALLER_ERRNOS = {
    *(errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENOTEMPTY, errno.EINVAL),
    *(errno.EPERM, errno.ENAMETOOLONG, errno.EFBIG, errno.E2BIG),
}


@dataclass
class _OpenFile:
    """The state that all handles of one file share, so that they see each other's buffered
    writes."""

    file: native.VolumeFile
    handles: int = 0


def _size(file: native.VolumeFile) -> dict[str, int]:
    size_bytes = file.size_bytes()
    return {"st_size": size_bytes, "st_blocks": -(-size_bytes // 512)}


class _Operations:
    """The FUSE operations on a volume. A file's handle is its inode number. Not thread-safe."""

    def __init__(
        self,
        volume: Volume,
        at: int | None,
        publish: Publish,
        on_conflict: OnConflict,
        space: Callable[[], tuple[int, int]],
    ) -> None:
        self._volume, self._at, self._space = volume, at, space
        self._file_options = (
            choice(publish, Publish, "publish"),
            choice(on_conflict, OnConflict, "on_conflict"),
            NEWEST if at is None else at,
        )
        self._open: dict[int, _OpenFile] = {}

    def _entry(self, path: str) -> VolumeEntry:
        return self._volume.entry(path, self._at)

    def _stat(self, entry: VolumeEntry) -> dict[str, int]:
        status = stat_of(entry) | {"st_ino": entry.inode, "st_nlink": entry.links}
        opened = self._open.get(entry.inode)
        if opened and opened.file.has_unpublished():
            status |= _size(opened.file)
        return status

    def _flush_path(self, path: str) -> VolumeEntry:
        """Publish the buffered writes of the file at `path`, so that they precede the next
        change."""
        entry = self._entry(path)
        if entry.inode in self._open:
            self._file(path, entry.inode).flush()
        return entry

    def _file(self, path: str, handle: int) -> native.VolumeFile:
        """Return the open file, with its path updated for the log in case it has been renamed."""
        file = self._open[handle].file
        file.renamed(os.fsencode(path))
        return file

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        if handle not in self._open:
            return self._stat(self._entry(path))
        # The kernel calls this before a read, and ends the read at the size returned. It keeps one
        # page cache for each path, so if the path now names another file, this handle would read
        # that file's bytes. The handle is then reported as stale.
        with contextlib.suppress(NotFound):
            if (entry := self._entry(path)).inode == handle:
                return self._stat(entry) | _size(self._open[handle].file)
        raise os_error(errno.ESTALE, path)

    def access(self, path: str, mode: int) -> None:
        """Grant what root has: all reads and writes, and execution if an execute bit is set."""
        entry = self._entry(path)
        if mode & os.X_OK and entry.type != "folder" and not entry.mode & 0o111:
            raise os_error(errno.EACCES, path)

    def readdir(self, path: str, handle: int) -> list[Any]:
        entries = self._volume.ls(path, self._at)
        return [".", "..", *((os.path.basename(e.path), self._stat(e), 0) for e in entries)]

    def readlink(self, path: str) -> str:
        return self._entry(path).link_target

    def statfs(self, path: str) -> dict[str, int]:
        total, free = (size_bytes // 4096 for size_bytes in self._space())
        sizes = {"f_bsize": 4096, "f_frsize": 4096, "f_namemax": 255}
        return sizes | {"f_blocks": total, "f_bfree": free, "f_bavail": free}

    def _make(
        self, path: str, kind: EntryType, mode: int, target: str = "", device: int = 0
    ) -> None:
        uid, gid = caller()
        self._volume.create(
            path, kind, mode=stat.S_IMODE(mode), uid=uid, gid=gid,
            link_target=target, device=device, parents=False,
        )  # fmt: skip

    def mkdir(self, path: str, mode: int) -> None:
        self._make(path, "folder", mode)

    def mknod(self, path: str, mode: int, device: int) -> None:
        kind = next(kind for kind, bits in FILE_TYPE_BITS.items() if bits == stat.S_IFMT(mode))
        self._make(path, kind, mode, device=device)

    def symlink(self, path: str, target: str) -> None:
        self._make(path, "symlink", 0o777, target)

    def link(self, new_path: str, path: str) -> None:
        self._flush_path(path)
        self._volume.link(path, new_path)

    def unlink(self, path: str) -> None:
        self._flush_path(path)
        self._volume.remove(path)

    def rmdir(self, path: str) -> None:
        self._volume.remove(path)

    def rename(self, path: str, new_path: str) -> None:
        self._flush_path(path)
        self._volume.rename(path, new_path)

    def chmod(self, path: str, mode: int) -> None:
        self._volume.set_attributes(path, mode=stat.S_IMODE(mode))

    def chown(self, path: str, uid: int, gid: int) -> None:
        user, group = (None if id_ in (-1, _UNCHANGED_ID) else id_ for id_ in (uid, gid))
        self._volume.set_attributes(path, uid=user, gid=group)

    def utimens(self, path: str, times: tuple[int, int] | None = None) -> None:
        modified = times[1] if times else _UTIME_NOW
        if modified != _UTIME_OMIT:
            self._flush_path(path)
            mtime_ns = time.time_ns() if modified == _UTIME_NOW else modified
            self._volume.set_attributes(path, mtime_ns=mtime_ns)

    def listxattr(self, path: str) -> list[str]:
        return list(self._entry(path).attributes)

    def getxattr(self, path: str, name: str) -> bytes:
        return attribute_of(self._entry(path), name, path)

    def setxattr(self, path: str, name: str, value: bytes, options: int) -> None:
        if options & os.XATTR_REPLACE:
            self.getxattr(path, name)
        if options & os.XATTR_CREATE and name in self._entry(path).attributes:
            raise os_error(errno.EEXIST, path)
        # An ACL would have to be kept in step with the mode. After ENOTSUP, programs use chmod.
        if name.startswith("system.posix_acl_"):
            raise os_error(errno.ENOTSUP, path)
        self._volume.set_attributes(path, attributes={name: value})

    def removexattr(self, path: str, name: str) -> None:
        self.getxattr(path, name)
        self._volume.set_attributes(path, attributes={name: None})

    def create(self, path: str, mode: int, flags: int) -> int:
        try:
            self._make(path, "file", mode)
        except IoError as error:
            # Another machine may have created the file since the kernel's lookup.
            if error.errno != errno.EEXIST or flags & os.O_EXCL:
                raise
            return self.open(path, flags)
        return self.open(path, flags & ~os.O_TRUNC)

    def open(self, path: str, flags: int) -> int:
        file = native.VolumeFile(self._volume._native, os.fsencode(path), *self._file_options)
        inode = file.inode()
        opened = self._open.setdefault(inode, _OpenFile(file))
        if not opened.file.has_unpublished():
            opened.file = file
        if flags & os.O_TRUNC:  # Even an empty file is truncated, to update its mtime.
            opened.file.truncate(0)
        opened.handles += 1
        return inode

    def read(self, path: str, size_bytes: int, offset: int, handle: int) -> bytes:
        buffer = bytearray(size_bytes)
        return bytes(memoryview(buffer)[: self._open[handle].file.read_into(offset, buffer)])

    def write(self, path: str, data: bytes, offset: int, handle: int) -> int:
        return self._file(path, handle).write(offset, data)

    def truncate(self, path: str, size_bytes: int, handle: int | None = None) -> None:
        inode = handle or self._entry(path).inode
        if inode in self._open:
            self._file(path, inode).truncate(size_bytes)
        else:
            self._volume.truncate(path, size_bytes)

    def flush(self, path: str, handle: int) -> None:
        self._file(path, handle).flush()

    def fsync(self, path: str, data_only: int, handle: int) -> None:
        self.flush(path, handle)

    def release(self, path: str, handle: int) -> None:
        opened = self._open[handle]
        opened.handles -= 1
        if opened.handles == 0:
            del self._open[handle]
            opened.file.flush()


class MountedVolume:
    """The FUSE operations on `volume`, run under one lock and with errors turned into errnos.

    A program sees only the errno, so `report` is called with the cause of a failure of the store.
    `space` returns the total and the free bytes. `options` holds the options to mount with.
    """

    def __init__(
        self,
        volume: Volume,
        report: Callable[[str], None],
        space: Callable[[], tuple[int, int]],
        *,
        at: int | None,
        publish: Publish,
        on_conflict: OnConflict,
    ) -> None:
        self._operations = _Operations(volume, at, publish, on_conflict, space)
        self._links = LinkFolders(volume, at)
        self._report = report
        self._lock = threading.Lock()
        # Other machines may write to a live volume, so the kernel must not cache its metadata.
        live = dict.fromkeys(("attr_timeout", "entry_timeout"), 0)
        past = {"ro": True, "kernel_cache": True}
        self.options: dict[str, Any] = {"use_ino": True, **(live if at is None else past)}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        operation = getattr(self._operations, name)

        @functools.wraps(operation)
        def run(path: str, *arguments: Any) -> Any:
            try:
                with self._lock:
                    if self._links.serves(name, path, arguments):
                        return getattr(self._links, name, self._links.refuse)(path, *arguments)
                    return operation(path, *arguments)
            except Error as error:
                raise os_error(self._errno(path, error), path) from None

        return run

    def _errno(self, path: str, error: Error) -> int:
        number = error.errno if isinstance(error, IoError) else None
        if isinstance(error, NotFound):
            return errno.ENOENT
        if isinstance(error, InvalidArgument):
            return errno.EINVAL
        if number is not None and number in _CALLER_ERRNOS:
            return number
        self._report(f"{path.lstrip('/')}: {error}")
        if isinstance(error, Conflict):
            return errno.ESTALE
        return errno.ENOSPC if number == errno.ENOSPC else errno.EIO
