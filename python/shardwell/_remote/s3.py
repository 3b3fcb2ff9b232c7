"""The engine's S3 device, with the settings that botocore finds for it."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from shardwell._remote.device import Device
from shardwell._remote.remote_device import missing_package
from shardwell._remote.s3_settings import find_settings
from shardwell._remote.url import Url

if TYPE_CHECKING:
    from shardwell import _s3


class S3Device(Device):
    """Forwards each call to the C++ `S3Device`.

    That is made on first use, so that a missing package or profile is a failure of this device
    alone, and again in the child of a fork, which must not use its parent's botocore session.
    """

    is_remote = True

    def __init__(self, text: str, url: Url) -> None:
        self._text = text
        self._url = url
        self._by_process: dict[int, _s3.S3Device] = {}

    @property
    def native(self) -> _s3.S3Device:
        """The C++ device. Raises OSError if it cannot be set up."""
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, self._make())

    def _make(self) -> _s3.S3Device:
        try:
            from shardwell._s3 import S3Device as NativeDevice
        except ImportError as error:
            packages = "libcurl4-openssl-dev libexpat1-dev, and install shardwell again"
            if "libexpat.so" in str(error):  # A wheel does not carry it.
                packages = "libexpat1"
            raise OSError(
                errno.ENOPKG,
                f"{self._url} needs libcurl and expat ({error})."
                f" Run: sudo apt-get install {packages}",
            ) from error
        try:
            settings = find_settings(self._url)
        except ImportError as error:
            raise missing_package(self._url, error, "Run: pip install 'shardwell[s3]'") from error
        return NativeDevice(os.fsencode(self._text), settings)

    def prepare(self) -> None:
        self.native.prepare()

    def put(self, name: str, data: bytes) -> None:
        self.native.put(os.fsencode(name), data)

    def create(self, name: str, data: bytes) -> bool:
        return self.native.create(os.fsencode(name), data)

    def get(self, name: str, offset: int, size_bytes: int) -> bytes:
        return self.native.get(os.fsencode(name), offset, size_bytes)

    def get_start(self, name: str, most_bytes: int) -> bytes:
        return self.native.get_start(os.fsencode(name), most_bytes)

    def size_bytes(self, name: str) -> int:
        return self.native.size_bytes(os.fsencode(name))

    def list(self, folder: str) -> Iterable[str]:
        return self.native.list(os.fsencode(folder))

    def remove(self, name: str) -> None:
        self.native.remove(os.fsencode(name))

    def remove_many(self, names: Iterable[str]) -> None:
        self.native.remove_many([os.fsencode(name) for name in names])

    def keeps_removed(self) -> bool:
        return self.native.keeps_removed()

    def disk(self) -> str:
        return self.native.disk()

    def lag_seconds(self) -> float:
        made = self._by_process.get(os.getpid())
        return made.lag_seconds() if made else 0.0
