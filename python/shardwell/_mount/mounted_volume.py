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

from shardwell._core import volume as native
from shardwell._errors import Conflict, Error, InvalidArgument, IoError, NotFound
from shardwell._mount.mounted_view import FORMATS, status_of
from shardwell._mount.mounting import caller
from shardwell._mount.view import refusal
from shardwell._store.results import EntryType
from shardwell._store.volume import NEWEST, OnConflict, Publish, Volume, VolumeEntry, choice

_UTIME_NOW, _UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
_UNCHANGED_ID = 2**32 - 1

# What a program may simply have got wrong. Any other failure is the store's, and is reported.
_CALLERS_FAULTS = {
    *(errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENOTEMPTY, errno.EINVAL),
    *(errno.EPERM, errno.ENAMETOOLONG, errno.EFBIG, errno.E2BIG),
}


@dataclass
class _Open:
    """All handles of one file share this, so that they see each other's unpublished writes."""

    file: native.VolumeFile
    handles: int = 0


def _size(file: native.VolumeFile) -> dict[str, int]:
    size_bytes = file.size_bytes()
    return {"st_size": size_bytes, "st_blocks": -(-size_bytes // 512)}


class _Operations:
    """A file's handle is its inode. Not thread-safe."""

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
        self._open: dict[int, _Open] = {}

    def _entry(self, path: str) -> VolumeEntry:
        return self._volume.entry(path, self._at)

    def _status(self, entry: VolumeEntry) -> dict[str, int]:
        status = status_of(entry) | {"st_ino": entry.inode, "st_nlink": entry.links}
        opened = self._open.get(entry.inode)
        if opened and opened.file.has_unpublished():
            status |= _size(opened.file)
        return status

    def _published(self, path: str) -> VolumeEntry:
        """What is done to a file by its name must come after what was written to it."""
        entry = self._entry(path)
        if entry.inode in self._open:
            self._file(path, entry.inode).flush()
        return entry

    def _file(self, path: str, handle: int) -> native.VolumeFile:
        """It is told its path, for the log, since a folder above it may have been renamed."""
        file = self._open[handle].file
        file.renamed(os.fsencode(path))
        return file

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        if handle not in self._open:
            return self._status(self._entry(path))
        # The kernel asks before a read, and ends the read at this size. It keeps one cache for
        # each name, so an open file whose name has gone to another would get the other's bytes.
        with contextlib.suppress(NotFound):
            if (entry := self._entry(path)).inode == handle:
                return self._status(entry) | _size(self._open[handle].file)
        raise refusal(errno.ESTALE, path)

    def access(self, path: str, mode: int) -> None:
        """Whoever mounts may read and write all, as root may, but not run all."""
        entry = self._entry(path)
        if mode & os.X_OK and entry.type != "folder" and not entry.mode & 0o111:
            raise refusal(errno.EACCES, path)

    def readdir(self, path: str, handle: int) -> list[Any]:
        entries = self._volume.ls(path, self._at)
        return [".", "..", *((os.path.basename(e.path), self._status(e), 0) for e in entries)]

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
        kind = next(kind for kind, bits in FORMATS.items() if bits == stat.S_IFMT(mode))
        self._make(path, kind, mode, device=device)

    def symlink(self, path: str, target: str) -> None:
        self._make(path, "symlink", 0o777, target)

    def link(self, new_path: str, path: str) -> None:
        self._published(path)
        self._volume.link(path, new_path)

    def unlink(self, path: str) -> None:
        self._published(path)
        self._volume.remove(path)

    def rmdir(self, path: str) -> None:
        self._volume.remove(path)

    def rename(self, path: str, new_path: str) -> None:
        self._published(path)
        self._volume.rename(path, new_path)

    def chmod(self, path: str, mode: int) -> None:
        self._volume.set_attributes(path, mode=stat.S_IMODE(mode))

    def chown(self, path: str, uid: int, gid: int) -> None:
        user, group = (None if id_ in (-1, _UNCHANGED_ID) else id_ for id_ in (uid, gid))
        self._volume.set_attributes(path, uid=user, gid=group)

    def utimens(self, path: str, times: tuple[int, int] | None = None) -> None:
        modified = times[1] if times else _UTIME_NOW
        if modified != _UTIME_OMIT:
            self._published(path)
            mtime_ns = time.time_ns() if modified == _UTIME_NOW else modified
            self._volume.set_attributes(path, mtime_ns=mtime_ns)

    def listxattr(self, path: str) -> list[str]:
        return list(self._entry(path).attributes)

    def getxattr(self, path: str, name: str) -> bytes:
        attributes = self._entry(path).attributes
        if name not in attributes:
            raise refusal(errno.ENODATA, path)
        return attributes[name]

    def setxattr(self, path: str, name: str, value: bytes, options: int) -> None:
        if options & os.XATTR_REPLACE:
            self.getxattr(path, name)
        if options & os.XATTR_CREATE and name in self._entry(path).attributes:
            raise refusal(errno.EEXIST, path)
        # An ACL would have to be kept in step with the mode. Refused, programs set the mode alone.
        if name.startswith("system.posix_acl_"):
            raise refusal(errno.ENOTSUP, path)
        self._volume.set_attributes(path, attributes={name: value})

    def removexattr(self, path: str, name: str) -> None:
        self.getxattr(path, name)
        self._volume.set_attributes(path, attributes={name: None})

    def create(self, path: str, mode: int, flags: int) -> int:
        try:
            self._make(path, "file", mode)
        except IoError as error:
            # Another machine may have made it since the kernel looked.
            if error.errno != errno.EEXIST or flags & os.O_EXCL:
                raise
            return self.open(path, flags)
        return self.open(path, flags & ~os.O_TRUNC)

    def open(self, path: str, flags: int) -> int:
        file = native.VolumeFile(self._volume._native, os.fsencode(path), *self._file_options)
        inode = file.inode()
        opened = self._open.setdefault(inode, _Open(file))
        if not opened.file.has_unpublished():
            opened.file = file
        if flags & os.O_TRUNC:  # Of an empty file too, since that sets its time.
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
    """A program learns only an errno, so `report` is given the reason for a failure of the store.

    `space` gives the total and the free bytes.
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
        self._report = report
        self._lock = threading.Lock()
        # Other machines may write, so the kernel is to remember nothing of a live volume.
        live = dict.fromkeys(("attr_timeout", "entry_timeout"), 0)
        past = {"ro": True, "kernel_cache": True}
        self.options: dict[str, Any] = {"use_ino": True, **(live if at is None else past)}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        operation = getattr(self._operations, name)

        @functools.wraps(operation)
        def run(path: str, *arguments: Any) -> Any:
            try:
                with self._lock:
                    return operation(path, *arguments)
            except Error as error:
                raise refusal(self._errno(path, error), path) from None

        return run

    def _errno(self, path: str, error: Error) -> int:
        number = error.errno if isinstance(error, IoError) else None
        if isinstance(error, NotFound):
            return errno.ENOENT
        if isinstance(error, InvalidArgument):
            return errno.EINVAL
        if number is not None and number in _CALLERS_FAULTS:
            return number
        self._report(f"{path.lstrip('/')}: {error}")
        if isinstance(error, Conflict):
            return errno.ESTALE
        return errno.ENOSPC if number == errno.ENOSPC else errno.EIO
