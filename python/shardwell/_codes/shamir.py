"""Shamir's secret sharing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from shardwell._arguments import as_list, unsigned
from shardwell._core import shamir
from shardwell._errors import InvalidArgument

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

__all__ = ["combine", "combine_raw", "split", "split_raw"]


def _sharing(threshold: int, count: int) -> tuple[int, int]:
    return unsigned(threshold, "the threshold", 64), unsigned(count, "the count", 64)


def split(secret: ReadableBuffer, threshold: int, count: int) -> list[bytes]:
    """Make `count` self-checking shares, of which any `threshold` give the secret.

    Fewer tell nothing but its length. 2 <= threshold <= count <= 255.
    """
    return shamir.split(secret, *_sharing(threshold, count))


def combine(shares: Iterable[ReadableBuffer | None]) -> bytes:
    """The secret, from shares in any order.

    Repeats count once; damaged shares and strays from another split are left out. Raises
    `Unrecoverable` if too few remain, or if two splits could be meant.
    """
    if isinstance(shares, Mapping):
        raise InvalidArgument("combine takes a list of shares; for raw shares, use combine_raw")
    return shamir.combine(as_list(shares, "shares"))


def split_raw(secret: ReadableBuffer, threshold: int, count: int) -> dict[int, bytes]:
    """Make libgfshare's shares, keyed by the number that is their file's suffix."""
    return shamir.split_raw(secret, *_sharing(threshold, count))


def combine_raw(shares: Mapping[int, ReadableBuffer]) -> bytes:
    """Combine libgfshare's shares. Too few, or a damaged one, give wrong bytes and no error."""
    if not isinstance(shares, Mapping):
        raise InvalidArgument("combine_raw takes a mapping from each share's number to its bytes")
    return shamir.combine_raw({unsigned(x, "a share's number", 8): y for x, y in shares.items()})
