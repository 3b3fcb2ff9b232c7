"""Field arithmetic on NumPy arrays. It is imported only when `Field` is given an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shardwell._arguments import as_integer
from shardwell._core import gf
from shardwell._errors import InvalidArgument

Array = NDArray[np.unsignedinteger[Any]]


def _integers(values: ArrayLike, what: str) -> NDArray[Any]:
    """Convert `values` to an array of integers without losing any. `what` names it in errors."""
    if isinstance(values, bytes | str):
        raise InvalidArgument(
            f"{what} must be integers, not {type(values).__name__}. "
            "To multiply a region of bytes by a constant, use Field.multiply"
        )
    if isinstance(values, np.ma.MaskedArray):
        raise InvalidArgument(f"{what} cannot be a masked array; fill or compress it first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidArgument(f"{what} must be a rectangular array: {error}") from None
    if not array.size or array.dtype.kind in "iub":
        return array
    if isinstance(values, np.ndarray) and array.dtype.kind != "O":
        raise InvalidArgument(f"{what} must be integers, not {array.dtype}")
    # NumPy has made floats or objects if no one integer type holds them all, as with 2**63 and -1.
    given = np.asarray(values, object)
    exact = np.empty(given.shape, object)
    for place, value in np.ndenumerate(given):
        exact[place] = as_integer(value)
        if exact[place] is None:
            raise InvalidArgument(f"{what} must be integers, not {type(value).__name__}")
    return exact


class ArrayArithmetic:
    """Checks, broadcasts and converts the operands; the native field does the arithmetic."""

    def __init__(self, native: gf.Field, width: int, regions_are_arrays: bool) -> None:
        self._native = native
        self._width = width
        self._regions_are_arrays = regions_are_arrays
        self._dtype = np.dtype(f"<u{max(width // 8, 1)}")

    def mul(self, a: ArrayLike, b: ArrayLike) -> Array:
        x, y = sorted((self._elements(a), self._elements(b)), key=np.ndim)
        if x.ndim or not self._regions_are_arrays:
            return self._each(self._native.mul_each, x, y)
        out = np.empty(y.shape, self._dtype)
        self._native.multiply_into(np.ascontiguousarray(y).data, int(x), out.data, False)
        return out

    def div(self, a: ArrayLike, b: ArrayLike) -> Array:
        x, y = self._elements(a), self._elements(b)
        if y.ndim == 0:
            return self.mul(x, self._native.div(1, int(y)))
        return self._each(self._native.div_each, x, y)

    def pow(self, a: ArrayLike, exponent: ArrayLike) -> Array:
        n = _integers(exponent, "exponents")
        # Reduce modulo the period, but keep the exponent's sign, which matters for a base of 0.
        period = (1 << self._width) - 1
        if n.dtype.kind == "O":
            reduced = [e and e % period + (period if e > 0 else -period) for e in n.flat]
            n = np.array(reduced, "<i8").reshape(n.shape)
        elif n.dtype.kind == "u" and n.itemsize == 8:
            n = np.where(n > period, n % np.uint64(period) + np.uint64(period), n)
        return self._each(self._native.pow_each, self._elements(a), n.astype("<i8", copy=False))

    def _elements(self, values: ArrayLike) -> Array:
        array = _integers(values, "elements")
        if array.size and (array.dtype.kind in "iO" or 8 * array.itemsize > self._width):
            # Raises the usual error for an element out of range, which the cast would wrap.
            self._native.mul(int(array.min()), int(array.max()))
        return array.astype(self._dtype, copy=False)

    def _each(self, operation: Callable[[Any, Any, Any], None], a: Array, b: NDArray[Any]) -> Array:
        try:
            shape = np.broadcast_shapes(a.shape, b.shape)
        except ValueError:
            raise InvalidArgument(
                f"arrays of shapes {a.shape} and {b.shape} cannot be broadcast together"
            ) from None
        out = np.empty(shape, self._dtype)
        left, right = (np.ascontiguousarray(np.broadcast_to(x, shape)) for x in (a, b))
        operation(left, right, out)
        return out
