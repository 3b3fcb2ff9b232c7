"""Starts and stops a FUSE mount, whatever its operations are."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from shardwell import Error, InvalidArgument, NotFound

Stop: TypeAlias = Callable[[], None]

_SUBTYPE = "shardwell"
_RENAME_NOREPLACE = 1  # The kernel enforces this flag itself.
_ENFORCE_ACLS = 1 << 19  # FUSE_CAP_POSIX_ACL


def _fuse() -> Any:
    os.environ.setdefault("FUSE_LIBRARY_NAME", "fuse3")  # mfusepy would otherwise prefer libfuse 2.
    try:
        import mfusepy
    except ImportError:
        raise Error("mounting needs an extra: pip install 'shardwell[mount]'") from None
    except OSError as error:
        raise Error(f"mounting needs FUSE. Install the package fuse3 ({error})") from None
    return mfusepy


def caller() -> tuple[int, int]:
    """Return the uid and gid of the process whose request is being served."""
    uid, gid, _ = _fuse().fuse_get_context()
    return uid, gid


def _patched(base: Any) -> Any:
    """Return a subclass of mfusepy's FUSE class that corrects two faults.

    mfusepy ignores the flags of a rename, so RENAME_EXCHANGE would delete one of the two files. It
    also ignores the handle of a truncate, which would then cut whichever file now has the path.
    """

    def rename(self: Any, old: bytes, new: bytes, flags: int) -> Any:
        return -errno.EINVAL if flags & ~_RENAME_NOREPLACE else self.rename_fuse_2(old, new)

    return type("Fuse", (base,), {"rename_fuse_3": rename, "truncate_fuse_3": base.ftruncate})


def _is_ours(mountpoint: str) -> bool:
    """Whether the topmost mount on `mountpoint` is a shardwell mount."""
    with open("/proc/self/mounts", "rb") as table:
        kinds = [
            kind
            for _, where, kind, *_ in map(bytes.split, table)
            if re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), where)
            == os.fsencode(mountpoint)
        ]
    return kinds[-1:] == [f"fuse.{_SUBTYPE}".encode()]


def _prepare(mountpoint: str) -> None:
    """Unmount what a killed process left on `mountpoint`, and check that it is an empty folder.

    A mount on any other folder would hide files, which may be a device of the store.
    """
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


class _Lifecycle:
    """Wraps FUSE operations, and adds the hooks that report the mount's start and stop it."""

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
            os.fchdir(self._working_folder)  # libfuse has changed the working folder to "/".
        self.has_started = True
        self._ready(self._stop)

    def statfs(self, path: str) -> Any:
        if self._is_stopping:
            _fuse().fuse_exit()
        return self._operations.statfs(path)

    def _stop(self) -> None:
        """End the mount by causing a statfs, since `fuse_exit` works only inside an operation.

        A signal will not do: if it came after libfuse had removed its handler, it would kill the
        process.
        """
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
    """Mount mfusepy `operations` and serve them. Call this on the main thread.

    `operations` must include `statfs` and give times in nanoseconds. Once mounted, `ready` is
    called with a function that stops the mount. It must leave that call, and any use of the mount,
    to another thread. This returns, unmounted, after that call, SIGINT, SIGTERM, SIGHUP or
    `fusermount3 -u`. With `allow_other`, other users have the access that modes and ACLs give them.
    """
    fuse = _fuse()
    mountpoint = os.path.realpath(mountpoint)
    _prepare(mountpoint)
    options |= {"allow_other": allow_other, "default_permissions": allow_other}
    options |= {"fsname": _SUBTYPE, "subtype": _SUBTYPE, "nosuid": True, "nodev": True}
    options |= {"max_idle_threads": 10}  # libfuse 3.14 complains of its own default.
    with contextlib.closing(_Lifecycle(operations, mountpoint, ready, allow_other)) as lifecycle:
        # libfuse handles only those signals that have no handler.
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            encoding = sys.getfilesystemencoding()
            _patched(fuse.FUSE)(
                lifecycle, mountpoint, encoding=encoding, foreground=True, **options
            )
        except RuntimeError:  # mfusepy also raises this when a signal ends the mount.
            if not lifecycle.has_started:
                raise Error(
                    f"FUSE refused to mount on {mountpoint}. It needs /dev/fuse, fusermount3, and "
                    "a folder that you may write to"
                ) from None
        finally:
            signal.signal(signal.SIGTERM, handler)
