"""Writes to an image, which are kept apart from it and then thrown away."""

from __future__ import annotations

import bisect
import enum
import threading
from collections.abc import Iterator

from shardwell._scratch import scratch_file
from shardwell._store.snapshot_file import SnapshotFile, Stretch


class _Holds(enum.Enum):
    IMAGE = enum.auto()
    WRITTEN = enum.auto()
    ZEROS = enum.auto()


class Overlay:
    """Reads like the image under it, until it is written to. Thread-safe.

    What is written goes, encrypted, to a sparse file in `folder` that has no name, and so cannot be
    left behind. Callers keep their ranges within the image.
    """

    def __init__(self, image: SnapshotFile, folder: str | None = None) -> None:
        self._image = image
        self.size_bytes = image.size_bytes
        self._scratch = scratch_file(folder)
        self._lock = threading.Lock()
        # From each start to the next, the image holds one thing.
        self._starts = [0]
        self._holds = [_Holds.IMAGE]

    def close(self) -> None:
        del self._scratch

    def read_at(self, offset: int, size_bytes: int) -> bytes:
        def read(start: int, size: int, holds: _Holds) -> bytes:
            if holds is _Holds.WRITTEN:
                return self._scratch.read_at(start, size)
            return self._image.read_at(start, size) if holds is _Holds.IMAGE else bytes(size)

        return b"".join(read(*part) for part in self._parts(offset, size_bytes))

    def stretches(self, offset: int, size_bytes: int) -> Iterator[Stretch]:
        for start, size, holds in self._parts(offset, size_bytes):
            if holds is _Holds.IMAGE:
                yield from self._image.stretches(start, size)
            else:
                yield Stretch(start, size, holds is _Holds.ZEROS)

    def write_at(self, offset: int, data: bytes) -> None:
        self._scratch.write_at(offset, data)
        self._mark(offset, offset + len(data), _Holds.WRITTEN)

    def zero(self, offset: int, size_bytes: int) -> None:
        self._mark(offset, offset + size_bytes, _Holds.ZEROS)

    def _parts(self, offset: int, size_bytes: int) -> Iterator[tuple[int, int, _Holds]]:
        end = offset + size_bytes
        while offset < end:
            with self._lock:
                following = bisect.bisect_right(self._starts, offset)
                holds = self._holds[following - 1]
                stop = min([end, *self._starts[following : following + 1]])
            yield offset, stop - offset, holds
            offset = stop

    def _mark(self, start: int, end: int, holds: _Holds) -> None:
        if start == end:
            return
        with self._lock:
            first = bisect.bisect_left(self._starts, start)
            last = bisect.bisect_right(self._starts, end)
            before, after = self._holds[first - 1] if first else None, self._holds[last - 1]
            steps = [(start, holds)] * (holds != before) + [(end, after)] * (holds != after)
            self._starts[first:last] = [at for at, _ in steps]
            self._holds[first:last] = [what for _, what in steps]
