"""pyeclib's `ECDriver`.

pyeclib's tests compare some error messages, so those are worded as pyeclib words them.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, overload

from shardwell import Unrecoverable
from shardwell._core.fragments import metadata_of
from shardwell.compat.pyeclib import _arguments, _metadata, _segments
from shardwell.compat.pyeclib._arguments import MOST_BYTES
from shardwell.compat.pyeclib._backends import (
    BACKEND_VERSIONS,
    Backend,
    PyECLib_EC_Types,
    backend_for,
)
from shardwell.compat.pyeclib._errors import (
    NATIVE_ERRORS,
    ECBackendInstanceNotAvailable,
    ECBackendNotSupported,
    ECDriverError,
    ECInsufficientFragments,
    ECInvalidParameter,
    translated,
)

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    _Fragments = Iterable[ReadableBuffer]
    _Range = tuple[int, int]

_DEFAULT_DRIVER = "pyeclib.core.ECPyECLibDriver"


class PyECLib_FRAGHDRCHKSUM_Types(enum.Enum):
    """The checksums that a fragment's header may hold of its payload."""

    none = _metadata.NO_CHECKSUM
    inline_crc32 = _metadata.CRC32


def type_named(name: str) -> PyECLib_EC_Types:
    """Raises `KeyError` if pyeclib has no such type."""
    is_flat_xor = name in ("flat_xor_hd_3", "flat_xor_hd_4")
    return PyECLib_EC_Types["flat_xor_hd" if is_flat_xor else name]


def _provided_type(name: str) -> PyECLib_EC_Types:
    way_out = f"shardwell provides {', '.join(BACKEND_VERSIONS)}"
    try:
        kind = type_named(name)
    except KeyError:
        raise ECBackendNotSupported(f"there is no ec_type {name!r}. {way_out}") from None
    if kind.name not in BACKEND_VERSIONS:
        raise ECBackendInstanceNotAvailable(f"the ec_type {name} needs pyeclib itself. {way_out}")
    return kind


class ECDriver:
    """Encodes an object as k data and m parity fragments. Threads may share it.

    Args:
        ec_type: One of `VALID_EC_TYPES`.
        library_import_str: Only the default is accepted.
        k: The number of data fragments.
        m: The number of parity fragments, the local ones included.
        chksum_type: "inline_crc32" gives each new fragment a checksum of its payload.
        validate: Has no effect. In pyeclib it silences the C library.
        local_parity: The number of local groups of `isa_l_rs_lrc`. Other types ignore it.
    """

    def __init__(
        self,
        *,
        ec_type: str | None = None,
        library_import_str: str = _DEFAULT_DRIVER,
        k: int,
        m: int,
        chksum_type: str = "none",
        validate: bool = False,
        local_parity: int = 0,
    ) -> None:
        if library_import_str != _DEFAULT_DRIVER:
            raise ECBackendNotSupported(
                f"the driver {library_import_str} needs pyeclib itself. Give only an ec_type"
            )
        if ec_type is None:
            raise ECDriverError(
                "Invalid Argument: either ec_type or library_import_str must be provided"
            )
        self.k = _arguments.fragment_count(k, "data fragments (k)")
        self.m = self.hd = _arguments.fragment_count(m, "parity fragments (m)")
        self.local_parity = int(local_parity)
        self.ec_type = _provided_type(ec_type)
        if chksum_type not in PyECLib_FRAGHDRCHKSUM_Types.__members__:
            raise ECDriverError(f'chksum_type is "none" or "inline_crc32", not {chksum_type!r}')
        self.chksum_type = PyECLib_FRAGHDRCHKSUM_Types[chksum_type]
        self.validate = validate
        self.library_import_str = library_import_str
        self._backend: Backend | None = backend_for(ec_type, self.k, self.m, self.local_parity)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(ec_type={self.ec_type.name!r}, k={self.k}, m={self.m})"

    def close(self) -> None:
        """Makes later calls raise `ECBackendInstanceNotAvailable`. A driver need not be closed."""
        self._backend = None

    def encode(self, data_bytes: ReadableBuffer) -> list[bytes]:
        """Returns the k data fragments and the m parity fragments of less than 2 GiB of data."""
        backend = self._open_backend()
        data = _arguments.byte_view(data_bytes, "the data")
        if len(data) > MOST_BYTES:
            raise ECInvalidParameter(f"{len(data)} bytes are too many. Encode them in segments")
        try:
            return backend.native.encode(data, self.chksum_type.value)
        except NATIVE_ERRORS as error:
            raise translated(error) from None

    @overload
    def decode(
        self,
        fragment_payloads: _Fragments,
        ranges: None = None,
        force_metadata_checks: bool = False,
    ) -> bytes: ...
    @overload
    def decode(
        self,
        fragment_payloads: _Fragments,
        ranges: Sequence[_Range],
        force_metadata_checks: bool = False,
    ) -> list[bytes]: ...
    def decode(
        self,
        fragment_payloads: _Fragments,
        ranges: Sequence[_Range] | None = None,
        force_metadata_checks: bool = False,
    ) -> bytes | list[bytes]:
        """Returns the object, from at least k of its fragments in any order.

        With `ranges`, each of which is a first and a last byte, it returns a list of those parts.
        As in pyeclib, an empty list of ranges counts as None.

        A fragment that is used and fails its checksum raises `ECBadFragmentChecksum`. With
        `force_metadata_checks`, such fragments are left out instead, and spare ones serve to check
        the others.
        """
        fragments = _arguments.fragment_list(fragment_payloads, "decode")
        if len(fragments) < self.k:
            raise ECInsufficientFragments(f"decode needs {self.k} fragments, not {len(fragments)}")
        try:
            data = self._open_backend().native.decode(fragments, bool(force_metadata_checks))
            if not ranges:
                return data
            spans = [_arguments.byte_range(one, len(data), least_bytes=0) for one in ranges]
            return [data[first : last + 1] for first, last in spans]
        except NATIVE_ERRORS as error:
            raise translated(error) from None

    def reconstruct(
        self, available_fragment_payloads: _Fragments, missing_fragment_indexes: Iterable[int]
    ) -> list[bytes]:
        """Returns the fragments with the missing indexes, in ascending order.

        As pyeclib does, it sorts a list of indexes in place, so that the list matches the result.
        """
        fragments = _arguments.fragment_list(available_fragment_payloads, "reconstruct")
        backend = self._open_backend()
        wanted = sorted(_arguments.positions(missing_fragment_indexes, backend.n))
        if isinstance(missing_fragment_indexes, list):
            missing_fragment_indexes.sort()
        try:
            return backend.native.reconstruct(fragments, wanted, self.chksum_type.value)
        except NATIVE_ERRORS as error:
            raise translated(error) from None

    def fragments_needed(
        self, reconstruction_indexes: Iterable[int], exclude_indexes: Iterable[int] | None = None
    ) -> list[int]:
        """Returns the indexes of fragments from which `reconstruct` can rebuild the given ones.

        They are the first k that are neither lost nor excluded, unless those do not suffice.
        """
        backend = self._open_backend()
        lost = set(_arguments.positions(reconstruction_indexes, backend.n))
        excluded = set(_arguments.positions(exclude_indexes or (), backend.n))
        usable = sorted(set(range(backend.n)) - lost - excluded)
        first = usable[: backend.k]
        unread = set(range(backend.n)).difference(first)
        if len(first) == backend.k and lost.isdisjoint(backend.code.unrecoverable(unread)):
            return first
        try:
            return backend.code.plan_repair(lost, unavailable=excluded - lost).reads
        except Unrecoverable:
            raise ECInsufficientFragments(
                f"the usable fragments, {usable}, do not determine {sorted(lost)}"
            ) from None

    def min_parity_fragments_needed(self) -> int:
        """Returns 1, as pyeclib does for every code."""
        return 1

    @overload
    def get_metadata(self, fragment: ReadableBuffer, formatted: Literal[0, False] = 0) -> bytes: ...
    @overload
    def get_metadata(
        self, fragment: ReadableBuffer, formatted: Literal[1, True]
    ) -> _metadata.FormattedMetadata: ...
    @overload
    def get_metadata(
        self, fragment: ReadableBuffer, formatted: int
    ) -> bytes | _metadata.FormattedMetadata: ...
    def get_metadata(
        self, fragment: ReadableBuffer, formatted: int = 0
    ) -> bytes | _metadata.FormattedMetadata:
        """Returns the fields of a fragment's header, and whether its payload fails its checksum.

        They are packed for `verify_stripe_metadata`, or in a dict if `formatted`. The fragment may
        be of any type.
        """
        self._open_backend()
        try:
            packed = metadata_of(_arguments.byte_view(fragment, "a fragment"))
        except NATIVE_ERRORS as error:
            raise translated(error) from None
        return _metadata.format_metadata(packed) if formatted else packed

    def verify_stripe_metadata(self, fragment_metadata_list: _Fragments) -> _metadata.StripeVerdict:
        """Given `get_metadata` of each of the k + m fragments, reports those that are damaged."""
        backend = self._open_backend()
        packed = [_arguments.as_bytes(one, "the metadata") for one in fragment_metadata_list]
        return _metadata.judge_stripe(backend, packed)

    def get_segment_info(self, data_len: int, segment_size: int) -> _segments.SegmentInfo:
        """Says how to cut `data_len` bytes into segments of about `segment_size` for `encode`."""
        return _segments.segment_info(
            self._open_backend().k,
            _arguments.integer(data_len, "data_len", 0, MOST_BYTES),
            _arguments.integer(segment_size, "segment_size", 1, MOST_BYTES),
        )

    def get_segment_info_byterange(
        self, ranges: Iterable[_Range], data_len: int, segment_size: int
    ) -> dict[_Range, dict[int, _Range]]:
        """Maps each range to the segments that hold it, and each of those to its part of it.

        A range is a first and a last byte. Segments are as `get_segment_info` cuts them.
        """
        info = self.get_segment_info(data_len, segment_size)
        spans = [_arguments.byte_range(one, data_len, least_bytes=1) for one in ranges]
        return {span: _segments.parts_of_range(*span, info) for span in spans}

    def _open_backend(self) -> Backend:
        if (backend := self._backend) is None:
            raise ECBackendInstanceNotAvailable("erasure coding handle is closed")
        return backend
