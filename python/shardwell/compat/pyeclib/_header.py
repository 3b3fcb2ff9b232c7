"""The 80 bytes that liberasurecode puts in front of each fragment's payload.

A header is 59 bytes of metadata, a magic number, the library's version, a checksum of the metadata,
and zeros. Its numbers are in the byte order of the machine that wrote it.
"""

import functools
import os
import struct
from collections.abc import Callable, Iterable
from typing import NamedTuple
from zlib import crc32

from shardwell.compat.pyeclib._backends import Backend
from shardwell.compat.pyeclib._errors import ECInvalidFragmentMetadata
from shardwell.compat.pyeclib._legacy_crc import legacy_crc

HEADER_BYTES = 80
LIBRARY_VERSION = 0x010800
NO_CHECKSUM, CRC32, MD5 = 1, 2, 3

_MAGIC = 0x0B0C5ECC
_FIRST_VERSION_WITH_HEADER_CRC = 0x010200
_METADATA_FIELDS = "IIIQBI28sBBI"
METADATA = struct.Struct(f"={_METADATA_FIELDS}")
_TRAILER = struct.Struct("=III9x")
_LAYOUTS = [struct.Struct(f"{order}{_METADATA_FIELDS}III9x") for order in "<>"]


class Metadata(NamedTuple):
    """The fields of `METADATA`."""

    position: int
    payload_bytes: int
    backend_metadata_bytes: int
    object_bytes: int
    checksum_type: int
    checksum: int
    checksum_rest: bytes
    checksum_mismatch: int
    backend_id: int
    backend_version: int


def read_header(fragment: bytes) -> Metadata:
    """Raises `ECInvalidFragmentMetadata` unless `fragment` starts with an intact header."""
    if len(fragment) < HEADER_BYTES:
        raise ECInvalidFragmentMetadata(
            f"a fragment has a header of {HEADER_BYTES} bytes, but this one has {len(fragment)}"
        )
    for layout in _LAYOUTS:
        fields = layout.unpack_from(fragment)
        magic, version, checksum = fields[-3:]
        if magic == _MAGIC and version:
            break
    else:
        raise ECInvalidFragmentMetadata("this is not a fragment, or its header is damaged")
    covered = fragment[: METADATA.size]
    if version >= _FIRST_VERSION_WITH_HEADER_CRC and not _matches(checksum, covered):
        raise ECInvalidFragmentMetadata("a fragment's header is damaged: it fails its checksum")
    return Metadata._make(fields[:-3])


def payload_is_damaged(fragment: bytes, metadata: Metadata) -> bool:
    """Whether the payload fails its checksum. It is false for a fragment that has none."""
    if metadata.checksum_type != CRC32:
        return False
    payload = memoryview(fragment)[HEADER_BYTES : HEADER_BYTES + metadata.payload_bytes]
    return not _matches(metadata.checksum, payload)


def _matches(checksum: int, data: bytes | memoryview) -> bool:
    return checksum == crc32(data) or checksum == legacy_crc(data)


@functools.lru_cache(1024)
def _make_header(
    backend: Backend,
    position: int,
    object_bytes: int,
    checksum_type: int,
    checksum: int,
    crc: Callable[[bytes], int],
) -> bytes:
    """The segments of a stream have one length, so without checksums their headers repeat."""
    sizes = (backend.payload_bytes(object_bytes), 0, object_bytes)
    metadata = METADATA.pack(
        position, *sizes, checksum_type, checksum, b"", 0, backend.id, backend.version
    )
    return metadata + _TRAILER.pack(_MAGIC, LIBRARY_VERSION, crc(metadata))


def make_fragments(
    backend: Backend,
    checksum_type: int,
    object_bytes: int,
    payloads: Iterable[tuple[int, bytes | memoryview]],
) -> list[bytes]:
    """Puts a header in front of each payload, which comes with its position in the stripe."""
    writes_legacy = os.environ.get("LIBERASURECODE_WRITE_LEGACY_CRC", "") not in ("", "0")
    crc = legacy_crc if writes_legacy else crc32
    fragments = []
    for position, payload in payloads:
        checksum = crc(payload) if checksum_type == CRC32 else 0
        header = _make_header(backend, position, object_bytes, checksum_type, checksum, crc)
        fragments.append(header + payload)
    return fragments
