"""`Code`, which adds self-checking shards and signatures to the raw blocks of `BlockCode`."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, overload

from shardwell._arguments import ProgressCallback, as_list, optional_unsigned, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._codes.shard_input import PIECE_BYTES, opened, sized
from shardwell._codes.shard_set import (
    ObjectInfo,
    ShardSet,
    encode_paths,
    normalize_object_id,
)
from shardwell._core import codes
from shardwell._core import shard as native
from shardwell._errors import InvalidArgument
from shardwell._streams import read_some, write_all

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath, SupportsRead, SupportsWrite, WriteableBuffer

    from shardwell._codes.blocks import Stripe

__all__ = ["Code"]


def _options(
    object_id: str | None,
    block_bytes: int | None,
    segment_bytes: int,
    inner_parity: str | None,
    sign: bool,
) -> native.Options:
    inner = ("none" if inner_parity is None else str(inner_parity)).encode("ascii", "replace")
    return native.Options(
        normalize_object_id(object_id),
        optional_unsigned(block_bytes, "block_bytes", 64),
        unsigned(segment_bytes, "segment_bytes", 64),
        inner,
        bool(sign),
    )


class Code(BlockCode):
    """An erasure code, made from a spec such as `"rs:10+4"`. Safe to share between threads."""

    def encode(
        self,
        data: ReadableBuffer,
        *,
        object_id: str | None = None,
        block_bytes: int | None = None,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
    ) -> list[bytes]:
        """Encode `data`, of any length, as n self-checking shards.

        - `object_id`: 32 hexadecimal digits that are never used for other content. By default the
          id is derived from the content.
        - `block_bytes`: the unit of checksumming, and so the least that one bad byte costs. By
          default 4 KiB, or less for the widest codes, so that a stripe fits in 32 MiB.
        - `segment_bytes`: how much data streaming holds in memory. For an object up to this size,
          each data shard is one contiguous slice of it.
        - `inner_parity`: such as "62+2", which lets each shard repair its own bad blocks.
        - `sign`: add the signatures that `ShardSet.audit` compares.
        """
        if isinstance(data, list):
            raise InvalidArgument(
                "encode takes one buffer. For a list of blocks, use encode_blocks"
            )
        return native.encode(
            self._native, data, _options(object_id, block_bytes, segment_bytes, inner_parity, sign)
        )

    def encode_into(
        self,
        data: ReadableBuffer,
        out: Iterable[WriteableBuffer],
        *,
        object_id: str | None = None,
        block_bytes: int | None = None,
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
        block_bytes: int | None = None,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
    ) -> int:
        """The length of each shard that `encode` makes of that much data."""
        options = _options(None, block_bytes, segment_bytes, inner_parity, sign)
        return native.shard_bytes(self._native, unsigned(size_bytes, "size_bytes", 63), options)

    @overload
    def decode(
        self,
        shards: Iterable[ReadableBuffer | None],
        *,
        offset: int = 0,
        size_bytes: int | None = None,
        object_id: str | None = None,
        out: None = None,
    ) -> bytes: ...

    @overload
    def decode(
        self,
        shards: Iterable[ReadableBuffer | None],
        *,
        offset: int = 0,
        size_bytes: int | None = None,
        object_id: str | None = None,
        out: WriteableBuffer,
    ) -> memoryview: ...

    def decode(
        self,
        shards: Iterable[ReadableBuffer | None],
        *,
        offset: int = 0,
        size_bytes: int | None = None,
        object_id: str | None = None,
        out: WriteableBuffer | None = None,
    ) -> bytes | memoryview:
        """Return the data, or a range of it, from any sufficient set of shards in any order.

        Duplicates count once. Damaged blocks, and shards of another object or code, are ignored;
        use `ShardSet` to learn which. Raises `Unrecoverable` if too few remain, or if it is
        ambiguous which object is meant. With `out`, the data goes to the start of that buffer, and
        the result is a view of it.
        """
        return ShardSet(shards, code=self, object_id=object_id).decode(
            offset=offset, size_bytes=size_bytes, out=out
        )

    def encode_file(
        self,
        source: StrPath | SupportsRead[bytes],
        paths: Iterable[StrPath],
        *,
        overwrite: bool = False,
        object_id: str | None = None,
        block_bytes: int | None = None,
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
            opened(source) as (stream, total, descriptor),
            contextlib.closing(native.FileWriter(self._native, *settings, descriptor)) as writer,
        ):
            done = 0
            while (piece := read_some(stream, PIECE_BYTES)) != b"":
                writer.write(piece)
                done += len(piece)
                if progress:
                    progress(done, total)
            return writer.finish(progress)

    def encode_stream(
        self,
        source: StrPath | SupportsRead[bytes],
        sinks: Iterable[SupportsWrite[bytes] | None],
        *,
        size_bytes: int | None = None,
        object_id: str | None = None,
        block_bytes: int | None = None,
        segment_bytes: int = native.SEGMENT_BYTES,
        inner_parity: str | None = None,
        sign: bool = False,
        progress: ProgressCallback | None = None,
    ) -> ObjectInfo:
        """Encode a file or a binary stream of any size into n sinks, in bounded memory.

        A sink needs only `write`, and gets the bytes that `encode` would give, in order. None
        discards that position. Sinks are neither flushed nor closed. After an error, discard them.

        A shard starts with the object's size and id. Given `size_bytes`, which is how much of the
        source to take, and `object_id`, the source is read once. Otherwise it may be read twice,
        and one that cannot seek is first copied: to memory, or beyond 64 MiB to a temporary file.

        `progress(done, total)` counts the bytes of the shards.
        """
        options = _options(object_id, block_bytes, segment_bytes, inner_parity, sign)
        native.shard_bytes(
            self._native, 0, options
        )  # Refuses bad options before any input is lost.
        size_bytes = optional_unsigned(size_bytes, "size_bytes", 60)
        outputs = self._checked_sinks(sinks)
        with (
            opened(source) as (stream, _, _),
            sized(stream, size_bytes, twice=object_id is None) as data,
        ):
            done, total = 0, self.n * native.shard_bytes(self._native, data.size_bytes, options)

            def write(position: int, piece: bytes) -> None:
                nonlocal done
                if (sink := outputs[position]) is not None:
                    write_all(sink, piece)
                done += len(piece)
                if progress:
                    progress(done, total)

            return native.encode_stream(self._native, data.size_bytes, data.read, write, options)

    def _checked_sinks(self, sinks: object) -> list[SupportsWrite[bytes] | None]:
        outputs = as_list(sinks, "sinks")
        if len(outputs) != self.n:
            raise InvalidArgument(f"{self.spec} needs {self.n} sinks, not {len(outputs)}")
        given = [sink for sink in outputs if sink is not None]
        if not all(hasattr(sink, "write") for sink in given):
            raise InvalidArgument("a sink is a binary stream or None; for paths, use encode_file")
        if len(set(map(id, given))) != len(given):
            raise InvalidArgument("one sink was given twice. Each position needs its own")
        return outputs

    @functools.cached_property
    def _signer(self) -> codes.Signer:
        return codes.Signer(self._native)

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
