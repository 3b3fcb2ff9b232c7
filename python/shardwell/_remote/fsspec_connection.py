"""Connections through fsspec's clients."""

import posixpath
import threading
from collections.abc import Callable
from typing import Any

from shardwell._errors import InvalidArgument
from shardwell._remote.connection import Connection, RenamingConnection, unsafe_server
from shardwell._remote.remote_device import cannot_create
from shardwell._remote.url import OBJECT_PROTOCOLS, Url

_creating_in_memory = threading.Lock()


def connector(url: Url) -> Callable[[], Connection]:
    """Return a function that opens a connection to `url`."""
    import fsspec
    from fsspec.implementations.memory import MemoryFileSystem

    try:
        client_class = fsspec.get_filesystem_class(url.protocol)
    except ValueError:
        raise InvalidArgument(f"cannot use {url}: fsspec has no such protocol") from None
    if issubclass(client_class, MemoryFileSystem):
        return lambda: _MemoryConnection(url)
    if url.protocol in OBJECT_PROTOCOLS:
        return lambda: _ObjectStoreConnection(url)
    return lambda: _FileSystemConnection(url)


class _FsspecConnection(Connection):
    def __init__(self, url: Url) -> None:
        import fsspec

        self._file_system: Any
        self._file_system, self.root = fsspec.url_to_fs(str(url), skip_instance_cache=True)
        # This is not a keyword above, because some clients forward those to a library that fails.
        self._file_system.dircache.use_listings_cache = False

    @property
    def _client(self) -> Any:
        """The file system with its cache cleared, because other machines write to it too."""
        self._file_system.invalidate_cache()
        return self._file_system

    def list(self, path: str) -> dict[str, int | None]:
        return {
            posixpath.basename(name): item.get("size") if item["type"] == "file" else None
            for item in self._client.ls(path, detail=True)
            if (name := item["name"].strip("/")) != path.strip("/")
        }

    def read(self, path: str, offset: int, size: int) -> bytes:
        return bytes(self._client.cat_file(path, start=offset, end=offset + size))

    def size(self, path: str) -> int:
        return int(self._client.info(path)["size"])

    def remove(self, path: str) -> None:
        self._client.rm_file(path)

    def has_folder(self, path: str) -> bool:
        return bool(self._client.isdir(path))

    def make_folders(self, path: str) -> None:
        self._client.makedirs(path, exist_ok=True)


class _ObjectStoreConnection(_FsspecConnection):
    """A connection to an object store, where uploads are atomic and folders need not exist."""

    def has_folder(self, path: str) -> bool:
        return True

    def put(self, path: str, data: bytes) -> None:
        self._client.pipe_file(path, data)

    def create(self, path: str, data: bytes) -> bool:
        existed = self._client.exists(path)
        try:
            self._client.pipe_file(path, data, mode="create")
        except (NotImplementedError, ValueError) as error:
            raise cannot_create(str(error)) from error
        except OSError as error:
            if not (isinstance(error, FileExistsError) or self._client.exists(path)):
                raise
            # These clients retry after a lost response, so the existing object may be this call's.
            return not existed and self.has_content(path, data)
        return True


class _MemoryConnection(_ObjectStoreConnection):
    def create(self, path: str, data: bytes) -> bool:
        with _creating_in_memory:  # MemoryFileSystem's check and write are not atomic.
            return super().create(path, data)


class _FileSystemConnection(_FsspecConnection, RenamingConnection):
    def upload(self, path: str, data: bytes) -> None:
        self._client.pipe_file(path, data)

    def rename(self, old: str, new: str) -> None:
        self._client.mv(old, new)

    def replace(self, old: str, new: str) -> None:
        self.rename(old, new)
        if self._client.exists(old):
            raise OSError("it left the file where it was, and reported no error")

    def create(self, path: str, data: bytes) -> bool:
        self.check()
        return super().create(path, data)

    def check(self) -> None:
        import fsspec

        if type(self._client).mv is fsspec.AbstractFileSystem.mv:  # The default is not atomic.
            raise unsafe_server("its client cannot rename, so a file could be left half written")
        super().check()
