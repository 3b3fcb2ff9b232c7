"""The base class of devices that Python reaches over a network."""

import errno
import os
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from shardwell._errors import NotFound
from shardwell._remote.device import Device
from shardwell._remote.request_runner import PermanentError, RequestRunner
from shardwell._remote.url import Url

_Result = TypeVar("_Result")

# `list` hides names with this prefix: temporary files, and the object that tests `create`.
HIDDEN_PREFIX = ".shardwell-"
CREATE_CHECK = HIDDEN_PREFIX + "create-check"

_MOST_SIZES = 131_072


class RemoteDevice(Device):
    """Adds retries, time-outs and a cache of object sizes to a subclass's single requests.

    A subclass implements the abstract methods, and raises `TransientError` where a retry may
    succeed. At most `parallel` requests run at once.
    """

    is_remote = True

    def __init__(self, url: Url, parallel: int) -> None:
        self._url = url
        device = weakref.proxy(self)
        self._requests = RequestRunner(
            lambda: device._read("label", 0, 1), url.timeout_seconds, parallel
        )
        self._lock = threading.Lock()
        self._sizes: dict[str, dict[str, int]] = {}  # From the latest listings, oldest first.
        self._sizes_lock = threading.Lock()
        self._creates_are_checked = False

    @abstractmethod
    def _load(self) -> None:
        """Import and set up the client if that is not yet done. This makes no request."""

    @abstractmethod
    def _read(self, name: str, offset: int, size: int) -> bytes:
        """Return `size` bytes, or fewer if the object ends first. `size` is never zero."""

    @abstractmethod
    def _write(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def _create(self, name: str, data: bytes) -> bool:
        """Implement `create`, passing each request to `_run`.

        If a response is lost and the retry finds the object, the first attempt may have made it.
        """

    @abstractmethod
    def _size(self, name: str) -> int: ...

    @abstractmethod
    def _delete(self, name: str) -> None: ...

    @abstractmethod
    def _entries(self, folder: str) -> dict[str, int | None]:
        """Map each name in `folder` to its size (None for a folder). Pass requests to `_run`."""

    def _run(self, request: Callable[[], _Result], size_bytes: int = 0) -> _Result:
        self._load()
        return self._requests.run(request, size_bytes)

    def put(self, name: str, data: bytes) -> None:
        try:
            self._run(lambda: self._write(name, data), len(data))
        finally:
            self._forget_size(name)

    def create(self, name: str, data: bytes) -> bool:
        self._check_creates()
        try:
            return self._create(name, data)
        finally:
            self._forget_size(name)

    def get(self, name: str, offset: int, size_bytes: int) -> bytes:
        try:
            data = self._fetch(name, offset, size_bytes, size_bytes) if size_bytes else b""
            if len(data) != size_bytes or (size_bytes == 0 and offset > self.size_bytes(name)):
                raise OSError(errno.ENODATA, "the object is too short")
        except Exception:
            self._forget_size(name)
            raise
        return data

    def get_start(self, name: str, most_bytes: int) -> bytes:
        folder, _, base = name.rpartition("/")
        return self._fetch(name, 0, most_bytes, self._sizes.get(folder, {}).get(base, 0))

    def size_bytes(self, name: str) -> int:
        folder, _, base = name.rpartition("/")
        listed = self._sizes.get(folder, {}).get(base)
        return self._run(lambda: self._size(name)) if listed is None else listed

    def list(self, folder: str) -> Iterable[str]:
        entries = self._entries(folder)
        self._remember_sizes(folder, entries)
        return [name for name in entries if not name.startswith(HIDDEN_PREFIX)]

    def remove(self, name: str) -> None:
        try:
            self._run(lambda: self._delete(name))
        except NotFound:
            return
        finally:
            self._forget_size(name)

    def lag_seconds(self) -> float:
        return self._requests.lag_seconds()

    def _fetch(self, name: str, offset: int, size: int, expected_bytes: int) -> bytes:
        self._load()
        data = self._requests.read(lambda: self._read(name, offset, size), expected_bytes)
        if len(data) > size:
            raise OSError(errno.EPROTO, "the server sent more than the range that was asked for")
        return data

    def _remember_sizes(self, folder: str, entries: Mapping[str, int | None]) -> None:
        sizes = {name: size for name, size in entries.items() if size is not None}
        with self._sizes_lock:
            self._sizes.pop(folder, None)
            room = _MOST_SIZES - len(sizes) - sum(map(len, self._sizes.values()))
            while room < 0 and self._sizes:
                room += len(self._sizes.pop(next(iter(self._sizes))))
            if sizes:
                self._sizes[folder] = sizes

    def _forget_size(self, name: str) -> None:
        folder, _, base = name.rpartition("/")
        self._sizes.get(folder, {}).pop(base, None)

    def _check_creates(self) -> None:
        """Check once that `create` refuses to overwrite, as some servers and clients do not.

        The test object is left in place, because the credentials may not allow deletes.
        """

        def is_refused() -> bool:
            data = os.urandom(16)
            return not self._create(CREATE_CHECK, data) and self.get_start(CREATE_CHECK, 16) != data

        with self._lock:
            if not (self._creates_are_checked or is_refused() or is_refused()):
                raise cannot_create("it overwrote an object that it was told to leave")
            self._creates_are_checked = True


def cannot_create(cause: str) -> OSError:
    """The error for a device that has no atomic create-if-absent."""
    return PermanentError(
        errno.ENOTSUP, f"this device cannot create an object only if absent: {cause}"
    )


def missing_package(url: Url, error: ImportError, hint: str) -> OSError:
    """The error for a device whose client library is not installed."""
    return OSError(errno.ENOPKG, f"{url} needs a package that is missing ({error}). {hint}")
