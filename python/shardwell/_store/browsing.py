"""Looking inside snapshots without restoring them."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from shardwell._arguments import Path, ProgressCallback, as_bytes, unsigned
from shardwell._core.browser import Browser
from shardwell._store.images import open_partition
from shardwell._store.open_store import OpenStore
from shardwell._store.options import (
    SnapshotRef,
    Wanted,
    encode_snapshot,
    encode_snapshots,
    encode_time,
    snapshot_filter,
)
from shardwell._store.results import iterate
from shardwell._store.snapshot_file import SnapshotFile
from shardwell._streams import write_all

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

    from shardwell._store.results.entries import Change, Entry, Match
    from shardwell._store.results.snapshots import Snapshot


class Browsing(OpenStore):
    """The methods of `Store` that list, read, compare and search snapshots."""

    def snapshots(
        self, *, host: Wanted = None, name: Wanted = None, tag: Wanted = None
    ) -> list[Snapshot]:
        """Return the snapshots, oldest first."""
        return self._native.snapshots(snapshot_filter(host, name, tag))

    def snapshot(
        self, snapshot: SnapshotRef, *, host: Wanted = None, name: Wanted = None, tag: Wanted = None
    ) -> Snapshot:
        """Return the snapshot that an id, a name or "latest" refers to, or raise `NotFound`."""
        return self._native.snapshot(encode_snapshot(snapshot), snapshot_filter(host, name, tag))

    def ls(
        self,
        snapshot: SnapshotRef,
        path: Path = "",
        *,
        recursive: bool = False,
        partition: int | None = None,
    ) -> Iterator[Entry]:
        """Iterate over the entries in the folder at `path`. Any other path yields its own entry.

        With `partition`, the path is inside that file system of an image. See `partitions`.
        """
        what = as_bytes(path, "the path"), bool(recursive)
        if partition is not None:
            return iterate(open_partition(self._native, snapshot, partition).ls(*what))
        return iterate(self._native.ls(encode_snapshot(snapshot), *what))

    def entry(self, snapshot: SnapshotRef, path: Path = "") -> Entry:
        """Return the entry at `path`, or raise `NotFound`. Symlinks are not followed."""
        where = encode_snapshot(snapshot), as_bytes(path, "the path")
        return Browser(self._native).entry(*where)

    def open_file(
        self, snapshot: SnapshotRef, path: Path = "", *, cache_bytes: int = 32 << 20
    ) -> SnapshotFile:
        """Open a regular file for reading. A snapshot of a single file needs no `path`.

        `cache_bytes` limits the memory that is used for read-ahead.
        """
        where = encode_snapshot(snapshot), as_bytes(path, "the path")
        browser = Browser(self._native, unsigned(cache_bytes, "cache_bytes", 63))
        return SnapshotFile(browser.open(*where), os.fsdecode(path))

    def cat(
        self,
        snapshot: SnapshotRef,
        path: Path = "",
        *,
        partition: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> bytes:
        """Return the content of one file. A snapshot of a single file needs no `path`.

        With `partition`, the path is inside that file system of an image. See `partitions`.
        """
        out = io.BytesIO()
        self.cat_to(out, snapshot, path, partition=partition, progress=progress)
        return out.getvalue()

    def cat_to(
        self,
        out: SupportsWrite[bytes],
        snapshot: SnapshotRef,
        path: Path = "",
        *,
        partition: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        """Write the content of one file to a binary file object, in bounded memory."""
        what = as_bytes(path, "the path"), functools.partial(write_all, out), progress
        if partition is not None:
            open_partition(self._native, snapshot, partition).read(*what)
        else:
            self._native.read(encode_snapshot(snapshot), *what)

    def diff(self, before: SnapshotRef, after: SnapshotRef, path: Path = "") -> Iterator[Change]:
        """Iterate over the differences between two snapshots at and below `path`, in order."""
        snapshots = encode_snapshot(before), encode_snapshot(after)
        return iterate(self._native.diff(*snapshots, as_bytes(path, "the path")))

    def find(
        self,
        pattern: str,
        snapshots: SnapshotRef | Iterable[SnapshotRef] | None = None,
        *,
        newer: datetime | None = None,
        older: datetime | None = None,
        host: Wanted = None,
        name: Wanted = None,
        tag: Wanted = None,
    ) -> Iterator[Match]:
        """Iterate over the entries that match a gitignore-style pattern.

        By default, every snapshot is searched. `newer` and `older` ask for the entries that were
        modified from that time on, and before it.
        """
        wanted = [] if snapshots is None else encode_snapshots(snapshots)
        if snapshots is not None and not wanted:
            return iter(())
        limits = snapshot_filter(host, name, tag), encode_time(newer), encode_time(older)
        return iterate(self._native.find(as_bytes(pattern, "the pattern"), wanted, *limits))
