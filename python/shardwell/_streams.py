"""Writing to a caller's binary file object."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from shardwell._errors import IoError

if TYPE_CHECKING:
    from _typeshed import SupportsWrite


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
