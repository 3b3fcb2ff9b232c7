"""Content by its hash: the methods that `ChunkStore` and `Store` share."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from shardwell._arguments import ProgressCallback, as_bytes, as_list, optional_unsigned, unsigned
from shardwell._core import content as native
from shardwell._core.store import flush_at_exit, flush_puts
from shardwell._dedup.chunk_ids import HEX_HASH, ChunkId, digest_of, digests_of
from shardwell._dedup.content_file import ContentFile, Unbuffered
from shardwell._dedup.sources import parts_of
from shardwell._errors import InvalidArgument, NotFound
from shardwell._streams import write_all

if TYPE_CHECKING:
    from _typeshed import SupportsRead, SupportsWrite
    from typing_extensions import Buffer, Self

__all__ = ["ChunkInfo", "ContentStore"]

_Id = TypeVar("_Id", bound=ChunkId)

# atexit runs this before the extension's own handler, which forbids calls to Python devices.
atexit.register(flush_at_exit)


@functools.cache
def flush_before_threads_end() -> None:
    """Arrange, once, for pending puts to be flushed when the main thread ends.

    `atexit` is not enough. It runs after `concurrent.futures` has stopped accepting work, which a
    remote client needs, and a `multiprocessing` child skips it. So this uses the same hook as
    `concurrent.futures`. That module is imported first, because the hooks run in reverse order.
    """
    with contextlib.suppress(RuntimeError):  # The main thread has ended already.
        importlib.import_module("concurrent.futures.thread")
        threading._register_atexit(flush_puts)  # type: ignore[attr-defined]


class ChunkInfo(NamedTuple):
    """One chunk of some content, and its place there."""

    id: str
    """The SHA-256 of its bytes in hexadecimal or, in an encrypted store, a keyed hash of them."""
    offset: int
    size_bytes: int


class ContentStore:
    """Keeps content under its name, which is its SHA-256, and each distinct chunk of it once.

    This is the base of `ChunkStore` and `Store`. A method that is given a name raises `NotFound` if
    nothing is kept under it. Every byte that is read is verified, and `Unrecoverable` is raised if
    it is lost. `progress(done, total)` is called with counts of bytes, and may raise to cancel.
    """

    _stays_on_thread = False
    """Whether the engine must run on the thread that calls it."""

    def __init__(self, opened: native.ContentStore) -> None:
        if not isinstance(opened, native.ContentStore):
            raise InvalidArgument("ContentStore is only a base class. Use a ChunkStore or a Store")
        self._opened: native.ContentStore | None = opened

    @property
    def _native(self) -> native.ContentStore:
        if self._opened is None:
            raise InvalidArgument("the store is closed")
        return self._opened

    def close(self) -> None:
        """Flush pending puts, and release the store's memory and files.

        Closing again does nothing.
        """
        opened, self._opened = self._opened, None
        if opened is not None:
            opened.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def put(
        self,
        data: Buffer | SupportsRead[bytes] | Iterable[Buffer],
        *,
        progress: ProgressCallback | None = None,
    ) -> str:
        """Store a buffer, the rest of a binary file, or an iterable of buffers. Return its name.

        Memory stays bounded. A source that is slow or that raises does not affect other puts.

        The data is durable after `flush` or `close`. It is kept until `release` has been called
        once for each put of it. Like a file, a store is also flushed when it is garbage-collected
        or the program exits; a failure is then printed on standard error.
        """
        flush_before_threads_end()
        if (parts := parts_of(data)) is not None:
            return self._native.put_stream(parts, progress)
        return self._native.put(data, self._stays_on_thread, progress)  # type: ignore[arg-type]

    def put_chunks(
        self,
        ids: Iterable[_Id],
        chunks: Mapping[_Id, Buffer] | Callable[[_Id], Buffer],
        *,
        name: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> str:
        """Like `put`, for the content that consists of the chunks `ids`, in that order.

        `chunks` gives the bytes for an id. It is asked only for those that are `missing` or prove
        unreadable, and may be asked again for an id that comes again. If it is a mapping that lacks
        one, `NotFound` is raised. A chunk has at most 1 MiB, or the largest size that the store
        itself cuts if that is more.

        Raises `InvalidArgument`, and keeps nothing, if the bytes of a chunk do not have its id, or
        if `name` is given and is not that of the whole.
        """
        if not isinstance(chunks, Mapping) and not callable(chunks):
            raise InvalidArgument(
                f"the chunks must be a mapping or a function, not {type(chunks).__name__}"
            )
        if name is not None and not (isinstance(name, str) and HEX_HASH.fullmatch(name)):
            raise InvalidArgument(
                f"the name must be 64 hexadecimal digits in lower case, not {name!r}"
            )
        listed = as_list(ids, "the chunk ids")
        digests = digests_of(listed)
        as_given = dict(zip(digests, listed, strict=True))

        def supply(digest: bytes) -> Buffer:
            if not isinstance(chunks, Mapping):
                return chunks(as_given[digest])
            try:
                return chunks[as_given[digest]]
            except KeyError:
                raise NotFound(
                    f"the store lacks chunk {digest.hex()}, and its bytes were not given."
                    " Nothing was kept: ask again which are missing"
                ) from None

        flush_before_threads_end()
        return self._native.put_chunks(b"".join(digests), supply, (name or "").encode(), progress)

    def flush(self) -> None:
        """Make every put so far durable."""
        self._native.flush()

    def get(
        self,
        name: str,
        offset: int = 0,
        size_bytes: int | None = None,
        *,
        progress: ProgressCallback | None = None,
    ) -> bytes:
        """Return the named content, or `size_bytes` of it from `offset`: fewer if it ends before.

        Only the chunks of that range are read.
        """
        size_bytes = optional_unsigned(size_bytes, "size_bytes", 64)
        return self._native.get(
            as_bytes(name, "the name"),
            unsigned(offset, "offset", 64),
            2**64 - 1 if size_bytes is None else size_bytes,
            self._stays_on_thread,
            progress,
        )

    def get_to(
        self, stream: SupportsWrite[bytes], name: str, *, progress: ProgressCallback | None = None
    ) -> None:
        """Write the named content to a binary file object, in bounded memory."""
        if not hasattr(stream, "write"):
            raise InvalidArgument(f"the stream must be a binary file, not {type(stream).__name__}")
        write = functools.partial(write_all, stream)
        self._native.get_to(as_bytes(name, "the name"), write, progress)

    def open_content(self, name: str, *, cache_bytes: int = 32 << 20) -> ContentFile:
        """Open the named content as a seekable binary file.

        `cache_bytes` limits the memory that is used for read-ahead.
        """
        cache_bytes = unsigned(cache_bytes, "cache_bytes", 63)
        reader = self._native.open_content(as_bytes(name, "the name"), cache_bytes)
        return ContentFile(Unbuffered(reader, name))

    def __contains__(self, name: object) -> bool:
        """Whether content is kept under this name, flushed or not. The content is not read."""
        opened = self._native
        is_name = isinstance(name, str) and HEX_HASH.fullmatch(name) is not None
        return is_name and opened.contains(str(name).encode())

    def names(self) -> list[str]:
        """Return the name of all that is kept, once each and in ascending order.

        Raises `Unrecoverable` if damage may hide some.
        """
        return self._native.names()

    def chunks(self, name: str) -> list[ChunkInfo]:
        """Return the chunks of the named content, in order. Their bytes are not read."""
        found = self._native.chunks(as_bytes(name, "the name"))
        return [ChunkInfo(digest.hex(), offset, size) for digest, offset, size in found]

    def missing(self, ids: Iterable[_Id]) -> list[_Id]:
        """Return those of the chunk `ids` that the store lacks, once each and in their order.

        An id is a SHA-256, in hexadecimal or as 32 bytes. No chunk is read. The answer is no
        promise, since gc may remove a chunk that no content needs.
        """
        as_given = {digest_of(one): one for one in as_list(ids, "the chunk ids")}
        return [as_given[digest] for digest in self._native.missing(b"".join(as_given))]

    def release(self, name: str) -> None:
        """Undo one put of the named content. After the last one is undone, `gc` may free it."""
        self._native.release(as_bytes(name, "the name"))
