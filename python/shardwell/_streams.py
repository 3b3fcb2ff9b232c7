"""Reads and writes a caller's binary file object, which may be unbuffered or non-blocking."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING

from shardwell._errors import IoError

if TYPE_CHECKING:
    from _typeshed import SupportsRead, SupportsWrite


def read_some(stream: SupportsRead[bytes], most_bytes: int) -> bytes:
    """Read up to `most_bytes`, waiting if a non-blocking stream has none yet.

    The result is empty only at the end of the stream.
    """
    # `read` waits for all of `most_bytes`, and can miss a Ctrl-C meanwhile, so `read1` is better.
    # A non-blocking stream cannot use it: it returns b"" both for "nothing yet" and at the end.
    if isinstance(stream, io.BufferedReader) and _blocks(stream):
        return stream.read1(most_bytes)
    while True:
        piece: bytes | None = stream.read(most_bytes)
        if piece is not None:
            return piece
        _await_input(stream)


def _blocks(stream: io.IOBase) -> bool:
    """Whether the stream is known to be blocking. One without a file descriptor is not."""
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
    """Write all of `piece`, continuing after short writes and waiting for a non-blocking stream."""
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
