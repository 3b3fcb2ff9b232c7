"""zfec's coders of one string of bytes, which they cut into blocks and pad with zeros."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsIndex

from shardwell.compat.zfec import _coders

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

__all__ = ["Decoder", "Encoder", "div_ceil"]


def div_ceil(n: int, d: int) -> int:
    """`n` divided by `d`, rounded up."""
    return -(-n // d)


class Encoder:
    """Turns a string of bytes into m blocks, of which any k give it back."""

    def __init__(self, k: SupportsIndex, m: SupportsIndex) -> None:
        self.fec = _coders.Encoder(k, m)

    def encode(self, data: bytes | bytearray) -> list[bytes]:
        """Returns all m blocks. They do not record the length of `data`, so keep it."""
        k = self.fec.k
        size = div_ceil(len(data), k)
        return self.fec.encode(
            [data[number * size : (number + 1) * size].ljust(size, b"\0") for number in range(k)]
        )


class Decoder:
    """Recovers the string of bytes from any k of its m blocks."""

    def __init__(self, k: SupportsIndex, m: SupportsIndex) -> None:
        self.fec = _coders.Decoder(k, m)

    def decode(
        self, blocks: Iterable[ReadableBuffer], sharenums: Iterable[int], padlen: int | None
    ) -> bytes:
        """Returns the data. `padlen` is k times the length of a block, less that of the data."""
        parts = self.fec.decode(blocks, sharenums)
        if padlen:
            size = memoryview(parts[0]).nbytes
            if not 0 < padlen <= size * len(parts):
                raise _coders.Error(f"padlen must be from 0 to {size * len(parts)}, not {padlen}")
            # The padding is cut off first, so that the data is copied only once.
            whole, rest = divmod(size * len(parts) - padlen, size)
            parts[whole:] = [memoryview(parts[whole]).cast("B")[:rest]]
        return b"".join(parts)
