"""Starts and stops a FUSE mount, whatever its operations are."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from shardwell._errors import Error, InvalidArgument, NotFound

Stop: TypeAlias = Callable[[], None]

_SUBTYPE = "shardwell"
_RENAME_NOREPLACE = 1  # The kernel sees to this one itself.
_ENFORCE_ACLS = 1 << 19  # FUSE_CAP_POSIX_ACL


def _fuse() -> Any:
    os.environ.setdefault("FUSE_LIBRARY_NAME", "fuse3")  # It would prefer libfuse 2.
    try:
        import mfusepy
    except ImportError:
        raise Error("mounting needs an extra: pip install 'shardwell[mount]'") from None
    except OSError as error:
        raise Error(f"mounting needs FUSE. Install the package fuse3 ({error})") from None
    return mfusepy


def caller() -> tuple[int, int]:
    """The user and the group of the program whose request is being served."""
    uid, gid, _ = _fuse().fuse_get_context()
    return uid, gid


def _corrected(base: Any) -> Any:
    """mfusepy ignores the flags of a rename, so a swap of two files would remove one, and the
    handle of a truncation, which would then cut whatever file has the name by now."""

    def rename(self: Any, old: bytes, new: bytes, flags: int) -> Any:
        return -errno.EINVAL if flags & ~_RENAME_NOREPLACE else self.rename_fuse_2(old, new)

    return type("Fuse", (base,), {"rename_fuse_3": rename, "truncate_fuse_3": base.ftruncate})


def _is_ours(mountpoint: str) -> bool:
    with open("/proc/self/mounts", "rb") as table:
        kinds = [
            kind
            for _, where, kind, *_ in map(bytes.split, table)
            if re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), where)
            == os.fsencode(mountpoint)
        ]
    return kinds[-1:] == [f"fuse.{_SUBTYPE}".encode()]


def _prepare(mountpoint: str) -> None:
    """Clears away the mount of a killed process. A mount must hide nothing, such as a device."""
    if _is_ours(mountpoint):
        try:
            os.statvfs(mountpoint)
        except OSError as error:
            if error.errno not in (errno.ENOTCONN, errno.ECONNABORTED):
                raise
            subprocess.run(["fusermount3", "-u", "-z", mountpoint])
        else:
            raise InvalidArgument(f"a store is mounted on {mountpoint} already")
    if not os.path.exists(mountpoint):
        raise NotFound(f"there is no folder {mountpoint} to mount on. Make it first")
    if not os.path.isdir(mountpoint) or os.listdir(mountpoint):
        raise InvalidArgument(f"cannot mount on {mountpoint}: it is not an empty folder")


class _Lifetime:
    """Some operations, and those through which a mount starts and stops."""

    use_ns = True

    def __init__(
        self, operations: Any, mountpoint: str, ready: Callable[[Stop], None], shared: bool
    ) -> None:
        self._operations, self._mountpoint = operations, mountpoint
        self._ready, self._shared = ready, shared
        self._working_folder = os.open(os.curdir, os.O_PATH)
        self._is_stopping = self.has_started = False

    def close(self) -> None:
        os.close(self._working_folder)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operations, name)

    def init_with_config(self, connection: Any, config: object) -> None:
        if self._shared:
            connection.want |= connection.capable & _ENFORCE_ACLS
        with contextlib.suppress(PermissionError):
            os.fchdir(self._working_folder)  # libfuse has left it for "/".
        self.has_started = True
        self._ready(self._stop)

    def statfs(self, path: str) -> Any:
        if self._is_stopping:
            _fuse().fuse_exit()
        return self._operations.statfs(path)

    def _stop(self) -> None:
        """Only an operation can end libfuse's loop. A signal could come too late, and kill."""
        self._is_stopping = True
        with contextlib.suppress(OSError):
            os.statvfs(self._mountpoint)


def run_mount(
    operations: object,
    mountpoint: str,
    ready: Callable[[Stop], None],
    *,
    allow_other: bool = False,
    **options: object,
) -> None:
    """Serve mfusepy `operations`, which include `statfs` and count nanoseconds, on the main thread.

    It returns, unmounted, after SIGINT, SIGTERM, SIGHUP, `fusermount3 -u`, or a call of the `Stop`
    that `ready` is given. `ready` must leave that, and any use of the mount, to another thread.
    With `allow_other`, other users get in, and the kernel holds each to the files' modes and ACLs.
    """
    fuse = _fuse()
    mountpoint = os.path.realpath(mountpoint)
    _prepare(mountpoint)
    options |= {"allow_other": allow_other, "default_permissions": allow_other}
    options |= {"fsname": _SUBTYPE, "subtype": _SUBTYPE, "nosuid": True, "nodev": True}
    options |= {"max_idle_threads": 10}  # libfuse 3.14 complains of its own default.
    with contextlib.closing(_Lifetime(operations, mountpoint, ready, allow_other)) as lifetime:
        # libfuse handles only those signals that have no handler.
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            encoding = sys.getfilesystemencoding()
            _corrected(fuse.FUSE)(
                lifetime, mountpoint, encoding=encoding, foreground=True, **options
            )
        except RuntimeError:  # This is also how it reports a signal.
            if not lifetime.has_started:
                raise Error(
                    f"FUSE refused to mount on {mountpoint}. It needs /dev/fuse, fusermount3, and "
                    "a folder that you may write to"
                ) from None
        finally:
            signal.signal(signal.SIGTERM, handler)
