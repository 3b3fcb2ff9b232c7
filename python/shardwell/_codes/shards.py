"""`Code`, which adds self-checking shards and signatures to the raw blocks of `BlockCode`."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from shardwell._arguments import ProgressCallback, as_list, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._codes.shard_set import (
    ObjectInfo,
    ShardSet,
    encode_paths,
    normalize_object_id,
)
from shardwell._core import shard as native
from shardwell._errors import InvalidArgument, IoError
from shardwell._streams import read_some

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath, SupportsRead, WriteableBuffer

    from shardwell._codes.blocks import Stripe

__all__ = ["Code"]

_PIECE_BYTES = 1 << 20


def _options(
    object_id: str | None,
    block_bytes: int,
    segment_bytes: int,
    inner_parity: str | None,
    sign: bool,
) -> native.Options:
    inner = ("none" if inner_parity is None else str(inner_parity)).encode("ascii", "replace")
    return native.Options(
        normalize_object_id(object_id),
        unsigned(block_bytes, "block_bytes", 64),
        unsigned(segment_bytes, "segment_bytes", 64),
        inner,
        bool(sign),
    )


@contextlib.contextmanager
def _opened(
    source: StrPath | SupportsRead[bytes],
) -> Iterator[tuple[SupportsRead[bytes], int, int]]:
    """Yield (stream, size, file descriptor).

    For a source that is not a path, the size is 0 and the descriptor is -1.
    """
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "read"):
            raise InvalidArgument("source is a path or a binary stream; for data, use encode")
        yield source, 0, -1
        return
    try:
        file = open(source, "rb")  # noqa: SIM115
    except OSError as error:
        raise IoError(f"cannot open {os.fspath(source)}: {error.strerror}") from error
    with file:
        yield file, os.fstat(file.fileno()).st_size, file.fileno()


class Code(BlockCode):
    """An erasure code, made from a spec such as `"rs:10+4"`. Safe to share between threads."""

    def encode(
        self,
        data: ReadableBuffer,
        *,
        object_id: str | None = None,
        block_bytes: int = 4096,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
    ) -> list[bytes]:
        """Encode `data`, of any length, as n self-checking shards.

        - `object_id`: 32 hexadecimal digits that are never used for other content. By default the
          id is derived from the content.
        - `block_bytes`: the unit of checksumming, and so the least that one bad byte costs.
        - `segment_bytes`: how much data streaming holds in memory. For an object up to this size,
          each data shard is one contiguous slice of it.
        - `inner_parity`: such as "62+2", which lets each shard repair its own bad blocks.
        - `sign`: add the signatures that `ShardSet.audit` compares.
        """
        return native.encode(
            self._native, data, _options(object_id, block_bytes, segment_bytes, inner_parity, sign)
        )

    def encode_into(
        self,
        data: ReadableBuffer,
        out: Iterable[WriteableBuffer],
        *,
        object_id: str | None = None,
        block_bytes: int = 4096,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
    ) -> None:
        """Like `encode`, into n buffers of `shard_bytes` each."""
        options = _options(object_id, block_bytes, segment_bytes, inner_parity, sign)
        native.encode_into(self._native, data, as_list(out, "out"), options)

    def shard_bytes(
        self,
        size_bytes: int,
        *,
        block_bytes: int = 4096,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
    ) -> int:
        """The length of each shard that `encode` makes of that much data."""
        options = _options(None, block_bytes, segment_bytes, inner_parity, sign)
        return native.shard_bytes(self._native, unsigned(size_bytes, "size_bytes", 63), options)

    def decode(
        self,
        shards: Iterable[ReadableBuffer | None],
        *,
        offset: int = 0,
        size_bytes: int | None = None,
        object_id: str | None = None,
    ) -> bytes:
        """Return the data, or a range of it, from any sufficient set of shards in any order.

        Duplicates count once. Damaged blocks, and shards of another object or code, are ignored;
        use `ShardSet` to learn which. Raises `Unrecoverable` if too few remain, or if it is
        ambiguous which object is meant.
        """
        return ShardSet(shards, code=self, object_id=object_id).decode(
            offset=offset, size_bytes=size_bytes
        )

    def encode_file(
        self,
        source: StrPath | SupportsRead[bytes],
        paths: Iterable[StrPath],
        *,
        overwrite: bool = False,
        object_id: str | None = None,
        block_bytes: int = 4096,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
        progress: ProgressCallback | None = None,
    ) -> ObjectInfo:
        """Encode a file or a binary stream of any size into n files, in bounded memory.

        The files have the bytes that `encode` would give, and appear only on success. Their
        permissions are no wider than the source's, and are owner-only if it is a stream.

        `progress(done, total)` first counts the bytes read, with a total of 0 for a stream. It then
        starts again, and counts the bytes of the final pass that completes the shards.
        """
        settings = (
            encode_paths(paths),
            overwrite,
            _options(object_id, block_bytes, segment_bytes, inner_parity, sign),
        )
        with (
            _opened(source) as (stream, total, descriptor),
            contextlib.closing(native.FileWriter(self._native, *settings, descriptor)) as writer,
        ):
            done = 0
            while (piece := read_some(stream, _PIECE_BYTES)) != b"":
                writer.write(piece)
                done += len(piece)
                if progress:
                    progress(done, total)
            return writer.finish(progress)

    @functools.cached_property
    def _signer(self) -> native.Signer:
        return native.Signer(self._native)

    def sign(self, block: ReadableBuffer) -> bytes:
        """The algebraic signature of a raw block: 8 bytes for most codes.

        The signatures of a stripe's blocks are themselves a stripe. Accidental damage escapes a
        signature once in 2^64; it is no defence against a forger.
        """
        return self._signer.sign(block)

    def _checked_signatures(self, signatures: Stripe) -> Stripe:
        """Return the signatures, after checking that each has the right length for this code."""
        given = signatures if isinstance(signatures, Mapping) else list(signatures)
        expected = len(self.sign(b""))
        for index, signature in given.items() if isinstance(given, Mapping) else enumerate(given):
            if signature is not None and (size := memoryview(signature).nbytes) != expected:
                raise InvalidArgument(
                    f"signature {index} has {size} bytes, but those of {self.spec} have {expected}"
                )
        return given

    def verify_signatures(self, signatures: Stripe) -> bool:
        """Check parity against data from the n blocks' signatures, with None for any lost."""
        return self.verify(self._checked_signatures(signatures)).ok

    def locate_by_signatures(self, signatures: Stripe) -> list[int]:
        """Return the corrupt blocks, given the n blocks' signatures.

        The limits of `verify` apply.
        """
        return self.verify(self._checked_signatures(signatures), correct=True).corrected
