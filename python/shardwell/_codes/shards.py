"""`Code`, which adds self-checking shards and signatures to the raw blocks of `BlockCode`."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from shardwell._arguments import as_list, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._codes.shard_set import (
    ObjectInfo,
    ShardCheck,
    ShardLabel,
    ShardSet,
    _object_id,
    _paths,
    inspect_shard,
)
from shardwell._codes.shard_source import ShardSource
from shardwell._core import shard as native
from shardwell._errors import InvalidArgument, IoError
from shardwell._streams import read_some

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath, SupportsRead, WriteableBuffer

    from shardwell._codes.blocks import _Stripe

__all__ = [
    "Code",
    "ObjectInfo",
    "ShardCheck",
    "ShardLabel",
    "ShardSet",
    "ShardSource",
    "inspect_shard",
]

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
        _object_id(object_id),
        unsigned(block_bytes, "block_bytes", 64),
        unsigned(segment_bytes, "segment_bytes", 64),
        inner,
        bool(sign),
    )


@contextlib.contextmanager
def _opened(
    source: StrPath | SupportsRead[bytes],
) -> Iterator[tuple[SupportsRead[bytes], int, int]]:
    """The source as a stream, and if it is a path, its size and descriptor; or else 0 and -1."""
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
        """The n self-checking shards of `data`, which may have any length.

        The object's id comes from the content, unless `object_id` gives 32 hexadecimal digits that
        name no other content. `block_bytes` is the unit of checking, and so of loss.
        `inner_parity`, such as "62+2", lets each shard mend its own bad blocks, and `sign` adds
        what `ShardSet.audit` compares. Up to `segment_bytes`, each data shard is one slice of the
        object; streaming holds that much in memory.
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
        """The data, or a range within it, from any sufficient shards in any order.

        Repeats count once. Damaged blocks, and shards of another object or code, are left out;
        `ShardSet` tells which. Raises `Unrecoverable` if too few remain, or if the shards leave
        the object in doubt.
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
        progress: Callable[[int, int], None] | None = None,
    ) -> ObjectInfo:
        """Encode a file or a binary stream of any size into n files, in bounded memory.

        The files equal what `encode` gives, and appear only on success. `progress(done, total)`
        counts the bytes read (the total of a stream is 0), and then afresh the bytes sealed. They
        are no more open to other users than the source, and private if that is a stream.
        """
        settings = (
            _paths(paths),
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
            return ObjectInfo(*writer.finish(progress))

    @functools.cached_property
    def _signer(self) -> native.Signer:
        return native.Signer(self._native)

    def sign(self, block: ReadableBuffer) -> bytes:
        """The algebraic signature of a raw block: 8 bytes for most codes.

        The signatures of a stripe's blocks are themselves a stripe. Accidental damage escapes a
        signature once in 2^64; it is no defence against a forger.
        """
        return self._signer.sign(block)

    def _sized(self, signatures: _Stripe) -> _Stripe:
        """The signatures, once each is known to have the length of one."""
        given = signatures if isinstance(signatures, Mapping) else list(signatures)
        expected = len(self.sign(b""))
        for index, signature in given.items() if isinstance(given, Mapping) else enumerate(given):
            if signature is not None and (size := memoryview(signature).nbytes) != expected:
                raise InvalidArgument(
                    f"signature {index} has {size} bytes, but those of {self.spec} have {expected}"
                )
        return given

    def verify_signatures(self, signatures: _Stripe) -> bool:
        """Whether parity matches data, from the n blocks' signatures, with None for any lost."""
        return self.verify(self._sized(signatures)).ok

    def locate_by_signatures(self, signatures: _Stripe) -> list[int]:
        """The wrong blocks, from the n blocks' signatures, within the limits of `verify`."""
        return self.verify(self._sized(signatures), correct=True).corrected
