"""Checks the fragments of one object against each other, and rebuilds the missing ones."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from shardwell import Unrecoverable
from shardwell.compat.pyeclib._backends import Backend
from shardwell.compat.pyeclib._errors import (
    ECBadFragmentChecksum,
    ECInsufficientFragments,
    ECInvalidFragmentMetadata,
)
from shardwell.compat.pyeclib._header import (
    CRC32,
    HEADER_BYTES,
    Metadata,
    payload_is_damaged,
    read_header,
)


def check_belongs(metadata: Metadata, backend: Backend, object_bytes: int) -> None:
    """Raises unless this is a fragment, under `backend`, of an object of `object_bytes`."""
    if metadata.backend_id != backend.id:
        fault = f"is of type {metadata.backend_id}, and this driver is of type {backend.id}"
    elif metadata.object_bytes != object_bytes:
        fault = f"is of an object of {metadata.object_bytes} bytes, and another of {object_bytes}"
    elif metadata.payload_bytes != backend.payload_bytes(object_bytes):
        fault = f"was not encoded with k={backend.k}"
    elif metadata.position >= backend.n:
        fault = f"is beyond this driver's {backend.n} fragments"
    else:
        return
    raise ECInvalidFragmentMetadata(f"fragment {metadata.position} {fault}")


class _Headers(NamedTuple):
    """The headers of a list of fragments. They are intact, and describe one object."""

    each: list[Metadata]
    positions: list[int]
    with_checksum: dict[int, Metadata]


@functools.lru_cache(128)
def _read_headers(backend: Backend, *headers: bytes) -> _Headers:
    """The segments of a stream have one length, so without checksums their headers repeat."""
    each = list(map(read_header, headers))
    for metadata in each:
        check_belongs(metadata, backend, each[0].object_bytes)
    with_checksum = {one.position: one for one in each if one.checksum_type == CRC32}
    return _Headers(each, [one.position for one in each], with_checksum)


def _by_position(given: list[tuple[int, bytes]]) -> dict[int, bytes]:
    fragments = dict(given)
    if len(fragments) < len(given):
        for position, fragment in given:
            if fragment[HEADER_BYTES:] != fragments[position][HEADER_BYTES:]:
                raise ECInvalidFragmentMetadata(f"two different fragments have index {position}")
    return fragments


class Stripe:
    """Fragments of one length, whose headers are intact and agree.

    A payload that has a checksum is verified if it is used. With `is_strict`, all are verified at
    once, those that fail are left out, and the rest must agree with their parity.
    """

    __slots__ = ("_backend", "_end", "_unverified", "fragments", "object_bytes")

    def __init__(self, backend: Backend, given: Sequence[bytes], *, is_strict: bool) -> None:
        headers = _read_headers(backend, *[fragment[:HEADER_BYTES] for fragment in given])
        self._backend = backend
        self._end = HEADER_BYTES + headers.each[0].payload_bytes
        self._unverified = {} if is_strict else headers.with_checksum
        self.object_bytes = headers.each[0].object_bytes
        if len(given[0]) < self._end:
            raise ECInvalidFragmentMetadata(
                f"the fragments are cut short: they have {len(given[0])} bytes of {self._end}"
            )
        if not is_strict:
            self.fragments = _by_position(list(zip(headers.positions, given, strict=True)))
            return
        self.fragments = _by_position(
            [
                (metadata.position, fragment)
                for metadata, fragment in zip(headers.each, given, strict=True)
                if metadata.backend_version == backend.version
                and not payload_is_damaged(fragment, metadata)
            ]
        )
        if len(self.fragments) > backend.k:
            self._check_parity()

    def payloads(self, positions: Sequence[int]) -> Sequence[bytes | memoryview]:
        """The payloads at `positions`. Those that were given are not copied."""
        lost = tuple({position for position in positions if position not in self.fragments})
        if not lost:
            return self._given(positions)
        try:
            plan, reads = self._backend.planned(lost, frozenset(self.fragments))
        except Unrecoverable:
            raise ECInsufficientFragments(
                f"the usable fragments, {sorted(self.fragments)}, do not determine {sorted(lost)}"
            ) from None
        views = self._given(reads)
        found: dict[int, bytes | memoryview]
        found = dict(zip((*reads, *lost), (*views, *plan.execute(views)), strict=True))
        return [found[one] if one in found else self._given([one])[0] for one in positions]

    def _given(self, positions: Sequence[int]) -> list[memoryview]:
        fragments, end = self.fragments, self._end
        if self._unverified:
            for position in positions:
                metadata = self._unverified.get(position)
                if metadata and payload_is_damaged(fragments[position], metadata):
                    raise ECBadFragmentChecksum(
                        f"fragment {position} is damaged: it fails its checksum. Leave it out, or"
                        " decode with force_metadata_checks=True"
                    )
        return [memoryview(fragments[position])[HEADER_BYTES:end] for position in positions]

    def _check_parity(self) -> None:
        positions = list(self.fragments)
        if not self._backend.code.verify(dict(zip(positions, self._given(positions), strict=True))):
            raise ECBadFragmentChecksum(
                "the fragments disagree with their parity: one is damaged, or of another object"
            )
