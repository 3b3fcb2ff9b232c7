"""Checks of a driver's arguments, which raise the errors that pyeclib raises."""

import operator
from collections.abc import Iterable
from typing import Any

from shardwell.compat.pyeclib._errors import (
    ECDriverError,
    ECDriverErrorWithPosition,
    ECInvalidParameter,
)

# liberasurecode holds lengths in a C int.
MOST_BYTES = 2**31 - 1


def fragment_count(value: Any, what: str) -> int:
    """k or m. Text is accepted, since these often come from a configuration file."""
    try:
        count = int(value)
    except (TypeError, ValueError):
        count = 0
    if count < 1:
        raise ECDriverError(f"Invalid number of {what}")
    return count


def integer(value: Any, what: str, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ECInvalidParameter(f"{what} must be an int, not {type(value).__name__}") from None
    if not least <= number <= most:
        raise ECInvalidParameter(f"{what} must be from {least} to {most}, not {number}")
    return number


def positions(values: Iterable[Any], n: int) -> list[int]:
    return [integer(value, "a fragment's index", 0, n - 1) for value in values]


def byte_range(value: Any, size_bytes: int, *, least_bytes: int) -> tuple[int, int]:
    """The first and the last byte of a range. An empty one ends just before it starts."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ECInvalidParameter(f"a range is its first and its last byte, not {value!r}")
    first = integer(value[0], "the start of a range", 0, size_bytes - least_bytes)
    return first, integer(value[1], "the end of a range", first + least_bytes - 1, size_bytes - 1)


def byte_view(value: Any, what: str) -> memoryview:
    try:
        view = memoryview(value)
        return view.cast("B") if view.nbytes else memoryview(b"")
    except (TypeError, ValueError):
        kind = type(value).__name__
        raise ECInvalidParameter(f"{what} must be contiguous bytes, and is {kind}") from None


def as_bytes(value: Any, what: str) -> bytes:
    return value if type(value) is bytes else bytes(byte_view(value, what))


def fragment_list(values: Iterable[Any], method: str) -> list[bytes]:
    """At least one fragment, all of one length."""
    fragments = [one if type(one) is bytes else as_bytes(one, "a fragment") for one in values]
    if not fragments:
        raise ECDriverError(f"No fragments payload in ECPyECLibDriver.{method}")
    size = len(fragments[0])
    if not size:
        raise ECDriverErrorWithPosition(f"cannot {method} from an empty fragment", 0)
    for fragment in fragments:
        if len(fragment) != size:
            fault = f"a fragment has {len(fragment)} bytes, and the first has {size}"
            raise ECDriverErrorWithPosition(
                f"cannot {method}: {fault}", fragments.index(fragment) + 1
            )
    return fragments
