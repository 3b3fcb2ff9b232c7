"""Disk images: taking them, and writing them to disks again."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from shardwell._arguments import unsigned
from shardwell._core import images as native
from shardwell._errors import InvalidArgument
from shardwell._record import Record
from shardwell._store import options as to
from shardwell._store.open_store import OpenStore
from shardwell._store.options import BackupOptions, Observer, Path, SnapshotRef
from shardwell._store.results import BackupReport, build

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["DeployReport", "DeployedTarget", "DiskRegion", "ImageReport"]


class DiskRegion(Record):
    """A partition; or, with the number 0, all of a disk that has none. `content` is such as "ext4",
    "ntfs" or "unknown". A `note` says why it was stored whole."""

    partition: int
    offset: int
    size_bytes: int
    content: str
    free_bytes: int
    note: str


class ImageReport(BackupReport):
    """`free_bytes` were not stored, and restore as zeros. There are no `regions` if the disk was
    not looked into. `problems` say that it was in use, or changed while it was read."""

    block_bytes: int
    free_bytes: int
    regions: list[DiskRegion]


class DeployedTarget(Record):
    """`resumed` says that an earlier deployment to it had not finished."""

    path: str
    resumed: bool
    written_bytes: int
    unchanged_bytes: int


class DeployReport(Record):
    """`fetched_bytes` is the size of the `pieces` as they are stored."""

    snapshot: str
    size_bytes: int
    allocated_bytes: int
    pieces: int
    fetched_bytes: int
    targets: list[DeployedTarget]


def _ranges(changed: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    try:
        pairs = [(offset, size) for offset, size in changed]
    except (TypeError, ValueError):
        raise InvalidArgument("the changed ranges must be pairs of (offset, size)") from None
    return [(unsigned(at, "an offset", 63), unsigned(size, "a size", 63)) for at, size in pairs]


class Images(OpenStore):
    """The methods of `Store` for disks."""

    def backup_image(
        self,
        path: Path,
        *,
        exact: bool = False,
        block_bytes: int | None = None,
        parent: SnapshotRef | None = None,
        changed: Iterable[tuple[int, int]] | None = None,
        progress: Observer | None = None,
        **options: Unpack[BackupOptions],
    ) -> ImageReport:
        """Take a snapshot of a raw image or a block device, as one file.

        The free space of ext2, ext3, ext4, FAT and NTFS, and the swap of a system that was shut
        down, are left out and read as zeros, unless it is to be `exact`. What is unknown, damaged
        or in use is stored whole.

        - `block_bytes`: a power of two; by default the parent's, or else 4 KiB.
        - `parent`, `changed`: an earlier image of this disk, and every (offset, size) that was
          written since. The other blocks are taken from the parent and not read.

        See `backup` for the rest.
        """
        if (parent is None) != (changed is None):
            raise InvalidArgument("a parent and the ranges that changed since must come together")
        if parent == "" or block_bytes == 0:
            raise InvalidArgument("the parent is empty" if parent == "" else "the block size is 0")
        if options.get("exclude") or options.get("one_file_system"):
            raise InvalidArgument("an image is of the whole disk, so no files can be left out")
        fields = native.backup_image(
            self._native,
            to.text(path, "the disk"),
            bool(exact),
            0 if block_bytes is None else unsigned(block_bytes, "block_bytes", 63),
            b"" if parent is None else to.reference(parent),
            [] if changed is None else _ranges(changed),
            to.backup_options(options),
            progress,
        )
        fields["regions"] = [DiskRegion(**region) for region in fields["regions"]]
        return build(ImageReport, fields)

    def deploy(
        self,
        snapshot: SnapshotRef,
        targets: Path | Iterable[Path],
        *,
        path: Path = "",
        update: bool = False,
        overwrite: bool = False,
        progress: Observer | None = None,
    ) -> DeployReport:
        """Write an image's allocated ranges to block devices or files, and leave the rest alone.

        A file that is absent or empty gets the image's size. Nothing is written if a target is too
        small or in use, or holds other data and neither `overwrite` nor `update` is given. With
        `update`, and after a deployment that did not finish, only what differs is fetched. `path`
        names the image in a snapshot of a folder.
        """
        fields = native.deploy(
            self._native,
            to.reference(snapshot),
            to.texts(targets, "a target"),
            to.text(path, "the path"),
            bool(update),
            bool(overwrite),
            progress,
        )
        fields["targets"] = [DeployedTarget(**target) for target in fields["targets"]]
        return DeployReport(**fields)
