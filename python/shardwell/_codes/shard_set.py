"""Reading self-checking shards, in memory and as files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from shardwell._arguments import as_list, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._codes.shard_source import Adapter, ShardSource
from shardwell._core import shard as native
from shardwell._errors import InvalidArgument
from shardwell._streams import write_all

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath, SupportsWrite

    from shardwell._core import codes

_Observer = Callable[[int, int], None]


class ObjectInfo(NamedTuple):
    """What every shard of an object says about it. docs/shard-format.md defines the fields."""

    id: str
    code: str
    size_bytes: int
    k: int
    n: int
    block_bytes: int
    word_bytes: int
    segment_stripes: int
    inner_parity: str
    """Such as "62+2", or "none"."""
    signature_bytes: int
    """Zero if the shards are not signed."""
    named_by_content: bool


class ShardLabel(NamedTuple):
    """What one shard says about itself."""

    object: ObjectInfo
    position: int


class ShardCheck(NamedTuple):
    """Whether the whole object can be read, and why each faulty position needs a rebuild."""

    recoverable: bool
    faults: dict[int, str]
    disputed: bool
    """Some shards pass their checksums but disagree, and the code cannot tell which is wrong."""


def inspect_shard(shard: ReadableBuffer | StrPath) -> ShardLabel:
    """Read the label of a shard or a shard file. Raises `FormatError` if neither end has one."""
    if isinstance(shard, str | os.PathLike):
        fields, position = native.inspect_file(os.fsencode(shard))
    else:
        fields, position = native.inspect_buffer(shard)
    return ShardLabel(ObjectInfo(*fields), position)


def _path(path: object) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidArgument(f"a path is a str or a Path, not {type(path).__name__}")
    return os.fsencode(path)


def _paths(paths: Iterable[StrPath]) -> list[bytes]:
    return [_path(path) for path in as_list(paths, "paths")]


def _object_id(object_id: object) -> str | None:
    if object_id is None:
        return None
    if not isinstance(object_id, str) or not object_id.isascii():
        raise InvalidArgument(f"an object id is a str of 32 hexadecimal digits, not {object_id!r}")
    return object_id.strip().lower()


def _filter(code: object, object_id: object) -> tuple[codes.Code | None, str | None]:
    if code is not None and not isinstance(code, BlockCode):
        raise InvalidArgument(f"code must be a Code, not {type(code).__name__}")
    return None if code is None else code._native, _object_id(object_id)


class ShardSet:
    """The shards of one object. Every byte that it returns has been verified.

    Shards may come in any order, with repeats, `None` and strangers among them. `code` and
    `object_id` leave out those of any other. Raises `Unrecoverable` if there is no shard, or if
    the shards leave the object in doubt. The buffers are not copied, and must not change.
    """

    def __init__(
        self,
        shards: Iterable[ReadableBuffer | None],
        *,
        code: BlockCode | None = None,
        object_id: str | None = None,
    ) -> None:
        self._native = native.open_buffers(as_list(shards, "shards"), *_filter(code, object_id))

    @classmethod
    def from_files(
        cls,
        paths: Iterable[StrPath],
        *,
        code: BlockCode | None = None,
        object_id: str | None = None,
    ) -> ShardSet:
        """The same for files. One that cannot be read is left out."""
        shards = cls.__new__(cls)
        shards._native = native.open_files(_paths(paths), *_filter(code, object_id))
        return shards

    @classmethod
    def from_sources(
        cls,
        sources: Iterable[ShardSource | None],
        *,
        code: BlockCode | None = None,
        object_id: str | None = None,
        in_order: bool = False,
    ) -> ShardSet:
        """The same for shards that live anywhere else, of which only what is needed is read.

        If they are `in_order`, `sources[i]` should be position i of `object_id`, and one label is
        read in place of all.
        """
        if in_order and (object_id is None or code is not None):
            raise InvalidArgument("sources that are in order need an object_id, and take no code")
        adapters = [None if one is None else Adapter(one) for one in as_list(sources, "sources")]
        shards = cls.__new__(cls)
        shards._native = native.open_sources(adapters, *_filter(code, object_id), bool(in_order))
        return shards

    def __repr__(self) -> str:
        info = self.object
        return f"<ShardSet of {info.id}: {info.size_bytes} bytes, {info.code}>"

    @property
    def object(self) -> ObjectInfo:
        return ObjectInfo(*self._native.describe())

    @property
    def positions(self) -> dict[int, int]:
        """The position of each shard that was accepted, by its index among those given."""
        sources_of = self._native.sources_of
        return {index: at for at in range(self.object.n) for index in sources_of(at)}

    @property
    def missing(self) -> list[int]:
        """The positions for which no shard was given."""
        return self._native.missing()

    @property
    def rejected(self) -> dict[int, str]:
        """Why shards were left out in whole or in part, by their index among those given.

        Damage is listed once a read has met it; `check` meets all of it.
        """
        return self._native.rejected()

    def _range(self, offset: int, size_bytes: int | None) -> tuple[int, int]:
        offset = unsigned(offset, "the offset", 64)
        if size_bytes is None:
            return offset, max(0, self._native.describe()[2] - offset)
        return offset, unsigned(size_bytes, "size_bytes", 64)

    def decode(self, *, offset: int = 0, size_bytes: int | None = None) -> bytes:
        """The object, or a range within it. While a range is healthy, it needs only its shards."""
        return self._native.read(*self._range(offset, size_bytes))

    def decode_file(
        self,
        out: StrPath | SupportsWrite[bytes],
        *,
        offset: int = 0,
        size_bytes: int | None = None,
        overwrite: bool = False,
        progress: _Observer | None = None,
    ) -> int:
        """Write the object, or a range, to a path or a binary stream, and return its length.

        Memory is bounded. A path gets the whole result or nothing; a stream may have had a part
        before an error. `progress(done, total)` counts bytes.
        """
        start, total = self._range(offset, size_bytes)
        if isinstance(out, str | os.PathLike):
            self._native.decode_file(os.fsencode(out), start, total, overwrite, progress)
            return total
        if not hasattr(out, "write"):
            raise InvalidArgument(f"out is a path or a binary stream, not {type(out).__name__}")
        done = 0

        def write(piece: bytes) -> None:
            nonlocal done
            write_all(out, piece)
            done += len(piece)
            if progress:
                progress(done, total)

        self._native.stream(start, total, write)
        return total

    def check(self, *, progress: _Observer | None = None) -> ShardCheck:
        """Read everything: both labels, every block, and parity against data."""
        return ShardCheck(*self._native.check(progress))

    def audit(self) -> ShardCheck:
        """Read only the end of each shard. That finds those that are absent or cut and, if they
        are signed, those that were not encoded together. It finds no rot."""
        return ShardCheck(*self._native.audit())

    def rebuild(self, position: int) -> bytes:
        """The shard at `position`, byte for byte as it was encoded."""
        return self._native.rebuild(unsigned(position, "the position", 64))

    def reads_to_rebuild(self, positions: Iterable[int]) -> list[int]:
        """The fewest shards from which those at `positions` can be rebuilt, if none is damaged.
        It reads nothing. Raises `Unrecoverable`."""
        wanted = [unsigned(at, "a position", 64) for at in as_list(positions, "positions")]
        return self._native.reads_to_rebuild(wanted)

    def rebuild_files(
        self,
        paths: Mapping[int, StrPath],
        *,
        overwrite: bool = False,
        progress: _Observer | None = None,
    ) -> None:
        """Rebuild the shard at each position into its path, in one pass and bounded memory."""
        named = {unsigned(at, "a position", 64): _path(path) for at, path in paths.items()}
        self._native.rebuild_files(named, overwrite, progress)
