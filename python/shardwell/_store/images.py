"""Disk images: taking them, and writing them to disks again."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from shardwell._arguments import Path, ProgressCallback, as_bytes, as_bytes_list, unsigned
from shardwell._core import images as native
from shardwell._errors import InvalidArgument
from shardwell._store.open_store import OpenStore
from shardwell._store.options import BackupOptions, SnapshotRef, backup_options, encode_snapshot

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from shardwell._core.store import Store
    from shardwell._store.results.images import DeployReport, ImageReport, PartitionInfo


def open_partition(store: Store, snapshot: SnapshotRef, number: int) -> native.PartitionReader:
    """Open a file system of an image for a method of `Store`, and warn that method's caller."""
    number = unsigned(number, "the partition", 32)
    reader = native.PartitionReader(store, encode_snapshot(snapshot), number)
    for warning in reader.warnings():
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return reader


def _ranges(changed: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    try:
        pairs = [(offset, size) for offset, size in changed]
    except (TypeError, ValueError):
        raise InvalidArgument("the changed ranges must be pairs of (offset, size)") from None
    return [(unsigned(at, "an offset", 63), unsigned(size, "a size", 63)) for at, size in pairs]


class Images(OpenStore):
    """The methods of `Store` for disk images."""

    def backup_image(
        self,
        path: Path,
        *,
        exact: bool = False,
        block_bytes: int | None = None,
        parent: SnapshotRef | None = None,
        changed: Iterable[tuple[int, int]] | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> ImageReport:
        """Take a snapshot of a raw image or a block device, as one file.

        Unless `exact` is true, the free space of ext2, ext3, ext4, FAT and NTFS is left out and is
        restored as zeros, as is the swap of a system that was shut down. A file system that is
        unknown, damaged or in use is stored in full.

        - `block_bytes`: a power of two; by default the parent's, or else 4 KiB.
        - `parent`, `changed`: an earlier image of this disk, and every (offset, size) that was
          written since. The other blocks are taken from the parent and not read.

        See `backup` for the other arguments.
        """
        if (parent is None) != (changed is None):
            raise InvalidArgument("a parent and the ranges that changed since must come together")
        if parent == "" or block_bytes == 0:
            raise InvalidArgument("the parent is empty" if parent == "" else "the block size is 0")
        if options.get("exclude") or options.get("one_file_system"):
            raise InvalidArgument("an image is of the whole disk, so no files can be left out")
        return native.backup_image(
            self._native,
            as_bytes(path, "the disk"),
            bool(exact),
            0 if block_bytes is None else unsigned(block_bytes, "block_bytes", 63),
            b"" if parent is None else encode_snapshot(parent),
            [] if changed is None else _ranges(changed),
            backup_options(options),
            progress,
        )

    def partitions(self, snapshot: SnapshotRef) -> list[PartitionInfo]:
        """Return the partitions of an image. A disk with no table has one, numbered 0.

        Give a number as `partition` to `ls`, `cat`, `cat_to` or `restore`, and their paths are
        inside that ext2, ext3, ext4, FAT or NTFS file system. They issue a `RuntimeWarning` if it
        was not cleanly unmounted, and raise an `Error` for what is damaged or cannot be decoded.
        """
        return native.list_partitions(self._native, encode_snapshot(snapshot))

    def deploy(
        self,
        snapshot: SnapshotRef,
        targets: Path | Iterable[Path],
        *,
        path: Path = "",
        update: bool = False,
        overwrite: bool = False,
        progress: ProgressCallback | None = None,
    ) -> DeployReport:
        """Write an image's allocated ranges to block devices or files, leaving the rest untouched.

        A file that is absent or empty is given the image's size. So is a longer file, if the source
        was not backed up as an image. Nothing is written if a target is too small, is in use, or
        holds other data while neither `overwrite` nor `update` is set.
        With `update`, or after an unfinished deployment, only the ranges that differ are fetched.
        `path` selects the image in a snapshot of a folder.
        """
        return native.deploy(
            self._native,
            encode_snapshot(snapshot),
            as_bytes_list(targets, "a target"),
            as_bytes(path, "the path"),
            bool(update),
            bool(overwrite),
            progress,
        )
