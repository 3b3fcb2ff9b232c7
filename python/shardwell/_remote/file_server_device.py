"""A device on a file server: SFTP, FTP, or any other protocol that fsspec supports."""

from __future__ import annotations

import contextlib
import errno
import importlib
import os
import posixpath
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from shardwell._errors import NotFound
from shardwell._remote.connection import Connection, temporary_path, unsafe_server
from shardwell._remote.remote_device import (
    CREATE_CHECK,
    HIDDEN_PREFIX,
    RemoteDevice,
    missing_package,
)
from shardwell._remote.request_runner import PermanentError, TransientError
from shardwell._remote.url import OBJECT_PROTOCOLS, Url

_PERMANENT_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOTSUP, errno.ENODEV)
_PERMANENT_ERRORS = (
    PermanentError,
    PermissionError,
    NotImplementedError,
    NotADirectoryError,
    TypeError,
)
_LIST_BYTES = 4 << 20


class FileServerDevice(RemoteDevice):
    """A device that runs each request on a pooled `Connection`, as few clients are thread-safe.

    The module named `connection_module` defines `connector(url)`, which returns a function that
    opens a connection.
    """

    def __init__(self, url: Url, connection_module: str) -> None:
        super().__init__(url, 16 if url.protocol in OBJECT_PROTOCOLS else 4)
        self._connection_module = connection_module
        # The pool is keyed by process id, because a forked child must not use its parent's sockets.
        self._idle: defaultdict[int, list[Connection]] = defaultdict(list)
        weakref.finalize(self, _close_idle, self._idle)
        self._connect: Callable[[], Connection] | None = None
        # If the client package is absent, the store still opens and reports this device as missing.
        with contextlib.suppress(OSError):
            self._load()

    def prepare(self) -> None:
        """Create the device's folder, and check that the server behaves as a store needs."""

        def attempt() -> None:
            with self._connection() as connection:
                connection.make_folders(connection.root)
                connection.check()
                _smoke_test(connection)

        self._run(attempt)

    def sweep(self, folder: str) -> None:
        for name in () if self._url.protocol in OBJECT_PROTOCOLS else self._entries(folder):
            if name.startswith(HIDDEN_PREFIX) and name != CREATE_CHECK:
                self.remove(posixpath.join(folder, name))

    def disk(self) -> str:
        return f"{self._url.protocol}://{self._url.path.partition('/')[0]}"

    def _load(self) -> None:
        if self._connect is not None:
            return
        try:
            self._connect = importlib.import_module(self._connection_module).connector(self._url)
        except ImportError as error:
            raise missing_package(self._url, error, "Install it and fsspec with pip") from error

    def remove_many(self, names: Iterable[str]) -> None:
        """Also removes the inner folders that become empty, which would be listed for ever."""
        folders = set()
        for name in names:
            self.remove(name)
            folders.add(posixpath.dirname(name))

        for emptied in folders:
            folder = emptied
            while "/" in folder and self._remove_if_empty(folder):
                folder = posixpath.dirname(folder)

    def _remove_if_empty(self, folder: str) -> bool:
        def attempt() -> bool:
            with self._connection() as connection:
                return connection.remove_if_empty(_path(connection, folder))

        return self._run(attempt)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        """Borrow a connection from the pool, or open one. After a failure it is closed, since it
        may be broken, and any error that is not known to be permanent becomes a
        `TransientError`."""
        assert self._connect is not None
        idle = self._idle[os.getpid()]
        connection = None
        try:
            try:
                connection = idle.pop()
            except IndexError:
                connection = self._connect()
            yield connection
        except NotFound:
            idle.extend(filter(None, [connection]))
            raise
        except Exception as error:
            if connection is not None:
                connection.close()
            number = getattr(error, "errno", 0)
            if (
                isinstance(error, (TransientError, *_PERMANENT_ERRORS))
                or number in _PERMANENT_ERRNOS
            ):
                raise
            raise TransientError(errno.EIO, f"{type(error).__name__}: {error}") from error
        idle.append(connection)

    @contextlib.contextmanager
    def _object(self, name: str) -> Iterator[tuple[Connection, str]]:
        """Yield a connection and the object's path. Raise NotFound only if a listing confirms the
        absence, because servers report "no such file" for many other failures."""
        with self._connection() as connection:
            try:
                yield connection, _path(connection, name)
            except FileNotFoundError:
                folder, _, base = name.rpartition("/")
                try:
                    if base in self._list(connection, folder):
                        raise
                except NotFound as error:
                    raise OSError(errno.ENODEV, str(error)) from None
                raise NotFound(f"{self._url} has no object {name}") from None

    def _list(self, connection: Connection, folder: str) -> dict[str, int | None]:
        try:
            return connection.list(_path(connection, folder))
        except FileNotFoundError:
            if not folder:
                raise NotFound(f"{self._url} does not exist") from None
            parent, _, base = folder.rpartition("/")
            if base in self._list(connection, parent):
                raise
            return {}

    def _entries(self, folder: str) -> dict[str, int | None]:
        def attempt() -> dict[str, int | None]:
            with self._connection() as connection:
                return self._list(connection, folder)

        return self._run(attempt, _LIST_BYTES)

    def _read(self, name: str, offset: int, size: int) -> bytes:
        with self._object(name) as (connection, path):
            return connection.read(path, offset, size)

    def _size(self, name: str) -> int:
        with self._object(name) as (connection, path):
            return connection.size(path)

    def _delete(self, name: str) -> None:
        with self._object(name) as (connection, path):
            connection.remove(path)
            connection.sync_folder(posixpath.dirname(path))

    def _write(self, name: str, data: bytes) -> None:
        with self._connection() as connection:
            self._make_folder(connection, name)
            connection.put(_path(connection, name), data)

    def _create(self, name: str, data: bytes) -> bool:
        attempts = 0

        def attempt() -> bool:
            nonlocal attempts
            attempts += 1
            with self._connection() as connection:
                self._make_folder(connection, name)
                path = _path(connection, name)
                if connection.create(path, data):
                    return True
                if attempts == 1 or not connection.has_content(path, data):
                    return False
                connection.sync_folder(posixpath.dirname(path))  # An earlier attempt made it.
                return True

        return self._run(attempt, len(data))

    def _make_folder(self, connection: Connection, name: str) -> None:
        folder = posixpath.dirname(name)
        if folder and not connection.has_folder(_path(connection, folder)):
            if not self._list(connection, ""):
                raise OSError(errno.ENODEV, f"{self._url} is empty, and may be unmounted")
            connection.make_folders(_path(connection, folder))


def _path(connection: Connection, name: str) -> str:
    return f"{connection.root.rstrip('/')}/{name}" if name else connection.root


def _smoke_test(connection: Connection) -> None:
    """Write an object, replace it, list it, and read a part of it."""
    path = temporary_path(connection.root)
    data = b"0123456789"
    try:
        connection.put(path, b"old")
        connection.put(path, data)
        if not connection.has_content(path, data):
            raise unsafe_server("it does not replace a file when it is told to")
        if connection.list(connection.root).get(posixpath.basename(path)) != len(data):
            raise unsafe_server("it does not list a file that was just written, with its size")
        if connection.read(path, 3, 4) != data[3:7]:
            raise unsafe_server("it does not give the part of a file that is asked for")
    finally:
        with contextlib.suppress(OSError):  # These credentials may be unable to delete.
            connection.remove(path)


def _close_idle(idle: dict[int, list[Connection]]) -> None:
    for connection in idle.pop(os.getpid(), ()):
        connection.close()
