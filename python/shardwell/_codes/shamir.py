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
    """Split a secret into `count` self-checking shares, any `threshold` of which restore it.

    Fewer shares reveal nothing but its length. 2 <= threshold <= count <= 255.
    """
    return shamir.split(secret, *_sharing(threshold, count))


def combine(shares: Iterable[ReadableBuffer | None]) -> bytes:
    """Restore the secret from shares in any order.

    Duplicates count once. Damaged shares, and those from another split, are ignored. Raises
    `Unrecoverable` if too few remain, or if it is ambiguous which of two splits is meant.
    """
    if isinstance(shares, Mapping):
        raise InvalidArgument("combine takes a list of shares; for raw shares, use combine_raw")
    return shamir.combine(as_list(shares, "shares"))


def split_raw(secret: ReadableBuffer, threshold: int, count: int) -> dict[int, bytes]:
    """Split a secret in libgfshare's format.

    Each share is keyed by the number in its file's suffix.
    """
    return shamir.split_raw(secret, *_sharing(threshold, count))


def combine_raw(shares: Mapping[int, ReadableBuffer]) -> bytes:
    """Combine libgfshare's shares. Too few, or a damaged one, give wrong bytes and no error."""
    if not isinstance(shares, Mapping):
        raise InvalidArgument("combine_raw takes a mapping from each share's number to its bytes")
    return shamir.combine_raw({unsigned(x, "a share's number", 8): y for x, y in shares.items()})
