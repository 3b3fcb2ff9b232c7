"""What a driver reports of fragments' headers."""

import struct
from collections.abc import Sequence
from typing import TypedDict

from shardwell.compat.pyeclib._backends import Backend, PyECLib_EC_Types
from shardwell.compat.pyeclib._errors import ECInvalidFragmentMetadata, ECInvalidParameter
from shardwell.compat.pyeclib._header import CRC32, MD5, METADATA, NO_CHECKSUM, Metadata
from shardwell.compat.pyeclib._stripe import check_belongs

# Each type of checksum has a name and a length in bytes.
_CHECKSUMS = {NO_CHECKSUM: ("none", 0), CRC32: ("crc32", 4), MD5: ("md5", 16)}
_BACKEND_NAMES = {0: "null"} | {kind.value: kind.name for kind in PyECLib_EC_Types}
_BAD_CHECKSUM_STATUS = -205


class FormattedMetadata(TypedDict):
    """A fragment's header. `size` is that of the payload, and `chksum` is hexadecimal."""

    index: int
    size: int
    orig_data_size: int
    chksum_type: str
    chksum: str
    chksum_mismatch: int
    backend_id: str
    backend_version: int


class StripeVerdict(TypedDict, total=False):
    """`status` is 0, and is the only key, unless some fragments failed their checksums."""

    status: int
    reason: str
    bad_fragments: list[int]


def format_metadata(metadata: Metadata) -> FormattedMetadata:
    checksum_name, checksum_bytes = _CHECKSUMS.get(metadata.checksum_type, ("unknown", 0))
    checksum = struct.pack("=I", metadata.checksum) + metadata.checksum_rest
    return {
        "index": metadata.position,
        "size": metadata.payload_bytes,
        "orig_data_size": metadata.object_bytes,
        "chksum_type": checksum_name,
        "chksum": checksum[:checksum_bytes].hex(),
        "chksum_mismatch": metadata.checksum_mismatch,
        "backend_id": _BACKEND_NAMES.get(metadata.backend_id, "unknown"),
        "backend_version": metadata.backend_version,
    }


def judge_stripe(backend: Backend, packed: Sequence[bytes]) -> StripeVerdict:
    """Raises unless `packed` is the metadata of each fragment of one object."""
    if len(packed) != backend.n:
        raise ECInvalidParameter(
            f"give the metadata of all {backend.n} fragments, not of {len(packed)}"
        )
    if min(map(len, packed)) < METADATA.size:
        raise ECInvalidFragmentMetadata(f"a fragment's metadata must have {METADATA.size} bytes")
    stripe = [Metadata._make(METADATA.unpack_from(one)) for one in packed]
    for metadata in stripe:
        check_belongs(metadata, backend, stripe[0].object_bytes)
        if metadata.backend_version != backend.version:
            raise ECInvalidFragmentMetadata(
                f"fragment {metadata.position} is of the unknown version"
                f" {metadata.backend_version:#x} of its type"
            )
    if len({metadata.position for metadata in stripe}) < backend.n:
        raise ECInvalidFragmentMetadata("two of the fragments have the same index")
    if bad := [metadata.position for metadata in stripe if metadata.checksum_mismatch == 1]:
        return {"status": _BAD_CHECKSUM_STATUS, "reason": "Bad checksum", "bad_fragments": bad}
    return {"status": 0}
