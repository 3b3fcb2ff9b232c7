"""Lets the C++ engine call a backing or a device that is written in Python."""

import errno
import operator
import os
from collections.abc import Callable
from typing import Any

from shardwell._dedup.backing import Backing
from shardwell._errors import NotFound


def _check_bool(value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"it returned {value!r}, not True or False")
    return value


def _check_size(value: int) -> int:
    if not 0 <= operator.index(value) < 2**63:
        raise ValueError(f"it returned {value!r}, which is no number of bytes")
    return int(value)


_RESULT_CONVERTERS: dict[str, Callable[[Any], object]] = {
    "create": _check_bool,
    "get": lambda data: memoryview(data).cast("B"),
    "get_start": lambda data: memoryview(data).cast("B"),
    "keeps_removed": _check_bool,
    "lag_seconds": lambda seconds: max(0.0, float(seconds)),
    "size_bytes": _check_size,
    "list": lambda names: [os.fsencode(name) for name in names],
    "space": lambda pair: None if pair is None else (_check_size(pair[0]), _check_size(pair[1])),
    "disk": os.fsencode,
}


class Adapter:
    """Calls a device's methods for the engine, checks their results, and catches their exceptions.

    A call returns (0, result) on success, (-1, message) if the object is absent, and (errno,
    message) for any other failure.
    """

    def __init__(self, device: Backing, location: str) -> None:
        self._device = device
        self._location = location.partition("?")[0]
        self.is_remote = bool(device.is_remote)

    def __call__(self, method: str, *arguments: object) -> tuple[int, object]:
        try:
            result = getattr(self._device, method)(*arguments)
            return 0, _RESULT_CONVERTERS[method](result) if method in _RESULT_CONVERTERS else None
        except Exception as error:
            number = error.errno if isinstance(error, OSError) else None
            if not isinstance(number, int) or number not in errno.errorcode:
                number = errno.EIO
            # The engine appends strerror(number) to the message, so remove it here.
            cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
            cause = cause.removesuffix(os.strerror(number)).removesuffix(": ")
            if self._location not in cause:
                names = [first for first in arguments[:1] if isinstance(first, str)]
                call = " ".join([method, *names]).strip()
                cause = f"{self._location}: {call} failed" + (f": {cause}" if cause else "")
            message = cause.encode(errors="backslashreplace")
            return -1 if isinstance(error, NotFound) else number, message
