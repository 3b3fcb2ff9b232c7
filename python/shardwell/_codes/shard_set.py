"""Reading self-checking shards, in memory and as files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, overload

from shardwell._arguments import ProgressCallback, as_list, optional_unsigned, real, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._codes.pending_read import PendingRead
from shardwell._codes.shard_source import Adapter, ShardSource
from shardwell._core import shard as native
from shardwell._errors import InvalidArgument
from shardwell._streams import write_all

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath, SupportsWrite, WriteableBuffer

    from shardwell._core import codes

__all__ = ["ObjectInfo", "ShardCheck", "ShardLabel", "ShardSet", "inspect_shard"]


class ObjectInfo(NamedTuple):
    """The description of an object that each of its shards carries.

    The page on the shard format defines the fields.
    """

    id: str
    code: str
    size_bytes: int
    k: int
    n: int
    block_bytes: int
    word_bytes: int
    segment_stripes: int
    inner_parity: str
    """The parity inside each shard, such as "62+2", or "none"."""
    signature_bytes: int
    """Zero if the shards are not signed."""
    named_by_content: bool


class ShardLabel(NamedTuple):
    """The label of one shard: the object that it belongs to, and its position in the stripe."""

    object: ObjectInfo
    position: int


class ShardCheck(NamedTuple):
    """Whether the whole object can be read, and for each faulty position, what is wrong with it.

    It is true only if nothing is wrong.
    """

    recoverable: bool
    faults: dict[int, str]
    disputed: bool
    """Some shards pass their checksums but disagree, and the code cannot tell which is wrong."""

    def __bool__(self) -> bool:
        return self.recoverable and not self.faults and not self.disputed


def inspect_shard(shard: ReadableBuffer | StrPath) -> ShardLabel:
    """Read the label of a shard or a shard file.

    Raises `FormatError` if it has none at either end.
    """
    if isinstance(shard, str | os.PathLike):
        return native.inspect_file(os.fsencode(shard))
    return native.inspect_buffer(shard)


def _path(path: object) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidArgument(f"a path is a str or a Path, not {type(path).__name__}")
    return os.fsencode(path)


def encode_paths(paths: Iterable[StrPath]) -> list[bytes]:
    """Validate a list of paths, and encode each as the operating system does."""
    return [_path(path) for path in as_list(paths, "paths")]


def normalize_object_id(object_id: object) -> str | None:
    """Return an object id in lower case and without surrounding space. None stays None."""
    if object_id is None:
        return None
    if not isinstance(object_id, str) or not object_id.isascii():
        raise InvalidArgument(f"an object id is a str of 32 hexadecimal digits, not {object_id!r}")
    return object_id.strip().lower()


def _filter(code: object, object_id: object) -> tuple[codes.Code | None, str | None]:
    if code is not None and not isinstance(code, BlockCode):
        raise InvalidArgument(f"code must be a Code, not {type(code).__name__}")
    return None if code is None else code._native, normalize_object_id(object_id)


def _check_order(in_order: bool, code: object, object_id: object) -> None:
    if in_order and (object_id is None or code is not None):
        raise InvalidArgument("sources that are in order need an object_id, and take no code")


def _checked_range(offset: int, size_bytes: int | None) -> tuple[int, int | None]:
    return unsigned(offset, "the offset", 64), optional_unsigned(size_bytes, "size_bytes", 64)


class ShardSet:
    """Reads one object from its shards. Every byte that it returns has been verified.

    The shards may be in any order, and may include duplicates, None, and shards of other objects.
    If `code` or `object_id` is given, shards that do not match it are ignored. Raises
    `Unrecoverable` if there is no shard, or if it is ambiguous which object is meant. The buffers
    are not copied, and must not change while the set is in use.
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
    def _around(cls, opened: native.ShardSet) -> ShardSet:
        shards = cls.__new__(cls)
        shards._native = opened
        return shards

    @classmethod
    def from_files(
        cls,
        paths: Iterable[StrPath],
        *,
        code: BlockCode | None = None,
        object_id: str | None = None,
    ) -> ShardSet:
        """Open a set of shard files. A file that cannot be read is ignored."""
        return cls._around(native.open_files(encode_paths(paths), *_filter(code, object_id)))

    @classmethod
    def from_sources(
        cls,
        sources: Iterable[ShardSource | None],
        *,
        code: BlockCode | None = None,
        object_id: str | None = None,
        in_order: bool = False,
    ) -> ShardSet:
        """Open a set of `ShardSource` objects, from which only the necessary ranges are read.

        Whatever an operation needs of several sources, opening included, it reads side by side.
        With `in_order`, `sources[i]` is expected to be position i of `object_id`, and only one
        shard's label is read when the set is opened.
        """
        _check_order(in_order, code, object_id)
        adapters = [None if one is None else Adapter(one) for one in as_list(sources, "sources")]
        return cls._around(native.open_sources(adapters, *_filter(code, object_id), bool(in_order)))

    @classmethod
    def begin_open(
        cls,
        sizes: Iterable[int | None],
        *,
        code: BlockCode | None = None,
        object_id: str | None = None,
        in_order: bool = False,
        read_costs: Iterable[float] | None = None,
    ) -> PendingRead[ShardSet]:
        """Like `from_sources`, for shards whose bytes you fetch yourself, as with asyncio.

        `sizes` has the length of each shard, or None if it is missing, and `read_costs` has what
        `ShardSource.read_cost` would be. The result has no sources, so it is read only with
        `begin_decode` and `begin_rebuild`.
        """
        _check_order(in_order, code, object_id)
        lengths = as_list(sizes, "sizes")
        costs = [1] * len(lengths) if read_costs is None else as_list(read_costs, "read_costs")
        if len(costs) != len(lengths):
            raise InvalidArgument(f"there are {len(lengths)} sizes, but {len(costs)} read costs")
        listed = [
            None
            if size is None
            else (unsigned(size, "a shard's size", 63), real(cost, "a read cost"))
            for size, cost in zip(lengths, costs, strict=True)
        ]
        pending = native.begin_open(listed, *_filter(code, object_id), bool(in_order))
        return PendingRead(pending, cls._around)

    def __repr__(self) -> str:
        info = self.object
        return f"<ShardSet of {info.id}: {info.size_bytes} bytes, {info.code}>"

    @property
    def object(self) -> ObjectInfo:
        """The description of the object that the shards belong to."""
        return self._native.describe()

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
        """Why shards were rejected in whole or in part, by their index among those given.

        Damage is listed only after a read has found it. `check` finds all of it.
        """
        return self._native.rejected()

    @overload
    def decode(
        self, *, offset: int = 0, size_bytes: int | None = None, out: None = None
    ) -> bytes: ...

    @overload
    def decode(
        self, *, offset: int = 0, size_bytes: int | None = None, out: WriteableBuffer
    ) -> memoryview: ...

    def decode(
        self, *, offset: int = 0, size_bytes: int | None = None, out: WriteableBuffer | None = None
    ) -> bytes | memoryview:
        """Return the object, or a range of it.

        An undamaged range needs only the shards that hold it. If `out` is given, the bytes go to
        its start, and the result is a view of them. `Unrecoverable` leaves it undefined.
        """
        if out is None:
            return self._native.read(*_checked_range(offset, size_bytes))
        filled = self._native.read_into(*_checked_range(offset, size_bytes), out)
        return memoryview(out).cast("B")[:filled] if filled else memoryview(bytearray())

    def begin_decode(self, *, offset: int = 0, size_bytes: int | None = None) -> PendingRead[bytes]:
        """Like `decode`, but it asks you for the bytes that it needs, and reads none itself."""
        return PendingRead(self._native.begin_read(*_checked_range(offset, size_bytes)), bytes)

    def decode_file(
        self,
        out: StrPath | SupportsWrite[bytes],
        *,
        offset: int = 0,
        size_bytes: int | None = None,
        overwrite: bool = False,
        progress: ProgressCallback | None = None,
    ) -> int:
        """Write the object, or a range, to a path or a binary stream, and return its length.

        Memory is bounded. A path gets the whole result or nothing; a stream may have had a part
        before an error. `progress(done, total)` counts bytes.
        """
        start, size = _checked_range(offset, size_bytes)
        total = max(0, self.object.size_bytes - start) if size is None else size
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

    def check(self, *, progress: ProgressCallback | None = None) -> ShardCheck:
        """Read everything: both labels, every block, and parity against data."""
        return self._native.check(progress)

    def audit(self) -> ShardCheck:
        """Check the shards by reading only the end of each.

        This finds shards that are absent or truncated and, if they are signed, those that were not
        encoded together. It does not find bit rot.
        """
        return self._native.audit()

    def rebuild(self, position: int) -> bytes:
        """Return the shard at `position`, byte for byte as it was encoded."""
        return self._native.rebuild(unsigned(position, "the position", 64))

    def begin_rebuild(self, position: int) -> PendingRead[bytes]:
        """Like `rebuild`, but it asks you for the bytes that it needs, and reads none itself."""
        return PendingRead(
            self._native.begin_rebuild(unsigned(position, "the position", 64)), bytes
        )

    def reads_to_rebuild(self, positions: Iterable[int]) -> list[int]:
        """Return the fewest positions from which the shards at `positions` can be rebuilt.

        It reads nothing, and assumes that no shard is damaged. Raises `Unrecoverable` if the shards
        in the set are not enough.
        """
        wanted = [unsigned(at, "a position", 64) for at in as_list(positions, "positions")]
        return self._native.reads_to_rebuild(wanted)

    def rebuild_files(
        self,
        paths: Mapping[int, StrPath],
        *,
        overwrite: bool = False,
        progress: ProgressCallback | None = None,
    ) -> None:
        """Rebuild the shard at each position into its path, in one pass and bounded memory."""
        named = {unsigned(at, "a position", 64): _path(path) for at, path in paths.items()}
        self._native.rebuild_files(named, overwrite, progress)
