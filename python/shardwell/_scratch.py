"""Temporary data, which reaches the disk only encrypted."""

import itertools
import tempfile
from collections.abc import Iterator

from shardwell._core.images import ScratchFile

_MEMORY_BYTES = 16 << 20


def scratch_file(folder: str | None = None) -> ScratchFile:
    """Create an unlinked sparse file in `folder`, encrypted with a key that is only in memory.

    The file and the key are gone once the object is destroyed.
    """
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        return ScratchFile(file.fileno())


class Spool:
    """Buffers any amount of text in bounded memory. Iterating yields the text in pieces."""

    def __init__(self) -> None:
        self._recent = bytearray()
        self._file: ScratchFile | None = None
        self._ends = [0]

    def write(self, text: str) -> None:
        self._recent += text.encode("utf-8", "surrogatepass")
        if len(self._recent) >= _MEMORY_BYTES:
            self._file = self._file or scratch_file()
            self._file.write_at(self._ends[-1], self._recent)
            self._ends.append(self._ends[-1] + len(self._recent))
            self._recent.clear()

    def __iter__(self) -> Iterator[str]:
        if self._file:
            for start, end in itertools.pairwise(self._ends):
                yield self._file.read_at(start, end - start).decode("utf-8", "surrogatepass")
        yield self._recent.decode("utf-8", "surrogatepass")
