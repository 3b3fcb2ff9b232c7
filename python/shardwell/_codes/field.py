"""Arithmetic in GF(2^w) on integers, NumPy arrays and regions of bytes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeVar, overload

from shardwell._arguments import as_integer, unsigned
from shardwell._codes.tune import tuned_backend
from shardwell._core import gf
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer
    from numpy.typing import ArrayLike

    from shardwell._codes.field_arrays import Array, ArrayArithmetic

    _Out = TypeVar("_Out", bound=WriteableBuffer)

__all__ = ["Field", "irreducible_polynomials", "is_irreducible", "is_primitive"]


def is_irreducible(polynomial: int) -> bool:
    """Whether a polynomial over GF(2), of degree 63 or less, has no factor of a lower degree.

    Bit i is the coefficient of x^i, so that x^8 + x^4 + x^3 + x + 1 is `0x11B`.
    """
    return gf.is_irreducible(unsigned(polynomial, "the polynomial", 64))


def is_primitive(polynomial: int) -> bool:
    """Whether a polynomial of degree 32 or less is irreducible and 2 generates its field."""
    return gf.is_primitive(unsigned(polynomial, "the polynomial", 64))


def irreducible_polynomials(degree: int, *, primitive: bool = False) -> Iterator[int]:
    """The irreducible, or only the primitive, polynomials of a degree from 1 to 32, ascending."""
    degree = unsigned(degree, "the degree", 32)

    def starting_at(found: int | None) -> Iterator[int]:
        while found is not None:
            yield found
            found = gf.find_irreducible(degree, found, bool(primitive))

    return starting_at(gf.find_irreducible(degree, 0, bool(primitive)))


class Field:
    """GF(2^width), for a width of 4, 8, 16 or 32. Immutable, and safe to share between threads.

    Elements are the integers from 0 to `order - 1`, and their sum is their XOR. `mul`, `div`, `inv`
    and `pow` return an int for ints. Given NumPy arrays or lists they work element by element, with
    broadcasting, and return an array of the smallest unsigned type that holds an element.

    An element out of range and division by zero raise `InvalidArgument`, a `ValueError`.
    """

    __module__ = "shardwell"
    __slots__ = ("_backend", "_layout", "_native", "_polynomial", "_width")

    def __init__(
        self,
        width: int = 8,
        backend: str | None = None,
        *,
        polynomial: int | None = None,
        layout: Literal["standard", "planes"] = "standard",
    ) -> None:
        """Choose a field and the way to compute in it.

        Args:
            width: Bits in an element.
            backend: One of `Field.backends(width)`. By default the fastest on regions according to
                the tuning profile, or else `simd`; never a composite one.
            polynomial: An irreducible polynomial of degree `width`, such as `0x11B`. A composite
                backend takes the polynomial of its innermost ground field.
            layout: How words lie in a region; `planes` is for SIMD backends of width 16 and 32.
        """
        if layout not in ("standard", "planes"):
            raise InvalidArgument(f'the layout is "standard" or "planes", not {layout!r}')
        self._width = unsigned(width, "the width", 32)
        self._layout = layout
        if backend is None:
            backend = tuned_backend(self._width) if layout == "standard" else gf.DEFAULT_BACKEND
        if not isinstance(backend, str) or not backend.isprintable():
            raise InvalidArgument(f"the backend must be a name, not {backend!r}")
        self._backend = backend
        if polynomial is None:
            polynomial = gf.default_polynomial(self._width, backend)
        self._polynomial = unsigned(polynomial, "the polynomial", 64)
        self._native = gf.Field(self._width, backend, self._polynomial, layout == "planes")

    @staticmethod
    def backends(width: int = 8) -> list[str]:
        """List the backends of a width.

        All give the same results, except those named `composite...`.
        """
        return gf.backend_names(unsigned(width, "the width", 32))

    @property
    def width(self) -> int:
        """Bits in an element."""
        return self._width

    @property
    def order(self) -> int:
        """The number of elements."""
        return 1 << self._width

    @property
    def backend(self) -> str:
        """The name of the backend in use."""
        return self._backend

    @property
    def polynomial(self) -> int:
        """The polynomial over GF(2) that the field, or its innermost ground field, is built on."""
        return self._polynomial

    @property
    def layout(self) -> str:
        """How the words are arranged in the regions that `multiply` takes."""
        return self._layout

    @overload
    def mul(self, a: int, b: int) -> int: ...
    @overload
    def mul(self, a: ArrayLike, b: ArrayLike) -> Array: ...
    def mul(self, a: ArrayLike, b: ArrayLike) -> int | Array:
        """The product of `a` and `b`."""
        x, y = as_integer(a), as_integer(b)
        if x is None or y is None:
            return self._arrays().mul(a, b)
        return self._native.mul(x, y)

    @overload
    def div(self, a: int, b: int) -> int: ...
    @overload
    def div(self, a: ArrayLike, b: ArrayLike) -> Array: ...
    def div(self, a: ArrayLike, b: ArrayLike) -> int | Array:
        """The element that gives `a` when multiplied by `b`."""
        x, y = as_integer(a), as_integer(b)
        if x is None or y is None:
            return self._arrays().div(a, b)
        return self._native.div(x, y)

    @overload
    def inv(self, a: int) -> int: ...
    @overload
    def inv(self, a: ArrayLike) -> Array: ...
    def inv(self, a: ArrayLike) -> int | Array:
        """The element that gives one when multiplied by `a`."""
        return self.div(1, a)

    @overload
    def pow(self, a: int, exponent: int) -> int: ...
    @overload
    def pow(self, a: ArrayLike, exponent: ArrayLike) -> Array: ...
    def pow(self, a: ArrayLike, exponent: ArrayLike) -> int | Array:
        """`a` to any integer power. Anything to the power zero is one."""
        x, n = as_integer(a), as_integer(exponent)
        if n:
            # Reduce modulo the period, but keep the exponent's sign, which matters for a base of 0.
            period = self.order - 1
            exponent = n = n % period + (period if n > 0 else -period)
        if x is None or n is None:
            return self._arrays().pow(a, exponent)
        return self._native.pow(x, n)

    @overload
    def multiply(self, data: ReadableBuffer, c: SupportsIndex, *, out: None = None) -> bytes: ...
    @overload
    def multiply(self, data: ReadableBuffer, c: SupportsIndex, *, out: _Out) -> _Out: ...
    def multiply(
        self, data: ReadableBuffer, c: SupportsIndex, *, out: WriteableBuffer | None = None
    ) -> object:
        """Every word of `data` times `c`, as new bytes or in `out`, which may be `data` itself.

        Words are little-endian, and at width 4 each byte holds two. `data` must be whole words.
        """
        if out is None:
            return self._native.multiply(data, self._constant(c))
        self._native.multiply_into(data, self._constant(c), out, False)
        return out

    def multiply_add(self, data: ReadableBuffer, c: SupportsIndex, out: _Out) -> _Out:
        """Add (XOR) `data` times `c` into `out`, and return `out`."""
        self._native.multiply_into(data, self._constant(c), out, True)
        return out

    def __repr__(self) -> str:
        layout = "" if self._layout == "standard" else f", layout={self._layout!r}"
        return (
            f"Field({self._width}, backend={self._backend!r}, "
            f"polynomial={self._polynomial:#x}{layout})"
        )

    def __eq__(self, other: object) -> bool:
        return self.__reduce__() == other.__reduce__() if isinstance(other, Field) else False

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._width, self._backend, self._polynomial, self._layout)

    @staticmethod
    def _constant(c: object) -> int:
        number = as_integer(c)
        if number is None:
            raise InvalidArgument(f"the constant must be an integer, not {type(c).__name__}")
        return number

    def _arrays(self) -> ArrayArithmetic:
        try:
            from shardwell._codes.field_arrays import ArrayArithmetic
        except ImportError as error:
            raise InvalidArgument(
                "elements must be integers. For arrays of them, install NumPy: pip install numpy"
            ) from error
        return ArrayArithmetic(self._native, self._width, self._layout == "standard")


def _restore(
    width: int, backend: str, polynomial: int, layout: Literal["standard", "planes"]
) -> Field:
    return Field(width, backend, polynomial=polynomial, layout=layout)
