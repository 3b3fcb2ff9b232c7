"""A device on any file system that fsspec knows."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
from collections.abc import Iterator
from typing import Any

from shardwell._errors import InvalidArgument, NotFound
from shardwell._remote import (
    CREATE_CHECK,
    HIDDEN_PREFIX,
    RemoteDevice,
    cannot_create,
    missing_package,
)
from shardwell._remote_link import Transient
from shardwell._remote_url import Url

# Here an object appears whole, and a rename would be a copy and a delete.
_OBJECT_STORES = ("abfs", "abfss", "az", "gcs", "gs", "oci", "oss")
# With "x" alone, paramiko makes the file but does not open it for writing.
_CREATE_MODES = {"sftp": "wxb", "ssh": "wxb"}
_FINAL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOTSUP, errno.ENODEV)
_FINAL_ERRORS = (NotFound, PermissionError, NotImplementedError, NotADirectoryError, TypeError)
_LIST_BYTES = 4 << 20


class FsspecDevice(RemoteDevice):
    """Many clients are not safe from several threads, so each request has one to itself."""

    def __init__(self, url: Url) -> None:
        self._is_object_store = url.protocol in _OBJECT_STORES
        super().__init__(url, 16 if self._is_object_store else 4)
        self._idle: list[Any] = []
        self._root = ""
        self._is_loaded = False
        with contextlib.suppress(OSError):  # Without its package, the device is only missing.
            self._load()

    def prepare(self) -> None:
        def make() -> None:
            with self._client() as client:
                client.makedirs(self._root, exist_ok=True)

        self._run(make)

    def sweep(self, folder: str) -> None:
        for name in () if self._is_object_store else self._entries(folder):
            if name.startswith(HIDDEN_PREFIX) and name != CREATE_CHECK:
                self.remove(posixpath.join(folder, name))

    def disk(self) -> str:
        return f"{self._url.protocol}://{self._url.path.partition('/')[0]}"

    def _load(self) -> None:
        if self._is_loaded:
            return
        try:
            import fsspec

            fsspec.get_filesystem_class(self._url.protocol)
        except ImportError as error:
            raise missing_package(self._url, error, "Install it and fsspec with pip") from error
        except ValueError:
            raise InvalidArgument(f"cannot use {self._url}: fsspec has no such protocol") from None
        self._is_loaded = True

    @contextlib.contextmanager
    def _client(self) -> Iterator[Any]:
        """One that fails is dropped, as its connection may be broken."""
        import fsspec

        try:
            try:
                client = self._idle.pop()
            except IndexError:
                client, self._root = fsspec.url_to_fs(str(self._url), skip_instance_cache=True)
                # As a keyword, some clients would pass this on to a library that refuses it.
                client.dircache.use_listings_cache = False
            client.invalidate_cache()
            yield client
        except NotFound:
            self._idle.append(client)
            raise
        except Exception as error:
            if isinstance(error, _FINAL_ERRORS) or getattr(error, "errno", 0) in _FINAL_ERRNOS:
                raise
            raise Transient(errno.EIO, f"{type(error).__name__}: {error}") from error
        self._idle.append(client)

    @contextlib.contextmanager
    def _object(self, name: str) -> Iterator[tuple[Any, str]]:
        """Clients raise FileNotFoundError for all sorts of failures, so a listing must agree."""
        with self._client() as client:
            try:
                yield client, f"{self._root}/{name}"
            except FileNotFoundError:
                folder, _, base = name.rpartition("/")
                try:
                    if base in self._list(client, folder):
                        raise
                except NotFound as error:
                    raise OSError(errno.ENODEV, str(error)) from None
                raise NotFound(f"{self._url} has no object {name}") from None

    def _list(self, client: Any, folder: str) -> dict[str, int | None]:
        path = f"{self._root}/{folder}" if folder else self._root
        try:
            found = client.ls(path, detail=True)
        except FileNotFoundError:
            if not folder:
                raise NotFound(f"{self._url} does not exist") from None
            if folder in self._list(client, ""):
                raise
            return {}
        return {
            posixpath.basename(name): item.get("size") if item["type"] == "file" else None
            for item in found
            if (name := item["name"].strip("/")) != path.strip("/")
        }

    def _entries(self, folder: str) -> dict[str, int | None]:
        def attempt() -> dict[str, int | None]:
            with self._client() as client:
                return self._list(client, folder)

        return self._run(attempt, _LIST_BYTES)

    def _read(self, name: str, offset: int, size: int) -> bytes:
        with self._object(name) as (client, path):
            return bytes(client.cat_file(path, start=offset, end=offset + size))

    def _size(self, name: str) -> int:
        with self._object(name) as (client, path):
            return int(client.info(path)["size"])

    def _delete(self, name: str) -> None:
        with self._object(name) as (client, path):
            client.rm_file(path)

    def _write(self, name: str, data: bytes) -> None:
        with self._client() as client:
            path = f"{self._root}/{name}"
            if self._is_object_store:
                client.pipe_file(path, data)
                return
            temporary = f"{posixpath.dirname(path)}/{HIDDEN_PREFIX}{os.urandom(8).hex()}"
            self._make_folder(client, name)
            client.pipe_file(temporary, data)
            client.mv(temporary, path)

    def _create(self, name: str, data: bytes) -> bool:
        attempts = 0

        def attempt() -> bool:
            nonlocal attempts
            attempts += 1
            return self._write_new(name, data)

        if self._run(attempt, len(data)):
            return True
        # The clients of object stores repeat requests themselves.
        is_unsure = attempts > 1 or self._is_object_store
        return is_unsure and self.get_start(name, len(data) + 1) == data

    def _write_new(self, name: str, data: bytes) -> bool:
        with self._client() as client:
            path = f"{self._root}/{name}"
            try:
                if self._is_object_store:
                    client.pipe_file(path, data, mode="create")
                    return True
                self._make_folder(client, name)
                # Here pipe_file would look first and write afterwards.
                file = client.open(path, _CREATE_MODES.get(self._url.protocol, "xb"))
            except FileExistsError:
                return False
            except (NotImplementedError, ValueError) as error:
                raise cannot_create(str(error)) from error
            except OSError:
                client.info(path)  # SFTP has no word for "it exists".
                return False
            with file:
                file.write(data)
            return True

    def _make_folder(self, client: Any, name: str) -> None:
        folder = posixpath.dirname(name)
        if folder and not client.isdir(f"{self._root}/{folder}"):
            if not self._list(client, ""):
                raise OSError(errno.ENODEV, f"{self._url} is empty, and may be unmounted")
            client.makedirs(f"{self._root}/{folder}", exist_ok=True)
