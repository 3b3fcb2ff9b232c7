"""Devices in Python: the interface, and how the engine calls one."""

from __future__ import annotations

import errno
import functools
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from shardwell._core import device as native
from shardwell._core.store import StoreOptions
from shardwell._errors import InvalidArgument, NotFound

__all__ = ["Device", "DirectoryDevice", "url_device"]


class Device(ABC):
    """Where a store keeps objects, each named `name` or `folder/name`.

    Every method is called from many threads, and by many processes on one medium. Raise
    `shardwell.NotFound` for an absent object, and only if it is certainly absent. Any other
    exception, `FileNotFoundError` included, counts as a failure of the device.
    """

    is_remote: bool = False
    """Whether each call is a round trip. A store then makes many at once, and as few as it can."""

    def prepare(self) -> None:  # noqa: B027
        """Make an absent medium ready for a new store. Nothing else may create one."""

    @abstractmethod
    def put(self, name: str, data: bytes) -> None:
        """Store or replace an object. Readers see all of it or none; it is durable on return."""

    @abstractmethod
    def create(self, name: str, data: bytes) -> bool:
        """Like `put`, but return False and change nothing if the object exists."""

    @abstractmethod
    def get(self, name: str, offset: int, size_bytes: int) -> bytes:
        """Exactly `size_bytes` bytes from `offset`. An object that is too short is a failure."""

    def get_start(self, name: str, most_bytes: int) -> bytes:
        """The whole object, or its first `most_bytes` if it is longer."""
        return self.get(name, 0, min(self.size_bytes(name), most_bytes))

    def uncache(self, name: str) -> None:  # noqa: B027
        """Drop any copy in memory of an object, or of each one in a folder ("" for the top), so
        that the next read of it comes from the medium. A remote device is not asked."""

    @abstractmethod
    def size_bytes(self, name: str) -> int:
        """It may miss what another process has done since `list` last named the object."""

    @abstractmethod
    def list(self, folder: str) -> Iterable[str]:
        """The names in `folder` ("" for the top), without it and in no order. An absent folder is
        empty; an absent medium is `NotFound`."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Do nothing if the object is absent."""

    def sweep(self, folder: str) -> None:  # noqa: B027
        """Free what unfinished puts left in `folder`, without harm to one that is running."""

    def space(self) -> tuple[int, int] | None:
        """The free and the total bytes, or None if the medium has no limit or does not tell."""
        return None

    def keeps_removed(self) -> bool:
        """Whether a removed object still takes up space, as an old version in a bucket does."""
        return False

    def disk(self) -> str:
        """Devices that would fail together give the same name."""
        return f"{type(self).__name__} at {id(self):#x}"

    def lag_seconds(self) -> float:
        """How long a remote device's reads have lately had to wait, or infinity while it is out of
        reach. Answer at once. A store reads around a device that lags far behind the others."""
        return 0.0


class DirectoryDevice(Device):
    """A device in a folder, as a store uses by default. Derive from it to watch or alter calls."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = Path(os.path.expanduser(os.fsdecode(path))).absolute()
        self._folder = native.DirectoryDevice(os.fsencode(folder))

    def prepare(self) -> None:
        self._folder.prepare()

    def put(self, name: str, data: bytes) -> None:
        self._folder.put(os.fsencode(name), data)

    def create(self, name: str, data: bytes) -> bool:
        return self._folder.create(os.fsencode(name), data)

    def get(self, name: str, offset: int, size_bytes: int) -> bytes:
        return self._folder.get(os.fsencode(name), offset, size_bytes)

    def uncache(self, name: str) -> None:
        self._folder.uncache(os.fsencode(name))

    def size_bytes(self, name: str) -> int:
        return self._folder.size_bytes(os.fsencode(name))

    def list(self, folder: str) -> Iterable[str]:
        return self._folder.list(os.fsencode(folder))

    def remove(self, name: str) -> None:
        self._folder.remove(os.fsencode(name))

    def sweep(self, folder: str) -> None:
        self._folder.sweep(os.fsencode(folder))

    def space(self) -> tuple[int, int] | None:
        return self._folder.space()

    def disk(self) -> str:
        return self._folder.disk()


def url_device(url: str) -> Device:
    """The device that a store uses for a URL, such as s3://bucket/folder. No request is made."""
    # These build on this module, and a store of folders need not load them.
    from shardwell._remote.files import FileDevice
    from shardwell._remote.s3 import S3Device
    from shardwell._remote.url import S3_PROTOCOLS, parse_url

    parsed = parse_url(url)
    if parsed.protocol in ("file", "local"):
        if not parsed.path.startswith("/"):
            raise InvalidArgument(f"{parsed} must have an absolute path, as in file:///mnt/a")
        return DirectoryDevice(parsed.path)
    return S3Device(parsed) if parsed.protocol in S3_PROTOCOLS else FileDevice(parsed)


Opener: TypeAlias = Callable[[str], Device | None]


def _truth(value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"it returned {value!r}, not True or False")
    return value


def _count(value: int) -> int:
    if not 0 <= operator.index(value) < 2**63:
        raise ValueError(f"it returned {value!r}, which is no number of bytes")
    return int(value)


_RESULTS: dict[str, Callable[[Any], object]] = {
    "create": _truth,
    "get": lambda data: memoryview(data).cast("B"),
    "get_start": lambda data: memoryview(data).cast("B"),
    "keeps_removed": _truth,
    "lag_seconds": lambda seconds: max(0.0, float(seconds)),
    "size_bytes": _count,
    "list": lambda names: [os.fsencode(name) for name in names],
    "space": lambda pair: None if pair is None else (_count(pair[0]), _count(pair[1])),
    "disk": os.fsencode,
}


class Adapter:
    """Calls a device for the engine. It returns (0, the result), (-1, a message) for an absent
    object, or (an errno, a message)."""

    def __init__(self, device: Device, location: str) -> None:
        self._device = device
        self._location = location.partition("?")[0]
        self.is_remote = bool(device.is_remote)

    def __call__(self, method: str, *arguments: object) -> tuple[int, object]:
        try:
            result = getattr(self._device, method)(*arguments)
            return 0, _RESULTS[method](result) if method in _RESULTS else None
        except Exception as error:
            number = error.errno if isinstance(error, OSError) else None
            if not isinstance(number, int) or number not in errno.errorcode:
                number = errno.EIO
            # The engine appends the errno's own words.
            cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
            cause = cause.removesuffix(os.strerror(number)).removesuffix(": ")
            if self._location not in cause:
                call = " ".join([method, *map(str, arguments[:1])]).strip()
                cause = f"{self._location}: {call} failed" + (f": {cause}" if cause else "")
            message = cause.encode(errors="backslashreplace")
            return -1 if isinstance(error, NotFound) else number, message


def set_opener(options: StoreOptions, open_device: Opener | None) -> None:
    """Have a store ask `open_device` about each location, once in each process: the child of a
    fork must not use the connections of its parent."""
    if open_device is not None and not callable(open_device):
        raise InvalidArgument(f"open_device must be a function, not {open_device!r}")

    @functools.cache
    def adapter(location: str, _process: int) -> Adapter | None:
        device = open_device(location) if open_device else None
        if device is None and "://" in location:
            device = url_device(location)
        if device is not None and not isinstance(device, Device):
            raise InvalidArgument(f"open_device must return a Device or None, not {device!r}")
        return None if device is None else Adapter(device, location)

    native.set_opener(
        options, lambda location: adapter(location, os.getpid()), open_device is not None
    )
