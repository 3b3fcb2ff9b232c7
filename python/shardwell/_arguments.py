"""Validates and converts arguments, so that a bad one raises `InvalidArgument` and is named.

Without these checks pybind11 would raise a TypeError that says little. In each function, `what` is
the argument's name in the error message.
"""

import numbers
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from shardwell._errors import InvalidArgument

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
ProgressCallback: TypeAlias = Callable[[int, int], object]


def as_integer(value: Any) -> int | None:
    """`value` as an int if it is any kind of integer, NumPy's included, and otherwise None."""
    try:
        return operator.index(value)
    except TypeError:
        return None


def unsigned(value: object, what: str, bits: int) -> int:
    """Return `value` as an int, which must not be negative and must fit in `bits`."""
    number = as_integer(value)
    if number is None:
        raise InvalidArgument(f"{what} must be a whole number, not {value!r}")
    if number < 0 or number >> bits:
        raise InvalidArgument(f"{what} must be from 0 to {(1 << bits) - 1}")
    return number


def optional_unsigned(value: object, what: str, bits: int) -> int | None:
    """Like `unsigned`, but None stays None."""
    return None if value is None else unsigned(value, what, bits)


def real(value: object, what: str, low: float = 0, high: float = 1e18) -> float:
    """Return `value` as a float, which must be from `low` to `high`."""
    if not isinstance(value, numbers.Real) or not low <= value <= high:  # type: ignore[operator]
        raise InvalidArgument(f"{what} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def as_list(values: Any, what: str) -> list[Any]:
    """Copy an iterable into a list. Strings, bytes and mappings are refused as likely mistakes."""
    if type(values) is list:
        return values.copy()
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | bytearray | Mapping):
        return list(values)
    raise InvalidArgument(f"{what} must be a list, not {type(values).__name__}")


def as_bytes(value: Path, what: str) -> bytes:
    """Encode a path or a name as the operating system does. A null character is refused."""
    try:
        encoded = os.fsencode(value)
    except (TypeError, UnicodeError):
        raise InvalidArgument(f"{what} must be a string or a path, not {value!r}") from None
    if b"\0" in encoded:
        raise InvalidArgument(f"{what} cannot have a null character: {value!r}")
    return encoded


def as_optional_bytes(value: str | None, what: str) -> bytes | None:
    """Like `as_bytes`, but None stays None."""
    return None if value is None else as_bytes(value, what)


def as_bytes_list(values: Path | Iterable[Path], what: str) -> list[bytes]:
    """Apply `as_bytes` to each value. A single string or path counts as a list of one."""
    if isinstance(values, str | bytes | os.PathLike) or not isinstance(values, Iterable):
        return [as_bytes(values, what)]
    return [as_bytes(value, what) for value in values]
