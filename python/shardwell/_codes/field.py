"""Arithmetic in GF(2^w) on integers, NumPy arrays and regions of bytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeAlias, TypeVar, overload

from shardwell._arguments import as_integer, as_list, unsigned
from shardwell._core import WITH_STORE, gf
from shardwell._errors import InvalidArgument

if WITH_STORE:
    from shardwell._codes.tune import tuned_backend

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

    To write a backend of your own, derive from this class and override `multiply_matrix`, or
    `multiply` and `multiply_add`. A `Code` or a `Store` that is given the object tests them, and
    then calls them from any thread, with `bytes` for input and a `bytearray` for each output.
    Single elements are always computed by the named backend.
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
            is_tuned = WITH_STORE and layout == "standard"
            backend = tuned_backend(self._width) if is_tuned else gf.DEFAULT_BACKEND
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

    def multiply_matrix(
        self,
        rows: Sequence[Sequence[int]],
        blocks: Sequence[ReadableBuffer],
        out: Sequence[WriteableBuffer],
        *,
        accumulate: bool = False,
    ) -> None:
        """Set `out[r]` to the sum of `rows[r][c]` times `blocks[c]`, or with `accumulate` add it.

        This makes one call of `multiply` or `multiply_add` for each entry, and a subclass may
        override it with a fused kernel. No output may overlap another block.
        """
        if not len(blocks) or len(rows) != len(out) or any(len(r) != len(blocks) for r in rows):
            raise InvalidArgument(
                f"the matrix needs a row for each of the {len(out)} outputs, and a column for each "
                f"of the {len(blocks)} blocks, of which there must be at least one"
            )
        for row, total in zip(rows, out, strict=True):
            for column, (c, block) in enumerate(zip(row, blocks, strict=True)):
                if column == 0 and not accumulate:
                    self.multiply(block, c, out=total)
                else:
                    self.multiply_add(block, c, total)

    def __repr__(self) -> str:
        layout = "" if self._layout == "standard" else f", layout={self._layout!r}"
        return (
            f"{type(self).__name__}({self._width}, backend={self._backend!r}, "
            f"polynomial={self._polynomial:#x}{layout})"
        )

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, Field) else False

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._identity(), getattr(self, "__dict__", None)

    def _identity(self) -> tuple[Any, ...]:
        return self._width, self._backend, self._polynomial, self._layout, type(self)

    def _for_engine(self) -> gf.Field:
        """The backend to give to a code or a store. It calls the methods that a subclass overrides.

        The result refers to this object, so keeping it here would make a cycle that is never freed.
        """
        kind = type(self)
        methods = ("multiply", "multiply_add", "multiply_matrix")
        if all(getattr(kind, name) is getattr(Field, name) for name in methods):
            return self._native
        return gf.python_backend(self._native, self, kind.__name__)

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
    width: int,
    backend: str,
    polynomial: int,
    layout: Literal["standard", "planes"],
    kind: type[Field] = Field,
) -> Field:
    field = kind.__new__(kind)
    Field.__init__(field, width, backend, polynomial=polynomial, layout=layout)
    return field


Backends: TypeAlias = str | Field | Iterable[Field]


def native_backends(backends: Backends | None) -> list[gf.Field]:
    """Convert a store's `backend` argument. A name stands for that backend at all of its widths."""
    if backends is None:
        return []
    if isinstance(backends, str):
        widths = [width for width in (8, 16, 32, 4) if backends in Field.backends(width)]
        # With an unknown name, Field raises the error that lists the choices.
        return [Field(width, backends)._native for width in widths or [8]] + [
            Field(width, backends, layout="planes")._native
            for width in widths
            if width >= 16 and backends.endswith("simd")
        ]
    fields = as_list(backends, "backend") if isinstance(backends, Iterable) else [backends]
    for field in fields:
        if not isinstance(field, Field):
            raise InvalidArgument(f"backend is a name, a Field or a list of Fields, not {field!r}")
    return [field._for_engine() for field in fields]
