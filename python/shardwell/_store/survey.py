"""Estimates how much deduplication and compression would save on some data, without a store."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from shardwell._arguments import Path, ProgressCallback, as_bytes_list, optional_unsigned, unsigned
from shardwell._core import images as native
from shardwell._store.options import encode_patterns
from shardwell._store.results.snapshots import Problem

__all__ = ["ChunkSurvey", "Sharing", "SurveyReport", "survey"]


@dataclass(frozen=True)
class Sharing:
    """One band of a histogram: the distinct chunks that occur from `least` to `most` times."""

    least: int
    most: int
    chunks: int
    unique_bytes: int
    """The size of one copy of each chunk."""
    data_bytes: int
    """The size of all the copies, which is the data that would be lost with these chunks."""


@dataclass(frozen=True)
class ChunkSurvey:
    """The outcome of a survey at one chunk size."""

    chunk_bytes: int
    chunks: int
    unique_chunks: int
    unique_bytes: int
    compressed_bytes: int
    """The size of the unique chunks when they are compressed in groups."""
    metadata_bytes: int
    """The space needed to name the chunks."""
    zero_bytes: int
    sampled_one_in: int
    """If this is more than 1, only a sample of the chunks was tracked, and figures are
    estimates."""
    sharing: list[Sharing]

    def needed_bytes(self, *, compressed: bool = True) -> int:
        """Return the space that a store would need, including metadata but not parity."""
        return (self.compressed_bytes if compressed else self.unique_bytes) + self.metadata_bytes


@dataclass(frozen=True)
class SurveyReport:
    """The result of `survey`, with an entry in `sizes` for each chunk size."""

    files: int
    data_bytes: int
    """The size of the data, without holes, free space and repeated hard links."""
    compressed_bytes: int
    """The size of that data with compression but no deduplication."""
    sizes: list[ChunkSurvey]
    problems: list[Problem]

    @property
    def best(self) -> ChunkSurvey:
        """The chunk size that needs the least space. A tie goes to the largest."""
        return min(reversed(self.sizes), key=ChunkSurvey.needed_bytes)

    def saving(self, needed_bytes: int) -> float:
        """Return the fraction of the data that is saved if it is stored in `needed_bytes`."""
        return 1 - needed_bytes / self.data_bytes if self.data_bytes else 0.0

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the savings and the sharing, in the format that the suffix of `path` names."""
        from shardwell._plot.survey import draw

        draw(self, os.fspath(path))


def survey(
    paths: Path | Iterable[Path],
    *,
    chunk_bytes: int | Iterable[int] = (),
    image: bool = False,
    exclude: str | Iterable[str] = (),
    threads: int = 0,
    memory_bytes: int | None = None,
    progress: ProgressCallback | None = None,
) -> SurveyReport:
    """Read `paths` once, and report the space that a store would need at each of `chunk_bytes`.

    The default sizes run from 2 to 64 KiB. With `image`, each path is a disk and is chunked as in
    `Store.backup_image`. If tracking every chunk would need more than `memory_bytes`, by default
    512 MiB, the chunks are sampled.
    """
    wanted = chunk_bytes if isinstance(chunk_bytes, Iterable) else [chunk_bytes]
    return native.survey(
        as_bytes_list(paths, "a path"),
        [unsigned(size, "a chunk size", 63) for size in wanted],
        bool(image),
        encode_patterns(exclude),
        unsigned(threads, "threads", 32),
        optional_unsigned(memory_bytes, "memory_bytes", 63),
        progress,
    )
