"""Reading and writing a caller's binary file object."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING

from shardwell._errors import IoError

if TYPE_CHECKING:
    from _typeshed import SupportsRead, SupportsWrite


def read_some(stream: SupportsRead[bytes], most_bytes: int) -> bytes:
    """Empty only at the end. A stream that does not block, and has nothing yet, is waited for."""
    # A buffered `read` waits until it is full, and meanwhile can miss a Ctrl-C. But `read1` gives
    # the same for "nothing yet" as for the end.
    if isinstance(stream, io.BufferedReader) and _blocks(stream):
        return stream.read1(most_bytes)
    while True:
        piece: bytes | None = stream.read(most_bytes)
        if piece is not None:
            return piece
        _await_input(stream)


def _blocks(stream: io.IOBase) -> bool:
    """False too if there is no descriptor to ask."""
    try:
        return os.get_blocking(stream.fileno())
    except (OSError, AttributeError):
        return False


def _await_input(stream: object) -> None:
    import select

    try:
        select.select([stream], [], [])  # type: ignore[type-var]
    except (io.UnsupportedOperation, TypeError):
        raise IoError("the stream gives no bytes and has not ended; it must be blocking") from None


def write_all(stream: SupportsWrite[bytes], piece: bytes) -> None:
    """An unbuffered stream may take only a part; or, if it does not block, nothing yet."""
    while piece:
        taken = stream.write(piece)
        if taken is None and isinstance(stream, io.RawIOBase):
            _await_room(stream)
        elif taken == 0:
            raise IoError("the stream takes no more bytes")
        else:
            piece = piece[taken:] if isinstance(taken, int) else b""


def _await_room(stream: io.RawIOBase) -> None:
    import select

    try:
        select.select([], [stream], [])
    except io.UnsupportedOperation:
        raise IoError("the stream takes no more bytes; it must be blocking") from None
