"""Checks that name a bad argument, where pybind11 would raise a bare TypeError."""

import numbers
import operator
from collections.abc import Iterable, Mapping
from typing import Any

from shardwell._errors import InvalidArgument


def as_integer(value: Any) -> int | None:
    """`value` as an int if it is any kind of integer, NumPy's included, and otherwise None."""
    try:
        return operator.index(value)
    except TypeError:
        return None


def unsigned(value: object, what: str, bits: int) -> int:
    """`value` as an int that fits in `bits`. `what` names it in errors."""
    number = as_integer(value)
    if number is None:
        raise InvalidArgument(f"{what} must be a whole number, not {value!r}")
    if number < 0 or number >> bits:
        raise InvalidArgument(f"{what} must be from 0 to {(1 << bits) - 1}")
    return number


def real(value: object, what: str, low: float = 0, high: float = 1e18) -> float:
    """`value` as a float from `low` to `high`. `what` names it in errors."""
    if not isinstance(value, numbers.Real) or not low <= value <= high:  # type: ignore[operator]
        raise InvalidArgument(f"{what} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def as_list(values: Any, what: str) -> list[Any]:
    """A new list of `values`. Text, one buffer and a mapping are iterable, but are mistakes."""
    if type(values) is list:
        return values.copy()
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | bytearray | Mapping):
        return list(values)
    raise InvalidArgument(f"{what} must be a list, not {type(values).__name__}")
