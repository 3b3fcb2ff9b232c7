"""A temporary copy-on-write layer over a read-only image, for `serve --overlay`."""

from __future__ import annotations

import bisect
import enum
import threading
from collections.abc import Iterator

from shardwell import SnapshotFile, Stretch
from shardwell._scratch import scratch_file


class _Source(enum.Enum):
    IMAGE = enum.auto()
    WRITTEN = enum.auto()
    ZEROS = enum.auto()


class Overlay:
    """A writable disk that starts with the content of `image`. Thread-safe.

    Writes go, encrypted, to an unlinked sparse file in `folder`, so nothing is left behind. The
    caller keeps every range within the image.
    """

    def __init__(self, image: SnapshotFile, folder: str | None = None) -> None:
        self._image = image
        self.size_bytes = image.size_bytes
        self._scratch = scratch_file(folder)
        self._lock = threading.Lock()
        # The bytes from `_starts[i]` up to the next start come from `_sources[i]`.
        self._starts = [0]
        self._sources = [_Source.IMAGE]

    def close(self) -> None:
        del self._scratch

    def read_at(self, offset: int, size_bytes: int) -> bytes:
        def read(start: int, size: int, source: _Source) -> bytes:
            if source is _Source.WRITTEN:
                return self._scratch.read_at(start, size)
            return self._image.read_at(start, size) if source is _Source.IMAGE else bytes(size)

        return b"".join(read(*part) for part in self._parts(offset, size_bytes))

    def stretches(self, offset: int, size_bytes: int) -> Iterator[Stretch]:
        for start, size, source in self._parts(offset, size_bytes):
            if source is _Source.IMAGE:
                yield from self._image.stretches(start, size)
            else:
                yield Stretch(start, size, source is _Source.ZEROS)

    def write_at(self, offset: int, data: bytes) -> None:
        self._scratch.write_at(offset, data)
        self._mark(offset, offset + len(data), _Source.WRITTEN)

    def zero(self, offset: int, size_bytes: int) -> None:
        self._mark(offset, offset + size_bytes, _Source.ZEROS)

    def _parts(self, offset: int, size_bytes: int) -> Iterator[tuple[int, int, _Source]]:
        end = offset + size_bytes
        while offset < end:
            with self._lock:
                following = bisect.bisect_right(self._starts, offset)
                source = self._sources[following - 1]
                stop = min([end, *self._starts[following : following + 1]])
            yield offset, stop - offset, source
            offset = stop

    def _mark(self, start: int, end: int, source: _Source) -> None:
        if start == end:
            return
        with self._lock:
            first = bisect.bisect_left(self._starts, start)
            last = bisect.bisect_right(self._starts, end)
            before, after = self._sources[first - 1] if first else None, self._sources[last - 1]
            steps = [(start, source)] * (source != before) + [(end, after)] * (source != after)
            self._starts[first:last] = [at for at, _ in steps]
            self._sources[first:last] = [what for _, what in steps]
