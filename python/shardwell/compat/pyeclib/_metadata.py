"""What a driver reports of fragments' headers."""

import struct
from typing import NamedTuple, TypedDict

from shardwell.compat.pyeclib._backends import Backend, PyECLib_EC_Types
from shardwell.compat.pyeclib._errors import (
    NATIVE_ERRORS,
    ECInvalidFragmentMetadata,
    ECInvalidParameter,
    translated,
)

NO_CHECKSUM, CRC32, MD5 = 1, 2, 3

# Each type of checksum has a name and a length in bytes.
_CHECKSUMS = {NO_CHECKSUM: ("none", 0), CRC32: ("crc32", 4), MD5: ("md5", 16)}
_BACKEND_NAMES = {0: "null"} | {kind.value: kind.name for kind in PyECLib_EC_Types}
_BAD_CHECKSUM_STATUS = -205
_PACKED = struct.Struct("=IIIQBI28sBBI")


class _Metadata(NamedTuple):
    """The fields that `get_metadata` packs."""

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


def format_metadata(packed: bytes) -> FormattedMetadata:
    metadata = _Metadata._make(_PACKED.unpack(packed))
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


def judge_stripe(backend: Backend, packed: list[bytes]) -> StripeVerdict:
    """Raises unless `packed` is the metadata of each fragment of one object."""
    if len(packed) != backend.n:
        raise ECInvalidParameter(
            f"give the metadata of all {backend.n} fragments, not of {len(packed)}"
        )
    try:
        backend.native.check_metadata(packed)
    except NATIVE_ERRORS as error:
        raise translated(error) from None
    stripe = [_Metadata._make(_PACKED.unpack_from(one)) for one in packed]
    for metadata in stripe:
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
