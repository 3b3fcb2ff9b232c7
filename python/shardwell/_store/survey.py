"""What deduplication and compression would save of some data."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from shardwell._arguments import unsigned
from shardwell._core import images as native
from shardwell._store import options as to
from shardwell._store.options import Observer, Path
from shardwell._store.results import Problem, build
from shardwell._units import copies_label, size_label  # noqa: F401

__all__ = ["ChunkSurvey", "Sharing", "SurveyReport", "survey"]


@dataclass(frozen=True)
class Sharing:
    """The distinct chunks that occur from `least` to `most` times. `unique_bytes` counts one copy
    of each, and `data_bytes` all: what would be lost with them."""

    least: int
    most: int
    chunks: int
    unique_bytes: int
    data_bytes: int


@dataclass(frozen=True)
class ChunkSurvey:
    """The outcome at one chunk size. `compressed_bytes` is the unique chunks in compressed groups,
    and `metadata_bytes` their names. If `sampled_one_in` is more than 1, these are estimates."""

    chunk_bytes: int
    chunks: int
    unique_chunks: int
    unique_bytes: int
    compressed_bytes: int
    metadata_bytes: int
    zero_bytes: int
    sampled_one_in: int
    sharing: list[Sharing]

    def needed_bytes(self, *, compressed: bool = True) -> int:
        """What a store would take, with its metadata and before parity."""
        return (self.compressed_bytes if compressed else self.unique_bytes) + self.metadata_bytes


@dataclass(frozen=True)
class SurveyReport:
    """`data_bytes` leaves out holes, free space and further hard links. `compressed_bytes` is that
    with compression alone."""

    files: int
    data_bytes: int
    compressed_bytes: int
    sizes: list[ChunkSurvey]
    problems: list[Problem]

    @property
    def best(self) -> ChunkSurvey:
        """The size that needs least; of equals, the largest."""
        return min(reversed(self.sizes), key=ChunkSurvey.needed_bytes)

    def saving(self, needed_bytes: int) -> float:
        """The fraction of the data that is saved by storing this much."""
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
    progress: Observer | None = None,
) -> SurveyReport:
    """Read `paths` once, and find what a store would need at each of `chunk_bytes`.

    The sizes are by default from 2 to 64 KiB. With `image`, each path is a disk and is cut as
    `Store.backup_image` does. Past `memory_bytes`, by default 512 MiB, chunks are sampled.
    """
    wanted = chunk_bytes if isinstance(chunk_bytes, Iterable) else [chunk_bytes]
    fields = native.survey(
        to.texts(paths, "a path"),
        [unsigned(size, "a chunk size", 63) for size in wanted],
        bool(image),
        to.patterns(exclude),
        unsigned(threads, "threads", 32),
        None if memory_bytes is None else unsigned(memory_bytes, "memory_bytes", 63),
        progress,
    )
    for size in fields["sizes"]:
        size["sharing"] = [Sharing(**band) for band in size["sharing"]]
    fields["sizes"] = [ChunkSurvey(**size) for size in fields["sizes"]]
    return build(SurveyReport, fields)
